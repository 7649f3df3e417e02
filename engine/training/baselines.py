"""The plain classifiers that a network is measured against. All their settings are fixed."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.svm import SVC

from lesionlens.engine.cohorts.patch_set import INTENSITIES, PatchSet, centre_intensities
from lesionlens.engine.imaging import Floats
from lesionlens.engine.training.folds import Split

RADIOMICS = "radiomics"
CLINICAL, COMBINED = "clinical columns", "clinical plus network"
_FEW_VALUES = 12
_MOST_UNDEFINED = 0.2


def baseline_scores(patch_set: PatchSet, split: Split) -> Iterator[tuple[str, Floats]]:
    """Each plain baseline's (held out,) scores, from a fit on the split's other lesions."""
    training, tested, labels = split.training, split.held_out, patch_set.positive[split.training]
    for name, features in plain_features(patch_set).items():
        yield name, _ranking(features[training], labels, features[tested])
    if (radiomics := patch_set.radiomics) is not None:
        yield RADIOMICS, _ridge(radiomics[training], labels, radiomics[tested])


def plain_features(patch_set: PatchSet) -> dict[str, Floats]:
    features = dict(patch_set.baselines) or {INTENSITIES: centre_intensities(patch_set.patches)}
    features |= {f"{name} alone": own for name, own in patch_set.clinical.items()}
    if len(patch_set.clinical) > 1:
        joined = np.column_stack(list(patch_set.clinical.values()))
        features[f"{' and '.join(patch_set.clinical)} alone"] = joined
    return features


def clinical_models(
    patch_set: PatchSet, split: Split, known: Floats, tested: Floats
) -> dict[str, Floats]:
    """(held out,) probabilities from the clinical columns, without and with a network's.

    `known` and `tested` are the network's probabilities for the two sides of the split. Neither
    may come from a network that trained on that lesion. Empty without clinical columns.
    """
    if not patch_set.clinical:
        return {}
    columns = np.column_stack(list(patch_set.clinical.values()))
    fit, apply = columns[split.training], columns[split.held_out]
    labels = patch_set.positive[split.training]

    def beside(features: Floats, probability: Floats) -> Floats:
        return np.column_stack([features, logit(probability.clip(1e-6, 1 - 1e-6))])

    return {
        CLINICAL: logistic(fit, labels, apply),
        COMBINED: logistic(beside(fit, known), labels, beside(apply, tested)),
    }


def logistic(training: Floats, labels: ArrayLike, tested: Floats) -> Floats:
    """(tested,) probabilities, from (n, f) features with NaN for what is missing."""
    model = make_pipeline(
        SimpleImputer(keep_empty_features=True), StandardScaler(), LogisticRegression(max_iter=1000)
    )
    probabilities: Floats = model.fit(training, labels).predict_proba(tested)[:, 1]
    return probabilities


def classical_heads(training: Floats, labels: ArrayLike, tested: Floats) -> dict[str, Floats]:
    """(tested,) scores of the two heads that Yang et al. compare with the fully connected one."""
    # With as many features as lesions, C must shrink with their number to leave a margin.
    margin = SVC(kernel="linear", C=1 / training.shape[1], class_weight="balanced")
    svm = make_pipeline(StandardScaler(), margin).fit(training, labels)
    forest = RandomForestClassifier(class_weight="balanced", random_state=0).fit(training, labels)
    return {
        "linear SVM": svm.decision_function(tested),
        "random forest": forest.predict_proba(tested)[:, 1],
    }


def _ranking(training: Floats, labels: ArrayLike, tested: Floats) -> Floats:
    """A logistic regression's probabilities or, where they have few values, their places.

    A group's probability is lowest in the fold that holds most of its positives. Pooling those
    would break every tie the wrong way, and make the hospital, say, look weaker than it is.
    """
    features = np.concatenate([training, tested])
    both = logistic(training, labels, features).round(12)
    levels, probability = np.unique(both[: len(training)]), both[len(training) :]
    # Counted on both sides, so that every fold decides alike and all scores share one scale.
    values = np.unique(np.nan_to_num(features, nan=np.inf), axis=0)
    if len(values) > min(_FEW_VALUES, len(features) / 2):
        return probability
    return np.interp(probability, levels, (np.arange(len(levels)) + 0.5) / len(levels))


def lacks_features(radiomics: Floats) -> NDArray[np.bool_]:
    """(n,): whether a whole image's are missing, and not only a few that are undefined."""
    return np.array(np.isnan(radiomics).mean(axis=1) > _MOST_UNDEFINED)


def _ridge(training: Floats, labels: ArrayLike, tested: Floats) -> Floats:
    """For more features than lesions, many with long tails: ranks, and a strong penalty.

    A lesion without features is mostly one that is too small for them, and that tells much.
    """
    model = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        QuantileTransformer(n_quantiles=min(len(training), 100), subsample=None),
        StandardScaler(),
        LogisticRegression(C=training.shape[1] ** -0.5, max_iter=1000),
    )
    training, tested = (np.column_stack([own, lacks_features(own)]) for own in (training, tested))
    probabilities: Floats = model.fit(training, labels).predict_proba(tested)[:, 1]
    return probabilities
