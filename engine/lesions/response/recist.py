"""RECIST 1.1 (Eisenhauer et al., Eur J Cancer 2009;45:228): the sum of the targets' diameters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from lesionlens.engine.lesions.follow_up import NODES, FollowUp, Reading, Status
from lesionlens.engine.lesions.response.changes import Change

Category: TypeAlias = Literal["CR", "PR", "SD", "PD"]

CATEGORIES: dict[Category, str] = {
    "CR": "complete response",
    "PR": "partial response",
    "SD": "stable disease",
    "PD": "progressive disease",
}
_MOST_TARGETS, _MOST_IN_AN_ORGAN = 5, 2
_MEASURABLE_MM, _MEASURABLE_NODE_MM, _NORMAL_NODE_MM = 10.0, 15.0, 10.0
_FALL_PERCENT, _RISE_PERCENT, _RISE_MM = 30.0, 20.0, 5.0
_NEEDS_CT = "A PET outline's size is no RECIST diameter."


@dataclass(frozen=True)
class Recist:
    category: Category | None
    reason: str
    targets: frozenset[str] = frozenset()
    """Their lesions' ids."""
    sums_mm: tuple[float, float] | None = None
    """In the prior, and now."""
    warnings: tuple[str, ...] = ()


def diameters_mm(change: Change, *, has_pet: bool) -> tuple[float | None, float | None]:
    """On CT, in the prior and now: the long axis, or a node's short one. 0 once it is gone."""

    def axis_mm(reading: Reading | None) -> float | None:
        if reading is None:
            return None
        return reading.short_axis_mm if change.organ == NODES else reading.long_axis_mm

    decisions, after = change.match.decisions, axis_mm(change.on_ct)
    before = decisions.prior_diameter_mm or axis_mm(change.prior)
    if change.status is Status.NEW:
        before = None if _is_new(change) else axis_mm(change.match.prior_on_ct)
    # Uptake that has resolved may leave a mass, and only the reader can say that it has not.
    if change.status is Status.RESOLVED and (not has_pet or (decisions.status and not after)):
        after = 0.0
    return before, after


def recist(changes: Sequence[Change], follow_up: FollowUp, *, has_pet: bool) -> Recist:
    counted = [each for each in changes if each.counts]
    sizes = {each.match.lesion_id: diameters_mm(each, has_pet=has_pet) for each in counted}
    groups, warnings = _targets(counted, sizes)
    targets = frozenset(each.match.lesion_id for group in groups for each in group)
    missing = [e.name for group in groups for e in group if sizes[e.match.lesion_id][1] is None]
    sums = None
    unclear = [each.name for each in counted if _is_unclear_in_prior(each)]
    if groups and not (missing or unclear):
        before = sum(sizes[group[0].match.lesion_id][0] or 0 for group in groups)
        sums = before, sum(sizes[id_][1] or 0 for id_ in targets)

    new = list(filter(_is_new, counted))
    warnings += [
        f"{each.name} is new on PET alone: the prior's CT shows it, so RECIST goes by its size."
        for each in counted
        if each.status is Status.NEW and not _is_new(each)
    ]
    category: Category | None = None
    if any(each.on_ct for each in new):
        category, reason = "PD", "There is a new lesion."
    elif new:
        reason = f"{new[0].name} is new on PET. Carry it to CT to confirm progression."
    elif any(each.status is Status.UNMATCHED for each in counted):
        reason = "Not every lesion could be compared."
    elif missing:
        reason = f"{missing[0]} is a target, and has no outline on the current CT."
    elif unclear:
        reason = (
            f"{unclear[0]} was drawn now, and only clicked in the prior. Give its diameter there."
        )
    elif sums:
        is_all_gone = all(_is_gone(each, sizes[each.match.lesion_id][1]) for each in counted)
        category, reason = by_sums(*sums, follow_up, is_all_gone=is_all_gone)
    elif any(before_mm for before_mm, _ in sizes.values()):
        reason = "No lesion was measurable in the prior: 10 mm, or a node's short axis of 15 mm."
    else:
        reason = f"No lesion has a CT diameter in the prior. {_NEEDS_CT * has_pet}".strip()
    if category and len(targets) + len(new) < len(counted):
        warnings.append("RECIST's non-target lesions are left to the reader's judgement.")
    return Recist(category, reason, targets, sums, tuple(warnings))


