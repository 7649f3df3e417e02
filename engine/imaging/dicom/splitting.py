"""Telling apart the volumes whose slices share one series."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from lesionlens.engine.imaging.dicom.content import is_localizer, map_name
from lesionlens.engine.imaging.dicom.pixels import UndecodableError, decode
from lesionlens.engine.imaging.dicom.placement import axes_of, positions_of
from lesionlens.engine.imaging.dicom.slices import Slice
from lesionlens.engine.imaging.diffusion import is_same_b
from lesionlens.engine.imaging.study import TRACE

_Key = TypeVar("_Key", bound=Hashable)
_SAME_DEPTH_MM = 0.02

_DIMENSIONS: tuple[tuple[str, Callable[[Slice], Hashable]], ...] = (
    ("type", lambda piece: piece.image_type),
    ("echo", lambda piece: piece.echo_ms),
    ("direction", lambda piece: piece.gradient),
    ("phase", lambda piece: piece.time_point),
    ("phase", lambda piece: piece.acquisition),
    ("phase", lambda piece: piece.trigger_ms),
    ("phase", lambda piece: piece.frame.acquired_s),
)
"""What may differ between two slices at one position, in the order in which it is tried."""


@dataclass(frozen=True)
class Subseries:
    """The slices of one volume, by depth."""

    slices: list[Slice]
    b_value: float | None = None
    labels: tuple[str, ...] = ()
    phase: int | None = None
    image_type: str = ""
    echo_ms: float | None = None
    direction: int | None = None


@dataclass
class SeriesSplit:
    parts: list[Subseries] = field(default_factory=list)
    duplicates: list[Slice] = field(default_factory=list)
    localizers: list[Slice] = field(default_factory=list)
    extras: list[Slice] = field(default_factory=list)
    """Further, different images at a few of a volume's positions."""
    by_order_alone: bool = False
    """Whether an incomplete set of time points was told apart only by the order of the slices."""


def split_series(slices: list[Slice], *, diffusion: bool) -> SeriesSplit:
    result = SeriesSplit()
    b_values = _merged_b_values(piece.b_value for piece in slices) if diffusion else {}
    for alike in _main_geometries(sorted(slices, key=_order), result):
        kinds = _grouped(
            alike, lambda s: (map_name(s), None if map_name(s) else b_values.get(s.b_value))
        )
        for name, b in sorted(kinds, key=lambda kind: (kind[0], kind[1] is None, kind[1])):
            labels = () if len(kinds) == 1 or not name else (name,)
            unique = _without_duplicates(_placed(kinds[name, b]), result)
            result.parts += _separated(Subseries(unique, b, labels), result)
    return result


def _order(piece: Slice) -> tuple[float, float, int, int, str]:
    """The order of acquisition, whatever the files are called."""
    acquired_s, trigger_ms = piece.frame.acquired_s or 0.0, piece.trigger_ms or 0.0
    return acquired_s, trigger_ms, piece.instance_number, piece.frame.number, piece.frame.image_uid


def _grouped(slices: Iterable[Slice], key: Callable[[Slice], _Key]) -> dict[_Key, list[Slice]]:
    groups = defaultdict(list)
    for piece in slices:
        groups[key(piece)].append(piece)
    return groups


def _merged_b_values(values: Iterable[float | None]) -> dict[float | None, float]:
    """Each b-value's nominal one."""
    counts = Counter(b for b in values if b is not None)
    runs: list[list[float]] = []
    for b in sorted(counts):
        if runs and is_same_b(runs[-1][0], b):
            runs[-1].append(b)
        else:
            runs.append([b])
    nominal = (max(run, key=lambda b: (round(b) % 50 == 0, counts[b])) for run in runs)
    return {b: float(round(one)) for run, one in zip(runs, nominal, strict=True) for b in run}


