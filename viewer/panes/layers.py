"""A volume together with what a pane must know to show it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from lesionlens.engine.imaging import PET_ROLES, Exam, Role, Study, Volume, VolumeRef
from lesionlens.engine.imaging.study import Content, Stack
from lesionlens.engine.imaging.windowing import (
    Presets,
    is_calibrated,
    overlay_presets_for,
    presets_for,
)
from lesionlens.viewer.panes.shading import GREY, HOT, HOT_WHEN_LOW, INVERTED_GREY, Palette

OPEN_EXAM = "open exam"
PRIOR = "prior"


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer:
    volume: Volume
    scale: Hashable
    """Layers with the same scale share one window."""
    presets: Presets
    role: Role | None = None
    """Its own role, or that of the series with which it was acquired and moves."""
    palette: Palette = GREY
    is_pet: bool = False
    space: Hashable = OPEN_EXAM
    """Whose millimetres its positions are. Findings are drawn only in those of `OPEN_EXAM`."""
    study: Study | None = None
    stack: Stack | None = None
    series_title: str = ""


def layer_of(
    volume: Volume,
    study: Study | None,
    ref: VolumeRef | None,
    *,
    role: Role | None = None,
    space: Hashable = OPEN_EXAM,
) -> Layer:
    """A layer in grey. `study` and `ref` say where the volume came from, where that is known."""
    stack = study.stack(ref) if study and ref else None
    is_pet = role in PET_ROLES or (stack is not None and stack.content == Content.PET)
    is_dwi = role == Role.DWI or (stack is not None and stack.content == Content.DWI)
    inverted = is_pet or (stack is not None and stack.inverted)
    return Layer(
        volume=volume,
        scale=volume.unit if is_calibrated(volume.unit) else (space, ref or role, volume.unit),
        presets=presets_for(_middle(volume) if is_dwi else volume, from_zero=is_pet),
        role=role,
        palette=INVERTED_GREY if inverted else GREY,
        is_pet=is_pet,
        space=space,
        study=study,
        stack=study.stack(ref) if study and ref else None,
        series_title=study.series_of(ref).title if study and ref else "",
    )


def _middle(volume: Volume) -> Volume:
    """Skin, testes and bowel near the coil outshine the gland on DWI, so they set no window."""
    slices, rows, columns = volume.grid.shape
    down, across = (slice(size // 4, size - size // 4) for size in (rows, columns))
    return volume.cropped((slice(0, slices), down, across))


def in_colour(layer: Layer, role: Role) -> Layer:
    """The layer as an overlay. PET keeps its scale, so that its panes and the fusion agree."""
    if layer.is_pet:
        return replace(layer, palette=HOT)
    return replace(
        layer,
        scale=("overlay", layer.scale),
        presets=overlay_presets_for(layer.volume),
        palette=HOT_WHEN_LOW if role == Role.ADC else HOT,
    )


def placed_layer(
    volume: Volume, study: Study, ref: VolumeRef, open_study: Study | None, exam: Exam
) -> Layer:
    """A volume that has no role: linked to the open exam only if it shares its coordinates."""
    series = study.series_of(ref)
    elsewhere = (study.long_key, series.frame_of_reference)
    if study is not open_study:
        return layer_of(volume, study, ref, space=elsewhere)

    frames = {role: study.series_of(held).frame_of_reference for role, held in study.roles.items()}
    moved = exam.alignment.roles if exam.alignment else ()
    fixed_frames = {frame for role, frame in frames.items() if role not in moved}

    def acquired_with(role: Role) -> bool:
        if frames[role] not in fixed_frames:
            return frames[role] == series.frame_of_reference
        same_voxels = study.stack(ref).grid == study.stack(study.roles[role]).grid
        return same_voxels and study.stack(ref).content in (Content.DWI, Content.ADC)

    if leader := next((role for role in moved if role in frames and acquired_with(role)), None):
        if exam.alignment and exam.alignment.accepted:
            volume = replace(volume, grid=volume.grid.moved(exam.alignment.rigid))
    elif series.frame_of_reference not in frames.values():
        return layer_of(volume, study, ref, space=elsewhere)
    return replace(layer_of(volume, study, ref), role=leader)
