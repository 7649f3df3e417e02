"""How a model's answer is to be taken, for a card that does not say so itself."""

_CANCER = "A low score does not exclude cancer."
_CAUTIONS: dict[tuple[str, ...], str] = {
    ("not significant", "significant"): _CANCER,
    ("unlikely", "suspicious"): _CANCER,
    ("low risk", "high risk"): "A low score does not exclude high-risk cancer.",
    ("wild type", "mutant"): "A low score does not exclude a mutation.",
}


_OUTCOMES = {
    "significant": "were significant cancer",
    "suspicious": "were rated suspicious",
    "high risk": "were high-risk cancer",
    "mutant": "had a mutation",
}


def outcome_words(classes: tuple[str, ...]) -> str:
    """Completes "5 of 90 such findings …"."""
    return _OUTCOMES[classes[-1]] if classes in _CAUTIONS else f"were “{classes[-1]}”"


def usual_caution(classes: tuple[str, ...]) -> str:
    return _CAUTIONS.get(classes, f"A low score does not exclude “{classes[-1]}”.")


def presumes_diagnosis(classes: tuple[str, ...], predicts: str) -> bool:
    """A gene's status is a question only for a proven cancer, which no image establishes."""
    words = " ".join([*classes, predicts]).casefold()
    return any(word in words for word in ("mutant", "mutat", "egfr"))
