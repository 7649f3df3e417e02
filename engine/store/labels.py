"""The saved lesions that have a pathology label, from which a training cohort is made."""

import os
from dataclasses import dataclass
from pathlib import Path

from lesionlens.engine.imaging import Choices, Mask
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.store.database import database_path, transaction
from lesionlens.engine.store.rows import read_work


@dataclass(frozen=True, kw_only=True)
class LabelledLesion:
    lesion: Lesion
    study_uid: str
    patient_id: str
    source: Path
    """The folder or file from which the study was last opened."""
    choices: Choices
    use_alignment: bool
    gland: Mask | None
    """As the reader drew or corrected it."""


def labelled_lesions() -> list[LabelledLesion]:
    """Those of every study, by patient."""
    if not database_path().exists():
        return []
    with transaction(write=False) as database:
        studies = database.execute(
            """SELECT key, uid, patient_id, source FROM studies
            WHERE key IN (SELECT study_key FROM lesions WHERE pathology != '')
            ORDER BY patient_id, uid"""
        ).fetchall()
        works = [read_work(database, key, images="") for key, *_ in studies]
    return [
        LabelledLesion(
            lesion=lesion,
            study_uid=uid,
            patient_id=patient_id,
            source=Path(os.fsdecode(source)),
            choices=work.choices,
            use_alignment=work.use_alignment,
            gland=work.findings.gland,
        )
        for (_, uid, patient_id, source), work in zip(studies, works, strict=True)
        for lesion in work.findings.lesions
        if lesion.pathology.strip()
    ]
