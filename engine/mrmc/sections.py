"""The secondary analyses as tables, which the window, the report and the command all print."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf, isnan

from lesionlens.engine import markup
from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc import accuracy
from lesionlens.engine.mrmc.agreement import kappa
from lesionlens.engine.mrmc.inference import Estimate, effects_for, infer
from lesionlens.engine.mrmc.jackknife import Jackknife
from lesionlens.engine.mrmc.ratings import Floats, Ratings
from lesionlens.engine.mrmc.wording import decimal, p_value

_WHOLE = re.compile(r"\(\S+ to \S+\)|^p [=<] \S+")
"""What a line must not break."""


@dataclass(frozen=True)
class Section:
    key: str
    """Its name in JSON."""
    title: str
    rows: Sequence[Sequence[str]]
    """The first is the header."""
    note: str = ""
    values: dict[str, object] = field(default_factory=dict)
    """The numbers behind the rows, unrounded."""

    @property
    def html(self) -> str:
        rows = [[_WHOLE.sub(_unbreakable, text) for text in row] for row in self.rows]
        table = markup.table(rows[0], rows[1:]) if len(rows) > 1 else ""
        return markup.tag("h3", self.title) + table + markup.paragraph(self.note)


@dataclass(frozen=True)
class Measure:
    """One row: a figure for each modality, and their difference."""

    name: str
    compute: Callable[[], Jackknife]
    """It refuses with an `InputError` where the cases are too few."""
    least: float = 0.0
    most: float = 1.0
    places: int = 3


def measures_section(
    key: str, title: str, modalities: Sequence[str], measures: Iterable[Measure], note: str
) -> Section:
    """With two modalities it has their difference. Readers are random wherever there are two."""
    header, rows, values = ["", *modalities], [], dict[str, object]()
    for measure in measures:
        row, values[measure.name] = [measure.name, "too few cases"], None
        with suppress(InputError):
            jackknife = measure.compute()
            inference = infer(jackknife, effects_for(jackknife)[0])
            means, places = inference.modalities, measure.places
            row[1:] = (cell(each, measure.least, measure.most, places) for each in means.values())
            found = {name: numbers(each) for name, each in means.items()}
            if len(modalities) == 2:
                gap, reach = inference.differences[0].as_told(), measure.most - measure.least
                header[3:] = f"{gap.a} − {gap.b}", ""
                row += [cell(gap.estimate, -reach, reach, places), _p(gap.estimate)]
                found["difference"] = numbers(gap.estimate) | {"p": gap.estimate.p}
            values[measure.name] = found
        rows.append(row)
    padded = [row + [""] * (len(header) - len(row)) for row in rows]
    return Section(key, title, [header, *padded], note, values)


def cell(estimate: Estimate, least: float, most: float, places: int = 3) -> str:
    """As in "0.812 (0.704 to 0.920)", cut off at what is possible."""
    if isnan(estimate.value):
        return "not defined"
    value, (lower, upper) = decimal(estimate.value, places), estimate.interval_within(least, most)
    if isnan(lower):
        return f"{value} (no interval)"
    return f"{value} ({decimal(lower, places)} to {decimal(upper, places)})"


def numbers(estimate: Estimate) -> dict[str, float]:
    lower, upper = estimate.interval
    return {"estimate": estimate.value, "ci_lower": lower, "ci_upper": upper}


def accuracy_section(ratings: Ratings, threshold: float) -> Section:
    measures = [
        Measure("Case sensitivity", lambda: accuracy.sensitivity(ratings, threshold)),
        Measure("Case specificity", lambda: accuracy.specificity(ratings, threshold)),
    ]
    if ratings.paradigm == "FROC":
        measures += [
            Measure("Lesion sensitivity", lambda: accuracy.lesion_sensitivity(ratings, threshold)),
            Measure(
                "False marks per case",
                lambda: accuracy.false_marks_per_case(ratings, threshold),
                most=inf,
                places=2,
            ),
        ]
    note = (
        "Means over readers, with 95% intervals that allow for the choice of both cases and "
        "readers. A case's lesions and marks count as one sample. P-values are not adjusted."
    )
    title = f"Accuracy from a rating of {threshold:g}"
    return measures_section("accuracy", title, ratings.modalities, measures, note)


def agreement_section(ratings: Ratings, threshold: float, **scores: Floats) -> list[Section]:
    """None for one reader. `scores` are further (modalities, readers, cases), by their names."""
    if len(ratings.readers) < 2:
        return []
    called = accuracy.calls(ratings, threshold).astype(float)
    compared = {"κ of the calls": called}
    compared |= {f"Weighted κ of the {name}": each for name, each in scores.items()}
    measures = [
        Measure(name, partial(kappa, ratings.modalities, each), least=-1, places=2)
        for name, each in compared.items()
    ]
    note = (
        f"Fleiss' κ over cases, which are called from a rating of {threshold:g}. "
        f"{'Weights are quadratic. ' * bool(scores)}The 95% intervals hold for these readers."
    )
    title = "Agreement between readers"
    return [measures_section("agreement", title, ratings.modalities, measures, note)]


def _unbreakable(found: re.Match[str]) -> str:
    return found[0].replace(" ", "\N{NO-BREAK SPACE}")


def _p(estimate: Estimate) -> str:
    return "" if isnan(estimate.p) else p_value(estimate.p)
