"""Reading all phases of a study's contrast run. An exam holds only the first."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.contrast.phases import Phases
from lesionlens.engine.imaging.contrast.runs import contrast_run, times_s
from lesionlens.engine.imaging.exam import why_missing
from lesionlens.engine.imaging.files.formats import read_volumes
from lesionlens.engine.imaging.limits import check_voxels
from lesionlens.engine.imaging.loading import check_unchanged, load_volume
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.study import Stack, Study
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.words import counted


def load_phases(study: Study, progress: Progress = silent) -> Phases:
    """Where their headers put them. A phase that cannot be read is left out, with a note."""
    stacks = [study.stack(ref) for ref in contrast_run(study)]
    if not stacks:
        raise InputError(why_missing(Role.DCE, study.missing))
    grid = max((stack.grid for stack in stacks), key=lambda each: each.shape)
    check_voxels(len(stacks) * math.prod(grid.shape), "The contrast study")
    data = np.empty((len(stacks), *grid.shape), np.float32)
    read: list[Stack] = []
    errors: list[InputError] = []
    noted: dict[Doubt, list[int]] = defaultdict(list)
    for done, (stack, volume) in enumerate(zip(stacks, _volumes(study, stacks), strict=True)):
        progress("Reading the contrast phases", done, len(stacks))
        if isinstance(volume, InputError):
            errors.append(volume)
            continue
        values = volume.resampled(grid, nearest=True, outside=math.nan).data
        np.multiply(values, _scale(stack, stacks), out=data[len(read)])
        read.append(stack)
        for note in dict.fromkeys((*stack.notes, *volume.notes)):
            noted[note].append(len(read))
    if not read:
        raise errors[0]
    notes = [
        note if len(numbers) == len(read) else note.of(f"Phase {', '.join(map(str, numbers))}")
        for note, numbers in noted.items()
    ]
    if errors:
        lost = f"{counted(len(errors), 'phase')} could not be read. {errors[0]}"
        notes.insert(0, Doubt(Code.IRREGULAR_FILES, lost))
    refs = tuple(stack.ref for stack in read)
    return Phases(data[: len(read)], grid, refs, times_s(read), tuple(notes))


def _volumes(study: Study, stacks: Sequence[Stack]) -> Iterator[Volume | InputError]:
    """A 4D file is unpacked once, and not for each of its phases."""
    in_file: Iterator[Volume] | None = None
    for stack in stacks:
        if stack.phase and not study.series_of(stack.ref).is_dicom:
            check_unchanged(stack.frames[0])
            in_file = in_file or read_volumes(stack.frames[0].path)
            yield next(in_file)
            continue
        try:
            yield load_volume(study, stack.ref)
        except InputError as error:
            yield error


def _scale(stack: Stack, run: Sequence[Stack]) -> np.float32:
    """What brings a phase to the scale of the first, since Philips scales every series anew."""
    own, first = stack.signal_scale, run[0].signal_scale
    return np.float32(own / first if own and first else 1)
