"""The ratings of a fully crossed study: every reader read every case in every modality."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Paradigm: TypeAlias = Literal["ROC", "FROC"]
"""ROC: one rating a case. FROC: any number of rated marks a case, each on a lesion or not."""

UNMARKED = -np.inf
"""The rating of what was read and not marked. It ranks below every mark."""


@dataclass(frozen=True, eq=False)
class Truth:
    """The cases and their lesions. A case with no lesion is not diseased."""

    cases: tuple[str, ...]
    lesions: tuple[str, ...]
    """Each lesion's id, which is unique within its case."""
    lesion_case: Indices
    """(lesions,): indices into `cases`."""
    lesion_weight: Floats
    """(lesions,): they sum to 1 within a case."""

    @classmethod
    def of_counts(cls, cases: Sequence[str], lesion_counts: Sequence[int]) -> Truth:
        """A case's lesions are numbered from 1, and weigh the same."""
        counts = np.array(lesion_counts, dtype=np.intp)
        lesion_case = np.repeat(np.arange(len(counts)), counts)
        lesions = tuple(str(number + 1) for count in counts for number in range(count))
        return cls(tuple(cases), lesions, lesion_case, 1 / counts[lesion_case])

    @cached_property
    def diseased(self) -> NDArray[np.bool_]:
        """(cases,)."""
        return np.bincount(self.lesion_case, minlength=len(self.cases)) > 0

    @property
    def diseased_count(self) -> int:
        return int(self.diseased.sum())

    @property
    def normal_count(self) -> int:
        return len(self.cases) - self.diseased_count


@dataclass(frozen=True, eq=False)
class FalseMarks:
    """The marks that are on no lesion. Each field is (marks,)."""

    modality: Indices
    reader: Indices
    case: Indices
    rating: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Ratings:
    modalities: tuple[str, ...]
    readers: tuple[str, ...]
    truth: Truth
    lesion_ratings: Floats
    """(modalities, readers, lesions): the rating of the mark on each lesion, or `UNMARKED`."""
    false_marks: FalseMarks
    paradigm: Paradigm = "FROC"
    notes: tuple[str, ...] = ()
    """What was assumed in reading the data, to be shown beside the results."""

    def with_case_names(self, names: Sequence[str]) -> Ratings:
        return replace(self, truth=replace(self.truth, cases=tuple(names)))

    def of_cases(self, chosen: NDArray[np.bool_]) -> Ratings:
        """`chosen` is (cases,)."""
        truth, marks, renumbered = self.truth, self.false_marks, np.cumsum(chosen) - 1
        lesions, made = chosen[truth.lesion_case], chosen[marks.case]
        return replace(
            self,
            truth=Truth(
                tuple(itertools.compress(truth.cases, chosen)),
                tuple(itertools.compress(truth.lesions, lesions)),
                renumbered[truth.lesion_case[lesions]],
                truth.lesion_weight[lesions],
            ),
            lesion_ratings=self.lesion_ratings[..., lesions],
            false_marks=FalseMarks(
                marks.modality[made],
                marks.reader[made],
                renumbered[marks.case[made]],
                marks.rating[made],
            ),
        )

    @cached_property
    def false_ratings(self) -> Floats:
        """(modalities, readers, cases): each case's highest false mark, or `UNMARKED`."""
        marks = self.false_marks
        shape = (len(self.modalities), len(self.readers), len(self.truth.cases))
        highest = np.full(shape, UNMARKED)
        np.maximum.at(highest, (marks.modality, marks.reader, marks.case), marks.rating)
        return highest

    @cached_property
    def case_ratings(self) -> Floats:
        """(modalities, readers, cases): each case's highest mark of either kind."""
        highest = self.false_ratings.copy()
        where = (slice(None), slice(None), self.truth.lesion_case)
        np.maximum.at(highest, where, self.lesion_ratings)  # type: ignore[arg-type]
        return highest

    def modality_index(self, name: str) -> int:
        return _index("modality", name, self.modalities)

    def reader_index(self, name: str) -> int:
        return _index("reader", name, self.readers)


def of_one_reader(
    modalities: tuple[str, ...],
    truth: Truth,
    hits: Sequence[tuple[int, int, float]],
    misses: Sequence[tuple[int, int, float]],
    notes: Sequence[str],
) -> Ratings:
    """A machine's marks: hits as (modality, lesion, rating), misses as (modality, case, rating)."""
    lesion_ratings = np.full((len(modalities), 1, len(truth.lesions)), UNMARKED)
    for row, lesion, rating in hits:
        lesion_ratings[row, 0, lesion] = max(lesion_ratings[row, 0, lesion], rating)
    rows, cases, ratings = np.array(misses, dtype=np.float64).reshape(-1, 3).T
    readers = np.zeros(len(misses), np.intp)
    return Ratings(
        modalities=modalities,
        readers=("find",),
        truth=truth,
        lesion_ratings=lesion_ratings,
        false_marks=FalseMarks(rows.astype(np.intp), readers, cases.astype(np.intp), ratings),
        notes=tuple(notes),
    )


def _index(kind: str, name: str, names: tuple[str, ...]) -> int:
    if name not in names:
        raise InputError(f"There is no {kind} {name!r}. Choose from: {', '.join(names)}.")
    return names.index(name)
