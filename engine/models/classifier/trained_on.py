"""Whom a network has seen, told without a word of them in its folder.

The card has fingerprints of their images. Their ids stay in the data folder of the computer that
trained it, under a random token.
"""

import hashlib
import secrets
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError

from lesionlens.engine.folders import data_folder
from lesionlens.engine.imaging.identity import id_key
from lesionlens.engine.models.record import Record
from lesionlens.engine.writing import replacing

_LONGEST_NUMBER = 20


class _Ids(Record):
    ids: frozenset[str] = frozenset()
    """Each as `id_key` gives it."""
    salt: str = ""
    hashes: frozenset[str] = frozenset()
    """How a version-1 card holds ids."""

    def includes(self, patient_id: str) -> bool:
        key = id_key(patient_id)
        spellings = {patient_id.strip().casefold(), key}
        if key.isdecimal():
            spellings.update(key.zfill(length) for length in range(_LONGEST_NUMBER + 1))
        hashes = (hashlib.sha256((self.salt + each).encode()).hexdigest() for each in spellings)
        return key in self.ids or any(each[:20] in self.hashes for each in hashes)


class TrainedOn(Record):
    token: str = Field(default="", pattern="^[0-9a-f]*$")
    fingerprints: tuple[str, ...] = ()
    salt: str = Field(default="", exclude=True)
    hashes: tuple[str, ...] = Field(default=(), exclude=True)
    """Of a version-1 card. Trying every id undoes them, so they are never written again."""

    @classmethod
    def of(cls, patient_ids: Iterable[str], fingerprints: Iterable[str] = ()) -> Self:
        """Keeps the ids in the data folder."""
        ids = _Ids(ids=frozenset(map(id_key, patient_ids)))
        return cls(token=_keep(ids), fingerprints=tuple(sorted(set(fingerprints) - {""})))

    def shareable(self) -> Self:
        """With the hashes of a version-1 card moved to the data folder."""
        if not self.hashes:
            return self
        return type(self)(token=_keep(self._ids), fingerprints=self.fingerprints)

    def includes(self, patient_id: str) -> bool:
        return bool(patient_id.strip()) and self._ids.includes(patient_id)

    def has_seen(self, fingerprint: str) -> bool:
        return fingerprint in self._fingerprints

    @property
    def knows_ids(self) -> bool:
        """Not on a computer to which the model was copied."""
        return bool(self._ids.ids or self._ids.hashes)

    @property
    def _ids(self) -> _Ids:
        if self.hashes:
            return self._hashed
        try:
            return _read(_path(self.token))
        except (OSError, ValidationError):
            return _Ids()

    @cached_property
    def _hashed(self) -> _Ids:
        return _Ids(salt=self.salt, hashes=frozenset(self.hashes))

    @cached_property
    def _fingerprints(self) -> frozenset[str]:
        return frozenset(self.fingerprints)


def _path(token: str) -> Path:
    return data_folder() / "trained-on" / f"{token}.json"


def _keep(ids: _Ids) -> str:
    token = secrets.token_hex(16)
    with replacing(_path(token)) as draft:
        draft.touch(mode=0o600)
        draft.write_text(ids.model_dump_json(), encoding="utf-8")
    return token


@lru_cache(maxsize=8)
def _read(path: Path) -> _Ids:
    return _Ids.model_validate_json(path.read_bytes())
