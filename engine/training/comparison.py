"""The comparison of Jung et al. 2026: four methods by five metrics, mild against severe views.

As in the article, a lesion is called by its higher score, without calibration, and the figures
are means over the folds. Folds share training data, so the t-tests overstate significance.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import stats

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.aggregation import METHOD_NAMES, Method
from lesionlens.engine.statistics import metrics
from lesionlens.engine.training.results import OutOfFold

METRICS = ("Balanced accuracy", "Accuracy", "Sensitivity", "Specificity", "AUC")


@dataclass(frozen=True)
class Contender:
    method: Method
    mild_only: bool = False

    @property
    def key(self) -> str:
        return f"{self.method}, mild" if self.mild_only else self.method

    @property
    def name(self) -> str:
        return METHOD_NAMES[self.method]

    @property
    def views(self) -> str:
        if self.method == "single":
            return "original"
        return "mild" if self.mild_only else "mild + severe"


CLASSTTA = Contender("classtta")
CONTENDERS = (
    *(Contender(method) for method in METHOD_NAMES),
    *(Contender(method, mild_only=True) for method in METHOD_NAMES if method != "single"),
)


@dataclass(frozen=True)
class Cell:
    mean: float
    sd: float
    p: float | None
    """Of a paired t-test against ClassTTA on all views; None where the difference never varies."""


def compare(results: OutOfFold) -> Mapping[Contender, Mapping[str, Cell]]:
    """A row for each of `CONTENDERS`, with a cell for each of `METRICS`."""
    by_fold = {each: _by_fold(results, results.margins[each.key]) for each in CONTENDERS}
    return {
        contender: dict(zip(METRICS, map(_cell, values, by_fold[CLASSTTA]), strict=True))
        for contender, values in by_fold.items()
    }


def _by_fold(results: OutOfFold, margins: Floats) -> Floats:
    """(metrics, folds of all repeats)."""
    rows = []
    for folds, margin in zip(results.folds, margins, strict=True):
        for fold in np.unique(folds):
            labels, scores = results.labels[folds == fold], margin[folds == fold]
            called = scores > 0
            rates = metrics.sensitivity(labels, called), metrics.specificity(labels, called)
            accuracy = np.mean(called == labels)
            rows.append((sum(rates) / 2, accuracy, *rates, metrics.auc(labels, scores)))
    return np.array(rows).T


def _cell(values: Floats, reference: Floats) -> Cell:
    varies = np.ptp(values - reference) > 1e-9
    p = float(stats.ttest_rel(values, reference).pvalue) if varies else None
    return Cell(float(values.mean()), float(values.std(ddof=1)), p)
