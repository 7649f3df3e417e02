# The desktop bundles. In an environment where the wheel is installed (not an editable install):
#     pyinstaller packaging/lesionlens.spec               the full edition
#     pyinstaller packaging/lesionlens.spec -- --reader   the reader's, without PyTorch
import argparse
import re
import shutil
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.utils import canonicalize_name
from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)

from lesionlens import resources
from lesionlens.engine.edition import FULL_ONLY

options = argparse.ArgumentParser()
options.add_argument("--reader", action="store_true")
IS_FULL = not options.parse_args().reader

HERE = Path(SPECPATH)
RESOURCES = Path(resources.__file__).parent
PACKAGE = RESOURCES.parent
ICON = RESOURCES / "icons" / "lesionlens.png"

# Commands and docks are imported by name, which PyInstaller cannot see.
own_modules = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
]

# Libraries require these, for parts that LesionLens does not use. ITK alone is 1.4 GB.
unused = ["hypothesis", "IPython", "itk", "monai", "mypy", "pytest", "ray", "tkinter", "triton"]
# timm imports torchvision, which loads its operators by file name.
operators = ["*.so", "*.pyd", "*.dll"]

analysis = Analysis(
    [str(PACKAGE / "viewer" / "cli" / "main.py")],
    hiddenimports=[
        *own_modules,
        # pydicom and pylibjpeg find their decoders by name too.
        *collect_submodules("pydicom.pixels"),
        *collect_submodules("openjpeg", filter=lambda name: ".tests" not in name),
        "gdcm",
        *(f"imagecodecs._{name}" for name in ("deflate", "imcd", "jpeg8", "jpegls", "shared")),
        "imagecodecs._shared_cython",
        "jpeg_ls",
        "pylibjpeg",
        "uharfbuzz",
        # dicom-anonymizer does so with each year's list of tags.
        *collect_submodules("dicomanonymizer.dicom_anonymization_databases"),
    ],
    binaries=collect_dynamic_libs("torchvision", search_patterns=operators) if IS_FULL else [],
    datas=[
        *collect_data_files("lesionlens.resources"),
        *collect_data_files("fpdf"),
        *collect_data_files("highdicom"),
        *(collect_data_files("open_clip") if IS_FULL else []),
        *collect_data_files("taps", includes=["**/*.onnx"]),
        *collect_data_files("_gdcm", includes=["**/*.xml"]),
        # Versions, entry points, and the licence text of every library.
        *copy_metadata("lesionlens", recursive=True),
    ],
    # fpdf2 must be replaceable under its licence, and ONNX Script reads its own source.
    module_collection_mode={"fpdf": "py", "onnxscript": "py"},
    excludes=unused if IS_FULL else [*unused, *FULL_ONLY, "cuda", "llvmlite", "numba", "sympy"],
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
)
if not IS_FULL:
    # ONNX Runtime's providers for GPUs, and the CUDA libraries that they would draw in.
    for_gpus = re.compile(r"onnxruntime_providers_(cuda|tensorrt)|cudart|[/\\]nvidia[/\\]")
    analysis.binaries = [each for each in analysis.binaries if not for_gpus.search(each[1])]
    # A library that is left out leaves no metadata either.
    owners = packages_distributions()
    held = {
        canonicalize_name(owner)
        for name, _, _ in (*analysis.pure, *analysis.binaries, *analysis.datas)
        for owner in owners.get(re.split(r"[./\\]", name)[0], ())
    }
    analysis.datas = [
        (name, source, kind)
        for name, source, kind in analysis.datas
        if not Path(name).parts[0].endswith(".dist-info")
        or canonicalize_name(name.partition("-")[0]) in held
    ]
program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="lesionlens",
    icon=None if sys.platform == "linux" else str(ICON),
    hide_console="hide-early" if sys.platform == "win32" else None,
)
name = "lesionlens" if IS_FULL else "lesionlens-reader"
folder = COLLECT(program, analysis.binaries, analysis.datas, name=name)

beside = [HERE.parent / "LICENSE", HERE.parent / "NOTICE"]
if sys.platform == "linux":
    beside += [ICON, HERE / "lesionlens.desktop", HERE / "add-to-launcher.sh"]
for path in beside:
    shutil.copy(path, folder.name)
if sys.platform == "darwin":
    BUNDLE(folder, name="LesionLens.app" if IS_FULL else "LesionLens Reader.app", icon=str(ICON))
