"""Prints the table of docs/models.md from the runs that `train.sh label-table` left in a folder."""

import sys
from pathlib import Path

from lesionlens.engine.statistics.metrics import auc_difference, auc_interval
from lesionlens.engine.training.results import OutOfFold

_STARTS = {
    "byol": "BYOL",
    "random": "Random start",
    "imagenet": "ImageNet start",
    "both": "ImageNet, then BYOL",
}
_DIFFERENCES = (
    ("BYOL", "Random start"),
    ("ImageNet, then BYOL", "Random start"),
    ("ImageNet, then BYOL", "ImageNet start"),
    ("ImageNet, then BYOL", "Size alone"),
)
_PERCENTS = (20, 100)


def column(folder: Path, percent: int) -> dict[str, str]:
    """Each row's AUC or difference of AUCs. All runs share their folds and their lesions."""
    runs = {name: OutOfFold.read(folder / f"{start}-{percent}") for start, name in _STARTS.items()}
    byol = runs["BYOL"]
    scores = {name: run.probability for name, run in runs.items()}
    scores["Size alone"] = byol.baselines["size alone"]
    cells = {name: auc_interval(byol.labels, own, byol.patients) for name, own in scores.items()}
    for ours, other in _DIFFERENCES:
        difference = auc_difference(byol.labels, scores[ours], scores[other], byol.patients)
        cells[f"{ours} − {other}"] = difference
    return {name: str(cell) for name, cell in cells.items()}


if __name__ == "__main__":
    columns = [column(Path(sys.argv[1]), percent) for percent in _PERCENTS]
    print("| |", *(f"{percent}% of the labels |" for percent in _PERCENTS))
    print("|---" * (1 + len(columns)) + "|")
    for row in columns[0]:
        print(f"| {row} |", *(f"{cells[row]} |" for cells in columns))
