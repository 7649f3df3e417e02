"""Install LesionLens as a user would, and run the main job from outside the checkout.

    .venv/bin/python packaging/check_install.py wheel    build the wheel and install it
    .venv/bin/python packaging/check_install.py git      install the last commit by its git URL
    .venv/bin/python packaging/check_install.py bundle   build dist/lesionlens with PyInstaller

The new environment borrows the libraries of the one that runs this, which spares a download of
gigabytes. It does not see that one's editable LesionLens.
"""

import csv
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import click
import gdcm

from lesionlens.engine.imaging.phantom import write_phantom

_CHECKOUT = Path(__file__).resolve().parents[1]
_PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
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
@click.argument("way", type=click.Choice(["wheel", "git", "bundle"]))
def main(way: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        source = f"git+{_CHECKOUT.as_uri()}" if way == "git" else str(_build_wheel(scratch))
        scripts = _install(source, scratch / "venv")
        if way == "bundle":
            spec, dist = _CHECKOUT / "packaging" / "lesionlens.spec", _CHECKOUT / "dist"
            build = ("-m", "PyInstaller", "--noconfirm", "--distpath", dist, spec)
            _run(scripts / "python", *build, folder=scratch)
            scripts = dist / "lesionlens"
        _run_main_job(scripts / "lesionlens", scratch)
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


def _run_main_job(program: Path, scratch: Path) -> None:
    phantom = write_phantom("prostate", scratch / "study", small=True)
    for path in phantom.folder.rglob("*.dcm"):
        _compress(path)
    at = "--at=" + ",".join(map(str, phantom.lesions[0].centre_mm))
    os.environ |= {"LESIONLENS_HOME": str(scratch / "home"), "QT_QPA_PLATFORM": "offscreen"}
    os.environ.pop("PYTHONPATH", None)
    _run(program, "doctor", folder=scratch)
    _run(program, "study", at, "--screenshot", "window.png", folder=scratch)
    _run(program, "export", "study", at, "-o", "export", folder=scratch)
    # A phantom has the gland that it was painted with, but its T2 alone needs the network.
    write_phantom("prostate", scratch / "whole")
    _run(program, "convert", "whole", "--role", "t2", "-o", "t2.nii.gz", folder=scratch)
    _run(program, "gland", "t2.nii.gz", folder=scratch)
    if not any((scratch / "home").rglob("glands/*")):
        raise click.ClickException("The gland's network did not run.")
    with (scratch / "export" / "lesions.csv").open(encoding="utf-8-sig") as table:
        (lesion,) = csv.DictReader(table)
    if not lesion.get("prostate-significance:result"):
        raise click.ClickException(f"The bundled model gave no result. {lesion['warnings']}")
    if not 600 < float(lesion["adc_median"]) < 900:
        raise click.ClickException(f"The lesion's ADC of 700 was read as {lesion['adc_median']}.")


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


def _run(*command: str | Path, folder: Path) -> None:
    if subprocess.run(command, cwd=folder).returncode:
        raise click.ClickException(f"This failed: {' '.join(map(str, command))}")


if __name__ == "__main__":
    main()
