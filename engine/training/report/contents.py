"""All that a report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from lesionlens.engine.cohorts.plan import Prepared
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.training.report import plots
from lesionlens.engine.training.report.figures import Figures, Scored, figures_of
from lesionlens.engine.training.report.participants import flow
from lesionlens.engine.training.results import OutOfFold


@dataclass(frozen=True, eq=False, kw_only=True)
class Report:
    card: ClassifierCard
    prepared: Prepared
    method: str
    """How the lesions came to be held out, in words."""
    methods: Sequence[str]
    """Paragraphs for a paper."""
    scored: Scored
    logits: Floats
    """(lesions, views, classes), for the beeswarms."""
    results: OutOfFold | None = None
    """Of a training run, for the comparison of test-time augmentations."""

    @cached_property
    def figures(self) -> Figures:
        return figures_of(self.scored)

    @cached_property
    def plots(self) -> Mapping[str, plots.Plot]:
        """By the names of their files, which are `run_folder.PLOTS`."""
        pretrained = self.results is not None and self.card.training.method == "byol"
        return {
            "flow": plots.flow_chart(flow(self.prepared, pretrained=pretrained)),
            "roc": plots.roc(self.scored),
            "calibration": plots.calibration(self.scored),
            "decision-curve": plots.decision_curve(self.scored),
            "shap": plots.beeswarms(self.card, self.logits),
        }
