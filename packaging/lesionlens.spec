# The desktop bundle. In an environment where the wheel is installed (not an editable install):
#     pyinstaller packaging/lesionlens.spec
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)

from lesionlens import resources

HERE = Path(SPECPATH)
RESOURCES = Path(resources.__file__).parent
PACKAGE = RESOURCES.parent
ICON = RESOURCES / "icons" / "lesionlens.png"

# Commands and docks are imported by name, which PyInstaller cannot see.
own_modules = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
]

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
    ],
    # timm imports torchvision, which loads its operators by file name.
    binaries=collect_dynamic_libs("torchvision", search_patterns=["*.so", "*.pyd", "*.dll"]),
    datas=[
        *collect_data_files("lesionlens.resources"),
        *collect_data_files("fpdf"),
        *collect_data_files("highdicom"),
        *collect_data_files("open_clip"),
        *collect_data_files("taps", includes=["**/*.onnx"]),
        *collect_data_files("_gdcm", includes=["**/*.xml"]),
        # Versions, entry points, and the licence text of every library.
        *copy_metadata("lesionlens", recursive=True),
    ],
    # fpdf2 must be replaceable under its licence, and ONNX Script reads its own source.
    module_collection_mode={"fpdf": "py", "onnxscript": "py"},
    excludes=["hypothesis", "IPython", "mypy", "pytest", "tkinter", "triton"],
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
)
program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="lesionlens",
    icon=None if sys.platform == "linux" else str(ICON),
    hide_console="hide-early" if sys.platform == "win32" else None,
)
folder = COLLECT(program, analysis.binaries, analysis.datas, name="lesionlens")

beside = [HERE.parent / "LICENSE", HERE.parent / "NOTICE"]
if sys.platform == "linux":
    beside += [ICON, HERE / "lesionlens.desktop", HERE / "add-to-launcher.sh"]
for path in beside:
    shutil.copy(path, folder.name)
if sys.platform == "darwin":
    BUNDLE(folder, name="LesionLens.app", icon=str(ICON))
