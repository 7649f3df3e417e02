"""Matching the lesions of two studies. This is the only part that needs the prior's images."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Exam, Point, Role, Study
from lesionlens.engine.lesions.burden.carrying import carried_to_ct
from lesionlens.engine.lesions.burden.liver import liver_centre_mm, suggest_liver
from lesionlens.engine.lesions.burden.proposing import hot_spots
from lesionlens.engine.lesions.burden.twins import ct_outline_of, is_on_ct, twin_id, without_twins
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.follow_up import FollowUp, Match, Reading, Status
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline import outline_line
from lesionlens.engine.lesions.outline_settings import DEFAULT_SETTINGS
from lesionlens.engine.lesions.response.counterparts import (
    carried,
    counterpart,
    displaced,
    is_scanned,
    marked_at,
    parted,
    settings_for,
)
from lesionlens.engine.lesions.response.motion import Motion, inverse, moved
from lesionlens.engine.lesions.response.readings import reading_of, visit_of
from lesionlens.engine.lesions.response.uptake import uptake_at, uptake_of
from lesionlens.engine.progress import Progress, silent

_UNREGISTERED = (
    "The prior could not be registered to the current study. Only lesions that the reader "
    "matched are compared."
)
_BY_GLANDS = (
    "The images could not be registered, so the studies were aligned by their glands' centres. "
    "Check each match."
)
_NOT_BASELINE = (
    "The prior was itself compared with an earlier study. PERCIST and RECIST take it as the "
    "baseline, unless RECIST's earlier sums are entered."
)
_NEW_UPTAKE_SUVBW = 4.0
_MOST_HOT_SPOTS = 100
_ONE_SPOT_MM = 20.0


@dataclass(frozen=True, eq=False)
class Followed:
    follow_up: FollowUp
    carried: tuple[Lesion, ...]
    """The prior's lesions that were found again for the first time, to add to the findings."""
    in_prior: dict[str, Lesion]
    """The outlines in the prior, by their match's lesion id."""

    def applied_to(self, findings: Findings) -> Findings:
        for lesion in self.carried:
            fresh = findings.new_lesion(lesion.point_mm)
            is_taken = any(each.name == lesion.name for each in findings.lesions)
            name = fresh.name if is_taken else lesion.name
            findings = findings.with_lesion(replace(lesion, name=name, colour=fresh.colour))
        return replace(findings, follow_up=self.follow_up)


