"""PERCIST 1.0 (Wahl et al., J Nucl Med 2009;50:122S): the hottest lesion of each scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from lesionlens.engine.imaging.pet.body_size import MissingInputError, normaliser
from lesionlens.engine.imaging.pet.header import SuvInputs, SuvKind
from lesionlens.engine.lesions.burden.liver import measurable_level
from lesionlens.engine.lesions.follow_up import Status, Visit
from lesionlens.engine.lesions.response.changes import Change
from lesionlens.engine.lesions.response.conditions import (
    differences,
    liver_differences,
    tracers_differ,
)

Category: TypeAlias = Literal["CMR", "PMR", "SMD", "PMD"]

CATEGORIES: dict[Category, str] = {
    "CMR": "complete metabolic response",
    "PMR": "partial metabolic response",
    "SMD": "stable metabolic disease",
    "PMD": "progressive metabolic disease",
}
FORMULAS: dict[SuvKind, str] = {
    "lbm": "James",
    "lbm_james128": "James, with 128",
    "lbm_janma": "Janmahasatian",
}
LEAST_PERCENT, LEAST_SUL = 30.0, 0.8
_LEAST_WEIGHT_SHARE = 0.8
"""A larger change is more often a slip in a header, and it scales every SUL."""


@dataclass(frozen=True)
class Percist:
    category: Category | None
    reason: str
    """The rule that gave the category, or why there is none."""
    formula: str = ""
    """Of lean mass: one for both scans."""
    sul_per_suv: tuple[float, float] | None = None
    """For the prior and now, as are the next two."""
    sul_peaks: tuple[float | None, float | None] = (None, None)
    liver_means: tuple[float | None, float | None] = (None, None)
    warnings: tuple[str, ...] = ()
    lacks_body: bool = False
    """Whether a weight, height or sex is what it would need."""

    def sul_peaks_of(self, change: Change) -> tuple[float | None, float | None] | None:
        if self.sul_per_suv is None:
            return None
        peaks = zip(change.suv_peaks, self.sul_per_suv, strict=True)
        before, after = (None if peak is None else peak * factor for peak, factor in peaks)
        return before, after


def percist(changes: Sequence[Change], prior: Visit, current: Visit, kind: SuvKind) -> Percist:
    """`kind` is the SUV that is shown. If that is no lean mass, James' formula is used."""
    if prior.pet is None or current.pet is None:
        return Percist(None, f"The {'current' if prior.pet else 'prior'} study has no SUV.")
    kind = kind if kind in FORMULAS else "lbm"
    warnings = list(differences(prior.pet, current.pet))
    if tracers_differ(prior.pet, current.pet):
        return Percist(None, "The tracers differ.", warnings=tuple(warnings))
    bodies = prior.pet.body, current.pet.body
    try:
        then, now = (_sul_per_suv(kind, *pair) for pair in (bodies, bodies[::-1]))
    except MissingInputError as error:
        reason = f"SUL cannot be computed. {error}"
        return Percist(None, reason, warnings=tuple(warnings), lacks_body=True)
    warnings += _body_doubts(kind, *bodies)

    liver_then, liver_now = _scaled(prior.liver_suv, then), _scaled(current.liver_suv, now)
    if liver_then and liver_now:
        warnings += liver_differences(liver_then[0], liver_now[0])
    else:
        warnings.append(_unchecked(in_prior=bool(liver_then), now=bool(liver_now)))
    cold = [each for each in changes if each.status is Status.NEW and not each.is_avid]
    warnings += [f"{e.name} is new on CT without uptake, so PERCIST leaves it out." for e in cold]
    counted = [each for each in changes if each.counts and each not in cold]
    before = [then * peak for each in counted if (peak := each.prior and each.prior.suv_peak)]
    after = [now * each.suv_peak for each in counted if each.suv_peak is not None]
    peaks = max(before, default=None), max(after, default=None)
    means = (liver_then[0] if liver_then else None), (liver_now[0] if liver_now else None)
    level = measurable_level(*liver_then) if liver_then else None
    category, reason = _category(counted, *peaks, level, means[1])
    if category != "PMD":
        warnings += _risers(counted, then, now)
    if category == "CMR":
        warnings.append("CMR holds for the marked lesions alone. Check for other tumour uptake.")
    return Percist(category, reason, FORMULAS[kind], (then, now), peaks, means, tuple(warnings))


