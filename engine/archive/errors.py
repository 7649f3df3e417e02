"""What can go wrong with an archive, in the same words for both protocols."""

import socket
import ssl

from lesionlens.engine.archive.node import Node
from lesionlens.engine.errors import LesionLensError


class ArchiveError(LesionLensError):
    """An archive cannot be reached, refuses, or breaks off. The message never quotes its text."""


class ObjectError(LesionLensError):
    """One object cannot be sent or kept. The others may be."""


def unreachable(node: Node, cause: BaseException | None) -> ArchiveError:
    if isinstance(cause, ssl.SSLCertVerificationError):
        return ArchiveError(
            f"The certificate of {node.title} is not trusted: {cause.verify_message.rstrip('.')}. "
            "Use the host name that it is made out to, and give the file of your site's "
            "certificate authority."
        )
    if isinstance(cause, ssl.SSLError):
        return ArchiveError(
            f"No TLS connection could be made with {node.title}. Check that it speaks TLS on "
            "this port, and whether it wants a certificate of yours."
        )
    if isinstance(cause, socket.gaierror):
        return ArchiveError(f"The host of {node.title} is unknown. Check its spelling.")
    if isinstance(cause, TimeoutError):
        return ArchiveError(
            f"{node.title} did not answer for {node.timeout_s:g} s. Try again, or raise the "
            "timeout."
        )
    return ArchiveError(
        f"Cannot connect to {node.title}. Check the host and the port, and that it is running."
    )


def broken(node: Node) -> ArchiveError:
    return ArchiveError(f"The connection to {node.title} broke off. Try again.")


def store_refusal(status: int) -> ObjectError:
    """C-STORE's statuses are also DICOMweb's failure reasons."""
    by_status = {
        0x0111: "it holds another object with this UID",
        0x0122: "it does not take this class of object",
        0x0124: "it does not allow this sender to store it",
        0xC122: "it does not take this transfer syntax",
    }
    by_range = {0xA7: "it is out of resources", 0xA9: "the object does not match its class"}
    why = by_status.get(status) or by_range.get(status >> 8) or "it could not process it"
    return ObjectError(f"The archive refused it: {why} (status {status:04X}).")
