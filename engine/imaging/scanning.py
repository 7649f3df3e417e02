"""Finding the studies in a folder, a DICOMDIR, a zip or a single file."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import index_cache
from lesionlens.engine.imaging.dicom.studies import Found, find_studies
from lesionlens.engine.imaging.files import studies as image_studies
from lesionlens.engine.imaging.files.formats import image_suffix, read_layout
from lesionlens.engine.imaging.files.names import DATASET_FILE, is_mask, stem
from lesionlens.engine.imaging.listing import list_folder, unpack
from lesionlens.engine.imaging.roles.assignment import choose, with_roles
from lesionlens.engine.imaging.selection import pick_study, pick_volume
from lesionlens.engine.imaging.study import Choices, Scan, Series, Skipped, Study, VolumeRef
from lesionlens.engine.progress import Progress, silent


def scan(path: Path | str, progress: Progress = silent) -> Scan:
    """What is there, from headers alone. It has at least one study, or an error says why not."""
    path = Path(path).expanduser().absolute()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        found = _scan_folder(path, progress)
    elif _is_disc_index(path):
        # Such an index is often damaged or out of date, and the files say all that it does.
        found = _scan_folder(path.parent, progress)
    elif path.is_file() and _is_zip(path):
        found = _scan_zip(path, progress)
    elif path.is_file():
        is_image = image_suffix(path) and not is_mask(path)
        paths = [path, *(image_studies.masks_beside(path) if is_image else ())]
        found = _scan_of(_find(paths, progress), path)
    else:
        raise InputError(f"{path} is neither a file nor a folder.")
    if not found.studies:
        raise InputError(_why_nothing(path, found))
    return found


def scan_files(paths: Mapping[str, Path], progress: Progress = silent) -> Study:
    """A study from a NIfTI file, an NRRD file or a DICOM folder for each role."""
    series: dict[str, Series] = {}
    roles: dict[str, VolumeRef] = {}
    dicom: list[Study] = []
    for role, path in paths.items():
        if image_suffix(path):
            one = image_studies.image_series(path, role)
            study = with_roles(Study("", series=(one,)))
        else:
            study = pick_study(scan(path, progress))
            dicom.append(study)
        fitting = study.pet_ref if role == "suv" else study.roles.get(role)
        roles[role] = fitting or pick_volume(study)
        series |= {one.uid: one for one in study.series}
    if any(a.patient.differs_from(b.patient) for a, b in combinations(dicom, 2)):
        raise InputError(f"The images given as {', '.join(paths)} are not all of one patient.")
    if len(dicom) < len(paths):
        study = image_studies.image_study(list(series.values()), "")
        study = replace(study, patient=dicom[0].patient) if dicom else study
    else:
        study = replace(dicom[0], series=tuple(series.values()))
    study = replace(study, path=next(iter(paths.values())), unpacked=dicom)
    return choose(study, Choices(dict.fromkeys(choose(study, Choices()).roles) | roles))


def files_behind(path: Path) -> list[Path]:
    """Those that opening a path may read, apart from masks, found without reading any image."""
    if path.is_dir() or _is_disc_index(path):
        folder = path if path.is_dir() else path.parent
        files = [*map(Path, list_folder(folder, silent).files), folder.parent / DATASET_FILE]
    elif image_suffix(path):
        files = [path, path.with_name(f"{stem(path)}.bval"), path.parent.parent / DATASET_FILE]
        files += [read_layout(path).voxel_file] if image_suffix(path) == ".mhd" else []
    else:
        files = [path]
    return [file for file in files if file.is_file()]


def _is_disc_index(path: Path) -> bool:
    return path.name.upper().rstrip(".;1") == "DICOMDIR"  # as some systems name files on a disc


def _scan_folder(root: Path, progress: Progress) -> Scan:
    listed_ns = time.time_ns()
    listing = list_folder(root, progress)
    result = index_cache.recall(root, listing)
    if result is None:
        found = _find([Path(name) for name in listing.files], progress)
        result = _scan_of(found, root)
        # NIfTI studies are described by their file names, and a failure to read may pass.
        is_dicom = all(series.is_dicom for study in result.studies for series in study.series)
        is_settled = not any(one.reason.startswith("It cannot be read") for one in result.skipped)
        if result.studies and is_dicom and is_settled:
            index_cache.remember(root, listing, listed_ns, result, found.personal)
    return Scan(result.studies, (*result.skipped, *listing.skipped))


def _is_zip(path: Path) -> bool:
    """Downloads from an archive often have no extension."""
    with path.open("rb") as file:
        return path.suffix.lower() == ".zip" or file.read(4) == b"PK\x03\x04"


def _scan_zip(path: Path, progress: Progress) -> Scan:
    folder, left_behind = unpack(path, progress)
    root = folder.path
    names = list_folder(root, progress).files
    result = _scan_of(_find([Path(name) for name in names], progress), path)
    inside = [Skipped(path / one.path.relative_to(root), one.reason) for one in result.skipped]
    studies = (
        replace(
            study,
            unpacked=folder,
            description=path.stem if study.description == root.name else study.description,
        )
        for study in result.studies
    )
    return Scan(tuple(studies), (*left_behind, *inside))


def _find(paths: list[Path], progress: Progress) -> Found:
    skipped, dicom, images, masks = [], [], [], []
    for path in paths:
        if path.name.startswith("._") or path.name == ".DS_Store":
            skipped.append(Skipped(path, "It is a hidden helper file of macOS."))
        elif path.name.lower().endswith(".zip"):
            skipped.append(Skipped(path, "It is a zip. Open it by itself."))
        elif not image_suffix(path):
            dicom.append(path)
        elif is_mask(path):
            masks.append(path)
        else:
            images.append(path)
    found = find_studies(dicom, progress)
    found.skipped += skipped
    found.studies += image_studies.find_image_studies(images, found.skipped, progress)
    found.studies = image_studies.with_masks(found.studies, masks, found.skipped)
    return found


def _scan_of(found: Found, path: Path) -> Scan:
    studies = sorted(found.studies, key=lambda study: (study.description, study.uid))
    studies.sort(key=lambda study: study.date, reverse=True)
    studies.sort(key=lambda study: (not study.patient.id, study.patient.id, study.patient.name))
    uids = Counter(study.uid for study in studies if study.series)
    return Scan(
        tuple(with_roles(replace(s, path=path, shares_uid=uids[s.uid] > 1)) for s in studies),
        tuple(sorted(found.skipped, key=lambda one: str(one.path))),
    )


def _why_nothing(path: Path, found: Scan) -> str:
    if not found.skipped:
        return f"{path} is empty: it holds no DICOM, NIfTI or NRRD images."
    if found.skipped[0].path == path:
        return f"{path} cannot be opened. {found.skipped[0].reason}"
    counts = Counter(one.reason for one in found.skipped)
    examples = {one.reason: one.path.name for one in reversed(found.skipped)}
    lines = [
        f"  {examples[reason]}{f' and {count - 1} more' if count > 1 else ''}: {reason}"
        for reason, count in counts.most_common(3)
    ]
    return "\n".join([f"No DICOM, NIfTI or NRRD images can be read in {path}.", *lines])
