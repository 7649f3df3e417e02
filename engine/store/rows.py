"""Work as rows of the database. A `body` is JSON; a mask is its bits, packed and deflated."""

import base64
import sqlite3
import zlib
from dataclasses import replace
from typing import Self, TypeAlias

from pydantic import BaseModel, ConfigDict

from lesionlens.engine.errors import SaveError
from lesionlens.engine.imaging import Choices, Grid, Mask
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.store.database import database_path
from lesionlens.engine.store.work import Work

PackedMask: TypeAlias = tuple[Grid, str]
"""Its bits are packed, and in base 64."""


def pack_mask(mask: Mask | None) -> PackedMask | None:
    return (mask.grid, base64.b64encode(mask.packed()).decode()) if mask else None


def unpack_mask(packed: PackedMask | None) -> Mask | None:
    return packed and Mask.unpacked(base64.b64decode(packed[1]), packed[0])


class _Body(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True, defer_build=True)


class _StudyBody(_Body):
    findings: Findings
    choices: Choices
    use_alignment: bool
    gland: PackedMask | None = None


class _LesionBody(_Body):
    lesion: Lesion
    grid: Grid | None


class PackedFindings(_Body):
    """Findings with all their masks, as one piece of JSON."""

    rest: Findings
    lesions: tuple[tuple[Lesion, PackedMask | None], ...]
    gland: PackedMask | None

    @classmethod
    def of(cls, findings: Findings) -> Self:
        lesions = ((replace(e, mask=None), pack_mask(e.mask)) for e in findings.lesions)
        return cls(
            rest=replace(findings, lesions=(), gland=None),
            lesions=tuple(lesions),
            gland=pack_mask(findings.gland),
        )

    def unpacked(self) -> Findings:
        lesions = tuple(replace(lesion, mask=unpack_mask(mask)) for lesion, mask in self.lesions)
        return replace(self.rest, lesions=lesions, gland=unpack_mask(self.gland))


def study_body(work: Work) -> str:
    """All of the work but its lesions and predictions, which have rows of their own."""
    findings = replace(work.findings, lesions=(), gland=None)
    body = _StudyBody(findings=findings, choices=work.choices, use_alignment=work.use_alignment)
    body.gland = pack_mask(work.findings.gland)
    return body.model_dump_json()


def read_work(database: sqlite3.Connection, study_key: str, images: str) -> Work:
    """A study's work, with the predictions that were made from these `images`."""
    study = database.execute("SELECT body FROM studies WHERE key = ?", [study_key]).fetchone()
    if study is None:
        return Work()
    lesion_rows = database.execute(
        "SELECT body, mask FROM lesions WHERE study_key = ? ORDER BY position", [study_key]
    )
    prediction_rows = database.execute(
        "SELECT lesion_id, model, body FROM predictions WHERE study_key = ? AND images = ?",
        [study_key, images],
    )
    try:
        body = _StudyBody.model_validate_json(study[0])
        gland = unpack_mask(body.gland)
        return Work(
            findings=replace(
                body.findings, gland=gland, lesions=tuple(_lesion(*row) for row in lesion_rows)
            ),
            choices=body.choices,
            use_alignment=body.use_alignment,
            predictions={
                (lesion_id, model): Prediction.model_validate_json(text)
                for lesion_id, model, text in prediction_rows
            },
        )
    except (ValueError, zlib.error):
        # The cause quotes the row, which would carry patient data into a log.
        raise SaveError(
            f"This study's saved work in {database_path()} is damaged. Restore that file from a "
            "backup, or delete this study's saved work."
        ) from None


def write_lesions(
    database: sqlite3.Connection, study_key: str, images: str, old: Work, new: Work
) -> None:
    """Bring the rows from `old` to `new`. A brush stroke rewrites one lesion, not all."""
    gone = {each.id for each in old.findings.lesions} - {each.id for each in new.findings.lesions}
    database.executemany(
        "DELETE FROM lesions WHERE study_key = ? AND id = ?", [(study_key, id_) for id_ in gone]
    )
    same_exam = old.has_images_of(new)
    for position, lesion in enumerate(new.findings.lesions):
        predictions = new.predictions_for(lesion.id)
        unchanged = old.findings.lesions[position : position + 1] == (lesion,)
        if same_exam and unchanged and predictions == old.predictions_for(lesion.id):
            continue
        key = (study_key, lesion.id)
        database.execute("DELETE FROM lesions WHERE study_key = ? AND id = ?", key)
        database.execute(
            "INSERT INTO lesions VALUES (?, ?, ?, ?, ?, ?)",
            (*key, position, lesion.pathology.strip(), *_lesion_row(lesion)),
        )
        database.executemany(
            "INSERT INTO predictions VALUES (?, ?, ?, ?, ?, ?)",
            [(*key, p.model, p.model_hash, images, p.model_dump_json()) for p in predictions],
        )


def _lesion_row(lesion: Lesion) -> tuple[str, bytes]:
    mask = lesion.mask
    body = _LesionBody(lesion=replace(lesion, mask=None), grid=mask.grid if mask else None)
    return body.model_dump_json(), mask.packed() if mask else b""


def _lesion(text: str, packed: bytes) -> Lesion:
    body = _LesionBody.model_validate_json(text)
    if body.grid is None:
        return body.lesion
    return replace(body.lesion, mask=Mask.unpacked(packed, body.grid))
