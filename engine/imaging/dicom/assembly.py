"""From the slices of one series to its labelled volumes, with a word on all that was irregular."""

import math
from collections.abc import Iterator
from dataclasses import replace

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.dicom import content
from lesionlens.engine.imaging.dicom.facts import SeriesFacts
from lesionlens.engine.imaging.dicom.placement import grid_for
from lesionlens.engine.imaging.dicom.slices import Slice
from lesionlens.engine.imaging.dicom.splitting import SeriesSplit, Subseries, split_series
from lesionlens.engine.imaging.limits import too_many_voxels
from lesionlens.engine.imaging.naming import b_in_description
from lesionlens.engine.imaging.study import Content, Series, Skipped, Stack, VolumeRef


def assemble(
    facts: SeriesFacts, slices: list[Slice], lost: int, disputed: list[str], *, rejoined: bool
) -> tuple[Series, list[Skipped]]:
    """The series and the files set aside from it.

    `lost` files of it could not be read, and the others disagree on the `disputed` SUV inputs.
    The files of a `rejoined` series each named a series of their own.
    """
    diffusion = content.is_diffusion(facts, slices)
    split = split_series(slices, diffusion=diffusion)
    if diffusion and content.omits_zero_b(facts):
        split.parts = _with_zero_b(split.parts)
    several_b = len({part.b_value for part in split.parts} - {None}) > 1
    stacks = [
        _stack(facts, part, number, diffusion=diffusion, several_b=several_b)
        for number, part in enumerate(split.parts, 1)
    ]
    if len({stack.plane for stack in stacks}) > 1:
        stacks = [replace(stack, label=f"{stack.plane} {stack.label}".strip()) for stack in stacks]
    warnings = tuple(_warnings(facts, split, lost, disputed, rejoined=rejoined))
    series = Series(
        facts.uid,
        facts.number,
        facts.description,
        facts.modality,
        tuple(replace(stack, notes=(*stack.notes, *warnings)) for stack in stacks),
        facts.frame_of_reference,
        facts.body_part,
        pet=facts.pet,
        warnings=(*dict.fromkeys(note for stack in stacks for note in stack.notes), *warnings),
        flip_degrees=facts.flip_degrees,
    )
    return series, _set_aside(series, split)


def _with_zero_b(parts: list[Subseries]) -> list[Subseries]:
    """Beside weighted images, an acquired one without a b-value is the unweighted one."""
    if not any(part.b_value for part in parts):
        return parts
    return [
        replace(part, b_value=0.0)
        if part.b_value is None and part.slices[0].image_type[:1] == ("ORIGINAL",)
        else part
        for part in parts
    ]


def _stack(
    facts: SeriesFacts, part: Subseries, number: int, *, diffusion: bool, several_b: bool
) -> Stack:
    first = part.slices[0]
    assert first.frame.encoding
    grid, notes = grid_for(part.slices)
    shown = content.content_of(facts, first, diffusion=diffusion, several_b=several_b)
    if shown == Content.OTHER and part.phase and facts.modality == "MR":
        shown = Content.DYNAMIC
    b = part.b_value if shown == Content.DWI else None
    if shown == Content.DWI and b is None:
        b = None if several_b else b_in_description(facts.description)
        guess = "" if b is None else f": b{b:g} is a guess from the description"
        notes.append(Doubt(Code.B_VALUE, f"The header gives no b-value{guess}."))
    if not first.orientation:
        unplaced = "These pictures have no position: left and right are not known."
        sizes = "" if first.spacing_mm else " Sizes count pixels, not millimetres."
        notes.append(Doubt(Code.GEOMETRY, unplaced + sizes))
    if first.frame.encoding.is_colour:
        notes.append(Doubt(Code.PIXEL_VALUES, "These colour pictures are shown in grey."))
    by_name = shown == Content.ADC and not content.map_name(first)
    if by_name and first.image_type[:1] == ("ORIGINAL",):
        notes.append(Doubt(Code.ADC_VALUES, "Only its description says that this is an ADC map."))
    if oversize := too_many_voxels(math.prod(grid.shape), "It"):
        notes.append(Doubt(Code.GEOMETRY, oversize))
    guessed = " (guessed)" if b != part.b_value else ""
    return Stack(
        VolumeRef(facts.uid, number),
        grid,
        tuple(piece.frame for piece in part.slices),
        label=", ".join(filter(None, ("" if b is None else f"b{b:g}{guessed}", *part.labels))),
        content=shown,
        b_value=b,
        phase=part.phase,
        image_type=part.image_type,
        echo_ms=part.echo_ms,
        direction=part.direction,
        unit=first.unit,
        scaled_by=first.scaled_by,
        derived=content.is_made_from_others(facts, first, shown),
        by_name=by_name,
        processed=shown == Content.DWI and not several_b and content.is_processed(facts, first),
        signal_scale=first.signal_scale,
        inverted=first.frame.encoding.photometric_interpretation == "MONOCHROME1",
        notes=tuple(notes),
    )


def _warnings(
    facts: SeriesFacts, split: SeriesSplit, lost: int, disputed: list[str], *, rejoined: bool
) -> Iterator[Doubt]:
    for count, what in (
        (lost, "Files that could not be read, and are missing from it"),
        (len(split.duplicates), "Duplicate images, each used once"),
        (len(split.localizers), "Localizers or other stray images set aside"),
        (len(split.extras), "Second images of a position, set aside in favour of the first"),
    ):
        if count:
            yield Doubt(Code.IRREGULAR_FILES, f"{what}: {count}.")
    if split.by_order_alone:
        yield Doubt(
            Code.IRREGULAR_FILES,
            "Some positions have fewer images than others, and the headers do not say which "
            "volume lacks them. A slice may be shown in the wrong volume.",
        )
    if disputed:
        yield Doubt(
            Code.SUV,
            f"Its files disagree on the {', '.join(disputed)}. The commonest value is used for "
            "all, so an SUV may be wrong.",
        )
    if rejoined:
        yield Doubt(
            Code.IRREGULAR_FILES,
            "Each of its files has a series UID of its own, as some anonymisers leave them. "
            "They were joined by their series number and description.",
        )
    if facts.lossy:
        yield Doubt(Code.PIXEL_VALUES, "It was compressed with loss, so its values are not exact.")


def _set_aside(series: Series, split: SeriesSplit) -> list[Skipped]:
    used = {frame.path for stack in series.stacks for frame in stack.frames}
    reasons = {
        piece.frame.path: f"{reason} of series {series.title}."
        for slices, reason in (
            (split.duplicates, "It duplicates an image"),
            (split.localizers, "It is a localizer or stray image among the slices"),
            (split.extras, "It is a second image of one position"),
        )
        for piece in slices
    }
    return [Skipped(path, reason) for path, reason in reasons.items() if path not in used]
