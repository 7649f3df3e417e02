"""How well the model told lesions from other places among those that readers asked it about.

This is not its accuracy as a detector: it never saw a lesion that no reader clicked.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lesionlens.engine.models.classifier.bands import Band, Tally
from lesionlens.engine.reader_study.results import Results
from lesionlens.engine.reader_study.scoring import lesion_hit
from lesionlens.engine.statistics.metrics import Interval, auc_interval, share_interval


@dataclass(frozen=True)
class ModelAccuracy:
    """Intervals take the case as the unit, since several readers click the same place."""

    on_lesions: int
    elsewhere: int
    withheld: int
    """Candidates that got no verdict, which the other figures leave out."""
    bands: Mapping[Band, Tally]
    """How many of the candidates in each band lay on lesions."""
    auc: Interval | None = None
    sensitivity: Interval | None = None
    specificity: Interval | None = None
    """All three are None unless two cases had candidates on lesions, and two elsewhere."""


def model_accuracy(results: Results) -> ModelAccuracy | None:
    """None if the study had no model."""
    plan = results.study.plan
    if plan.model is None:
        return None
    candidates = [
        (case, candidate)
        for _, case, reading in results.readings
        for candidate in reading.candidates
    ]
    answered = [(case, each) for case, each in candidates if each.probability is not None]
    hits = [lesion_hit(each.point_mm, case.lesions, plan.hit_rule) for case, each in answered]
    on_lesion = np.array([hit is not None for hit in hits], dtype=bool)
    scores = np.array([each.probability for _, each in answered], dtype=np.float64)
    cases = np.array([case.key for case, _ in answered], dtype=np.str_)
    counts = int(on_lesion.sum()), int((~on_lesion).sum()), len(candidates) - len(answered)
    seen = np.array([each.band or "" for _, each in answered], dtype=np.str_)
    bands = {
        band: Tally(positives=on_lesion[own].sum(), lesions=own.sum())
        for band in Band
        if (own := seen == band).any()
    }
    if min(len(set(cases[on_lesion])), len(set(cases[~on_lesion]))) < 2:
        return ModelAccuracy(*counts, bands)
    called = scores >= plan.model.threshold
    return ModelAccuracy(
        *counts,
        bands,
        auc=auc_interval(on_lesion, scores, cases),
        sensitivity=share_interval(called[on_lesion], cases[on_lesion]),
        specificity=share_interval(~called[~on_lesion], cases[~on_lesion]),
    )
