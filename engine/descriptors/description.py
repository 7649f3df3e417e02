"""CoDES's result in the pool's own words, and each method's accuracy on labelled pictures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lesionlens.engine.descriptors.codes import METHOD_NAMES, Embeddings, Method, TextBank
from lesionlens.engine.descriptors.pool import Pool
from lesionlens.engine.errors import InputError

EXPLORATORY = (
    "Exploratory: this method did no better than chance in its one test on medical images (lung "
    "nodules, OpenAI's encoder). Its scores are similarities, not probabilities."
)


@dataclass(frozen=True)
class Descriptor:
    text: str
    similarity: float
    margin: float | None
    """None for a rival."""
    of_class: str
    rivals: tuple["Descriptor", ...] = ()
    """One of each other class, first the one that fits the image best."""


@dataclass(frozen=True)
class ClassScore:
    """A class of the confusion set, with the descriptors chosen for it."""

    name: str
    score: float
    descriptors: tuple[Descriptor, ...]


@dataclass(frozen=True)
class Accuracy:
    value: float
    ci: tuple[float, float]
    """Wilson's 95% interval, which takes the pictures to be independent."""


def describe(image: Embeddings, bank: TextBank, pool: Pool, *, k: int, m: int) -> list[ClassScore]:
    """The confusion set of a (D,) image, the winner first."""
    found = bank.classify(image, k=k, m=m)

    def worded(index: int, at: int, *, chosen: bool) -> Descriptor:
        name = pool.classes[index]
        others = found.rivals[index].items() if chosen else ()
        rivals = (worded(other, int(places[at]), chosen=False) for other, places in others)
        return Descriptor(
            pool.descriptors[name][at],
            float(found.similarities[index][at]),
            float(found.margins[index][at]) if chosen else None,
            name,
            tuple(sorted(rivals, key=lambda rival: -rival.similarity)),
        )

    return [
        ClassScore(
            pool.classes[index],
            found.scores[index],
            tuple(worded(index, at, chosen=True) for at in found.selected[index]),
        )
        for index in sorted(found.scores, key=lambda index: (-found.scores[index], index))
    ]


def unranked(candidates: Iterable[ClassScore]) -> tuple[ClassScore, ...]:
    """From A to Z. No encoder and pool has been shown to rank a patient's lesion above chance."""
    return tuple(sorted(candidates, key=lambda candidate: candidate.name.casefold()))


def class_indices(names: Sequence[str], pool: Pool) -> list[int]:
    """The class in the pool of each folder's name."""
    indices = {}
    for name in dict.fromkeys(names):
        if (index := pool.index_of(name)) is None:
            raise InputError(
                f"The folder “{name}” is no class of the pool {pool.name}. Rename it, or give "
                f"another pool. The classes are: {', '.join(pool.classes[:12])}"
                + (", …" if len(pool.classes) > 12 else ".")
            )
        indices[name] = index
    return [indices[name] for name in names]


def accuracies(
    images: Embeddings, truth: Sequence[int], bank: TextBank, *, k: int, m: int
) -> Mapping[Method, Accuracy]:
    """Of each method, on (n, D) images with known class indices."""
    return {name: _accuracy(bank.predict(images, name, k=k, m=m), truth) for name in METHOD_NAMES}


def commonest(truth: Sequence[int]) -> Accuracy:
    """The plain baseline: always to answer with the class that has most pictures."""
    return _accuracy(np.bincount(truth).argmax(), truth)


def _accuracy(predicted: ArrayLike, truth: Sequence[int]) -> Accuracy:
    from scipy.stats import binomtest

    right = int(np.equal(predicted, truth).sum())
    low, high = binomtest(right, len(truth)).proportion_ci(method="wilson")
    return Accuracy(right / len(truth), (float(low), float(high)))
