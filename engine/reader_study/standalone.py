"""The machine on the study's cases with no reader: `find` suggests, and the model scores each."""

from collections.abc import Callable
from pathlib import Path

from lesionlens.engine import assessment
from lesionlens.engine.errors import InputError, LesionLensError
from lesionlens.engine.imaging import Exam, Point
from lesionlens.engine.lesions.finding import find
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.opening import open_study
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.reader_study.sitting import model_for
from lesionlens.engine.reader_study.study import Case, ReaderStudy, Standalone, Suggestion
from lesionlens.engine.reader_study.study_file import load_study, save
from lesionlens.engine.redaction import redacted


def run_standalone(study_path: Path, progress: Progress = silent) -> dict[str, Standalone]:
    """By case key. Images that cannot be opened stop it, so that they never count as a miss."""
    study = load_study(study_path)
    if study.lock is None:
        raise InputError("Lock the study first, so that the model's results cannot shape its plan.")
    predictor = Predictor(model_for(study.plan, study_path)) if study.plan.model else None
    cases = study.scored_cases

    def counting(done: int) -> Callable[..., None]:
        return lambda *_: progress("Running the model alone", done, len(cases))

    found = {case.key: _of(study, case, predictor, counting(n)) for n, case in enumerate(cases)}
    if all(each.problem for each in found.values()):
        raise InputError(f"No case has suggestions. {found[cases[0].key].problem}")
    return found


def keep_standalone(study_path: Path, found: dict[str, Standalone]) -> None:
    save(load_study(study_path).model_copy(update={"standalone": found}), study_path)


def _of(
    study: ReaderStudy, case: Case, predictor: Predictor | None, progress: Progress
) -> Standalone:
    exam = open_study(Path(study.images, case.path), case.study_uid, progress=progress)
    try:
        candidates = find(exam)
    except InputError as error:
        return Standalone(problem=redacted(str(error), exam.study))
    return Standalone(
        suggestions=tuple(
            Suggestion(
                point_mm=each.point_mm,
                score=each.score,
                probability=_probability(predictor, exam, each.point_mm, progress),
            )
            for each in candidates
        )
    )


def _probability(
    predictor: Predictor | None, exam: Exam, point_mm: Point, progress: Progress
) -> float | None:
    """What a reader's click there would have shown."""
    if predictor is None:
        return None
    try:
        reads_outline = predictor.model.card.reads_outline
        lesion = outline(exam, point_mm) if reads_outline else Lesion(point_mm=point_mm)
        said = assessment.predict(predictor, exam, lesion, progress)
    except LesionLensError:
        return None
    return said.positive_probability if said.reliable else None
