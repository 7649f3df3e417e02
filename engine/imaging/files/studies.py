"""Studies made of NIfTI, NRRD and MetaImage files, sorted by what their names say."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging.diffusion import HIGHEST_FITTED_B
from lesionlens.engine.imaging.files.formats import format_name, image_suffix, read_layout
from lesionlens.engine.imaging.files.names import (
    are_numbered_series,
    case_number,
    case_of,
    is_mask,
    roles_of,
    stem,
)
from lesionlens.engine.imaging.naming import CALCULATED_B_WORDS, says, uid_from, words_of
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.study import (
    Content,
    Frame,
    MaskFile,
    Series,
    Skipped,
    Stack,
    Study,
    VolumeRef,
    stamp_of,
)
from lesionlens.engine.progress import Progress

_KINDS: dict[str, tuple[Content, str]] = {
    Role.T2: (Content.T2, "MR"), Role.DWI: (Content.DWI, "MR"), Role.ADC: (Content.ADC, "MR"),
    Role.DCE: (Content.DYNAMIC, "MR"), Role.CT: (Content.CT, "CT"), Role.SUV: (Content.PET, "PT"),
    Role.PET: (Content.PET, "PT"),
}  # fmt: skip
_SAMPLE_BYTES = 2**18


def masks_beside(image: Path) -> list[Path]:
    """The masks in an image's folder that are named for the same case."""
    others = sorted(path for path in image.parent.iterdir() if image_suffix(path) and path != image)
    return [path for path in others if is_mask(path) and case_of(path) == case_of(image)]


def find_image_studies(
    paths: Sequence[Path], skipped: list[Skipped], progress: Progress
) -> list[Study]:
    """One study for each folder, or for each case where a folder holds several."""
    folders: dict[Path, dict[Path, Series]] = defaultdict(dict)
    for done, path in enumerate(paths):
        progress("Reading headers", done, len(paths))
        try:
            folders[path.parent][path] = image_series(path, *roles_of(path))
        except InputError as error:
            if isinstance(error, LimitError) and len(paths) == 1:
                raise
            skipped.append(Skipped(path, str(error).replace(str(path), "It")))
    studies = []
    for folder, series in folders.items():
        is_mixed = _holds_several_cases(series)
        cases = defaultdict(list)
        for path, one in series.items():
            cases[case_of(path) if is_mixed else ""].append(one)
        studies += [image_study(one, case or folder.name) for case, one in cases.items()]
    return studies


def _holds_several_cases(series: Mapping[Path, Series]) -> bool:
    phases = [path for path in series if roles_of(path) == (Role.DCE,)]
    has_others = any(any(roles_of(path)) for path in series if path not in phases)
    if has_others and len({series[path].stacks[0].grid for path in phases}) == 1:
        # A file for each contrast phase repeats its role, but they all lie in one place.
        cases = {case_number(path) for path in phases}
        series = {p: one for p, one in series.items() if len(cases) > 1 or p not in phases[1:]}
    if are_numbered_series(series):
        return False
    roles = Counter((roles_of(path), one.stacks[0].plane) for path, one in series.items())
    repeats = any(count > 1 for (named, _), count in roles.items() if any(named))
    return repeats or len({case_number(path) for path in series} - {()}) > 1


def image_study(series: Sequence[Series], description: str) -> Study:
    """Its UID comes from its reference image alone, so that a file can be added later."""
    reference = min(series, key=lambda one: one.stacks[0].content not in (Content.T2, Content.CT))
    return Study(
        reference.uid if reference.is_dicom else reference.stacks[0].frames[0].image_uid,
        description=description,
        series=tuple(
            one if one.is_dicom else replace(one, number=n) for n, one in enumerate(series, 1)
        ),
    )


