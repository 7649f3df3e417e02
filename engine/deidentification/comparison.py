"""Whether a copy reads as its source does: the same roles, voxels, geometry, b-values and SUV."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import MAIN_ROLES, ROLE_NAMES, Role, Study, Volume, VolumeRef
from lesionlens.engine.imaging.contrast.runs import contrast_run, times_s
from lesionlens.engine.imaging.loading import load_volume
from lesionlens.engine.imaging.pet.header import SuvInputs
from lesionlens.engine.imaging.pet.suv import suv_of_study
from lesionlens.engine.imaging.roles.assignment import diffusion_refs
from lesionlens.engine.progress import Progress

_SAME_TIME_S = 0.01
_SAME_PLACE_MM = 1e-3
_SAME_SHARE = 1e-6
"""They allow for single precision, and for the sixteen characters of a DICOM number."""


def differences(
    source: Study, copy: Study, kept: Collection[str], progress: Progress
) -> Iterator[str]:
    """In words. `kept` holds the UIDs of the source's series that were copied."""
    if copy.phantom != source.phantom:
        yield "it is not known for a phantom"
    for role, name in ROLE_NAMES.items():
        ref = source.roles.get(role)
        if role not in MAIN_ROLES and ref and ref.series_uid not in kept:
            continue
        if (ref is None) != (role not in copy.roles):
            yield f"it {'lacks its' if ref else 'has gained a'} {name}"
        elif ref:
            ours, theirs = _volumes(source, role, kept), _volumes(copy, role)
            if len(ours) != len(theirs):
                yield f"its {name} has {len(theirs)} volumes in place of {len(ours)}"
            for one, other in zip(ours, theirs, strict=False):
                if what := _differing(_load(source, one, progress), _load(copy, other, progress)):
                    yield f"its {name} has {what}"
    is_as_long = _same_times(_uptake_s(source), _uptake_s(copy))
    if _suv_inputs(source) != _suv_inputs(copy) or not is_as_long:
        yield "its SUV rests on another weight, dose or uptake time"
    if Role.DCE in copy.roles and not _same_times(_phase_times_s(source), _phase_times_s(copy)):
        yield "its contrast phases have other times"


def _volumes(study: Study, role: Role, kept: Collection[str] | None = None) -> list[VolumeRef]:
    """The role's own, and those that its pane steps through."""
    own = study.roles[role]
    others = diffusion_refs(study) if role == Role.DWI else []
    if role == Role.DCE:
        others = list(contrast_run(study))
    return [own, *(r for r in others if r != own and (kept is None or r.series_uid in kept))]


def _load(study: Study, ref: VolumeRef, progress: Progress) -> Volume | None:
    try:
        return load_volume(study, ref, progress)
    except InputError:
        return None


def _differing(source: Volume | None, copy: Volume | None) -> str:
    if source is None or copy is None:
        return "" if source is copy else "other voxels"
    away_mm = np.abs(source.grid.corners_mm - copy.grid.corners_mm).max()
    if source.grid.shape != copy.grid.shape or away_mm > _SAME_PLACE_MM:
        return "another geometry"
    if source.b_value != copy.b_value:
        return "another b-value"
    slices = zip(source.data, copy.data, strict=True)
    is_same = all(np.allclose(a, b, rtol=_SAME_SHARE, atol=0) for a, b in slices)
    if not is_same or (source.unit, source.computed) != (copy.unit, copy.computed):
        return "other values"
    known = {note.code for note in source.notes}
    return next((f"a new doubt ({note})" for note in copy.notes if note.code not in known), "")


def _suv_inputs(study: Study) -> SuvInputs | None:
    suv = suv_of_study(study)
    return replace(suv.inputs, injected=None, scan_start=None) if suv else None


def _uptake_s(study: Study) -> list[float]:
    suv = suv_of_study(study)
    return [] if suv is None or suv.uptake_min is None else [60 * suv.uptake_min]


def _phase_times_s(study: Study) -> list[float]:
    return list(times_s([study.stack(ref) for ref in contrast_run(study)]) or ())


def _same_times(ours: list[float], theirs: list[float]) -> bool:
    return len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=0, atol=_SAME_TIME_S)
