"""What must hold before a reader is shown a case, and the case as they may see it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lesionlens.engine.deidentification.screening import may_be_annotation, needed_series
from lesionlens.engine.errors import InputError, ModelError
from lesionlens.engine.imaging import Series, Study
from lesionlens.engine.imaging.identity import Patient
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.selection import pick_study
from lesionlens.engine.imaging.study import Content
from lesionlens.engine.models.catalog import Model, find_model, retired_models
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.reader_study.plan import StudyPlan
from lesionlens.engine.reader_study.schedule import Step, washout_ends
from lesionlens.engine.reader_study.study import CaseImages, ReaderCopy, now


def require_washed_out(copy: ReaderCopy, step: Step) -> None:
    ends = washout_ends(copy)
    if step.sitting == 2 and ends and now() < ends:
        raise InputError(
            f"The second sitting opens on {ends.astimezone():%Y-%m-%d at %H:%M}, after a washout "
            f"of {copy.plan.washout_days} days."
        )


def model_for(plan: StudyPlan, file: Path) -> Model:
    """The locked model: where the organiser had it, beside the study or copy, or installed."""
    locked = plan.model
    if locked is None:
        raise ModelError("This study has an aided arm, but names no model.")
    places: list[str | Path] = [file.parent / locked.folder, file.parent / locked.name, locked.name]
    for place in places + [model.folder for model in retired_models()]:
        with suppress(ModelError):
            model = find_model(place)
            if model.content_hash == locked.content_hash:
                return model
    raise ModelError(
        f"The model {locked.name}, as it was when the study was locked (hash "
        f"{locked.content_hash}), is not on this computer. Put its folder beside {file.name}."
    )


def blinded_study(copy: ReaderCopy, case: CaseImages, progress: Progress = silent) -> Study:
    """The case without its patient, date, description, file names and earlier annotations."""
    try:
        study = pick_study(scan(Path(copy.images, case.path), progress), case.study_uid)
    except (InputError, OSError):
        # The cause names a path, and a path often names the patient.
        raise InputError(
            "This case's images were not found. Stop and choose “Locate the images”, or say that "
            "the case cannot be read."
        ) from None
    needed = needed_series(study)
    series = tuple(
        each if each.is_dicom else replace(each, description=_by_content(each))
        for each in study.series
        if each.uid in needed or not may_be_annotation(each)
    )
    return replace(
        study, patient=Patient(), shares_uid=False, date="", description="", series=series, masks=()
    )


def _by_content(series: Series) -> str:
    content = series.stacks[0].content
    return "Image" if content == Content.OTHER else content.name