def image_series(path: Path, *roles: str) -> Series:
    """Given one role for the whole file, or one for each of its volumes."""
    layout = read_layout(path)
    count, notes, sample = layout.volumes, layout.notes, _sample(layout.voxel_file)
    uid = uid_from(sample + os.fsencode(path.name) + "".join(roles).encode())
    is_channels = len(roles) == count > 1
    if not is_channels:
        # Converters give the name "_ADC" to a copy of the diffusion volumes with one more.
        is_misnamed = len(roles) > 1 or (roles == (Role.ADC,) and count > 1)
        roles = ("",) * count if is_misnamed else roles * count
    is_diffusion = roles[0] == Role.DWI and not is_channels
    b_values = _b_values(path, count, layout.b_value) if is_diffusion else [None] * count
    if is_diffusion and count > 1 and b_values[0] is None:
        guess = "No .bval file gives its b-values, so the last volume is taken as the highest."
        notes += (Doubt(Code.B_VALUE, guess),)
    frame = Frame(
        path, 0, layout.grid.origin_mm, stamp=stamp_of(path.stat()), image_uid=uid_from(sample)
    )
    stacks = []
    for n, (role, b) in enumerate(zip(roles, b_values, strict=True), 1):
        phase = n if count > 1 and b is None and not is_channels else None
        stack = Stack(
            VolumeRef(uid, n),
            layout.grid,
            (frame._replace(number=n - 1),),
            label=f"b{b:g}" if b is not None else f"phase {n}" if phase else "",
            content=_KINDS.get(role, (Content.OTHER, ""))[0],
            b_value=b,
            phase=phase,
            unit="SUVbw" if role == Role.SUV else "",
            derived=role == Role.DWI and (count == 1 or is_channels),
            notes=notes,
        )
        stacks.append(stack)
    modality = _KINDS.get(roles[0], (Content.OTHER, ""))[1]
    return Series(uid, None, stem(path), modality, tuple(stacks), is_dicom=False, warnings=notes)


def with_masks(studies: list[Study], paths: Sequence[Path], skipped: list[Skipped]) -> list[Study]:
    """Each mask goes to the study that it is named for, or else to the nearest in the folders."""
    if not paths:
        return studies
    studies = list(studies) or [Study(uid_from(_sample(paths[0])))]
    by_case: dict[str, set[int]] = defaultdict(set)
    by_folder: dict[Path, set[int]] = defaultdict(set)
    for n, study in enumerate(studies):
        file, case = _home(study) if study.series or study.masks else (paths[0], "")
        by_case[case].add(n)
        for folder in file.parents:
            by_folder[folder].add(n)
    for path in paths:
        words = words_of(stem(path))
        runs = (" ".join(words[a:b]) for a, b in combinations(range(len(words) + 1), 2))
        named = {n for run in runs for n in by_case.get(run, ())}
        near = (by_folder.get(folder, set()) for folder in path.parents)
        nearest = next(filter(None, (here & named if named else here for here in near)), set())
        if len(nearest) == 1:
            (n,) = nearest
            masks = (*studies[n].masks, MaskFile(path, format_name(path), stem(path)))
            studies[n] = replace(studies[n], masks=masks)
        else:
            reason = "It is a mask, but its name does not say of which study. Open it as a mask."
            skipped.append(Skipped(path, reason))
    return studies


def _home(study: Study) -> tuple[Path, str]:
    """One of a study's files, and the words that name its case."""
    if not study.series:
        return study.masks[0].path, " ".join(words_of(study.patient.id))
    series = study.series[0]
    path = series.stacks[0].frames[0].path
    return path, " ".join(words_of(study.patient.id)) if series.is_dicom else case_of(path)


def _b_values(path: Path, count: int, written: float | None) -> Sequence[float | None]:
    """From the .bval file that converters write beside the image, its name, or else its header."""
    try:
        values = [float(b) for b in path.with_name(f"{stem(path)}.bval").read_bytes().split()]
    except (OSError, ValueError):
        values = [float(w[1:]) for w in words_of(stem(path)) if re.fullmatch(r"b\d+", w)]
    # A calculated image bears the name and the b-values of its source, which are lower.
    if says(stem(path), CALCULATED_B_WORDS):
        values = [b for b in values if b > HIGHEST_FITTED_B]
    return values if len(values) == count else [written if count == 1 else None] * count


def _sample(path: Path) -> bytes:
    """Enough of a file to tell it from others: its size, start, middle and end."""
    size = path.stat().st_size
    with path.open("rb") as file:
        parts = []
        for start in (0, size // 2, max(size - _SAMPLE_BYTES, 0)):
            file.seek(start)
            parts.append(file.read(_SAMPLE_BYTES))
    return b"".join([b"%d" % size, *parts])
