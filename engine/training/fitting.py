"""From held-out logits to a decision: view weights, calibration and threshold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.aggregation import Aggregation, Space, fit_aggregation
from lesionlens.engine.models.classifier.views import MILD_VIEWS
from lesionlens.engine.statistics.metrics import brier
from lesionlens.engine.training.comparison import CLASSTTA, CONTENDERS, Contender
from lesionlens.engine.training.settings import Weighting

_CHOICE_FOLDS = 3


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Outputs for lesions that the network behind each did not train on."""

    logits: Floats
    """(n, views, classes)."""
    labels: NDArray[np.int64]
    patients: NDArray[np.intp]

    @property
    def positive(self) -> NDArray[np.bool_]:
        return np.array(self.labels == self.logits.shape[-1] - 1)


@dataclass(frozen=True, eq=False)
class Decision:
    aggregations: Mapping[Contender, Aggregation]
    threshold: float

    def probability(self, logits: Floats) -> Floats:
        return self.aggregations[CLASSTTA].probability(logits)

    def margins(self, logits: Floats) -> dict[str, Floats]:
        return {c.key: fit.margin(_seen_by(c, logits)) for c, fit in self.aggregations.items()}


def fit_decision(held_out: HeldOut, weighting: Weighting, *, repeats: int = 1) -> Decision:
    """`repeats` is how often each lesion occurs, so that the prior keeps its weight.

    The threshold is the base rate. For a calibrated probability that is where balanced accuracy
    is highest, and it is far steadier than the best point of a small cohort's ROC curve.
    """
    space = _better_space(held_out, repeats) if weighting == "auto" else weighting
    aggregations = {
        contender: fit_aggregation(
            _seen_by(contender, held_out.logits),
            held_out.labels,
            contender.method,
            space=space,
            shrinkage=repeats,
        )
        for contender in CONTENDERS
    }
    return Decision(aggregations, float(held_out.positive.mean()))


def _seen_by(contender: Contender, logits: Floats) -> Floats:
    return logits[..., : len(MILD_VIEWS), :] if contender.mild_only else logits


def _better_space(held_out: HeldOut, repeats: int) -> Space:
    """By ClassTTA's Brier score, cross-validated by patient. A tie goes to the article's."""
    logits, labels = held_out.logits, held_out.labels
    part_of = np.unique(held_out.patients, return_inverse=True)[1] % _CHOICE_FOLDS
    parts = [part_of == part for part in np.unique(part_of)]
    parts = [part for part in parts if len(np.unique(labels[~part])) > 1]

    def error(space: Space) -> float:
        total = 0.0
        for part in parts:
            fit = fit_aggregation(
                logits[~part], labels[~part], "classtta", space=space, shrinkage=repeats
            )
            total += brier(held_out.positive[part], fit.probability(logits[part])) * part.sum()
        return total

    spaces: tuple[Space, ...] = get_args(Space)
    return min(spaces, key=error)
