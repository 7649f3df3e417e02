"""Archives with faults that Orthanc does not have. All listen on loopback."""

import io
import json
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import trustme
from pydicom import DataElement, Dataset, FileMetaDataset, config, uid
from pydicom.datadict import dictionary_VR, tag_for_keyword
from pynetdicom import AE, evt, sop_class

from lesionlens.engine.archive.node import Node
from tests.support import dicom

FIND = sop_class.StudyRootQueryRetrieveInformationModelFind
GET = sop_class.StudyRootQueryRetrieveInformationModelGet
MOVE = sop_class.StudyRootQueryRetrieveInformationModelMove
MULTIPART = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=edge'}


def images(**tags):
    """Four slices of patient P1's study 1.2.3, ready to be sent."""
    slices = dicom.t2(**tags)
    for image in slices:
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return slices


def listed(**tags):
    """A reply to a C-FIND. Its values need not be valid."""
    reply = Dataset()
    for keyword, value in ({"StudyInstanceUID": dicom.STUDY_UID, "PatientID": "P1"} | tags).items():
        vr = dictionary_VR(keyword)
        reply.add(DataElement(keyword, vr, value, validation_mode=config.IGNORE))
    return reply


def listed_json(**tags):
    values = {"StudyInstanceUID": dicom.STUDY_UID, "PatientID": "P1"} | tags
    return {
        f"{tag_for_keyword(keyword):08X}": {"vr": dictionary_VR(keyword), "Value": [value]}
        for keyword, value in values.items()
    }


def encoded(dataset):
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def multipart(parts, *, closed=True):
    head = b"--edge\r\nContent-Type: application/dicom\r\n\r\n"
    return b"\r\n".join(head + part for part in parts) + b"\r\n--edge--\r\n" * closed


@contextmanager
def dimse_archive(handlers, *, classes=(FIND, GET, MOVE, uid.MRImageStorage), tls=None, **options):
    """`handlers` are pynetdicom's, by event. A C-FIND finds study 1.2.3 unless they say more."""
    entity = AE("MOCK")
    for each in classes:
        entity.add_supported_context(each, uid.ExplicitVRLittleEndian, True, True)
    handlers = {evt.EVT_C_FIND: lambda event: iter([(0xFF00, listed())])} | handlers
    connections = []
    keep = evt.EVT_CONN_OPEN, lambda event: connections.append(event.assoc.dul.socket.socket)
    server = entity.start_server(
        ("127.0.0.1", 0), block=False, ssl_context=tls, evt_handlers=[*handlers.items(), keep]
    )
    try:
        yield Node(address=f"MOCK@127.0.0.1:{server.server_address[1]}", **options)
    finally:
        server.shutdown()
        for association in entity.active_associations:
            association.join(1)
        for connection in connections:
            connection.close()


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    """HTTP/1.0 without a length, in which a body that breaks off looks like one that ends."""

    def do_GET(self):
        url, size = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
        query, headers = dict(parse_qsl(url.query)), dict(self.headers)
        request = Request(self.command, url.path, query, headers, self.rfile.read(size))
        status, headers, body = self.server.answer(request)
        if isinstance(body, list | dict):
            headers = {"Content-Type": "application/dicom+json; charset=utf-8", **headers}
            body = json.dumps(body).encode()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        with suppress(OSError):
            self.end_headers()
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def web_archive(answer, *, tls=None, **options):
    """`answer` takes a `Request`, and gives the status, headers, and JSON, bytes or chunks."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.answer = answer
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    with _serving(server) as port:
        yield Node(address=f"http{'s' * bool(tls)}://127.0.0.1:{port}/dicom-web", **options)


def one_study(retrieve, **tags):
    """A DICOMweb archive's answers: it lists study 1.2.3, and `retrieve` answers for its files."""

    def answer(request):
        if not request.path.endswith("/studies"):
            return retrieve(request)
        return 200, {}, [] if "offset" in request.query else [listed_json(**tags)]

    return answer


@contextmanager
def silent_port(greeting=b""):
    """It takes connections and says no more than `greeting`. Gives the port, and who has called."""
    calls = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            calls.append(self.client_address)
            self.request.settimeout(10)
            with suppress(OSError):
                self.request.sendall(greeting)
                while self.request.recv(4096):
                    pass

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    server.daemon_threads = True
    with _serving(server) as port:
        yield port, calls


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass(frozen=True)
class Certificates:
    """An authority's file, and one certificate with its key that is valid for 127.0.0.1."""

    ca_file: Path
    own_file: Path

    @classmethod
    def made_in(cls, folder, host="127.0.0.1"):
        folder.mkdir()
        authority, made = trustme.CA(), cls(folder / "ca.pem", folder / "own.pem")
        authority.cert_pem.write_to_path(made.ca_file)
        authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(made.own_file)
        return made

    def context(self, protocol=ssl.PROTOCOL_TLS_SERVER):
        context = ssl.SSLContext(protocol)
        context.load_cert_chain(self.own_file)
        context.load_verify_locations(self.ca_file)
        return context


@contextmanager
def _serving(server):
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()
        server.server_close()
        thread.join()
