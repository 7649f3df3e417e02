"""Which marks found a lesion."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lesionlens.engine.imaging import Point
from lesionlens.engine.reader_study.plan import HitRule
from lesionlens.engine.reader_study.study import Mark
from lesionlens.engine.reader_study.truth import TrueLesion

_ROUNDING_MM = 1e-6


@dataclass(frozen=True)
class Score:
    lesion_ratings: tuple[int | None, ...]
    """For each true lesion; None if it was missed."""
    false_marks: tuple[Mark, ...]


def lesion_hit(point_mm: Point, lesions: Sequence[TrueLesion], rule: HitRule) -> int | None:
    """The index of the lesion that a mark there finds, if any."""
    distances = []
    for index, lesion in enumerate(lesions):
        to_centre_mm = lesion.to_centre_mm(point_mm)
        distance_mm = lesion.to_edge_mm(point_mm) if rule.of == "edge" else to_centre_mm
        if distance_mm <= rule.within_mm + _ROUNDING_MM:
            distances.append((distance_mm, to_centre_mm, index))
    return min(distances)[2] if distances else None


def score(marks: Iterable[Mark], lesions: Sequence[TrueLesion], rule: HitRule) -> Score:
    ratings: list[list[int]] = [[] for _ in lesions]
    false_marks = []
    for mark in marks:
        hit = lesion_hit(mark.point_mm, lesions, rule)
        if hit is None:
            false_marks.append(mark)
        elif mark.rating is not None:
            ratings[hit].append(mark.rating)
    return Score(tuple(max(each, default=None) for each in ratings), tuple(false_marks))
