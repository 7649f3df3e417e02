"""From an exam and its findings to a folder of reports, with a model's results if one is given."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from lesionlens.engine.assessment import predict
from lesionlens.engine.errors import InputError
from lesionlens.engine.exports.case import Exported, ExportedCase
from lesionlens.engine.exports.folder import export_case
from lesionlens.engine.exports.signed import SignedContent
from lesionlens.engine.exports.viewing import Viewing
from lesionlens.engine.imaging import Choices
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.report import Signature
from lesionlens.engine.models.catalog import Model, installed_models, retired_models
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.models.segmenter.gland import with_drawn_gland
from lesionlens.engine.opening import OpenExam, open_study
from lesionlens.engine.progress import Progress, silent


def export(
    exam: OpenExam,
    findings: Findings | Iterable[Lesion],
    folder: Path | str,
    model: Predictor | None = None,
    *,
    predictions: Mapping[tuple[str, str], Prediction] | None = None,
    failures: Mapping[tuple[str, str], str] | None = None,
    models: Iterable[Model] = (),
    hide_identity: bool = False,
    viewing: Viewing | None = None,
    progress: Progress = silent,
) -> Exported:
    """A lesion that `model` cannot take, as for a missing sequence, is reported with why.

    Results that are known already come by (lesion id, model name), with their `models`.
    Signed findings are exported as they were signed, whatever model is given.
    """
    if not isinstance(findings, Findings):
        findings = Findings.of(findings)
    if findings.signature:
        exam, model = _on_signed_images(exam, findings.signature, progress), None
    elif findings.gland is not None and exam.gland_source != "reader":
        exam = OpenExam.of(with_drawn_gland(exam, findings.gland), exam.study)
    predictions, failures = dict(predictions or {}), dict(failures or {})
    if model and findings.report.with_model:
        models = (model.model, *models)
        for done, lesion in enumerate(findings.kept):
            progress("Predicting", done, len(findings.kept))
            try:
                predictions[lesion.id, model.model.name] = predict(model, exam, lesion)
            except InputError as error:
                failures[lesion.id, model.model.name] = str(error)
    case = ExportedCase(
        study=exam.study,
        exam=exam,
        findings=findings,
        predictions=predictions,
        failures=failures,
        models=(*models, *installed_models(), *retired_models()),
        hide_identity=hide_identity,
        viewing=viewing or Viewing(),
    ).as_signed()
    exported = export_case(case, Path(folder), progress)
    failed = (failure for entry in case.entries for failure in entry.failures)
    return replace(exported, notes=(*exported.notes, *failed))


def _on_signed_images(exam: OpenExam, signature: Signature, progress: Progress) -> OpenExam:
    """A series that arrived later, such as a repeated T2, may have taken a role since."""
    signed = SignedContent.of(signature)
    if signed.was_made_on(exam.study, exam):
        return exam
    study = choose(exam.study, Choices(signed.roles, signed.suv))
    return open_study(study, gland=False, progress=progress)
