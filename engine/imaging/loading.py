"""Reading a study's pixels: volumes in real units, alone or as an exam."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging import diffusion
from lesionlens.engine.imaging.dicom.volumes import read_frames
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.files.formats import read_first_volume, read_volume
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.limits import check_voxels
from lesionlens.engine.imaging.pet.suv import Suv, settings_for, suv_of, suv_of_study
from lesionlens.engine.imaging.roles import MAIN_ROLES, PET_ROLES, Role
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.selection import no_images, pick_study
from lesionlens.engine.imaging.study import Content, Frame, Stack, Study, VolumeRef, stamp_of
from lesionlens.engine.imaging.volume import AIR_HU, Volume
from lesionlens.engine.progress import Progress, silent

_SHORT_NAMES = {
    Role.T2: "T2", Role.T2_SAG: "T2 sagittal", Role.T2_COR: "T2 coronal", Role.DWI: "DWI",
    Role.ADC: "ADC", Role.DCE: "Contrast", Role.CT: "CT", Role.SUV: "PET", Role.PET: "PET",
}  # fmt: skip


def open_exam(
    path: Path | str,
    study_uid: str | None = None,
    progress: Progress = silent,
    *,
    roles: Collection[Role] | None = None,
) -> tuple[Study, Exam]:
    """Scan, pick the study, and load it. The exam is not yet aligned."""
    study = pick_study(scan(path, progress), study_uid)
    return study, load_exam(study, progress, roles=roles)


def load_exam(
    study: Study,
    progress: Progress = silent,
    *,
    roles: Collection[Role] | None = None,
    on_preview: Callable[[Role, Volume], None] | None = None,
    previous: tuple[Study, Exam] | None = None,
) -> Exam:
    """The volumes of a study's roles, or of those among `roles`, where their headers put them.

    `on_preview` is given the middle slice of each main role, then each whole volume. What a change
    of choices leaves valid in `previous` is not read again. A series that cannot be read costs its
    role, with the reason in `Exam.missing`.
    """
    if not study.roles:
        raise InputError(no_images(study))
    wanted = {role: ref for role, ref in study.roles.items() if roles is None or role in roles}
    wanted = wanted or dict(study.roles)
    kept = _still_valid(study, *previous) if previous else {}
    if on_preview:
        _preview(study, [role for role in wanted if role not in kept], on_preview)
    volumes, missing, errors = {}, dict(study.missing), []
    for role, ref in wanted.items():
        try:
            volumes[role] = kept.get(role) or load_volume(study, ref, progress)
        except LimitError:
            raise
        except InputError as error:
            missing[role] = str(error)
            errors.append(error)
            continue
        if on_preview and role not in kept:
            on_preview(role, volumes[role])
    if not volumes:
        raise errors[0]
    suv = suv_of_study(study)
    return Exam(
        volumes,
        missing=missing,
        phantom=study.phantom,
        suv_per_bw=suv.per_bw if suv else 1,
        identity=study.identity,
    )


def load_volume(study: Study, ref: VolumeRef, progress: Progress = silent) -> Volume:
    """Any volume of a study: CT in HU, ADC in 10⁻⁶ mm²/s, PET in SUV where it has one."""
    return _load(study, study.stack(ref), progress)


def load_middle_slice(study: Study, ref: VolumeRef) -> Volume:
    """One slice of what `load_volume` gives, in its place, for a first look or a thumbnail."""
    stack = study.stack(ref)
    if stack.frames and not study.series_of(ref).is_dicom:
        volume = load_volume(study, ref)
        return volume.cropped(_slab(volume.grid, volume.grid.shape[0] // 2))
    frames = study.frames_behind(stack)
    return _load(study, _cut(stack, frames[len(frames) // 2].position_mm), silent)


def check_unchanged(frame: Frame) -> None:
    """For a NIfTI, NRRD or MetaImage file. DICOM files are checked as they are decoded."""
    if frame.path.exists() and stamp_of(frame.path.stat()) != frame.stamp:
        raise InputError(f"{frame.path} has changed since the study was opened. Open it again.")


def _still_valid(study: Study, before: Study, exam: Exam) -> dict[Role, Volume]:
    return {
        role: exam.volumes[role]
        for role, ref in study.roles.items()
        if role in exam.volumes and before.roles.get(role) == ref and before.series is study.series
        if role not in PET_ROLES or before.choices.suv == study.choices.suv
    }


def _preview(study: Study, roles: list[Role], on_preview: Callable[[Role, Volume], None]) -> None:
    for role in roles:
        _check_size(study, study.stack(study.roles[role]))
        if role in MAIN_ROLES and study.series_of(study.roles[role]).is_dicom:
            try:
                middle = load_middle_slice(study, study.roles[role])
            except InputError:
                continue  # loading the whole volume says what is wrong
            on_preview(role, middle)


def _check_size(study: Study, stack: Stack) -> None:
    check_voxels(math.prod(stack.grid.shape), f"Series {study.series_of(stack.ref).title}")


def _slab(grid: Grid, depth: int) -> tuple[slice, slice, slice]:
    return slice(depth, depth + 1), slice(0, grid.shape[1]), slice(0, grid.shape[2])


def _cut(stack: Stack, position_mm: tuple[float, float, float]) -> Stack:
    """The stack of just the slice that passes through a point."""
    grid = stack.grid.cropped(_slab(stack.grid, round(stack.grid.to_index(position_mm)[0])))
    positions_mm = np.reshape([frame.position_mm for frame in stack.frames], (-1, 3))
    inside = np.flatnonzero(np.abs(grid.to_index(positions_mm)[:, 0]) < 0.5)
    return replace(stack, grid=grid, frames=tuple(stack.frames[n] for n in inside))


def _load(study: Study, stack: Stack, progress: Progress) -> Volume:
    series, role = study.series_of(stack.ref), study.role_of(stack.ref)
    _check_size(study, stack)
    name = "DWI" if stack.content == Content.DWI else series.description
    name = _SHORT_NAMES.get(role, name) if role else name
    label = stack.label if stack.label.startswith(name) else f"{name} {stack.label}".strip()
    if stack.computed_from:
        return replace(
            _computed(study, stack, progress), label=label, b_value=stack.b_value, computed=True
        )
    suv = suv_of(series, settings_for(study, series), stack) if series.pet else None
    volume = _read(study, stack, suv, f"Reading {name or series.title}", progress)
    notes = (*stack.notes, *volume.notes)
    volume = replace(volume, label=label or series.title, notes=notes, b_value=stack.b_value)
    if suv:
        return replace(
            volume,
            unit=suv.unit,
            label=volume.label + (" (edited)" if suv.edited and not suv.problem else ""),
            notes=(*volume.notes, *suv.warnings),
        )
    if stack.content == Content.ADC or role == Role.ADC:
        return diffusion.in_adc_unit(volume, stack.unit, stack.scaled_by)
    if stack.content == Content.CT or (role == Role.CT and not series.is_dicom):
        return replace(volume, unit="HU")
    if series.modality == "CT":
        return replace(volume, unit=stack.unit)
    return replace(volume, unit="SUVbw" if "SUVbw" in stack.unit or role == Role.SUV else "")


def _read(study: Study, stack: Stack, suv: Suv | None, stage: str, progress: Progress) -> Volume:
    series, frames = study.series_of(stack.ref), stack.frames
    if not series.is_dicom:
        progress(stage, 0, 1)
        check_unchanged(frames[0])
        if stack.phase == 1 and stack.content in (Content.DYNAMIC, Content.OTHER):
            return read_first_volume(frames[0].path)
        return read_volume(frames[0].path, frames[0].number + 1)
    if suv:
        frames = tuple(
            frame._replace(slope=frame.slope * factor, intercept=frame.intercept * factor)
            for frame, factor in zip(frames, suv.factors, strict=True)
        )
    if not frames:
        raise InputError(f"Series {series.title} has no slice there.")
    try:
        air = AIR_HU if stack.content == Content.CT else 0.0
        return read_frames(frames, stack.grid, stage, progress, air=air)
    except InputError as error:
        raise InputError(f"Series {series.title}: {error}") from error


def _computed(study: Study, stack: Stack, progress: Progress) -> Volume:
    sources = [study.stack(ref) for ref in stack.computed_from]
    if stack.grid.shape[0] == 1 and study.series_of(stack.ref).is_dicom:
        sources = [_cut(source, stack.grid.origin_mm) for source in sources]
    images: dict[float | None, list[NDArray[np.float32]]] = defaultdict(list)
    covered = np.ones(stack.grid.shape, dtype=bool)
    notes = dict.fromkeys(stack.notes)
    gaps: list[Grid] = []
    for source, scale in zip(sources, _signal_scales(sources), strict=True):
        volume = _load(study, source, progress)
        notes |= dict.fromkeys(volume.notes)
        data = volume.resampled(stack.grid, nearest=True, outside=math.nan).data
        covered &= ~np.isnan(data)
        images[source.b_value].append(np.nan_to_num(data) * np.float32(scale))
        gaps += volume.gaps
    signals = {b: diffusion.trace(alike) for b, alike in images.items() if b is not None}
    highest = max(signals)
    if stack.b_value == highest:
        data = signals[highest]
    else:
        data = images[None][0] if None in images else diffusion.fit_adc(signals)
        if stack.b_value is not None:
            data = diffusion.extrapolate(signals[highest], data, from_b=highest, to_b=stack.b_value)
    unit = diffusion.ADC_UNIT if stack.content == Content.ADC else ""
    return Volume(data * covered, stack.grid, unit, notes=tuple(notes), gaps=tuple(gaps))


def _signal_scales(sources: list[Stack]) -> list[float]:
    """What brings each to the scale of the highest b, since Philips scales every series anew."""
    weighted = [stack for stack in sources if stack.b_value is not None]
    if not all(stack.signal_scale for stack in weighted):
        return [1.0] * len(sources)
    top = max(weighted, key=lambda stack: stack.b_value or 0).signal_scale or 1.0
    return [(stack.signal_scale or top) / top if stack in weighted else 1.0 for stack in sources]
