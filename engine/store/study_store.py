"""Loading, saving and deleting the work on one study."""

import hashlib
import os
import sqlite3
import uuid
from dataclasses import replace

from lesionlens.engine.errors import SaveError
from lesionlens.engine.imaging import Study
from lesionlens.engine.lesions.findings import LOCKED
from lesionlens.engine.store.database import database_path, transaction
from lesionlens.engine.store.merging import merge
from lesionlens.engine.store.owner import Owner, StoredStudy, find_record
from lesionlens.engine.store.rows import read_work, study_body, write_lesions
from lesionlens.engine.store.upgrading import upgraded
from lesionlens.engine.store.work import Work


class StudyStore:
    """One window's access to a study's saved work, found by its patient, UID and images.

    It remembers what it last loaded or saved, and so can tell this window's changes from those of
    another. Every method raises `SaveError` and then has changed nothing. Use it from one thread
    at a time.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        series_uids = sorted(series.uid for series in study.series)
        self._images = hashlib.sha256(" ".join(series_uids).encode()).hexdigest()[:16]
        self._seen = Work()
        self._revision: str | None = None
        """The stored revision that equals `_seen`, if there is one."""

    def load(self) -> Work:
        """The saved work, less any prediction made when the study had other series."""
        if not database_path().exists():
            return self._seen
        with transaction(write=False) as database:
            record = find_record(database, self._study)
            work = self._read(database, record)
        if record and record.owner is None:
            with transaction(write=True) as database:
                record = self._claimed(database)
                work = self._read(database, record)
        self._seen, self._revision = work, record.revision if record else None
        return work

    def save(self, work: Work) -> bool:
        """Keep `work`, and note where the study now lies. On return it is on the disk.

        Returns whether what is stored differs from `work`; `load` gives it. Another window may
        have saved more, or signed first, and what would change a signed report is not kept.
        """
        if work == self._seen == Work():
            return False  # merely looking at a study leaves no record of it
        with transaction(write=True) as database:
            record = self._claimed(database)
            if record and record.revision == self._revision:
                stored = self._seen
                merged = merge(stored, work, stored) if stored.findings.signature else work
            else:
                stored = self._read(database, record)
                merged = merge(self._seen, work, stored)
            record = self._write(database, record, stored, merged)
        self._seen, self._revision = work, record.revision if merged == work else None
        return replace(merged, predictions=work.predictions) != work

    def delete(self) -> None:
        """Remove all of the study's saved work. Its bytes in the file are overwritten.

        A patient's signed report is refused, or it could be signed anew with other words.
        """
        with transaction(write=True) as database:
            if record := find_record(database, self._study):
                if not self._study.phantom and self._holds_signature(database, record):
                    raise SaveError(f"{LOCKED} Its saved work cannot be deleted.")
                database.execute("DELETE FROM studies WHERE key = ?", [record.key])
        self._seen, self._revision = Work(), None

    def _holds_signature(self, database: sqlite3.Connection, record: StoredStudy) -> bool:
        try:
            return self._read(database, record).findings.signature is not None
        except SaveError:
            return False  # it is damaged, and would bar the study for ever

    def _claimed(self, database: sqlite3.Connection) -> StoredStudy | None:
        """The study's record. One of version 1 is from now on that of these images alone."""
        record = find_record(database, self._study)
        if record is None or record.owner:
            return record
        stored = self._read(database, record)
        return self._write(database, record, stored, upgraded(stored, self._study))

    def _read(self, database: sqlite3.Connection, record: StoredStudy | None) -> Work:
        return read_work(database, record.key, self._images) if record else Work()

    def _write(
        self, database: sqlite3.Connection, old: StoredStudy | None, stored: Work, work: Work
    ) -> StoredStudy:
        study, owner = self._study, Owner.of(self._study)
        key = old.key if old else uuid.uuid4().hex
        record = StoredStudy(key, uuid.uuid4().hex, owner, work.findings.status)
        database.execute(
            """INSERT INTO studies (key, revision, owner, uid, patient_id, source, body, status)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET
            revision = excluded.revision, owner = excluded.owner, uid = excluded.uid,
            source = excluded.source, body = excluded.body, status = excluded.status""",
            (
                record.key,
                record.revision,
                owner.model_dump_json(),
                study.uid,
                study.patient.id,
                os.fsencode(study.path.resolve()),
                study_body(work),
                record.status,
            ),
        )
        write_lesions(database, record.key, self._images, stored, work)
        return record
