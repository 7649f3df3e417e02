"""Whose a record of saved work is. A study UID alone does not say: anonymisers repeat them."""

import sqlite3
from collections.abc import Callable
from typing import NamedTuple, Self

from pydantic import BaseModel

from lesionlens.engine.imaging import Study
from lesionlens.engine.imaging.identity import Patient
from lesionlens.engine.lesions.report import Status


class Owner(BaseModel, frozen=True, defer_build=True):
    name: str
    birth_date: str
    image_uids: frozenset[str]
    """Three of each series, so that the exam is known with series added, or files lost."""

    @classmethod
    def of(cls, study: Study) -> Self:
        stacks = [stack.frames for stack in study.stacks if stack.ref.number == 1]
        uids = {frames[n].image_uid for frames in stacks for n in (0, len(frames) // 2, -1)}
        patient = study.patient
        return cls(name=patient.name, birth_date=patient.birth_date, image_uids=frozenset(uids))

    def owns(self, study: Study) -> bool:
        if study.patient.differs_from(Patient(name=self.name, birth_date=self.birth_date)):
            return False
        uids = {frame.image_uid for stack in study.stacks for frame in stack.frames}
        return bool(self.image_uids & uids) or not (self.image_uids and uids)


class StoredStudy(NamedTuple):
    key: str
    revision: str
    owner: Owner | None
    """None for work of version 1 that has not been opened since."""
    status: Status

    @classmethod
    def of(cls, key: str, revision: str, owner: str, status: Status) -> Self:
        return cls(key, revision, Owner.model_validate_json(owner) if owner else None, status)


def find_record(database: sqlite3.Connection, study: Study) -> StoredStudy | None:
    query = """SELECT key, revision, owner, status FROM studies WHERE uid = ? AND patient_id = ?
        ORDER BY owner = '', rowid"""
    return pick_record(
        study, lambda *whose: [StoredStudy.of(*row) for row in database.execute(query, whose)]
    )


def pick_record(
    study: Study, records: Callable[[str, str], list[StoredStudy]]
) -> StoredStudy | None:
    """That of this patient, study UID and images; or else one of version 1, by the first two.

    `records` gives those of a UID and a patient's id, the ones with an owner first.
    """
    for uid in record_uids(study):
        for record in records(uid, study.patient.id):
            if record.owner is None or (uid == study.uid and record.owner.owns(study)):
                return record
    return None


def record_uids(study: Study) -> list[str]:
    # Version 1 made a study of each image file whose name it did not understand.
    files = (series.stacks[0].frames[0].image_uid for series in study.series if not series.is_dicom)
    return list(dict.fromkeys((study.uid, *files)))
