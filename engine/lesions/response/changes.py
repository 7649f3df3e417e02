"""What became of each lesion: the prior's saved reading beside one that is taken now."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from lesionlens.engine.imaging import Exam
from lesionlens.engine.lesions.burden.twins import ct_outline_of, is_on_ct, without_twins
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.follow_up import NODES, FollowUp, Match, Reading, Status
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements
from lesionlens.engine.lesions.response.density import is_void
from lesionlens.engine.lesions.response.readings import reading_of
from lesionlens.engine.lesions.response.uptake import uptake_at, uptake_of

_MOST_GROWTH = 2.0
"""A faded lesion's outline that has grown by more has leaked."""
_BY_PRESENCE = {
    (True, True): Status.FOLLOWED,
    (False, True): Status.NEW,
    (True, False): Status.RESOLVED,
    (False, False): Status.ABSENT,
}


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str
    match: Match
    status: Status
    prior: Reading | None
    current: Reading | None
    """None where the lesion is not there, so that no outline of background gets a size."""
    suv_peak: float | None
    """Now, by body weight: its own, or that of its site if it has no outline."""
    organ: str
    on_ct: Reading | None = None
    """Its reading now if it has a CT outline, which may outlast its uptake."""
    is_avid: bool = True
    """False for an outline on CT whose uptake is like its background."""

    @property
    def suv_peaks(self) -> tuple[float | None, float | None]:
        return self.prior.suv_peak if self.prior else None, self.suv_peak

    @property
    def counts(self) -> bool:
        return self.status not in (Status.LEFT_OUT, Status.ABSENT)


def changes_of(
    exam: Exam, findings: Findings, follow_up: FollowUp, known: Mapping[str, Measurements]
) -> Iterator[Change]:
    """The kept lesions in their order, then those of the prior alone."""
    lesions = without_twins(findings)
    for lesion in lesions:
        reading = reading_of(exam, lesion, ct_outline_of(exam, findings, lesion), known)
        yield _of_lesion(exam, lesion, reading, follow_up.match(lesion.id))
    for match in follow_up.matches:
        if match.prior_name and all(match.lesion_id != each.id for each in lesions):
            yield _of_the_priors(exam, match)


def _of_lesion(exam: Exam, lesion: Lesion, reading: Reading, match: Match) -> Change:
    said, prior, suv_peak = match.decisions.status, _prior_reading(match), reading.suv_peak
    is_empty = is_void(exam, lesion)
    is_there, uptake = not is_empty, uptake_of(exam, lesion)
    if uptake and not is_on_ct(exam, lesion):
        is_there = uptake.is_lesion(prior.suv_peak) if prior else uptake.stands_out
        if is_empty or not (is_there or said in (Status.FOLLOWED, Status.NEW)):
            suv_peak = uptake.suv_peak
    status = _BY_PRESENCE[prior is not None, is_there] if match.prior_mm else Status.UNMATCHED
    if said in (Status.NEW, Status.LEFT_OUT) or (said and prior):
        status = said
    elif status is Status.RESOLVED and match.current_mm and not match.is_gone:
        # The click was on background, but part of what the prior had may be left beside it.
        left = _of_the_priors(exam, match)
        if left.status is Status.UNMARKED:
            is_held = lesion.mask and lesion.mask.contains(match.current_mm) and not is_empty
            is_own = is_held and prior and reading.volume_ml <= _MOST_GROWTH * prior.volume_ml
            status, suv_peak = Status.FOLLOWED if is_own else left.status, left.suv_peak
    is_gone = status in (Status.RESOLVED, Status.ABSENT, Status.UNMARKED) or is_empty
    return Change(
        name=lesion.name,
        match=match,
        status=status,
        prior=None if status is Status.NEW else prior,
        current=None if is_gone else reading,
        suv_peak=suv_peak,
        organ=_organ(match, is_node=lesion.site == "node" or (match.was_node and not lesion.site)),
        on_ct=reading if reading.long_axis_mm and not is_empty else None,
        is_avid=bool(said or not uptake or uptake.stands_out),
    )


def _of_the_priors(exam: Exam, match: Match) -> Change:
    prior, said = _prior_reading(match), match.decisions.status
    uptake = uptake_at(exam, match.current_mm) if match.current_mm else None
    is_gone = match.is_gone
    if uptake and prior and prior.suv_peak:
        is_gone &= not uptake.is_lesion(prior.suv_peak)
    status = Status.RESOLVED if is_gone else Status.UNMARKED
    if said in (Status.RESOLVED, Status.LEFT_OUT):
        status = said
    elif match.current_mm is None:
        status = Status.UNMATCHED
    elif said:
        status = Status.UNMARKED
    return Change(
        name=f"{match.prior_name} (prior)",
        match=match,
        status=status,
        prior=prior,
        current=None,
        suv_peak=uptake.suv_peak if uptake else None,
        organ=_organ(match, is_node=match.was_node),
    )


def _prior_reading(match: Match) -> Reading | None:
    prior, typed = match.prior, match.decisions.prior_category
    return replace(prior, category=typed) if prior and typed else prior


def _organ(match: Match, *, is_node: bool) -> str:
    return NODES if is_node else match.decisions.organ