def by_sums(
    prior_mm: float, now_mm: float, follow_up: FollowUp, *, is_all_gone: bool = False
) -> tuple[Category, str]:
    """Judged as printed. The prior is the baseline, unless the reader gave that one's sum."""
    baseline_mm = follow_up.baseline_sum_mm or prior_mm
    smallest_mm = min(follow_up.smallest_sum_mm or prior_mm, prior_mm, baseline_mm)
    if is_all_gone:
        return "CR", "Every lesion is gone, and any node is under 10 mm."

    def since(name: str, earlier_mm: float) -> str:
        percent = f"{100 * (now_mm / earlier_mm - 1):+z.1f}%".replace("-", "−")
        return (
            f"The targets' sum is {now_mm:.1f} mm: {percent} from the {name} {earlier_mm:.1f} mm."
        )

    if _has_grown(smallest_mm, now_mm):
        return "PD", since("prior's" if smallest_mm == prior_mm else "smallest,", smallest_mm)
    has_fallen = round(100 * (1 - now_mm / baseline_mm), 1) >= _FALL_PERCENT
    reason = since("baseline's" if follow_up.baseline_sum_mm else "prior's", baseline_mm)
    return ("PR" if has_fallen else "SD"), reason


def _has_grown(before_mm: float, now_mm: float) -> bool:
    rise_mm = now_mm - before_mm
    return round(100 * rise_mm / before_mm, 1) >= _RISE_PERCENT and round(rise_mm, 1) >= _RISE_MM


def _is_unclear_in_prior(change: Change) -> bool:
    """A click that nobody chose is no match for a drawn outline; nor, if doubtful, for a line."""
    prior, now, match = change.prior, change.current, change.match
    if not (prior and now) or match.prior_name or match.decisions.prior_diameter_mm:
        return False
    is_unlike = now.settings is None or (bool(prior.warnings) and not now.is_clicked)
    return prior.is_on_ct and prior.is_clicked and is_unlike


def _is_new(change: Change) -> bool:
    """New uptake in what the prior's CT showed is no progression, unless that has grown."""
    before, now = change.match.prior_on_ct, change.on_ct
    if change.status is not Status.NEW:
        return False
    if change.match.decisions.status or not (before and now and now.long_axis_mm):
        return True
    return _has_grown(before.diameter_mm, now.long_axis_mm)


def _targets(
    changes: Sequence[Change], sizes: dict[str, tuple[float | None, float | None]]
) -> tuple[list[list[Change]], list[str]]:
    """The prior's largest measurable lesions, each with the fragments that it has now."""
    fragments: dict[object, list[Change]] = {}
    for each in sorted(changes, key=lambda each: -(sizes[each.match.lesion_id][0] or 0)):
        least_mm = _MEASURABLE_NODE_MM if each.organ == NODES else _MEASURABLE_MM
        if round(sizes[each.match.lesion_id][0] or 0, 1) >= least_mm:
            key = each.prior.centroid_mm if each.prior else each.match.lesion_id
            fragments.setdefault(key, []).append(each)
    chosen, in_organ = list[list[Change]](), Counter[str]()
    for group in fragments.values():
        in_organ[group[0].organ] += 1
        if in_organ[group[0].organ] <= _MOST_IN_AN_ORGAN and len(chosen) < _MOST_TARGETS:
            chosen.append(group)
    crowded = "Lesions whose organ is not named count as one organ's, so only two are targets."
    return chosen, [crowded] * (in_organ[""] > _MOST_IN_AN_ORGAN)


def _is_gone(change: Change, now_mm: float | None) -> bool:
    if now_mm is None:
        return change.status is Status.RESOLVED
    return round(now_mm, 1) < _NORMAL_NODE_MM if change.organ == NODES else now_mm == 0
