"""The rows of a forest plot."""

from dataclasses import dataclass

from lesionlens.engine.mrmc.analysis import Analysis
from lesionlens.engine.mrmc.inference import Difference, Estimate, Inference, infer
from lesionlens.engine.mrmc.labels import Labels

_MOST_READERS = 20


@dataclass(frozen=True)
class ForestRow:
    label: str
    estimate: Estimate
    is_mean: bool = True


@dataclass(frozen=True)
class Forest:
    axis_name: str
    rows: tuple[ForestRow, ...]
    is_differences: bool

    def interval_of(self, row: ForestRow) -> tuple[float, float]:
        return row.estimate.interval_within(-1.0 if self.is_differences else 0.0)


def forest(analysis: Analysis, labels: Labels) -> Forest:
    """Two modalities: their difference, by reader and overall. More: each pair. One: itself."""
    primary, jackknife = analysis.primary, analysis.jackknife
    names, level = analysis.ratings.modalities, f"{100 * (1 - analysis.alpha):g}% CI"
    if primary is None or jackknife is None:
        return Forest("", (), is_differences=False)
    if len(names) > 2:
        pairs = map(Difference.as_told, primary.differences)
        rows = tuple(ForestRow(labels.difference(each), each.estimate) for each in pairs)
        return Forest(f"Difference in {analysis.fom} ({level})", rows, is_differences=True)

    def estimate(inference: Inference) -> Estimate:
        if len(names) == 1:
            return inference.modalities[names[0]]
        return inference.differences[0].as_told().estimate

    readers = jackknife.readers if 1 < len(jackknife.readers) <= _MOST_READERS else ()
    alone = (
        infer(jackknife.of_readers([column]), "FRRC", alpha=analysis.alpha)
        for column in range(len(readers))
    )
    rows = tuple(
        ForestRow(labels.reader(reader, readers), estimate(own), is_mean=False)
        for reader, own in zip(readers, alone, strict=True)
    )
    told = [labels.difference(gap.as_told()) for gap in primary.differences] or [
        labels.arm(names[0])
    ]
    return Forest(
        f"{analysis.fom}, {told[0]} ({level})",
        (*rows, ForestRow("Mean", estimate(primary))),
        is_differences=len(names) == 2,
    )
