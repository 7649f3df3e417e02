"""A model's card in plain words, and why no model runs on a study."""

from collections.abc import Iterator, Sequence

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging import ROLE_NAMES, Exam
from lesionlens.engine.models.card import RESEARCH_ONLY
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.bands import LEAST_SENSITIVITY, LEAST_SPECIFICITY, Bands
from lesionlens.engine.models.classifier.card import ClassifierCard, NamedEstimate, Validation
from lesionlens.engine.models.classifier.usage import outcome_words
from lesionlens.engine.statistics import CHANCE

_NO_PET_MODEL = (
    "No installed model reads CT and PET together. You can train one, for EGFR status say, on "
    "your own cohort."
)
_SEEN = Doubt(
    Code.SEEN_PATIENT,
    "A patient with this id or these images was in the training data, so the result may look too "
    "good.",
)
TOWARD, AWAY = "#E5484D", "#7C7CF0"
"""Everywhere: what speaks for the positive class, and against it. Nothing else has these."""

_STARTS = {"imagenet": "ImageNet weights", "byol": "BYOL pretraining", "random": "random weights"}
_ORIGINS = {
    "phantom": "It was trained on phantoms, and refuses real patients.",
    "untrained": "It was never trained, and refuses real patients.",
}


def describe_card(card: ClassifierCard) -> list[tuple[str, str]]:
    """(heading, sentences) for all that a reader should know of a model."""
    training, validation, positive = card.training, card.validation, card.classes[-1]
    roles = ", ".join(ROLE_NAMES[role] for role in card.recipe.roles)
    start = _STARTS.get(training.start, training.start)
    sections: dict[str, Sequence[str]] = {
        "Predicts": [card.predicts[:1].upper() + card.predicts[1:]],
        "Applies to": [card.applies_to, f"It reads: {roles}"],
        "Trained on": [
            training.description,
            f"{training.positives} of {training.lesions} labelled lesions were “{positive}”, a "
            f"base rate of {training.base_rate:.0%}",
            f"The network is {card.architecture.backbone}, started from {start}",
        ],
        "Validation": list(_validation(validation)),
        "Bands": [limits_in_words(card.bands, card.threshold), *_tallies(card)],
        "Threshold": [
            f"At a probability of {card.threshold:.2f}, sensitivity is "
            f"{validation.sensitivity:.0%} and specificity {validation.specificity:.0%}"
        ],
        "Limits": [
            _ORIGINS.get(training.origin, ""),
            *card.limits,
            "Its probabilities hold only where the base rate is like its cohort's",
            RESEARCH_ONLY,
        ],
        "Credit": [training.credit],
    }
    described = ((heading, _joined(sentences)) for heading, sentences in sections.items())
    return [(heading, text) for heading, text in described if text]


def colour_of(value: float, classes: Sequence[str], name: str) -> str:
    """Of what a view or an image adds to one class's score."""
    return TOWARD if (value >= 0) == (name == classes[-1]) else AWAY


def limits_in_words(bands: Bands | None, threshold: float) -> str:
    if bands is None:
        return f"A score is high from {threshold:.2f}, and low below that."
    return (
        f"A score is low below {bands.low_below:.2f} and high above {bands.high_above:.2f}, set on "
        f"the validation findings for {LEAST_SENSITIVITY:.0%} sensitivity and "
        f"{LEAST_SPECIFICITY:.0%} specificity."
    )


def format_signed(value: float, decimals: int) -> str:
    """What rounds to zero has no sign."""
    return f"{value:+.{decimals}f}".replace("-", "−") if round(value, decimals) else "≈0"


def _tallies(card: ClassifierCard) -> Iterator[str]:
    if card.bands and card.validation.beats_chance:
        for band, tally in card.bands.tallies.items():
            if tally.lesions:
                yield f"{band.capitalize()}: {tally} {outcome_words(card.classes)}"


def format_auc(auc: float, ci: tuple[float, float]) -> str:
    return f"AUC {_with_interval(auc, ci)}"


def why_no_model(exam: Exam, offered: Sequence[Model]) -> str:
    """Why a click on this exam runs no model, although those `offered` read some of it."""
    waiting = [m for m in offered if m.card.on_request and exam.volumes.keys() >= m.roles]
    if exam.kind == "petct" and all(model.ignores_pet(exam) for model in waiting):
        return _NO_PET_MODEL
    if waiting:
        return f"No model runs here by itself. Choose {_names(waiting)} only where it applies."
    if offered:
        return f"The models that read this study also need PET: {_names(offered)}."
    roles = ", ".join(ROLE_NAMES[role] for role in exam.volumes)
    return f"No installed model reads what this study has ({roles})."


def seen_patient_notes(card: ClassifierCard, exam: Exam, *other_ids: str) -> tuple[Doubt, ...]:
    """A caution if the model may have been trained on this patient; otherwise nothing."""
    seen = card.training.patients
    if any(map(seen.includes, (exam.identity.patient.id, *other_ids))):
        return (_SEEN,)
    return (_SEEN,) if seen.fingerprints and seen.has_seen(exam.reference.fingerprint) else ()


def _validation(validation: Validation) -> Iterator[str]:
    yield f"{format_auc(validation.auc, validation.ci)}, by {validation.method}"
    if not validation.beats_chance:
        yield "That is no better than chance, so the model gives no verdict"
    if validation.optimistic:
        yield (
            f"It is optimistic, since the same folds chose among {len(validation.candidates)} "
            "settings"
        )
    if (baseline := validation.baseline) and baseline.name == CHANCE:
        yield "No plain baseline did better than chance, an AUC of 0.50"
    elif baseline:
        yield f"A plain baseline ({baseline.name}) has {format_auc(baseline.value, baseline.ci)}"
    if gain := validation.gain:
        yield f"The model's gain over it is {_with_interval(gain.value, gain.ci, '+')}"
    yield from map(_estimate, validation.others)
    if validation.withheld is not None:
        yield f"{validation.withheld:.0%} of held-out lesions were too unusual or unstable to judge"


def _estimate(estimate: NamedEstimate) -> str:
    return f"{estimate.name}: {_with_interval(estimate.value, estimate.ci)}"


def _with_interval(value: float, ci: tuple[float, float], sign: str = "") -> str:
    return f"{value:{sign}.2f} (95% CI {ci[0]:{sign}.2f} to {ci[1]:{sign}.2f})".replace("-", "−")


def _joined(sentences: Sequence[str]) -> str:
    stripped = filter(None, (sentence.strip() for sentence in sentences))
    return " ".join(each if each[-1] in ".!?" else f"{each}." for each in stripped)


def _names(models: Sequence[Model]) -> str:
    return ", ".join(model.name for model in models)