class Pairing:
    """Two studies, with what the reader once marked in the prior. Use it from one thread."""

    def __init__(
        self, exam: Exam, prior_study: Study, prior: Exam, marked: Findings | None = None
    ) -> None:
        self._exam, self._prior_study, self._prior = exam, prior_study, prior
        self._marked = marked or Findings()

    @cached_property
    def motion(self) -> Motion:
        return Motion(self._exam, self._prior)

    def follow(self, findings: Findings, old: FollowUp, progress: Progress = silent) -> Followed:
        """Take all of the prior's numbers anew. Of `old`, the reader's decisions are kept."""
        progress("Registering the prior", 0, 0)
        warnings = self._warnings()
        lesions, earlier = without_twins(findings), self._earlier(findings, old)
        places, found = self._look_back(lesions, old, earlier, progress)
        matches, carried_over = list[Match](), {}
        ids, seen = [each.id for each in lesions], {each.prior_name for each in old.matches}
        for id_ in dict.fromkeys([*ids, *found]):
            progress("Measuring the prior", len(matches), len({*ids, *found}))
            place, decisions = places.get(id_), old.match(id_).decisions
            match = Match(
                lesion_id=id_, decisions=decisions, prior_mm=place.point_mm if place else None
            )
            if there := found.get(id_):
                match, again = self._measured(match, there, findings, is_marked=there in earlier)
                match = self._with_hottest_of(place, match) if place else match
                if again and id_ not in ids and there.name not in seen:
                    carried_over[id_] = again
            elif match.prior_mm and (twin := findings.lesion(twin_id(lesions[ids.index(id_)]))):
                match = replace(match, prior_on_ct=self._on_priors_ct(twin))
            matches.append(match)
        follow_up = replace(
            old,
            prior=visit_of(self._prior_study, self._prior, self._marked, self._liver_mm(findings)),
            matches=tuple(matches),
            added_mm=tuple(
                at for at in old.added_mm if any(e.id == _id_now(str(at)) for e in earlier)
            ),
            new_uptake_mm=self._new_uptake_mm,
            warnings=warnings,
        )
        carried_over = parted(self._exam, carried_over, lesions)
        return Followed(follow_up, tuple(dict.fromkeys(carried_over.values())), found)

    def _warnings(self) -> tuple[str, ...]:
        holds = {
            _UNREGISTERED: not self.motion.whole.accepted,
            _BY_GLANDS: self.motion.is_by_glands,
            _NOT_BASELINE: self._marked.follow_up and self._exam.kind != "prostate",
        }
        return tuple(filter(holds.get, holds))

    def _look_back(
        self,
        lesions: Sequence[Lesion],
        old: FollowUp,
        earlier: Sequence[Lesion],
        progress: Progress,
    ) -> tuple[dict[str, Lesion], dict[str, Lesion]]:
        """By id: where each was looked for, and what was found, with what the prior alone has."""
        places, found = {}, {}
        for done, lesion in enumerate(lesions):
            progress("Matching lesions", done, len(lesions))
            if place := self._place_in_prior(lesion, old.match(lesion.id)):
                places[lesion.id] = place
                if there := self._in_prior(lesion, old.match(lesion.id), place, earlier):
                    found[lesion.id] = there
        found = parted(self._prior, found, earlier)
        unclaimed = [each for each in earlier if each not in found.values()]
        # The reader may have matched a carried lesion to another than the one that it came from.
        return places, found | {each.id + "'" * (each.id in places): each for each in unclaimed}

    def _liver_mm(self, findings: Findings) -> Point | None:
        """The prior's own sphere; else the current one, carried; else a suggestion in its place."""
        own, current = liver_centre_mm(self._marked), liver_centre_mm(findings)
        if own or current is None or Role.SUV not in self._prior.volumes:
            return own
        rigid = self.motion.to_prior(current)
        return suggest_liver(self._prior) if rigid is None else moved(current, rigid)

    def _earlier(self, findings: Findings, old: FollowUp) -> list[Lesion]:
        """What was marked in the prior, then and since, under the ids that they would have now."""
        rules = [each.settings for each in findings.kept if each.settings]
        settings = replace(DEFAULT_SETTINGS, threshold=(rules or [DEFAULT_SETTINGS])[-1].threshold)
        lesions = [e for e in without_twins(self._marked) if not (e.is_marker or e.is_organ_sized)]
        for number, point_mm in enumerate(old.added_mm, 1):
            place = Lesion(point_mm=point_mm, settings=settings)
            if is_scanned(self._prior, place) and not marked_at(place, lesions):
                added = counterpart(self._prior, place, None, is_sure=True)
                name, id_ = f"Added {number}", str(point_mm)
                lesions += [replace(added, name=name, id=id_)] if added else []
        return [replace(each, id=_id_now(each.id)) for each in lesions]

    def _place_in_prior(self, lesion: Lesion, match: Match) -> Lesion | None:
        settings = settings_for(self._exam, lesion, self._prior)
        if point_mm := match.decisions.prior_mm:
            place = Lesion(point_mm=point_mm, settings=settings)
        elif line_mm := match.decisions.prior_line_mm:
            return outline_line(self._prior, *line_mm)
        elif (rigid := self.motion.to_prior(lesion.point_mm)) is not None:
            place = carried(self._exam, lesion, self._prior, rigid)
        else:
            return None
        return place if is_scanned(self._prior, place) else None

    def _in_prior(
        self, lesion: Lesion, match: Match, place: Lesion, earlier: Sequence[Lesion]
    ) -> Lesion | None:
        decisions = match.decisions
        if decisions.status is Status.NEW:
            return None
        if decisions.prior_line_mm:
            return place
        own = (each for each in earlier if each.id == lesion.id and not decisions.prior_mm)
        uptake = uptake_of(self._exam, lesion)
        # Background that was clicked, where a lesion may have been, sets no level for the prior.
        suv_peak = uptake.suv_peak if uptake and uptake.stands_out else None
        is_sure = bool(decisions.prior_mm or decisions.status in (Status.FOLLOWED, Status.RESOLVED))
        found = next(own, None) or marked_at(place, earlier)
        found = found or counterpart(self._prior, place, suv_peak, is_sure=is_sure)
        if not found and (rigid := self.motion.to_prior(lesion.point_mm)) is not None:
            found = displaced(self._prior, place, self._exam, inverse(rigid))
        return found and (marked_at(replace(found, mask=None), earlier) or found)

    def _measured(
        self, match: Match, there: Lesion, findings: Findings, *, is_marked: bool
    ) -> tuple[Match, Lesion | None]:
        """The match with a lesion of the prior, and that one's outline now if no other has it."""
        lesion = findings.lesion(match.lesion_id)
        reading = self._reading(there, wants_ct=bool(lesion and findings.lesion(twin_id(lesion))))
        match = replace(match, prior_mm=there.point_mm, prior=reading)
        if is_marked:
            match = replace(match, prior_name=there.name, was_node=there.site == "node")
        rigid = self.motion.to_current(there.point_mm)
        place = None if rigid is None else carried(self._prior, there, self._exam, rigid)
        if rigid is None or place is None or not is_scanned(self._exam, place):
            return match, None
        before, now = uptake_of(self._prior, there), uptake_at(self._exam, place.point_mm)
        is_sure = bool(before and now and now.is_as_distinct_as(before))
        again = counterpart(self._exam, place, reading.suv_peak, is_sure=is_sure)
        again = again or displaced(self._exam, place, self._prior, inverse(rigid))
        match = replace(match, current_mm=(again or place).point_mm, is_gone=again is None)
        if again is None or marked_at(replace(again, mask=None), without_twins(findings)):
            return match, None
        return match, replace(again, id=match.lesion_id, name=there.name, site=there.site)

    def _with_hottest_of(self, place: Lesion, match: Match) -> Match:
        """A click on CT may outline a part of a lesion only, and miss its hottest."""
        prior = match.prior
        if not (prior and prior.is_on_ct and prior.suv_peak and place.mask) or match.prior_name:
            return match
        within = reading_of(self._prior, place, None, {}).suv_peak or 0
        return replace(match, prior=replace(prior, suv_peak=max(prior.suv_peak, within)))

    def _on_priors_ct(self, twin: Lesion) -> Reading | None:
        """Only with a clear edge, since a click on CT always outlines something."""
        rigid = self.motion.to_prior(twin.point_mm)
        if rigid is None or Role.CT not in self._prior.volumes or not is_on_ct(self._exam, twin):
            return None
        place = carried(self._exam, twin, self._prior, rigid)
        there = counterpart(self._prior, place, None) if is_scanned(self._prior, place) else None
        return reading_of(self._prior, there, there, {}) if there and not there.warnings else None

    def _reading(self, lesion: Lesion, *, wants_ct: bool) -> Reading:
        saved = next((each for each in self._marked.kept if _id_now(each.id) == lesion.id), lesion)
        on_ct = ct_outline_of(self._prior, self._marked, saved)
        if on_ct is None and wants_ct:
            with suppress(InputError):  # the CT does not reach it
                twin = carried_to_ct(self._prior, lesion)
                on_ct = ct_outline_of(self._prior, Findings(), twin)
        return reading_of(self._prior, saved, on_ct, {})

    @cached_property
    def _new_uptake_mm(self) -> tuple[Point, ...]:
        exam, whole = self._exam, self.motion.whole
        if not (whole.accepted and Role.SUV in exam.volumes.keys() & self._prior.volumes.keys()):
            return ()
        level, spots = _NEW_UPTAKE_SUVBW * exam.suv_per_bw, list[Point]()
        back = inverse(whole.rigid)
        for spot_mm in hot_spots(exam.aligned(Role.SUV), level)[:_MOST_HOT_SPOTS]:
            now, before = uptake_at(exam, spot_mm), uptake_at(self._prior, moved(spot_mm, back))
            is_new = now and before and not before.is_lesion((now.suv_peak or 0) / 2)
            if is_new and all(math.dist(spot_mm, each) > _ONE_SPOT_MM for each in spots):
                spots.append(spot_mm)
        return tuple(spots)


def _id_now(prior_id: str) -> str:
    return hashlib.sha256(f"prior {prior_id}".encode()).hexdigest()[:32]
