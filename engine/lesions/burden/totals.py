"""Total MTV and TLG, their share by site, and how far the disease has spread."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from lesionlens.engine.imaging import Exam, Role
from lesionlens.engine.lesions.burden.twins import without_twins
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import measure_burden

Site: TypeAlias = Literal["primary", "node", "metastasis"]

SITES = {"primary": "Primary", "node": "Node", "metastasis": "Metastasis", None: "Not named"}


@dataclass(frozen=True)
class Total:
    lesions: int
    mtv_ml: float
    tlg: float


@dataclass(frozen=True)
class Spread:
    """Dmax: the distance between the centres of the two lesions that lie furthest apart."""

    distance_mm: float
    ends: tuple[Lesion, Lesion]


@dataclass(frozen=True)
class Burden:
    total: Total
    by_site: dict[str | None, Total]
    spread: Spread | None
    rules: tuple[str, ...]
    doubtful: tuple[Lesion, ...]
    """Those whose outline has a warning, or the size of an organ."""


def burden(exam: Exam, findings: Findings) -> Burden | None:
    """Of the kept lesions; None without one, or without an SUV."""
    lesions = without_twins(findings)
    if Role.SUV not in exam.volumes or not lesions:
        return None
    groups = {site: [each for each in lesions if each.site == site] for site in SITES}
    return Burden(
        _total(exam, lesions),
        {site: _total(exam, group) for site, group in groups.items() if group},
        spread(lesions),
        tuple(dict.fromkeys(each.rule for each in lesions if each.rule)),
        tuple(each for each in lesions if each.warnings or each.is_organ_sized),
    )


def spread(lesions: Sequence[Lesion]) -> Spread | None:
    centres = [(each.mask.centroid_mm, each) for each in lesions if each.mask]
    pairs = itertools.combinations(centres, 2)
    spreads = (Spread(math.dist(a_mm, b_mm), (a, b)) for (a_mm, a), (b_mm, b) in pairs)
    return max(spreads, key=lambda each: each.distance_mm, default=None)


def _total(exam: Exam, lesions: Sequence[Lesion]) -> Total:
    summary = measure_burden(exam, Findings(lesions=tuple(lesions)))
    return Total(len(lesions), summary.total_mtv_ml or 0.0, summary.total_tlg or 0.0)
