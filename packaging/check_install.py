"""Install LesionLens as a user would, and run the main job from outside the checkout.

    .venv/bin/python packaging/check_install.py wheel    build the wheel and install it
    .venv/bin/python packaging/check_install.py git      install the last commit by its git URL
    .venv/bin/python packaging/check_install.py bundle   build dist/lesionlens with PyInstaller
    .venv/bin/python packaging/check_install.py reader   build dist/lesionlens-reader likewise

The new environment borrows the libraries of the one that runs this, which spares a download of
gigabytes. It does not see that one's editable LesionLens.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import gdcm
import pynetdicom

from lesionlens.engine.imaging.phantom import write_phantom

_CHECKOUT = Path(__file__).resolve().parents[1]
_PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
_BUNDLES = {"bundle": "lesionlens", "reader": "lesionlens-reader"}
_READERS_MOST_MB = 1000
# A bundle reads no sitecustomize.py, so Linux gives it a network of its own, with nothing on it.
_CUT_OFF = ("unshare", "--net", "--map-root-user") if sys.platform == "linux" else ()
_NO_NETWORK = """
import os, sys

def refuse(event, arguments):
    is_remote = event == "socket.connect" and isinstance(arguments[1], tuple)
    if is_remote or event == "socket.getaddrinfo":
        print("The program reached for the network.", file=sys.stderr)
        os._exit(3)

