"""The figures of a report, each with an interval that takes the patient as the unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging import Floats
from lesionlens.engine.statistics import metrics
from lesionlens.engine.statistics.metrics import Interval
from lesionlens.engine.training.baselines import CLINICAL, COMBINED
from lesionlens.engine.training.report.groups import LEAST_PATIENTS, groups_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Scored:
    """m labelled lesions, scored by a model that never saw their patients."""

    labels: NDArray[np.int64]
    patients: NDArray[np.intp]
    probability: Floats
    """(repeats, m), as are the other scores."""
    called_positive: NDArray[np.bool_]
    flagged: NDArray[np.bool_]
    """Whether the verdict would be withheld."""
    baselines: Mapping[str, Floats]
    clinical: Mapping[str, Floats] = field(default_factory=dict)
    """Probabilities, as `baselines.clinical_models` names them."""
    others: Mapping[str, Floats] = field(default_factory=dict)
    """Further scores to give the AUC of, by name."""
    subgroups: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """(m,) members, by name: "among graded cancers"."""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The carried columns to split the figures by."""


@dataclass(frozen=True)
class Baseline:
    name: str
    auc: Interval
    gain: Interval
    """The model's AUC minus this one's."""


@dataclass(frozen=True)
class Group:
    name: str
    lesions: int
    positives: int
    auc: Interval | None
    """None where the group has too few patients of a class."""


@dataclass(frozen=True, kw_only=True)
class Figures:
    lesions: int
    patients: int
    positives: int
    auc: Interval
    baselines: tuple[Baseline, ...]
    sensitivity: Interval
    specificity: Interval
    positive_predictive_value: Interval | None
    negative_predictive_value: Interval | None
    """None where no lesion was called so."""
    brier: Interval
    calibration_slope: float | None
    flagged: float
    """The share of lesions whose verdict would be withheld. They count in every figure."""
    others: Mapping[str, Interval]
    gains: Mapping[str, Interval]
    """The model's AUC minus each of `others` that scores the same lesions."""
    added_to_clinical: Interval | None
    """The AUC of clinical plus network, minus that of the same regression without the network."""
    splits: Mapping[str, tuple[Group, ...]]

    @property
    def conclusion(self) -> str:
        if not self.auc.low > 0.5:
            return "No better than chance: the AUC's interval does not lie above 0.5."
        if not self.baselines:
            return "Better than chance."
        best = max(self.baselines, key=lambda baseline: baseline.auc.value)
        if best.gain.low > 0:
            return f"Better than chance, and than the best plain baseline ({best.name})."
        relation = "worse than" if best.gain.high < 0 else "not shown to be better than"
        return f"Better than chance, but {relation} a plain baseline ({best.name})."

    @property
    def rows(self) -> list[tuple[str, str]]:
        """Each figure's name, and its value as it is printed."""
        rows = [("AUC", str(self.auc))]
        for baseline in self.baselines:
            rows.append((f"AUC of the baseline: {baseline.name}", str(baseline.auc)))
            rows.append((f"Gain over {baseline.name}", str(baseline.gain)))
        for name, auc in self.others.items():
            rows.append((f"AUC {name}", str(auc)))
            rows += (
                [("  The model's gain over it", str(self.gains[name]))]
                if name in self.gains
                else []
            )
        if self.added_to_clinical:
            rows.append(("What the network adds to that regression", str(self.added_to_clinical)))
        return [*rows, *self.at_threshold]

    @property
    def at_threshold(self) -> list[tuple[str, str]]:
        """The rows that are no AUC."""
        slope, base_rate = self.calibration_slope, self.positives / self.lesions
        return [
            ("Sensitivity at the threshold", str(self.sensitivity)),
            ("Specificity at the threshold", str(self.specificity)),
            ("Positive predictive value", str(self.positive_predictive_value or "undefined")),
            ("Negative predictive value", str(self.negative_predictive_value or "undefined")),
            ("Brier score", str(self.brier)),
            ("Brier score of the base rate", f"{base_rate * (1 - base_rate):.3f}"),
            ("Calibration slope (1 is ideal)", "undefined" if slope is None else f"{slope:.2f}"),
            ("Base rate", f"{base_rate:.0%} ({self.positives} of {self.lesions} lesions)"),
            ("Flagged as unreliable", f"{self.flagged:.0%}"),
        ]


def figures_of(scored: Scored) -> Figures:
    labels, patients, probability = scored.labels, scored.patients, scored.probability
    positive, right = labels == 1, scored.called_positive == (labels == 1)
    splits = {name: _groups(scored, texts) for name, texts in scored.columns.items()}
    subgroups = (_group(name, scored, own) for name, own in scored.subgroups.items())
    others = {group.name: group.auc for group in subgroups if group.auc}
    rivals, added, called = dict(scored.others), None, scored.called_positive
    if clinical := scored.clinical:
        without = {"of that regression without the network": clinical[CLINICAL]}
        rivals = {f"of {COMBINED}": clinical[COMBINED], **without, **rivals}
        added = metrics.auc_difference(labels, clinical[COMBINED], clinical[CLINICAL], patients)
    others |= {name: metrics.auc_interval(labels, own, patients) for name, own in rivals.items()}
    return Figures(
        lesions=len(labels),
        patients=len(np.unique(patients)),
        positives=int(positive.sum()),
        auc=metrics.auc_interval(labels, probability, patients),
        baselines=tuple(
            Baseline(
                name,
                metrics.auc_interval(labels, plain, patients),
                metrics.auc_difference(labels, probability, plain, patients),
            )
            for name, plain in metrics.strongest_first(labels, scored.baselines).items()
        ),
        sensitivity=metrics.share_interval(right[:, positive], patients[positive]),
        specificity=metrics.share_interval(right[:, ~positive], patients[~positive]),
        positive_predictive_value=metrics.predictive_value(labels, called, patients, of=1),
        negative_predictive_value=metrics.predictive_value(labels, ~called, patients, of=0),
        brier=metrics.mean_interval(np.square(probability - labels), patients),
        calibration_slope=metrics.calibration_slope(labels, probability),
        flagged=float(scored.flagged.mean()),
        others=others,
        gains={
            name: metrics.auc_difference(labels, probability, own, patients)
            for name, own in rivals.items()
        },
        added_to_clinical=added,
        splits=splits,
    )


def _groups(scored: Scored, texts: Sequence[str]) -> tuple[Group, ...]:
    return tuple(
        _group(name, scored, own) for name, own in groups_of(texts, scored.patients).items()
    )


def _group(name: str, scored: Scored, own: NDArray[np.bool_]) -> Group:
    labels, patients = scored.labels[own], scored.patients[own]
    enough = all(len(np.unique(patients[labels == label])) >= LEAST_PATIENTS for label in (0, 1))
    auc = metrics.auc_interval(labels, scored.probability[:, own], patients) if enough else None
    return Group(name, len(labels), int(labels.sum()), auc)