def _main_geometries(slices: list[Slice], result: SeriesSplit) -> list[list[Slice]]:
    """Groups of parallel slices of one size, the largest first, without stray localizers."""
    groups: dict[tuple[Hashable, ...], list[list[Slice]]] = defaultdict(list)
    exact = _grouped(slices, lambda s: (s.shape, is_localizer(s), s.orientation + s.spacing_mm))
    for (shape, flagged, numbers), same in exact.items():
        near = groups[shape, flagged, len(numbers)]
        for group in near[-16:]:  # bounded, since each picture of a rotating MIP has its own plane
            known = group[0].orientation + group[0].spacing_mm
            if all(abs(a - b) < 1e-3 for a, b in zip(known, numbers, strict=True)):
                group += same
                break
        else:
            near.append(same)
    main, *others = sorted(
        (sorted(group, key=_order) for near in groups.values() for group in near),
        key=lambda group: (is_localizer(group[0]), -len(group)),
    )
    kept = [main]
    for group in others:
        is_stray = is_localizer(group[0]) or len(group) <= min(3, len(main) // 2)
        if is_stray and not is_localizer(main[0]):
            result.localizers += group
        else:
            kept.append(group)
    return kept


def _placed(slices: list[Slice]) -> list[Slice]:
    """Pictures with no position are stacked in their order, one millimetre apart."""
    if slices[0].orientation:
        return slices
    depths_mm: dict[Hashable, float] = {}
    placed = []
    for piece in slices:
        picture = piece.frame.image_uid or piece.frame.path, piece.frame.number
        position_mm = 0.0, 0.0, depths_mm.setdefault(picture, float(len(depths_mm)))
        placed.append(replace(piece, frame=piece.frame._replace(position_mm=position_mm)))
    return placed


def _by_depth(slices: list[Slice]) -> list[list[Slice]]:
    """The slices at each position, each list in the order of acquisition."""
    depths_mm = positions_of(slices) @ axes_of(slices[0])[0]
    order = np.argsort(depths_mm)
    starts = np.flatnonzero(np.diff(depths_mm[order]) > _SAME_DEPTH_MM) + 1
    return [[slices[n] for n in sorted(run.tolist())] for run in np.split(order, starts)]


def _without_duplicates(slices: list[Slice], result: SeriesSplit) -> list[Slice]:
    """Copies have the same place, time and pixels, whatever their UID."""
    positions = _by_depth(slices)
    if len(positions) == len(slices):
        return slices
    certain = [_distinct(here, lambda s: (s.instance_number, s.frame.number)) for here in positions]
    renumbered = [_distinct(here, lambda _: None) for here in certain]
    # Blank slices at the edge of two volumes are alike too, but taking one leaves a hole.
    leaves_holes = len(set(map(len, certain))) == 1 < len(set(map(len, renumbered)))
    kept = {id(piece) for here in (certain if leaves_holes else renumbered) for piece in here}
    result.duplicates += [piece for piece in slices if id(piece) not in kept]
    return [piece for piece in slices if id(piece) in kept]


def _distinct(slices: list[Slice], number: Callable[[Slice], Hashable]) -> list[Slice]:
    alike = _grouped(slices, lambda s: (number(s), *(value(s) for _, value in _DIMENSIONS)))
    return [
        same[0]
        for group in alike.values()
        for same in (_grouped(group, _checksum).values() if len(group) > 1 else [group])
    ]


def _checksum(piece: Slice) -> Hashable:
    try:
        return zlib.crc32(np.ascontiguousarray(decode(piece.frame)).data), piece.frame.slope
    except UndecodableError:
        return piece.frame


def _separated(part: Subseries, result: SeriesSplit) -> Iterator[Subseries]:
    """Split slices that share positions by the first thing that makes whole volumes of them."""
    positions = _by_depth(part.slices)
    depth = max(map(len, positions))
    if depth == 1:
        yield replace(part, slices=[here[0] for here in positions])
        return
    for name, value in _DIMENSIONS:
        groups = _grouped(part.slices, value)
        if 1 < len(groups) <= depth and _spans(groups.values(), len(positions)):
            for child in _labelled(part, name, list(groups.values()), len(positions), result):
                yield from _separated(child, result)
            return
    layers = [[here[n] for here in positions if n < len(here)] for n in range(depth)]
    children = _labelled(part, "phase", layers, len(positions), result)
    result.by_order_alone |= len({len(child.slices) for child in children}) > 1
    yield from children


def _spans(groups: Iterable[list[Slice]], positions: int) -> bool:
    """Table steps of one CT differ in time too, but none of them covers most positions."""
    return len(_by_depth(max(groups, key=len))) >= 0.75 * positions


def _labelled(
    part: Subseries, name: str, groups: list[list[Slice]], positions: int, result: SeriesSplit
) -> list[Subseries]:
    if name == "phase":
        result.extras += [s for group in groups if len(group) * 2 < positions for s in group]
        groups = [group for group in groups if len(group) * 2 >= positions]
    if len(groups) == 1:
        return [replace(part, slices=groups[0])]
    if name == "echo":
        groups.sort(key=lambda group: group[0].echo_ms or 0)
    elif name == "phase":
        groups.sort(key=lambda group: (group[0].time_point or 0, group[0].acquisition or 0))
    common = set.intersection(*(set(group[0].image_type) for group in groups))
    return [
        _set_apart(replace(part, slices=group), name, number, common)
        for number, group in enumerate(groups, 1)
    ]


def _set_apart(part: Subseries, name: str, number: int, common_types: set[str]) -> Subseries:
    first = part.slices[0]
    if name == "type":
        label = " ".join(word for word in first.image_type if word not in common_types).lower()
        part = replace(part, image_type=label)
    elif name == "echo":
        label, part = f"TE {first.echo_ms or 0:g} ms", replace(part, echo_ms=first.echo_ms or 0)
    elif name == "direction":
        part = replace(part, direction=number if first.gradient else TRACE)
        label = f"direction {number}" if first.gradient else "trace"
    else:
        word = "phase" if part.b_value is None else "repeat"
        label, part = f"{word} {number}", replace(part, phase=number)
    return replace(part, labels=(*part.labels, label))
