"""The places from which a cohort can come."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lesionlens.engine.cohorts.cohort import Images, Row
from lesionlens.engine.cohorts.label_sheet import LabelSheet, join
from lesionlens.engine.cohorts.table import read_cohort
from lesionlens.engine.errors import InputError
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.store.labels import labelled_lesions


@dataclass(frozen=True)
class CohortSource:
    path: Path | None = None
    """A table, a .npz file of patches, or a folder. None: the lesions labelled in the viewer."""
    sheet: LabelSheet | None = None
    """The labels of a folder of patients."""

    @property
    def is_patches(self) -> bool:
        return self.path is not None and self.path.suffix.lower() == ".npz"


def read_rows(
    source: CohortSource, label_headers: Sequence[str] = (), progress: Progress = silent
) -> tuple[Row, ...]:
    if source.path is None:
        return _labelled_rows()
    if source.sheet:
        return join(source.path, source.sheet, label_headers, progress)
    if not source.path.is_dir():
        return read_cohort(source.path)
    for name in ("cohort.csv", "cohort.xlsx"):
        if (source.path / name).is_file():
            return read_cohort(source.path / name)
    raise InputError(
        f"{source.path} is a folder with no cohort.csv. Name a cohort table, or a label sheet "
        "for the patients in it (--labels)."
    )


def borrowed_rows(paths: Sequence[Path]) -> tuple[Row, ...]:
    """Other cohorts' rows, without their labels and columns."""
    return tuple(
        replace(row, place=f"pretraining {row.place}", label="", columns={}, borrowed=True)
        for path in paths
        for row in read_rows(CohortSource(path))
    )


def _labelled_rows() -> tuple[Row, ...]:
    rows = tuple(
        Row(
            place=saved.lesion.name,
            patient=saved.patient_id or saved.study_uid,
            images=Images(
                saved.source,
                saved.study_uid,
                choices=saved.choices,
                aligned=saved.use_alignment,
                patient_id=saved.patient_id,
                must_match=True,
            ),
            lesion=saved.lesion,
            gland=saved.gland,
            label=saved.lesion.pathology.strip(),
        )
        for saved in labelled_lesions()
    )
    if not rows:
        raise InputError(
            "No lesion has been labelled in the viewer. Keep a lesion, and type its pathology in "
            "the Lesions dock."
        )
    return rows
