"""A lesion's row in a table of measurements, and the table's file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging import ROLE_NAMES, Exam, Mask, Role
from lesionlens.engine.lesions.exam_notes import exam_notes
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements, measure
from lesionlens.engine.outputs import Output
from lesionlens.engine.radiomics.features import features, library
from lesionlens.engine.radiomics.processing import ROLES, processing_for
from lesionlens.engine.tables import Cell, write_table

Cells: TypeAlias = dict[str, Cell]

_MOST_VOLUME_CHANGE = 0.15


@dataclass(frozen=True)
class Radiomics:
    """That features are wanted, and how."""

    voxel_mm: float | None = None
    """None: each image's usual size."""


@dataclass(frozen=True)
class MeasuredRow:
    """By column. It names no patient."""

    measures: Cells
    features: Mapping[str, float]
    settings: Mapping[str, str]
    """How each image's features were made."""
    warnings: Sequence[str]

    @property
    def cells(self) -> Cells:
        warnings = {"warnings": " ".join(self.warnings)}
        return {**self.measures, **warnings, **self.features, **self.settings}


def measured_row(exam: Exam, lesion: Lesion, radiomics: Radiomics | None = None) -> MeasuredRow:
    """An image whose features cannot be had gives a warning in their place."""
    measured = measure(exam, lesion)
    warnings = [*measured.warnings, *exam_notes(exam)]
    values: dict[str, float] = {}
    settings: dict[str, str] = {}
    if radiomics and measured.is_marker:
        warnings.append("It has only a marker and no outline, and so no features.")
    elif radiomics and lesion.mask:
        for role in (role for role in ROLES if role in measured.values):
            try:
                own, settings[f"{role}_radiomics"] = _features(exam, role, lesion.mask, radiomics)
            except (InputError, LimitError) as error:
                warnings.append(f"The {ROLE_NAMES[role]} has no features. {error}")
            else:
                values |= own
                native_ml = measured.values[role].voxels * exam.volume(role).grid.voxel_ml
                warnings += _coarse(role, own[f"{role}_morph_vol_approx"] / 1000 / native_ml - 1)
    return MeasuredRow(dict(_measures(measured)), values, settings, [*map(str, warnings)])


def study_row(patient: str, lesion: Lesion, measured: MeasuredRow) -> Cells:
    """For a lesion that comes from no cohort."""
    return {"patient": patient, "lesion": lesion.name, "label": lesion.pathology, **measured.cells}


def write_rows(path: Path, rows: Sequence[Mapping[str, Cell]]) -> None:
    """What a row lacks is an empty cell."""
    header = [*dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)]
    made_by = f"{Output.MEASUREMENTS.signature} {version('lesionlens')}"
    lines = ([*(_rounded(row.get(name)) for name in header), made_by] for row in rows)
    write_table(path, [*header, "made_by"], lines)


def _features(
    exam: Exam, role: Role, mask: Mask, radiomics: Radiomics
) -> tuple[dict[str, float], str]:
    volume, processing = exam.aligned(role), processing_for(role, radiomics.voxel_mm)
    values = features(volume, role, mask, processing)
    named = {f"{role}_{tag}": value for tag, value in values.items()}
    return named, f"{library()}; {processing.in_words(volume.unit)}"


def _coarse(role: Role, volume_change: float) -> Iterator[str]:
    if abs(volume_change) > _MOST_VOLUME_CHANGE:
        yield (
            f"Resampling the {ROLE_NAMES[role]} changed the outline's volume by "
            f"{volume_change:+.0%}, so its features are rough. Use a smaller --voxel-mm."
        )


def _measures(measured: Measurements) -> Iterator[tuple[str, Cell]]:
    yield "volume_ml", None if measured.is_marker else measured.volume_ml
    yield "diameter_mm", measured.size_mm
    for axis, position_mm in zip("xyz", measured.centroid_mm, strict=True):
        yield f"centroid_{axis}_mm", position_mm
    yield "rule", measured.rule
    if measured.location:
        yield "suggested_location", str(measured.location)
    for role, values in measured.values.items():
        for name, value in asdict(values).items():
            if value not in (None, ""):
                yield f"{role}_{name}", value
    if measured.mtv_ml is not None:
        yield from {"mtv_ml": measured.mtv_ml, "tlg": measured.tlg}.items()


def _rounded(cell: Cell) -> Cell:
    """Seven digits are all that the images' values have."""
    return float(f"{cell:.7g}") if isinstance(cell, float) else cell
