"""Where a reader says that a prostate lesion lies, and what its outline suggests until they do."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lesionlens.engine.anatomy import location as anatomy
from lesionlens.engine.anatomy.location import SECTORS, Location, Sector
from lesionlens.engine.lesions.pirads import Level, PiradsScores, Zone

_BY_NAME = {str(sector): sector for sector in SECTORS}
_LEVELS: dict[anatomy.Level, Level] = {"base": "base", "mid": "mid-gland", "apex": "apex"}
_ZONES: dict[str, Zone] = {
    "PZ": "peripheral", "CZ": "peripheral", "TZ": "transition", "AFS": "transition",
}  # fmt: skip
"""PI-RADS scores a lesion of CZ or AFS by the zone that it seems to come from, most often this."""
_ACROSS_THE_CAPSULE = {"PZa": "TZa", "PZpl": "TZp", "PZpm": "TZp", "TZa": "PZa", "TZp": "PZpl"}


def with_suggestions(scores: PiradsScores | None, location: Location | None) -> PiradsScores:
    """The reader's entries, with each blank of side, level, zone and sectors filled in."""
    scores = scores or PiradsScores()
    if location is None:
        return scores
    filled = replace(
        scores,
        side=scores.side or location.side,
        level=scores.level or _LEVELS[location.level],
        zone=scores.zone or _ZONES[location.zone],
    )
    if scores.sectors:
        return filled
    sectors = location.sectors
    if not _bear_out(sectors, filled):
        sectors = tuple(_moved(sectors[0], filled))
    return replace(filled, sectors=tuple(map(str, sectors)))


def with_sectors(scores: PiradsScores, names: Sequence[str]) -> PiradsScores:
    """Side, level and zone stay where one of these sectors has them, and else follow the first."""
    scores, sectors = replace(scores, sectors=tuple(names)), _in_gland(names)
    if not sectors:
        return scores
    first, is_bilateral = sectors[0], len({each.side for each in sectors}) > 1
    has_level = any(_LEVELS[each.level] == scores.level for each in sectors)
    has_zone = scores.zone and any(_is_in(each, scores.zone) for each in sectors)
    return replace(
        scores,
        side=(is_bilateral and scores.side) or first.side,
        level=scores.level if has_level else _LEVELS[first.level],
        zone=scores.zone if has_zone else _ZONES[first.zone],
    )


def without_contradiction(scores: PiradsScores) -> PiradsScores:
    """Less its sectors, if none of them has the side, the level or the zone."""
    sectors = _in_gland(scores.sectors)
    return scores if not sectors or _bear_out(sectors, scores) else replace(scores, sectors=())


def _in_gland(names: Iterable[str]) -> list[Sector]:
    return [_BY_NAME[name] for name in names if name in _BY_NAME]


def _is_in(sector: Sector, zone: Zone | None) -> bool:
    return sector.part in ("AFS", "CZ") or zone in (None, _ZONES[sector.zone])


def _bear_out(sectors: Sequence[Sector], scores: PiradsScores) -> bool:
    return (
        any(scores.side in (None, "midline", each.side) for each in sectors)
        and any(scores.level in (None, _LEVELS[each.level]) for each in sectors)
        and any(_is_in(each, scores.zone) for each in sectors)
    )


def _moved(main: Sector, scores: PiradsScores) -> Iterable[Sector]:
    """The nearest sector that has the reader's side, level and zone; both, in the midline."""
    level = next(short for short, long in _LEVELS.items() if long == scores.level)
    if main.part == "CZ" and level != "base":
        main = replace(main, part="PZpm")
    part = main.part if _is_in(main, scores.zone) else _ACROSS_THE_CAPSULE[main.part]
    there = (each for each in SECTORS if (each.level, each.part) == (level, part))
    return (each for each in there if scores.side in ("midline", each.side))
