"""The pictures that the encoder sees: of a lesion, or from files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging import ROLE_NAMES, Exam, Grid, Point, Role, as_point, format_point

_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
_SIZE_PX = 224
_WIDTH_MM = 64.0
_LUNG_WINDOW_HU = (-1350.0, 150.0)
_MAX_PIXELS = 64_000_000


def pool_for(exam: Exam) -> str:
    """The name of the bundled pool that suits the exam."""
    return "lung-nodule" if _role(exam) == Role.CT else "prostate"


def lesion_picture(exam: Exam, point_mm: Point) -> Image.Image:
    """64 mm of the axial T2, or of the CT in a lung window, with patient right on the left."""
    role = _role(exam)
    volume = exam.aligned(role)
    if volume.grid.voxel_at(point_mm) is None:
        raise InputError(f"The point {format_point(point_mm)} is outside the {ROLE_NAMES[role]}.")
    pixel_mm = _WIDTH_MM / _SIZE_PX
    half_mm = (_WIDTH_MM - pixel_mm) / 2
    corner_mm = as_point(np.subtract(point_mm, (half_mm, half_mm, 0)))
    plane = Grid((1, _SIZE_PX, _SIZE_PX), (1.0, pixel_mm, pixel_mm), corner_mm)
    values = volume.resampled(plane, outside=np.nan).data[0]
    low, high = _LUNG_WINDOW_HU if role == Role.CT else (0.0, np.nanpercentile(values, 99.5))
    grey = np.nan_to_num(np.clip((values - low) / max(high - low, 1e-6), 0, 1))
    return Image.fromarray((grey * 255).round().astype(np.uint8)).convert("RGB")


def read_picture(path: Path | str) -> Image.Image:
    try:
        with Image.open(path) as stored:
            if stored.width * stored.height > _MAX_PIXELS:
                raise LimitError(f"{path} has more than {_MAX_PIXELS // 10**6} million pixels.")
            picture = ImageOps.exif_transpose(stored)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the picture {path}: {error}") from error
    if picture.mode.startswith(("I", "F")):  # converting would cut these off at 255
        values = np.asarray(picture, dtype=np.float64)
        grey = (values - values.min()) / max(float(np.ptp(values)), 1e-12)
        picture = Image.fromarray((grey * 255).round().astype(np.uint8))
    return picture.convert("RGB")


def picture_files(paths: Sequence[Path]) -> list[Path]:
    """The files, and in place of each folder the pictures in it."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        found = _pictures_in(path) if path.is_dir() else [path]
        if not found or found[0].suffix.lower() not in _SUFFIXES:
            raise InputError(
                f"{path} is no picture ({', '.join(_SUFFIXES)}) and holds none. "
                "If it is a study, say where the lesion is with --at X,Y,Z."
            )
        files += found
    return files


def labelled_pictures(folder: Path) -> dict[str, list[Path]]:
    """The pictures of each subfolder that has any, by its name."""
    found = {sub.name: _pictures_in(sub) for sub in sorted(folder.glob("[!.]*/"))}
    return {name: files for name, files in found.items() if files}


def _pictures_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in _SUFFIXES)


def _role(exam: Exam) -> Role:
    for role in (Role.T2, Role.CT):
        if role in exam.volumes:
            return role
    raise InputError("Descriptors need an axial T2 or a CT, and this study has neither.")
