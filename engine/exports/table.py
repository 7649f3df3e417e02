"""The lesions as a table, one row for each."""

from pathlib import Path

from lesionlens.engine.exports import lesion_text, text
from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.exports.masks import mask_file_name
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.tables import Cell, write_table

_ALWAYS = ("patient", "study_uid", "study_date", "lesion", "name", "mask", "volume_ml")


def write_csv(case: ExportedCase, path: Path) -> None:
    """A value that is unknown, hidden or withheld is an empty cell."""
    technique = " ".join(text.document_of(case).technique)
    rows = [_row(case, entry, technique) for entry in case.entries]
    header = [*dict.fromkeys([*_ALWAYS, *(name for row in rows for name in row)])]
    notice = text.disclaimer(case)
    write_table(path, [*header, "notice"], ([*map(row.get, header), notice] for row in rows))


def _row(case: ExportedCase, entry: Entry, technique: str) -> dict[str, Cell]:
    study, lesion, measured = case.study, entry.lesion, entry.measurements
    row: dict[str, Cell] = {}
    if not case.hide_identity:
        row |= {"patient": study.patient.id, "study_uid": study.uid, "study_date": study.date}
    row |= {
        "lesion": entry.number,
        "name": lesion.name,
        "mask": mask_file_name(entry),
        "volume_ml": None if measured.is_marker else measured.volume_ml,
        "diameter_mm": measured.size_mm,
        "suggested_location": str(measured.location) if measured.location else None,
        **{f"centroid_{xyz}_mm": mm for xyz, mm in zip("xyz", measured.centroid_mm, strict=True)},
        "widest_on": entry.place,
        "rule": measured.rule,
    }
    for role, values in measured.values.items():
        row |= {
            f"{role}_{name}": getattr(values, name)
            for name in ("min", "median", "mean", "max", "sd", "peak", "unit")
            if getattr(values, name) not in (None, "")
        }
    if measured.mtv_ml is not None:
        row |= {"mtv_ml": measured.mtv_ml, "tlg": measured.tlg}
    if case.exam.kind == "prostate":
        row |= _prostate_cells(case, entry)
    row |= {
        "label": lesion.pathology,
        "warnings": " ".join([*measured.warnings, *entry.failures]),
        "technique": technique,
        "site": lesion.site,
        "status": text.status_of(case),
    }
    for prediction in entry.predictions:
        row |= _model_cells(prediction)
    # Six digits are more than any scanner measures, and spare the reader float32's noise.
    return {name: float(f"{v:.6g}") if isinstance(v, float) else v for name, v in row.items()}


def _prostate_cells(case: ExportedCase, entry: Entry) -> dict[str, Cell]:
    scores = vars(entry.lesion.pirads) if entry.lesion.pirads else {}
    return {
        "pirads": entry.category.value if entry.category else None,
        **{f"pirads_{name}": value for name, value in scores.items()},
        "pirads_sectors": "; ".join(scores.get("sectors", ())) or None,
        "index_lesion": entry.is_index,
        "came_first": entry.lesion.came_first,
        "gland_ml": case.gland.volume_ml if case.gland else None,
        "psa_ng_ml": case.findings.psa_ng_ml,
        "psa_density": case.gland.psa_density if case.gland else None,
    }


def _model_cells(prediction: Prediction) -> dict[str, Cell]:
    cells: dict[str, Cell] = {
        "version": prediction.model_hash,
        "positive_class": prediction.classes[-1],
        "probability": prediction.positive_probability if prediction.reliable else None,
        "threshold": prediction.standing.threshold,
        "band": prediction.band,
        "verdict": prediction.verdict,
        "result": lesion_text.result_line(prediction),
        "context": " ".join(prediction.context),
    }
    return {f"{prediction.model}:{name}": value for name, value in cells.items()}
