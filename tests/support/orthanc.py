"""A real Orthanc with its DICOMweb plugin, on loopback, with its data in a temporary folder."""

import io
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pydicom
import pytest
import requests

_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
_START_S = 60


@dataclass(frozen=True)
class Orthanc:
    dicom_port: int
    http_port: int
    move_port: int
    """Where it sends to the AE title LESIONLENS."""

    @property
    def dimse(self):
        return f"ORTHANC@127.0.0.1:{self.dicom_port}"

    @property
    def web(self):
        return f"http://127.0.0.1:{self.http_port}/dicom-web"

    def rest(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            url = f"http://127.0.0.1:{self.http_port}{path}"
            reply = session.request(method, url, timeout=60, **options)
        reply.raise_for_status()
        return reply

    def add(self, *folders):
        """Through its own API, so that no test of a retrieve rests on our sending."""
        for path in (path for folder in folders for path in sorted(folder.rglob("*.dcm"))):
            self.rest("POST", "/instances", data=path.read_bytes())

    def objects(self, patient_id, modality="*"):
        query = {"Level": "Instance", "Query": {"PatientID": patient_id, "Modality": modality}}
        ids = self.rest("POST", "/tools/find", json=query).json()
        files = (self.rest("GET", f"/instances/{each}/file").content for each in ids)
        return [pydicom.dcmread(io.BytesIO(file)) for file in files]

    def empty(self):
        for patient in self.rest("GET", "/patients").json():
            self.rest("DELETE", f"/patients/{patient}")


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def listening_addresses(pid=None):
    connections = psutil.Process(pid).net_connections("inet")
    return {tuple(each.laddr) for each in connections if each.status == psutil.CONN_LISTEN}


@contextmanager
def running_orthanc(folder, **settings):
    """Without Orthanc or a C compiler the test is skipped, except in CI, where it fails."""
    program = shutil.which("Orthanc", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not (program and _PLUGIN.exists() and shutil.which("cc")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("Debian's orthanc, orthanc-dicomweb and gcc are needed")
    library, source = folder / "loopback.so", Path(__file__).with_name("loopback.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    orthanc = Orthanc(*free_ports(3))
    configuration = {
        "StorageDirectory": str(folder / "storage"),
        "IndexDirectory": str(folder / "storage"),
        "SyncStorageArea": False,
        "Plugins": [str(_PLUGIN)],
        "HttpPort": orthanc.http_port,
        "HttpThreadsCount": 4,
        "RemoteAccessAllowed": False,
        "AuthenticationEnabled": False,
        "DicomAet": "ORTHANC",
        "DicomPort": orthanc.dicom_port,
        "DicomCheckCalledAet": True,
        "DicomModalities": {"us": ["LESIONLENS", "127.0.0.1", orthanc.move_port]},
        "DefaultEncoding": "Utf8",
        **settings,
    }
    (folder / "orthanc.json").write_text(json.dumps(configuration))
    environment = {**os.environ, "LD_PRELOAD": str(library)}
    command = [program, f"--logfile={folder / 'orthanc.log'}", folder / "orthanc.json"]
    with subprocess.Popen(command, env=environment) as process:
        try:
            _wait_for(process, {orthanc.dicom_port, orthanc.http_port}, folder / "orthanc.log")
            yield orthanc
        finally:
            process.kill()


def _wait_for(process, ports, log):
    deadline = time.monotonic() + _START_S
    while process.poll() is None and time.monotonic() < deadline:
        addresses = listening_addresses(process.pid)
        assert {host for host, _ in addresses} <= {"127.0.0.1"}, "Orthanc listens beyond loopback"
        if {port for _, port in addresses} == ports:
            return
        time.sleep(0.05)
    pytest.fail(f"Orthanc did not start:\n{log.read_text()[-2000:]}")
