"""Putting a study together, and locking it."""

import os
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging import PET_ROLES, ROLE_NAMES, Exam, Role, Study
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.reader_study.plan import LockedModel, StudyPlan
from lesionlens.engine.reader_study.study import Case, Deviation, Lock, ReaderStudy, now
from lesionlens.engine.reader_study.truth import TrueLesion
from lesionlens.engine.tables import find_header

MAX_CASES = 5000
MAX_READERS = 100
_CLINICAL_HEADERS = ("clinical information", "clinical info", "clinical")


def new_case(
    images: Study,
    exam: Exam,
    lesions: Iterable[TrueLesion],
    *,
    name: str = "",
    practice: bool = False,
    columns: Mapping[str, str] | None = None,
) -> Case:
    """A case with no lesions is not diseased. Its path is absolute until it joins a study."""
    return Case(
        key=secrets.token_hex(6),
        path=images.path.resolve().as_posix(),
        study_uid=images.key,
        fingerprint=exam.reference.fingerprint,
        practice=practice,
        name=name or images.patient.id or images.description or images.path.name,
        patient_ids=tuple(dict.fromkeys(filter(None, [name, images.patient.id]))),
        roles=tuple(images.roles),
        phantom=images.phantom,
        lesions=tuple(lesions),
        columns=dict(columns or {}),
    )


def with_cases(study: ReaderStudy, cases: Sequence[Case]) -> ReaderStudy:
    """The draft with these cases in place of its own."""
    _require_draft(study)
    if len(cases) > MAX_CASES:
        raise LimitError(f"A study may have {MAX_CASES:,} cases, not {len(cases):,}.")
    by_uid: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        for twin in by_uid[case.study_uid]:
            if len({case.fingerprint, twin.fingerprint} - {""}) < 2:
                raise InputError(f"Case {case.name} has the same images as case {twin.name}.")
        by_uid[case.study_uid].append(case)
    for name in _repeated(case.name for case in cases):
        raise InputError(f"Two cases are named {name}. Give each its own name in a table of cases.")
    paths = [Path(study.images, case.path) for case in cases]
    try:
        root = os.path.commonpath([path.parent for path in paths]) if paths else study.images
    except ValueError as error:
        raise InputError("The cases of a study must all be on one drive.") from error
    relative = tuple(
        case.model_copy(update={"path": path.relative_to(root).as_posix()})
        for case, path in zip(cases, paths, strict=True)
    )
    return study.model_copy(update={"images": root, "cases": relative})


def with_plan(study: ReaderStudy, plan: StudyPlan, readers: Iterable[str]) -> ReaderStudy:
    """A reader's name may be followed by their experience, as in "Ann=12" or "Bo=resident"."""
    _require_draft(study)
    entries = [[part.strip() for part in entry.partition("=")[::2]] for entry in readers]
    names = tuple(name for name, _ in entries if name)
    experience = {name: level for name, level in entries if name and level}
    return study.model_copy(update={"plan": plan, "readers": names, "experience": experience})


def usual_clinical(study: ReaderStudy) -> tuple[str, ...]:
    """Only a column that says what it is for is shown unasked. Any other may hold the truth."""
    return tuple(filter(None, [find_header(study.columns, _CLINICAL_HEADERS)]))


def locked_model(model: Model) -> LockedModel:
    return LockedModel(
        name=model.name,
        folder=model.folder.resolve().as_posix(),
        content_hash=model.content_hash,
        threshold=model.card.threshold,
    )


def lock(study: ReaderStudy, model: Model | None) -> ReaderStudy:
    """Check the draft, and fix its plan, cases, truth, readers and model for good."""
    _require_draft(study)
    _check_readers(study.readers)
    _check_plan(study)
    aided = "aided" in study.plan.arms
    if aided:
        if model is None:
            raise InputError("Choose the model for the aided arm.")
        _check_model(study.cases, model)
    chosen = locked_model(model) if aided and model else None
    unused = {} if aided else {"margin": None, "suggestions": False, "clinical_arms": "all"}
    plan = study.plan.model_copy(update={"model": chosen, **unused})
    if plan.suggestions:
        _check_suggestions(study.cases)
    final = study.model_copy(update={"plan": plan})
    return final.model_copy(update={"lock": Lock(at=now(), fingerprint=final.fingerprint())})


def with_deviation(study: ReaderStudy, text: str) -> ReaderStudy:
    """Note, for the report, something that did not go as planned."""
    noted = (*study.deviations, Deviation(at=now(), text=text))
    return study.model_copy(update={"deviations": noted})


def _require_draft(study: ReaderStudy) -> None:
    if study.lock:
        raise InputError("The study is locked: its plan, cases, truth and readers cannot change.")


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _check_readers(readers: Sequence[str]) -> None:
    if not 1 <= len(readers) <= MAX_READERS:
        raise InputError(f"A study needs from 1 to {MAX_READERS} readers.")
    for name in _repeated(reader.casefold() for reader in readers):
        raise InputError(f"Two readers are named {name}.")


def _check_plan(study: ReaderStudy) -> None:
    plan = study.plan
    if plan.fom == "Wilcoxon":
        raise InputError("Readers mark lesions, so use HrAuc in place of Wilcoxon.")
    if plan.positive_from not in plan.scale.ratings:
        raise InputError(
            f"A case cannot count as called from {plan.positive_from}, since the scale runs from "
            f"{plan.scale.lowest} to {plan.scale.highest}."
        )
    for name in (name for name in (*plan.clinical, *plan.subgroups) if name not in study.columns):
        raise InputError(
            f"No case has a value in a column “{name}”. The table's other columns are: "
            f"{', '.join(study.columns) or 'none'}."
        )
    diseased = sum(bool(case.lesions) for case in study.scored_cases)
    normal = len(study.scored_cases) - diseased
    if diseased < 2 or (normal < 2 and plan.fom not in ("AFROC1", "wAFROC1")):
        raise InputError(
            f"{plan.fom} cannot be tested on {diseased} diseased and {normal} non-diseased cases. "
            "Besides practice cases it needs two of each; AFROC1 and wAFROC1 need only the first."
        )


def _check_suggestions(cases: Sequence[Case]) -> None:
    for case in cases:
        if not {Role.ADC, Role.DWI, *PET_ROLES} & {*case.roles}:
            raise InputError(
                f"Suggestions need diffusion or PET, and case {case.name} has neither."
            )


def _check_model(cases: Sequence[Case], model: Model) -> None:
    training = model.card.training
    if seen := [
        case.name
        for case in cases
        if any(map(training.patients.includes, case.patient_ids))
        or training.patients.has_seen(case.fingerprint)
    ]:
        raise InputError(
            f"The model {model.name} was trained on these cases, which would flatter it: "
            f"{', '.join(seen[:20])}{' and more' * (len(seen) > 20)}. Remove them."
        )
    for case in cases:
        if training.origin != "patients" and not case.phantom:
            raise InputError(
                f"The model {model.name} was not trained on patients, so it may not predict on "
                f"case {case.name}."
            )
        if missing := [role for role in model.card.recipe.roles if role not in case.roles]:
            raise InputError(
                f"Case {case.name} has no {ROLE_NAMES[missing[0]]}, which the "
                f"model {model.name} needs."
            )
