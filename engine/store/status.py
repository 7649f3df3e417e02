"""How far the reading of many studies has come, for a worklist."""

import json
from collections import defaultdict
from collections.abc import Iterable

from lesionlens.engine.imaging import Study
from lesionlens.engine.lesions.report import Status
from lesionlens.engine.store.database import database_path, transaction
from lesionlens.engine.store.owner import StoredStudy, pick_record, record_uids


def case_statuses(studies: Iterable[Study]) -> dict[str, Status]:
    """By `long_key`. A study that has no series yet, as an archive lists it, goes by its patient.

    Raises `SaveError` if the saved work cannot be read.
    """
    studies = list(studies)
    rows: defaultdict[tuple[str, str], list[StoredStudy]] = defaultdict(list)
    if database_path().exists():
        uids = [uid for study in studies for uid in record_uids(study)]
        with transaction(write=False) as database:
            for uid, patient_id, *row in database.execute(
                """SELECT uid, patient_id, key, revision, owner, status FROM studies
                WHERE uid IN (SELECT value FROM json_each(?)) ORDER BY owner = '', rowid""",
                [json.dumps(uids)],
            ):
                rows[uid, patient_id].append(StoredStudy.of(*row))
    records = (pick_record(study, lambda *whose: rows[whose]) for study in studies)
    return {
        study.long_key: record.status if record else "new"
        for study, record in zip(studies, records, strict=True)
    }
