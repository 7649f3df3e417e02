"""Which of an exam's diffusion volumes are its ADC and its high-b image, computed if need be."""

from collections import Counter
from dataclasses import replace

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.diffusion import HIGH_B, HIGHEST_FITTED_B
from lesionlens.engine.imaging.naming import words_of
from lesionlens.engine.imaging.roles.ranking import (
    is_axial,
    is_complete,
    is_small_field,
    lateness,
    on_one_grid,
    showing,
)
from lesionlens.engine.imaging.study import TRACE, Content, Series, Stack, Study, VolumeRef

_FEWEST_TENSOR_DIRECTIONS = 6


def with_computed(study: Study) -> Study:
    """The study with the trace, ADC and high-b volumes that it lacks and that can be computed."""
    main = _main_acquisition(study)
    fitted = _fitted(main)
    adc = best_adc(study)
    if adc is None and fitted:
        study = _added(study, fitted, Content.ADC, None)
    for acquisition in _acquisitions(study):
        top = _at_highest_b(acquisition)
        if len(top) > 1 and not any(stack.is_trace for stack in top):
            study = _added(study, top, Content.DWI, top[0].b_value)
    top = _at_highest_b(main)
    if top and all((stack.b_value or 0) < HIGH_B for stack in _candidates(study)):
        if fitted:
            study = _added(study, fitted, Content.DWI, HIGH_B)
        elif adc and on_one_grid(adc, top[0]):
            study = _added(study, [*top, adc], Content.DWI, HIGH_B)
    return study


def best_adc(study: Study) -> Stack | None:
    """The map that belongs to the main acquisition."""
    main = {stack.ref.series_uid for stack in _main_acquisition(study)}
    maps = showing(study, Content.ADC)

    def rank(adc: Stack) -> tuple[object, ...]:
        parent = _parent(study, adc)
        return (
            is_axial(adc),
            not adc.by_name,
            bool(parent and parent.uid in main),
            is_complete(adc, maps),
            is_small_field(adc, maps),
            lateness(study, adc),
        )

    return max(maps, key=rank, default=None)


def why_no_adc(study: Study) -> str:
    held = sorted({b for series in study.series for b in series.b_values})
    listed = ", ".join(f"b{b:g}" for b in held) or "none in its headers"
    return (
        f"None was exported, and computing one takes two b-values up to {HIGHEST_FITTED_B:g} "
        f"s/mm² on one grid (it has {listed})."
    )


def best_dwi(study: Study, adc: Stack | None) -> Stack | None:
    """The highest b. An image that the scanner calculated is never replaced by one of ours."""
    candidates = _candidates(study)
    acquired_b = max((s.b_value or 0 for s in candidates if _is_acquired(s)), default=0)

    def b_of(stack: Stack) -> float:
        return stack.b_value or (max(acquired_b + 1, HIGH_B - 1) if stack.derived else 0)

    if any(stack.derived and b_of(stack) > acquired_b for stack in candidates):
        candidates = [stack for stack in candidates if not stack.computed_from]

    def rank(stack: Stack) -> tuple[object, ...]:
        return (
            is_axial(stack),
            is_complete(stack, candidates),
            b_of(stack),
            not stack.direction,
            bool(adc and on_one_grid(adc, stack)),
            bool(stack.computed_from),
            not stack.derived,
            lateness(study, stack),
        )

    return max(candidates, key=rank, default=None)


def _candidates(study: Study) -> list[Stack]:
    """The weighted volumes. A tensor acquisition counts only where there is no other."""
    weighted = [stack for stack in _diffusion(study) if stack.b_value != 0]
    tensors = {one[0].ref.series_uid for one in _acquisitions(study) if _is_tensor(one)}
    return [stack for stack in weighted if stack.ref.series_uid not in tensors] or weighted


def _diffusion(study: Study) -> list[Stack]:
    """What may be a map counts only where no other image is weighted."""
    every = showing(study, Content.DWI)
    certain = [stack for stack in every if not stack.processed]
    return certain if any(s.b_value != 0 and not s.computed_from for s in certain) else every


def _is_acquired(stack: Stack) -> bool:
    return stack.content == Content.DWI and not stack.derived and not stack.computed_from


def _acquisitions(study: Study) -> list[list[Stack]]:
    """The acquired diffusion volumes of each series that has any."""
    acquired = {stack.ref for stack in _diffusion(study) if _is_acquired(stack)}
    every = ([s for s in series.stacks if s.ref in acquired] for series in study.series)
    return [acquisition for acquisition in every if acquisition]


