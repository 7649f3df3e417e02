"""The plain classifiers that a network is measured against."""

from numpy.typing import ArrayLike
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lesionlens.engine.imaging import Floats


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
