"""Finding the studies in a folder, a DICOMDIR, a zip or a single file."""

import os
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
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.roles.assignment import choose, with_roles
from lesionlens.engine.imaging.selection import pick_study, pick_volume
from lesionlens.engine.imaging.sources import (
    Listing,
    StudySource,
    is_disc_index,
    list_folder,
    source_at,
)
from lesionlens.engine.imaging.study import Choices, Scan, Series, Skipped, Study, VolumeRef
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.scratch import ScratchFolder


def scan(path: Path | str | StudySource, progress: Progress = silent) -> Scan:
    """What is there, from headers alone. It has at least one study, or an error says why not."""
    source = source_at(path) if isinstance(path, str | os.PathLike) else path
    listed_ns = time.time_ns()
    listing = source.fetch(progress)
    found = _scan_listed(source.path, listing, listed_ns, progress)
    if copies := listing.temporary:
        found = _as_from(source.path, copies, found)
    found = Scan(found.studies, (*found.skipped, *listing.skipped))
    if not found.studies:
        raise InputError(_why_nothing(source.path, found))
    return found


def scan_files(paths: Mapping[Role, Path], progress: Progress = silent) -> Study:
    """A study from a NIfTI file, an NRRD file or a DICOM folder for each role."""
    series: dict[str, Series] = {}
    roles: dict[Role, VolumeRef] = {}
    dicom: list[Study] = []
    for role, path in paths.items():
        if image_suffix(path):
            one = image_studies.image_series(path, role)
            study = with_roles(Study("", series=(one,)))
        else:
            study = pick_study(scan(path, progress))
            dicom.append(study)
        fitting = study.pet_ref if role == Role.SUV else study.roles.get(role)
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
    if path.is_dir() or is_disc_index(path):
        folder = path if path.is_dir() else path.parent
        files = [*map(Path, list_folder(folder, silent).files), folder.parent / DATASET_FILE]
    elif image_suffix(path):
        files = [path, path.with_name(f"{stem(path)}.bval"), path.parent.parent / DATASET_FILE]
        files += [read_layout(path).voxel_file] if image_suffix(path) == ".mhd" else []
    else:
        files = [path]
    return [file for file in files if file.is_file()]


def _scan_listed(path: Path, listing: Listing, listed_ns: int, progress: Progress) -> Scan:
    lasts = path.is_dir() and not listing.temporary
    if lasts and (known := index_cache.recall(path, listing)):
        return known
    found = _find([Path(name) for name in listing.files], progress)
    result = _scan_of(found, path)
    # NIfTI studies are described by their file names, and a failure to read may pass.
    is_dicom = all(series.is_dicom for study in result.studies for series in study.series)
    if lasts and result.studies and is_dicom and not any(one.may_pass for one in result.skipped):
        index_cache.remember(path, listing, listed_ns, result, found.personal)
    return result


def _as_from(path: Path, copies: ScratchFolder, found: Scan) -> Scan:
    """Named after the source, and not after the folder of its copies."""
    root = copies.path
    studies = (
        replace(
            study,
            unpacked=copies,
            description=path.stem if study.description == root.name else study.description,
        )
        for study in found.studies
    )
    skipped = (Skipped(path / one.path.relative_to(root), one.reason) for one in found.skipped)
    return Scan(tuple(studies), tuple(skipped))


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
