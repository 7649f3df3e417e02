"""A report's plots."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.aggregation import view_scores
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.shapley import view_shapley
from lesionlens.engine.outputs import Output
from lesionlens.engine.statistics.metrics import auc, net_benefit, strongest_first
from lesionlens.engine.training.report.figures import Scored
from lesionlens.engine.training.report.participants import Stage

WIDTH_PX = 880
_DPI = 100
_HALF_PAGE = (4.1, 4.1)
_MODEL_COLOUR = "#0072B2"
_PENS = ((_MODEL_COLOUR, 2.2), ("#E69F00", 1.2), ("#009E73", 1.2), ("#CC79A7", 1.2))
_LESIONS_A_BIN = 20


@dataclass(frozen=True)
class Plot:
    title: str
    """For a reader who cannot see it."""
    figure: Figure

    def as_file(self, suffix: str) -> bytes:
        """As png, svg or pdf. Text stays editable in the last two, as journals ask."""
        for axes in self.figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        file, about = io.BytesIO(), {"Title": self.title, "Creator": Output.FIGURE.signature}
        with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
            self.figure.savefig(file, format=suffix, dpi=_DPI, metadata=about)
        self.figure.set_layout_engine("none")  # laying it out again would double the time
        return file.getvalue()


def roc(scored: Scored) -> Plot:
    """Of the model and its strongest baselines."""
    figure, axes = _unit_square()
    baselines = strongest_first(scored.labels, scored.baselines)
    named = [("model", scored.probability), *baselines.items()]
    lines = {}
    for (name, scores), (colour, width) in zip(named, _PENS, strict=False):
        for repeat in scores:
            false_rate, true_rate, _ = roc_curve(scored.labels, repeat)
            (line,) = axes.plot(false_rate, true_rate, colour, lw=width, alpha=len(scores) ** -0.5)
        lines[f"{name[:30]}: {auc(scored.labels, scores):.2f}"] = line
    legend = axes.legend(lines.values(), lines, title="AUC", loc="lower right", fontsize=8)
    legend.get_frame().set_edgecolor("none")
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set(title="ROC", xlabel="1 − specificity", ylabel="Sensitivity")
    return Plot("ROC curves", figure)


def calibration(scored: Scored) -> Plot:
    """Bins of equal size, from the first repeat, with Wilson's intervals."""
    figure, axes = _unit_square()
    probability = scored.probability[0]
    bins = int(np.clip(len(probability) // _LESIONS_A_BIN, 2, 10))
    for own in np.array_split(np.argsort(probability, kind="stable"), bins):
        seen = binomtest(int(scored.labels[own].sum()), len(own))
        predicted = probability[own].mean()
        axes.vlines(predicted, *seen.proportion_ci(method="wilson"), color=_MODEL_COLOUR)
        axes.plot(predicted, seen.statistic, "o", color=_MODEL_COLOUR)
    axes.set(
        title="Calibration, with 95% intervals",
        xlabel="Predicted probability",
        ylabel="Share that was positive",
    )
    return Plot("Calibration", figure)


def decision_curve(scored: Scored) -> Plot:
    """The net benefit of acting on each probability, beside acting on all and on none."""
    figure = Figure((7.6, 3.8), layout="constrained")
    axes, labels, base_rate = figure.subplots(), scored.labels, float(scored.labels.mean())
    thresholds = np.linspace(0.01, min(0.95, base_rate + 0.4), 100)
    lines = {}
    named = [("model", scored.probability), *scored.clinical.items()]
    for (name, probability), (colour, width) in zip(named, _PENS, strict=False):
        benefit = net_benefit(labels, probability, thresholds)
        (lines[name],) = axes.plot(thresholds, benefit, colour, lw=width)
    everyone = net_benefit(labels, np.ones(len(labels)), thresholds)
    (lines["act on all"],) = axes.plot(thresholds, everyone, "--", color="0.45", lw=1)
    lines["act on none"] = axes.axhline(0, color="black", lw=1)
    axes.legend(lines.values(), lines, bbox_to_anchor=(1, 1), loc="upper left", edgecolor="none")
    axes.set(title="Decision curve", xlabel="Threshold probability", ylabel="Net benefit")
    axes.set(xlim=(0, thresholds[-1]), ylim=(-0.25 * base_rate, 1.2 * base_rate))
    return Plot("Decision curve", figure)


def flow_chart(stages: Sequence[Stage]) -> Plot:
    figure = Figure((WIDTH_PX / _DPI, 3.6))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(len(stages) - 0.45, -0.35))
    axes.set_axis_off()
    frame = {"boxstyle": "square,pad=0.5", "facecolor": "white", "linewidth": 0.8}
    arrow = {"arrowstyle": "-|>", "color": "black", "linewidth": 0.8, "shrinkA": 0}
    left, right = 0.21, 0.47
    for n, stage in enumerate(stages):
        is_last = n == len(stages) - 1
        axes.text(left, n, stage.text, ha="center", va="center", bbox=frame)
        if not is_last:
            axes.annotate("", (left, n + 0.85), (left, n), arrowprops=arrow, zorder=1)
        if stage.aside:
            height = n if is_last else n + 0.5
            text = "\n".join(stage.aside)
            axes.annotate("", (right - 0.006, height), (left, height), arrowprops=arrow, zorder=1)
            axes.text(right, height, text, va="center", bbox=frame, size=9, parse_math=False)
    words = ". ".join(line for stage in stages for line in (stage.text, *stage.aside))
    return Plot(f"Flow of patients. {words}.", figure)


def beeswarms(card: ClassifierCard, logits: Floats) -> Plot:
    """For each class, every view's SHAP values over a cohort's (lesions, views, classes) logits."""
    import shap  # seconds, which only a report should wait for

    base, values = view_shapley(card, logits)
    scores = view_scores(logits, card.aggregation.space)
    names = [view.name.replace("$", r"\$") + " *" * view.severe for view in card.views]
    rows = math.ceil(len(card.classes) / 2)
    figure = Figure((WIDTH_PX / _DPI, rows * (1.4 + 0.19 * len(names))), layout="constrained")
    for index, name in enumerate(card.classes):
        axes = figure.add_subplot(rows, 2, index + 1)
        own = shap.Explanation(
            values[..., index], base[index], scores[..., index], None, None, names
        )
        shap.plots.beeswarm(
            own,
            len(names),
            ax=axes,
            show=False,
            plot_size=None,
            color_bar=False,
            color=colormaps["cividis_r"],
            s=8,
        )
        axes.tick_params(labelsize=8)
        axes.locator_params(axis="x", nbins=4)
        axes.set_xlabel("SHAP value", fontsize=9)
        axes.set_title(name[:40], parse_math=False)
    return Plot("SHAP beeswarm of each class", figure)


def _unit_square() -> tuple[Figure, Axes]:
    figure = Figure(_HALF_PAGE, layout="constrained")
    axes = figure.subplots()
    axes.plot((0, 1), (0, 1), color="0.7", linestyle=":")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return figure, axes
