"""An archive's address, and how to talk to it."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from lesionlens.engine.errors import InputError

OWN_AE_TITLE = "LESIONLENS"
_AE_TITLE = r"(?! *(?:@|$))[ -\[\]-~]{1,16}"
_DIMSE_ADDRESS = re.compile(rf"({_AE_TITLE})@(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):([0-9]{{1,5}})")
_PORTS = range(1, 2**16)
_LONGEST_TIMEOUT_S = 3600
ADDRESS_FORMS = "AET@host:port, or a DICOMweb URL such as https://host/dicom-web"


class Peer(NamedTuple):
    ae_title: str
    host: str
    port: int


@dataclass(frozen=True, kw_only=True)
class Node:
    """Valid once it is made. Make one from what a user typed with `node_at`."""

    address: str
    name: str = ""
    """Under which it is saved."""
    timeout_s: float = 30
    """How long it may stay silent."""
    ca_file: Path | None = None
    """The authority that signs its certificate, in place of the system's."""
    certificate_file: Path | None = None
    """Our own certificate, with its key unless that is in `key_file`."""
    key_file: Path | None = None

    # DICOM networking
    tls: bool = False
    own_ae_title: str = OWN_AE_TITLE
    move_port: int | None = None
    """Where the archive sends to `own_ae_title`. With it a retrieve is a C-MOVE, else a C-GET."""

    # DICOMweb
    user: str = ""
    uses_token: bool = False
    secret: str = field(default="", repr=False, compare=False)
    """The user's password, or the bearer token. It is never saved."""

    def __post_init__(self) -> None:
        if self.is_web:
            self._check_web()
        else:
            self._check_dimse()
        if not 0 < self.timeout_s <= _LONGEST_TIMEOUT_S:
            raise InputError(f"The timeout must be above 0 and at most {_LONGEST_TIMEOUT_S} s.")
        if (self.ca_file or self.certificate_file) and not self.is_encrypted:
            raise InputError("Certificates are for TLS: switch it on, or use an https URL.")
        if self.key_file and not self.certificate_file:
            raise InputError("A key needs its certificate.")

    @property
    def is_web(self) -> bool:
        return "://" in self.address

    @property
    def is_encrypted(self) -> bool:
        return urlsplit(self.address).scheme == "https" if self.is_web else self.tls

    @property
    def needs_secret(self) -> bool:
        return bool(self.user or self.uses_token)

    @property
    def title(self) -> str:
        return self.name or self.address

    @property
    def peer(self) -> Peer:
        found = _DIMSE_ADDRESS.fullmatch(self.address)
        if not found or int(found[4]) not in _PORTS:
            raise InputError(
                f"An archive's address is {ADDRESS_FORMS}. An AE title has at most 16 characters."
            )
        return Peer(found[1].strip(), found[2] or found[3], int(found[4]))

    def _check_dimse(self) -> None:
        _ = self.peer
        if not re.fullmatch(_AE_TITLE, self.own_ae_title):
            raise InputError("An AE title has 1 to 16 ASCII characters, and no backslash.")
        if self.move_port is not None and self.move_port not in _PORTS:
            raise InputError("A port is a number from 1 to 65535.")
        if self.needs_secret:
            raise InputError("A user and a token are for DICOMweb, not for AET@host:port.")
        if self.move_port and self.tls and not self.certificate_file:
            raise InputError("A C-MOVE with TLS needs a certificate of your own to listen with.")

    def _check_web(self) -> None:
        # No message quotes the address, in which a password or a token may be.
        try:
            url = urlsplit(self.address)
            is_sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            is_sound = False
        if not is_sound or re.search(r"[\s@?#]", self.address) or not self.address.isprintable():
            raise InputError(
                "A DICOMweb URL is http(s)://host[:port]/path, without a space, a query or a token."
            )
        if self.tls and not self.is_encrypted:
            raise InputError("For DICOMweb with TLS, begin the URL with https.")
        if self.move_port:
            raise InputError("A port for C-MOVE is for AET@host:port, not for DICOMweb.")
        if self.user and self.uses_token:
            raise InputError("Sign in either with a user and password, or with a token.")


def node_at(address: str) -> Node:
    """A user and password in a URL are taken out of it, so that they are never shown or saved."""
    scheme, is_url, rest = address.strip().partition("://")
    if not is_url:
        return Node(address=address.strip())
    host, slash, path = rest.partition("/")
    login, _, host = host.rpartition("@")
    user, _, password = login.partition(":")
    base = f"{scheme.lower()}://{host}{slash}{path}".rstrip("/").removesuffix("/studies")
    return replace(Node(address=base), user=unquote(user), secret=unquote(password))