sys.addaudithook(refuse)
"""


@click.command(help=__doc__)
@click.argument("way", type=click.Choice(["wheel", "git", *_BUNDLES]))
@click.option("--dist", type=Path, default=_CHECKOUT / "dist", help="Where a bundle is built.")
def main(way: str, dist: Path) -> None:
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        source = f"git+{_CHECKOUT.as_uri()}" if way == "git" else str(_build_wheel(scratch))
        scripts = _install(source, scratch / "venv")
        if way in _BUNDLES:
            spec, dist = _CHECKOUT / "packaging" / "lesionlens.spec", dist.resolve()
            build = ("-m", "PyInstaller", "--noconfirm", "--distpath", dist, spec, "--")
            _run(scripts / "python", *build, *["--reader"] * (way == "reader"), folder=scratch)
            _check_bundle(dist / _BUNDLES[way], scratch, is_readers=way == "reader")
        else:
            _run_main_job(partial(_run, scripts / "lesionlens", folder=scratch), scratch)
    click.echo(f"Installed by {way}, LesionLens opens a JPEG Lossless study and does the main job.")


def _build_wheel(scratch: Path) -> Path:
    """From a copy, since setuptools would pack whatever an earlier build left in the checkout."""
    clutter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    copy = shutil.copytree(_CHECKOUT, scratch / "source", symlinks=True, ignore=clutter)
    _run(*_PIP, "wheel", "--no-deps", "--wheel-dir", scratch, copy, folder=scratch)
    shutil.rmtree(copy)
    return next(scratch.glob("*.whl"))


def _install(source: str, folder: Path) -> Path:
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    _run(*_PIP, "--python", folder, "install", "--no-deps", source, folder=folder)
    libraries = Path(paths["purelib"])
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (libraries / "sitecustomize.py").write_text(_NO_NETWORK)
    return Path(paths["scripts"])


def _run_main_job(lesionlens: Callable[..., str], scratch: Path) -> None:
    phantom = write_phantom("prostate", scratch / "coarse", small=True)
    for path in phantom.folder.rglob("*.dcm"):
        _compress(path)
    at = "--at=" + ",".join(map(str, phantom.lesions[0].centre_mm))
    os.environ |= {"LESIONLENS_HOME": str(scratch / "home"), "QT_QPA_PLATFORM": "offscreen"}
    click.echo(lesionlens("doctor"))
    lesionlens("coarse", at, "--screenshot", "window.png")
    lesionlens("export", "coarse", at, "-o", "export")
    with (scratch / "export" / "lesions.csv").open(encoding="utf-8-sig") as table:
        (lesion,) = csv.DictReader(table)
    if not lesion.get("prostate-significance:result"):
        raise click.ClickException(f"The bundled model gave no result. {lesion['warnings']}")
    if not 600 < float(lesion["adc_median"]) < 900:
        raise click.ClickException(f"The lesion's ADC of 700 was read as {lesion['adc_median']}.")

    # A phantom has the gland that it was painted with, but its T2 alone needs the network. That
    # takes the fine phantom for a prostate, though not the coarse one.
    write_phantom("prostate", scratch / "fine")
    lesionlens("convert", "fine", "--role", "t2", "-o", "t2.nii")
    volume_ml = json.loads(lesionlens("gland", "t2.nii", "--json"))["volume_ml"]
    if not (20 < volume_ml < 60 and any((scratch / "home").rglob("glands/*"))):
        raise click.ClickException(f"The network did not outline the gland ({volume_ml} mL).")


def _check_bundle(bundle: Path, scratch: Path, *, is_readers: bool) -> None:
    """A bundle lacks whatever PyInstaller did not see, so each library is put to work."""
    size_mb = sum(path.lstat().st_size for path in bundle.rglob("*")) / 1e6
    click.echo(f"{bundle} takes {size_mb:,.0f} MB.")
    if is_readers and size_mb > _READERS_MOST_MB:
        raise click.ClickException(f"The reader's edition may take {_READERS_MOST_MB:,} MB.")
    program = bundle / "lesionlens"
    lesionlens = partial(_run, *_CUT_OFF, program, folder=scratch)
    _run_main_job(lesionlens, scratch)

    rows = ["patient,study,x,y,z,radius"]
    for name, is_ill in {"P1": True, "P2": True, "P3": False, "P4": False}.items():
        made = write_phantom(
            "prostate", scratch / name, small=True, patient_id=name, with_lesion=is_ill
        )
        truth = (*made.lesions[0].centre_mm, 8) if is_ill else ("",) * 4
        rows.append(",".join(map(str, (name, name, *truth))))
    (scratch / "lesions.csv").write_text("\n".join(rows[:2]))
    (scratch / "cases.csv").write_text("\n".join(rows))
    lesionlens("measure", "lesions.csv", "--features", "-o", "features.csv")
    if "morph_" not in (scratch / "features.csv").read_text(encoding="utf-8"):
        raise click.ClickException("No radiomic feature was computed.")
    plan = ("--readers", "A,B", "--model", "prostate-significance")
    lesionlens("study", "new", "cases.csv", *plan, "-o", "s.llstudy")
    lesionlens("study", "package", "s.llstudy", "--reader", "A", "-o", "A.zip")
    lesionlens("A.zip", "--screenshot", "sitting.png")
    _send_to_archive(partial(_run, program, folder=scratch))


def _send_to_archive(lesionlens: Callable[..., str]) -> None:
    """To one that runs in this process, and listens on this computer alone."""
    archive, stored = pynetdicom.AE("CHECK"), []
    archive.supported_contexts = pynetdicom.AllStoragePresentationContexts
    handlers = [(pynetdicom.evt.EVT_C_STORE, lambda event: stored.append(event) or 0)]
    server = archive.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    try:
        lesionlens("pacs", "send", f"CHECK@127.0.0.1:{server.server_address[1]}", "export")
    finally:
        server.shutdown()
    if not stored:
        raise click.ClickException("The archive got nothing of the export.")


def _compress(path: Path) -> None:
    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    reader.SetFileName(str(path))
    reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    if not change.Change():
        raise click.ClickException(f"GDCM could not compress {path}.")
    writer.SetFileName(str(path))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    writer.Write()


def _run(*command: str | Path, folder: Path) -> str:
    """Its standard output."""
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise click.ClickException(f"{done.stdout}This failed: {' '.join(map(str, command))}")
    return done.stdout


if __name__ == "__main__":
    main()
