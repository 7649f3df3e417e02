"""The SQLite file: where it is, its versions, and transactions that fail in plain words."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lesionlens.engine.errors import SaveError
from lesionlens.engine.folders import data_folder

_MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE studies (
            uid TEXT PRIMARY KEY,
            patient_id TEXT NOT NULL,
            source BLOB NOT NULL,
            revision TEXT NOT NULL,
            body TEXT NOT NULL
        )""",
        """CREATE TABLE lesions (
            study_uid TEXT NOT NULL REFERENCES studies ON DELETE CASCADE,
            id TEXT NOT NULL,
            position INTEGER NOT NULL,
            pathology TEXT NOT NULL,
            body TEXT NOT NULL,
            mask BLOB NOT NULL,
            PRIMARY KEY (study_uid, id)
        )""",
        """CREATE TABLE predictions (
            study_uid TEXT NOT NULL,
            lesion_id TEXT NOT NULL,
            model TEXT NOT NULL,
            model_version TEXT NOT NULL,
            images TEXT NOT NULL,
            body TEXT NOT NULL,
            PRIMARY KEY (study_uid, lesion_id, model),
            FOREIGN KEY (study_uid, lesion_id) REFERENCES lesions ON DELETE CASCADE
        )""",
    ),
    (
        "ALTER TABLE studies RENAME COLUMN uid TO key",
        "ALTER TABLE lesions RENAME COLUMN study_uid TO study_key",
        "ALTER TABLE predictions RENAME COLUMN study_uid TO study_key",
        "ALTER TABLE studies ADD COLUMN uid TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE studies ADD COLUMN owner TEXT NOT NULL DEFAULT ''",
        "UPDATE studies SET uid = key",
        "CREATE INDEX studies_by_uid ON studies (uid)",
    ),
    ("ALTER TABLE studies ADD COLUMN status TEXT NOT NULL DEFAULT 'draft'",),
)
"""Entry n takes a file from version n to n + 1. Append only: files of every version exist."""

_LOCK_WAIT_S = 5.0
_ADVICE = {
    sqlite3.SQLITE_FULL: "The disk is full. Free some space.",
    sqlite3.SQLITE_IOERR: "The disk may be full or disconnected.",
    sqlite3.SQLITE_BUSY: "Another program holds it. Close that program.",
    sqlite3.SQLITE_READONLY: "Allow writing to it and to its folder.",
    sqlite3.SQLITE_CANTOPEN: "Check its folder's permissions and free space.",
    sqlite3.SQLITE_NOTADB: "It is damaged. Move it aside to start a new one.",
    sqlite3.SQLITE_CORRUPT: "It is damaged. Move it aside to start a new one.",
}


def database_path() -> Path:
    return data_folder() / "work.sqlite"


@contextmanager
def transaction(*, write: bool) -> Iterator[sqlite3.Connection]:
    """All or nothing, and on the disk when the block ends. An older file is upgraded first."""
    path = database_path()
    failure = f"Cannot {'save to' if write else 'read the saved work in'} {path}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        # SQLite's rollback journal, unlike its write-ahead log, can be read on a full disk and
        # works in a home folder on a network drive.
        with closing(sqlite3.connect(path, _LOCK_WAIT_S, isolation_level=None)) as database:
            for pragma in ("foreign_keys = ON", "synchronous = EXTRA", "secure_delete = ON"):
                database.execute(f"PRAGMA {pragma}")
            is_current = _version(database) == len(_MIGRATIONS)
            database.execute("BEGIN IMMEDIATE" if write or not is_current else "BEGIN")
            _upgrade(database, path)
            yield database
            database.execute("COMMIT")
    except sqlite3.Error as error:
        advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
        raise SaveError(f"{failure}: {error}. {advice}".strip()) from error
    except OSError as error:
        raise SaveError(f"{failure}: {error.strerror or error}.") from error


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _upgrade(database: sqlite3.Connection, path: Path) -> None:
    version = _version(database)
    if version > len(_MIGRATIONS):
        raise SaveError(
            f"The saved work in {path} has format version {version}, and this LesionLens reads up "
            f"to {len(_MIGRATIONS)}. Install a newer LesionLens. The file was left as it is."
        )
    for reached, statements in enumerate(_MIGRATIONS[version:], start=version + 1):
        for statement in statements:
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {reached}")
