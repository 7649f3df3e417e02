"""TLS for both protocols. The other side's certificate is always verified."""

import ssl

from lesionlens.engine.archive.node import Node
from lesionlens.engine.errors import InputError


def tls_context(node: Node, *, listening: bool = False) -> ssl.SSLContext:
    purpose = ssl.Purpose.CLIENT_AUTH if listening else ssl.Purpose.SERVER_AUTH
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if listening else ssl.PROTOCOL_TLS_CLIENT)
        context.verify_mode = ssl.CERT_REQUIRED
        if node.ca_file:
            context.load_verify_locations(node.ca_file)
        else:
            context.load_default_certs(purpose)
    except OSError as error:
        raise InputError(f"{node.ca_file} is no readable certificate in PEM format.") from error
    try:
        if node.certificate_file:
            context.load_cert_chain(node.certificate_file, node.key_file, password="")
    except OSError as error:
        raise InputError(
            f"{node.certificate_file} and its key cannot be read. They must be in PEM format, "
            "belong together, and have no pass phrase."
        ) from error
    return context
