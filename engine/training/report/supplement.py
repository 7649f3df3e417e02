"""What goes to a journal beside the report: each plot as a file, and each lesion's result."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lesionlens.engine.errors import InputError
from lesionlens.engine.outputs import Output, check_output
from lesionlens.engine.tables import Cell, write_table
from lesionlens.engine.training.report.contents import Report
from lesionlens.engine.training.run_folder import LESIONS_FILE, PLOTS
from lesionlens.engine.writing import replacing

_FORMATS = ("svg", "pdf")


def write_beside_model(report: Report, folder: Path) -> None:
    """SVG files, and a table that gives each lesion's row in the cohort and no id."""
    _write_plots(report, folder, ["svg"])
    _write_lesions(report, folder / LESIONS_FILE, with_ids=False)


def check_paper_folder(folder: Path, model: Path) -> None:
    """Refuse, before any work, a place where `write_paper` would do harm."""
    if folder.resolve().is_relative_to(model.resolve()):
        raise InputError(
            f"{folder} would put patients' ids in the model's folder. Choose one outside it."
        )
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder.")
    check_output(folder / LESIONS_FILE, Output.EVALUATION)
    for name in (f"{plot}.{suffix}" for plot in PLOTS for suffix in _FORMATS):
        check_output(folder / name, Output.FIGURE)


def write_paper(report: Report, folder: Path) -> None:
    """SVG and PDF files, and the table with the patients' ids."""
    _write_plots(report, folder, _FORMATS)
    _write_lesions(report, folder / LESIONS_FILE, with_ids=True)


def _write_plots(report: Report, folder: Path, suffixes: Iterable[str]) -> None:
    for name in PLOTS:
        for suffix in suffixes:
            with replacing(folder / f"{name}.{suffix}") as draft:
                draft.write_bytes(report.plots[name].as_file(suffix))


def _write_lesions(report: Report, path: Path, *, with_ids: bool) -> None:
    rows = list(_lesions(report, with_ids=with_ids))
    write_table(path, list(rows[0]), (list(row.values()) for row in rows))


def _lesions(report: Report, *, with_ids: bool) -> Iterator[dict[str, Cell]]:
    scored, results, prepared = report.scored, report.results, report.prepared
    patch_set = prepared.patch_set
    others = {**scored.baselines, **scored.clinical}
    for repeat, probability in enumerate(scored.probability):
        for n, index in enumerate(patch_set.labelled):
            row = prepared.rows[index]
            yield {
                **({"patient": row.patient} if with_ids else {}),
                "row": row.number,
                "patient_number": int(scored.patients[n]) + 1,
                "label": patch_set.classes[patch_set.labels[index]],
                "positive": int(scored.labels[n]),
                **(
                    {"repeat": repeat + 1, "fold": int(results.folds[repeat, n]) + 1}
                    if results
                    else {}
                ),
                "probability": float(probability[n]),
                "called_positive": int(scored.called_positive[repeat, n]),
                "flagged": int(scored.flagged[repeat, n]),
                **{f"score: {name}": float(own[repeat, n]) for name, own in others.items()},
                "made_by": Output.EVALUATION.signature,
            }
