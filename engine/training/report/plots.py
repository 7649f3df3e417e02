"""A report's plots, as PNG bytes."""

import io
import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.aggregation import view_scores
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.shapley import view_shapley
from lesionlens.engine.statistics.metrics import auc
from lesionlens.engine.training.report.figures import Scored

WIDTH_PX = 880
_DPI = 100
_MODEL_COLOUR = "#0072B2"
_PENS = ((_MODEL_COLOUR, 2.2), ("#E69F00", 1.2), ("#009E73", 1.2), ("#CC79A7", 1.2))
_LESIONS_A_BIN = 20


def curves(scored: Scored) -> bytes:
    """The ROC curves of the model and its baselines, and the model's calibration."""
    figure = Figure((WIDTH_PX / _DPI, 4.2), layout="constrained")
    roc, calibration = figure.subplots(1, 2)
    for axes in (roc, calibration):
        axes.plot((0, 1), (0, 1), color="0.7", linestyle=":")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    named = [("model", scored.probability), *scored.baselines.items()]
    lines, names = [], []
    for (name, scores), (colour, width) in zip(named, _PENS, strict=False):
        for repeat in scores:
            false_rate, true_rate, _ = roc_curve(scored.labels, repeat)
            (line,) = roc.plot(false_rate, true_rate, colour, lw=width, alpha=len(scores) ** -0.5)
        lines.append(line)
        names.append(f"{name[:30]}: {auc(scored.labels, scores):.2f}")
    legend = roc.legend(lines, names, title="AUC", loc="lower right", fontsize=9, edgecolor="none")
    for text in legend.get_texts():
        text.set_parse_math(False)
    roc.set(title="ROC", xlabel="1 − specificity", ylabel="Sensitivity")
    _calibration(calibration, scored)
    return _png(figure)


def beeswarms(card: ClassifierCard, logits: Floats) -> bytes:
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
    return _png(figure)


def _calibration(axes: Axes, scored: Scored) -> None:
    """Bins of equal size, from the first repeat, with Wilson's intervals."""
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


def _png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    png = io.BytesIO()
    FigureCanvasAgg(figure).print_figure(png, format="png", dpi=_DPI)
    return png.getvalue()
