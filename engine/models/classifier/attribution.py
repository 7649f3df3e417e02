"""Which channel, and which place in it, a result rests on.

Both are found by putting the mean training patch in place of a part, and running the model again.
Nearly every real patch scores above that blur, so a channel's value is then taken from its mean
over real patches. Those themselves cannot stand in, as a model folder holds no patient's image.
"""

import itertools

import numpy as np

from lesionlens.engine.imaging import Role
from lesionlens.engine.models.classifier.aggregation import log_odds_of
from lesionlens.engine.models.classifier.shapley import coalitions, shapley_values
from lesionlens.engine.models.classifier.views import Patches
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.progress import Progress, silent

_STEPS = 8
"""Along each side. A covered square is two steps wide, so that neighbours overlap by half."""
_BATCH = 21
_COHORT_SAMPLE = 64


def channel_shapley(
    predictor: Predictor, patch: Patches, progress: Progress = silent
) -> tuple[float, dict[Role, float]]:
    """The cohort's mean positive score, and each role's share of the way to this patch's."""
    card = predictor.model.card
    roles = card.recipe.roles
    player_of = [roles.index(channel.role) for channel in card.recipe.channels]
    worth = []
    for done, present in enumerate(coalitions(len(roles))):
        progress("Weighing the channels", done, 2 ** len(roles))
        mixed = np.where(present[player_of, None, None], patch, predictor.novelty.mean_patch)
        worth.append(float(card.aggregation.scores(predictor.run(mixed).logits)[-1]))
    usual = np.array([card.channel_means.get(role, 0.0) for role in roles])
    values = (shapley_values(worth) - usual).tolist()
    return worth[0] + float(usual.sum()), dict(zip(roles, values, strict=True))


def channel_means(predictor: Predictor, patches: Patches) -> dict[Role, float]:
    """For a card that has none yet, over a seeded sample of its training patches."""
    rows = np.random.default_rng(0).permutation(len(patches))[:_COHORT_SAMPLE]
    values = [channel_shapley(predictor, patch)[1] for patch in patches[rows]]
    return {role: float(np.mean([each[role] for each in values])) for role in values[0]}


def occlusion(predictor: Predictor, patch: Patches, progress: Progress = silent) -> Patches:
    """(channels, size, size): how far the untouched view's log-odds fall without each place.

    Zeiler and Fergus 2014. Unlike a class activation map, it tells the channels apart, and it
    needs nothing of the backbone.
    """
    edges = np.linspace(0, patch.shape[-1], _STEPS + 1).round().astype(int)
    spans = list(map(slice, edges[:-2], edges[2:]))
    squares = list(itertools.product(range(len(patch)), spans, spans))
    whole = log_odds_of(predictor.untouched_logits(patch[None]))
    heat, count = np.zeros_like(patch), np.zeros_like(patch)
    for start in range(0, len(squares), _BATCH):
        progress("Finding where the network looked", start, len(squares))
        batch = squares[start : start + _BATCH]
        covered = np.repeat(patch[None], len(batch), axis=0)
        for copy, square in zip(covered, batch, strict=True):
            copy[square] = predictor.novelty.mean_patch[square]
        falls = whole - log_odds_of(predictor.untouched_logits(covered))
        for fall, square in zip(falls, batch, strict=True):
            heat[square] += fall
            count[square] += 1
    return heat / count
