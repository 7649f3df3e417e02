"""The comparison as it stands now, from the saved follow-up and the current study alone."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from lesionlens.engine.imaging import Exam, Point, Role, Study, format_point
from lesionlens.engine.imaging.exam import ExamKind
from lesionlens.engine.lesions.burden.liver import liver_centre_mm
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.follow_up import FollowUp, Reading, Status, Visit
from lesionlens.engine.lesions.measurements import Measurements
from lesionlens.engine.lesions.response.changes import Change, changes_of
from lesionlens.engine.lesions.response.percist import Percist, percist
from lesionlens.engine.lesions.response.readings import visit_of
from lesionlens.engine.lesions.response.recist import Recist, recist

_MOST_NAMED = 3
_ADVICE = {
    Status.UNMATCHED: "was not compared: its place in the other study is unknown or not scanned",
    Status.UNMARKED: "may still be there, and has no outline now",
    Status.ABSENT: "stands out on neither scan, and is not counted. Mark its clearest part",
    Status.NEW: "counts as new, as nothing stands out at its place in the prior. Check that",
    Status.RESOLVED: "counts as resolved, as nothing stands out at its place now. Check that",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    kind: ExamKind
    follow_up: FollowUp
    prior: Visit
    current: Visit
    interval_days: int | None
    changes: tuple[Change, ...]
    percist: Percist | None
    """None without a PET; and `recist` without a CT."""
    recist: Recist | None
    unmarked_mm: tuple[Point, ...]
    """Hot spots that the prior lacks, and that no kept lesion holds."""
    warnings: tuple[str, ...]


def compare(
    study: Study, exam: Exam, findings: Findings, known: Mapping[str, Measurements] | None = None
) -> Comparison | None:
    """None without a follow-up. `known` holds what is measured already, by lesion id."""
    follow_up = findings.follow_up
    if follow_up is None or follow_up.prior is None:
        return None
    prior, current = follow_up.prior, visit_of(study, exam, findings, liver_centre_mm(findings))
    changes, has_pet = (
        tuple(changes_of(exam, findings, follow_up, known or {})),
        exam.kind == "petct",
    )
    metabolic = percist(changes, prior, current, study.choices.suv.kind) if has_pet else None
    anatomic = recist(changes, follow_up, has_pet=has_pet) if Role.CT in exam.volumes else None
    masks = [lesion.mask for lesion in findings.kept if lesion.mask]
    unmarked_mm = [at for at in follow_up.new_uptake_mm if not any(m.contains(at) for m in masks)]
    warnings = (
        *follow_up.cautions,
        *follow_up.warnings,
        *(metabolic.warnings if metabolic else ()),
        *(anatomic.warnings if anatomic else ()),
        *_unmarked_uptake(unmarked_mm),
        *_lesion_doubts(changes),
        *(f"In the prior: {each}" for each in prior.warnings),
        *(f"Now: {each}" for each in current.warnings),
    )
    dates = [date.fromisoformat(each) for each in (follow_up.prior_date, study.date) if each]
    return Comparison(
        kind=exam.kind,
        follow_up=follow_up,
        prior=prior,
        current=current,
        interval_days=(dates[1] - dates[0]).days if len(dates) == 2 else None,
        changes=changes,
        percist=metabolic,
        recist=anatomic,
        unmarked_mm=tuple(unmarked_mm),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _unmarked_uptake(spots: Sequence[Point]) -> Iterator[str]:
    if spots:
        more = f" and {len(spots) - _MOST_NAMED} more" * (len(spots) > _MOST_NAMED)
        places = "; ".join(map(format_point, spots[:_MOST_NAMED]))
        yield f"Uptake that the prior lacks is not marked, and not counted: at {places}{more}."


def _lesion_doubts(changes: Sequence[Change]) -> Iterator[str]:
    shared = Counter(each.prior.centroid_mm for each in changes if each.prior and each.counts)
    for each in changes:
        if each.status in _ADVICE and each.status is not each.match.decisions.status:
            yield f"{each.name} {_ADVICE[each.status]}."
        if not each.counts:
            continue
        if each.prior and shared[each.prior.centroid_mm] > 1:
            yield f"{each.name} and another lesion are one lesion in the prior."
        if each.prior and each.current and _method(each.prior) != _method(each.current):
            yield f"{each.name} was outlined another way in the prior, which may change its size."
        for when, reading in (("in the prior", each.prior), ("now", each.current)):
            yield from (f"{each.name}, {when}: {w}" for w in (reading.warnings if reading else ()))


def _method(reading: Reading) -> object:
    how = reading.settings
    return how and (reading.is_on_ct or how.threshold, how.grow, how.box_mm, reading.is_clicked)
