"""How unlike the training data a patch is, and the limits past which a result is withheld.

Two distances are taken. One is in the network's features. The other is in the layout of the
patch's intensities, since a network learns to ignore what never varied in training, such as
whether the patch shows the right organ at all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.aggregation import log_odds_of, sigmoid
from lesionlens.engine.models.classifier.card import Reliability
from lesionlens.engine.models.classifier.views import VIEWS, View

_MOST_DIRECTIONS = 32
_RINGS = (0.0, 0.2, 0.6, 1.5)  # in half-widths of the patch
# The shares of held-out lesions that pass each check; together they flag about one in ten.
_PASSING_FEATURES, _PASSING_INTENSITY, _PASSING_SPREAD = 0.98, 0.93, 0.99
_LEAST_LEVEL_SPREAD = 0.05  # or a ring that is nearly always blank would outweigh the rest
_LEAST_SPREAD_LIMIT = 0.15


@dataclass(frozen=True, eq=False)
class Cloud:
    """A normal distribution with a few main directions and one variance for all the others."""

    mean: Floats
    """(width,)."""
    scale: Floats
    """(width,)."""
    directions: Floats
    """(d, width), orthonormal."""
    variances: Floats
    """(d + 1,): along each direction, and then across them."""

    @classmethod
    def fit(cls, points: ArrayLike) -> Self:
        cloud = np.asarray(points, dtype=np.float64)
        count, width = cloud.shape
        mean, spread = cloud.mean(axis=0), cloud.std(axis=0)
        scale = spread + 0.1 * spread.mean() + 1e-6  # or a dead feature would outweigh the rest
        _, singular, directions = np.linalg.svd((cloud - mean) / scale, full_matrices=False)
        kept = min(_MOST_DIRECTIONS, width - 1, count // 6)
        variances = singular**2 / count
        across = variances[kept:].sum() / (width - kept)
        return cls(mean, scale, directions[:kept], np.append(variances[:kept], across) + 1e-2)

    def distance(self, points: ArrayLike) -> Floats:
        """(...): the Mahalanobis distance of (..., width) points; about 1 for a typical one."""
        centred = (np.asarray(points, dtype=np.float64) - self.mean) / self.scale
        along = np.square(centred @ self.directions.T)
        across = np.maximum(np.square(centred).sum(axis=-1) - along.sum(axis=-1), 0)
        squared = (along / self.variances[:-1]).sum(axis=-1) + across / self.variances[-1]
        distance: Floats = np.sqrt(squared / len(self.mean))
        return distance


@dataclass(frozen=True, eq=False)
class RingMeans:
    """How bright each channel usually is, in rings around the centre.

    Unlike a `Cloud` it ignores correlations, which would excuse muscle for being too dark in every
    ring at once.
    """

    mean: Floats
    scale: Floats
    """Both (channels × rings,)."""

    @classmethod
    def fit(cls, patches: ArrayLike) -> Self:
        levels = _ring_means(patches)
        return cls(levels.mean(axis=0), np.maximum(levels.std(axis=0), _LEAST_LEVEL_SPREAD))

    def distance(self, patches: ArrayLike) -> Floats:
        """(n,). The fourth power lets one odd channel count although the others are usual."""
        deviations = (_ring_means(patches) - self.mean) / self.scale
        distance: Floats = np.mean(deviations**4, axis=-1) ** 0.25
        return distance


@dataclass(frozen=True, eq=False)
class Novelty:
    """What one network's training patches were like."""

    features: Cloud
    intensities: RingMeans
    mean_patch: Floats
    """(channels, size, size): stands in for a channel that an explanation leaves out."""

    @classmethod
    def fit(cls, patches: ArrayLike, features: ArrayLike) -> Self:
        """From (n, channels, size, size) patches and their untouched view's (n, width) features."""
        mean_patch = np.asarray(np.mean(np.asarray(patches), axis=0, dtype=np.float64))
        return cls(Cloud.fit(features), RingMeans.fit(patches), mean_patch)

    def distances(self, patches: ArrayLike, features: ArrayLike) -> Floats:
        """(n, 2): in the features, and in the intensities."""
        return np.column_stack(
            [self.features.distance(features), self.intensities.distance(patches)]
        )


def view_spread(logits: ArrayLike, views: tuple[View, ...]) -> Floats:
    """(...): the standard deviation of the network's probability over the mild views."""
    mild = [not view.severe for view in views]
    spread: Floats = sigmoid(log_odds_of(logits))[..., mild].std(axis=-1)
    return spread


def fit_reliability(
    distances: ArrayLike, logits: ArrayLike, views: tuple[View, ...] = VIEWS
) -> Reliability:
    """Limits from held-out lesions' (n, 2) `Novelty.distances` and (n, views, 2) logits."""
    in_features, in_intensities = np.asarray(distances).T
    spread = _limit(view_spread(logits, views), _PASSING_SPREAD)
    return Reliability(
        feature_distance=_limit(in_features, _PASSING_FEATURES),
        intensity_distance=_limit(in_intensities, _PASSING_INTENSITY),
        view_spread=max(spread, _LEAST_SPREAD_LIMIT),
    )


def novelty_share(distances: ArrayLike, limits: Reliability) -> Floats:
    """(...): the larger of (..., 2) `Novelty.distances`, each as a share of its limit."""
    shares = np.divide(distances, (limits.feature_distance, limits.intensity_distance))
    largest: Floats = shares.max(axis=-1)
    return largest


def past_limits(
    distances: ArrayLike, logits: ArrayLike, limits: Reliability, views: tuple[View, ...] = VIEWS
) -> NDArray[np.bool_]:
    """(n,): whether each patch is too novel or too unstable for a verdict."""
    return (novelty_share(distances, limits) > 1) | (
        view_spread(logits, views) > limits.view_spread
    )


def _limit(values: Floats, passing: float) -> float:
    return max(float(np.quantile(values, passing, method="higher")), 1e-3)


def _ring_means(patches: ArrayLike) -> Floats:
    values = np.asarray(patches, dtype=np.float32)
    along = np.linspace(-1, 1, values.shape[-1])
    ring_of = np.digitize(np.hypot(along, along[:, None]), _RINGS)
    means = [values[..., ring_of == ring].mean(axis=-1) for ring in np.unique(ring_of)]
    return np.concatenate(means, axis=-1, dtype=np.float64)