def by_peaks(before: float, after: float) -> Category:
    """Judged as printed, so that a fall shown as 30.0% is never too small."""
    percent, units = round(100 * (after / before - 1), 1), round(after - before, 2)
    if abs(percent) < LEAST_PERCENT or abs(units) < LEAST_SUL:
        return "SMD"
    return "PMD" if units > 0 else "PMR"


def _category(
    changes: Sequence[Change],
    before: float | None,
    after: float | None,
    level: float | None,
    liver_mean: float | None,
) -> tuple[Category | None, str]:
    statuses = {each.status for each in changes}
    if Status.NEW in statuses:
        return "PMD", "There is a new lesion."
    if Status.UNMATCHED in statuses:
        return None, "Not every lesion could be compared."
    if before is None or after is None:
        return None, "No lesion with uptake is marked."
    found = by_peaks(before, after)
    moved = f"{100 * (after / before - 1):+z.1f}%, {after - before:+z.2f} units".replace("-", "−")
    reason = f"The hottest lesion's SULpeak went from {before:.2f} to {after:.2f} ({moved})."
    if level and before < level and found != "PMD":
        return None, (
            f"No lesion was measurable in the prior: its SULpeak of {before:.2f} is below "
            f"{level:.2f}, which is 1.5 × the liver's mean + 2 SD."
        )
    if statuses != {Status.RESOLVED}:
        return found, reason
    is_readers = all(each.match.decisions.status for each in changes)
    if liver_mean is None or is_readers:
        return "CMR", "Every marked lesion is now like its background."
    if after < liver_mean:
        return "CMR", "Every marked lesion is like its background, and below the liver's mean."
    return found, f"{reason} It is like its background, but not below the liver's mean."


def _unchecked(*, in_prior: bool, now: bool) -> str:
    lacking = "the prior" if now else "this scan" if in_prior else "either scan"
    checks = ["the liver's uptake is alike on both"]
    checks += ["a lesion was measurable in the prior"] * (not in_prior)
    checks += ["what is left lies below the liver"] * (not now)
    return f"There is no liver sphere on {lacking}. Not checked: that {', or that '.join(checks)}."


def _risers(changes: Sequence[Change], then: float, now: float) -> Iterator[str]:
    for each in changes:
        before = each.prior and each.prior.suv_peak
        if before and each.suv_peak and by_peaks(then * before, now * each.suv_peak) == "PMD":
            yield (
                f"{each.name} rose from SULpeak {then * before:.2f} to {now * each.suv_peak:.2f}, "
                "though the category follows the hottest lesion. Check for progression."
            )


def _sul_per_suv(kind: SuvKind, own: SuvInputs, other: SuvInputs) -> float:
    body = _completed(own, other)
    return normaliser(kind, body) / normaliser("bw", body)


def _completed(own: SuvInputs, other: SuvInputs) -> SuvInputs:
    return replace(own, height_cm=own.height_cm or other.height_cm, sex=own.sex or other.sex)


def _body_doubts(kind: SuvKind, prior: SuvInputs, current: SuvInputs) -> Iterator[str]:
    then, now = _completed(prior, current), _completed(current, prior)
    if (then, now) != (prior, current):
        yield "One scan lacks the height or the sex, so the other's is used for both."
    if then.sex != now.sex or abs((then.height_cm or 0) - (now.height_cm or 0)) > 3:
        yield "The two scans state another height or sex, which changes SUL. Check them."
    kg = [each.weight_kg or 0 for each in (then, now)]
    if min(kg) < _LEAST_WEIGHT_SHARE * max(kg):
        yield f"The weight was {kg[0]:g} kg in the prior, and is {kg[1]:g} kg now. Check both."
    heavier = [replace(each, weight_kg=(each.weight_kg or 0) + 1) for each in (then, now)]
    if any(
        normaliser(kind, a) < normaliser(kind, b) for a, b in zip(heavier, (then, now), strict=True)
    ):
        yield "James' lean mass is too low at this weight. Choose SUV by Janmahasatian's."


def _scaled(liver: tuple[float, float] | None, factor: float) -> tuple[float, float] | None:
    return (liver[0] * factor, liver[1] * factor) if liver else None