def _is_tensor(acquisition: list[Stack]) -> bool:
    counts = Counter(s.b_value for s in acquisition if s.b_value and not s.is_trace)
    return max(counts.values(), default=0) >= _FEWEST_TENSOR_DIRECTIONS


def _at_highest_b(stacks: list[Stack]) -> list[Stack]:
    highest = max((stack.b_value or 0 for stack in stacks), default=0)
    top = [stack for stack in stacks if highest and stack.b_value == highest]
    return [stack for stack in top if on_one_grid(stack, top[0])]


def _fitted(stacks: list[Stack]) -> list[Stack]:
    """Those from which an ADC is fitted; none if they do not span two b-values."""
    low = [s for s in stacks if s.b_value is not None and s.b_value <= HIGHEST_FITTED_B * 1.02]
    return low if len({stack.b_value for stack in low}) > 1 else []


def _main_acquisition(study: Study) -> list[Stack]:
    """The acquired volumes of the small-field trace series with the most b-values for a fit.

    The latest wins a tie. Where each b-value is a series of its own, those on one grid are one.
    """
    acquisitions = _acquisitions(study)
    firsts = [acquisition[0] for acquisition in acquisitions]

    def rank(stacks: list[Stack]) -> tuple[object, ...]:
        fitted = len({stack.b_value for stack in _fitted(stacks)})
        return (
            is_axial(stacks[0]),
            is_complete(stacks[0], firsts),
            not _is_tensor(stacks),
            fitted > 1,
            is_small_field(stacks[0], firsts),
            fitted,
            lateness(study, stacks[0]),
        )

    main = max(acquisitions, key=rank, default=[])
    if len({stack.b_value for stack in main}) == 1:
        single = [one for one in acquisitions if len({stack.b_value for stack in one}) == 1]
        main = [stack for one in (main, *single) for stack in one]
    unique = {stack.ref: stack for stack in main if on_one_grid(stack, main[0])}
    return list(unique.values())


def _parent(study: Study, adc: Stack) -> Series | None:
    """The diffusion series from which the scanner made a map, by the traces that this leaves."""
    own = study.series_of(adc.ref)
    name = " ".join(words_of(own.description))

    def rank(series: Series) -> tuple[object, ...]:
        source, stem = series.stacks[0], " ".join(words_of(series.description))
        stem = stem.removesuffix(" tracew")
        steps = (own.number or 0) - (series.number or 0)
        return (
            series is own,
            on_one_grid(adc, source),
            len(stem) if stem in name else 0,
            adc.acquired_s is not None and adc.acquired_s == source.acquired_s,
            _is_numbered_after(own.number, series.number),
            steps >= 0,
            -abs(steps),
        )

    sources = [series for series in study.series if any(map(_is_acquired, series.stacks))]
    return max(sources, key=rank, default=None)


def _is_numbered_after(derived: int | None, source: int | None) -> bool:
    """GE numbers a map of series 6 as 6xx, and Philips one of series 601."""
    if derived is None or source is None or derived < 100:
        return False
    return derived // 100 in (source, source // 100)


def _added(study: Study, sources: list[Stack], content: Content, b: float | None) -> Study:
    series = study.series_of(sources[0].ref)
    b_values = sorted({stack.b_value for stack in sources if stack.b_value is not None})
    origin = ", ".join(f"b{value:g}" for value in b_values)
    origin += " and the scanner's ADC" if sources[-1].content == Content.ADC else ""
    notes = [Doubt(Code.COMPUTED, f"Computed here from {origin}; it was not acquired.")]
    weighted = [stack for stack in sources if stack.content == Content.DWI]
    is_comparable = all(stack.signal_scale for stack in weighted)
    if len({stack.ref.series_uid for stack in weighted}) > 1 and not is_comparable:
        notes.append(
            Doubt(
                Code.ADC_VALUES,
                "Its sources are separate series: it is wrong if their scaling differs.",
            )
        )
    name = "ADC" if b is None else f"b{b:g} trace" if b_values == [b] else f"b{b:g}"
    stack = Stack(
        VolumeRef(series.uid, len(series.stacks) + 1),
        sources[0].grid,
        (),
        label=f"{name} (computed)",
        content=content,
        b_value=b,
        direction=TRACE if b_values == [b] else None,
        computed_from=tuple(source.ref for source in sources),
        notes=tuple(notes),
    )
    grown = replace(series, stacks=(*series.stacks, stack))
    return replace(study, series=tuple(grown if one is series else one for one in study.series))
