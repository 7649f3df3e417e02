"""A paper's methods, in sentences that are made from what the run really used."""

from collections.abc import Iterator
from importlib.metadata import version

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.imaging import ROLE_NAMES, Role
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.recipe import Channel, PatchRecipe
from lesionlens.engine.radiomics.features import library
from lesionlens.engine.statistics.metrics import RESAMPLES
from lesionlens.engine.training.baselines import lacks_features, plain_features
from lesionlens.engine.training.plan import TrainingPlan
from lesionlens.engine.training.schedules import schedule_in_words
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.words import counted

_UNITS = {Role.CT: " HU", Role.ADC: " × 10⁻⁶ mm²/s"}
_STARTS = {
    "random": "random weights",
    "imagenet": "ImageNet weights",
    "byol": "an encoder that BYOL had pretrained on other patients",
}


def of_training(card: ClassifierCard, patch_set: PatchSet, settings: Settings) -> list[str]:
    """Paragraphs."""
    plan = TrainingPlan.of(patch_set.labels, patch_set.patient_codes, settings)
    return [
        " ".join(_input(card)),
        " ".join(_training(card, settings, plan)),
        " ".join(_validation(card, settings, plan)),
        " ".join([*_baselines(patch_set, "on the network's own folds"), *_statistics()]),
    ]


def of_evaluation(card: ClassifierCard, patch_set: PatchSet, folds: int) -> list[str]:
    fixed = (
        f"The finished model ({card.architecture.backbone}) was applied as it is: neither its "
        f"weights, its calibration nor its threshold of {card.threshold:.2f} was fitted again."
    )
    where = f"by {folds}-fold cross-validation by patient within this cohort"
    return [
        " ".join([*_input(card), fixed]),
        " ".join([*_baselines(patch_set, where), *_statistics()]),
    ]


def _input(card: ClassifierCard) -> Iterator[str]:
    recipe = card.recipe
    *others, positive = card.classes
    yield f"The outcome was “{positive}” as against “{'” and “'.join(others)}”."
    place = "its largest cross-section" if recipe.centre == "outline" else "its marked point"
    yield (
        f"Each lesion gave one axial patch of {recipe.size_px} × {recipe.size_px} pixels through "
        f"{place}: {'; '.join(_channel(channel, recipe) for channel in recipe.channels)}."
    )
    if blanking := recipe.blanking:
        beyond = f"more than {blanking.rim_mm:g} mm " if blanking.rim_mm else ""
        core = f" and {blanking.core_mm:g} mm from the centre" if blanking.core_mm else ""
        yield f"Pixels {beyond}outside the outline{core} were set to zero."
    network = card.architecture
    for channel, zoom in zip(recipe.channels, network.zoom, strict=False):
        if zoom > 1:
            name = ROLE_NAMES[channel.role]
            yield f"Of the {name}, the network saw the central {1 / zoom:.0%} of each side."
    if network.stretch_bright:
        yield "Bright values were spread out as −log(1 − value)."
    if network.centre_means:
        yield "The network's head also saw each channel's mean over three central squares."


def _channel(channel: Channel, recipe: PatchRecipe) -> str:
    low, high = channel.window
    window = f"from {low:g} to {high:g}".replace("-", "−")
    scaling = {
        "window": f"windowed {window}{_UNITS.get(channel.role, '')}",
        "relative": f"windowed {window} times the mean of the surrounding tissue",
        "gland": f"windowed {window} times the gland's median",
        "equalised": "as ranks within the volume",
        "typical": "as the ranks that its values typically have",
    }[channel.scaling]
    size = f"scaled so that the lesion spans {recipe.lesion_share:.0%} of the patch"
    size = f"at {channel.pixel_mm:g} mm" if channel.pixel_mm else size
    width = channel.median_px
    median = f" after a {width} × {width} median filter" if width > 1 else ""
    return f"{ROLE_NAMES[channel.role]}{median}, {scaling}, {size}"


def _training(card: ClassifierCard, settings: Settings, plan: TrainingPlan) -> Iterator[str]:
    yield schedule_in_words(settings, card.architecture, plan.final)
    start = card.training.start
    if settings.method == "byol" and not settings.encoder:  # the card then says only "byol"
        start = "imagenet" if settings.start == "imagenet" else "random"
    yield f"The network began with {_STARTS[start]}."
    if (stages := card.architecture.stages or 0) > 1 and card.architecture.backbone.startswith(
        "resnet"
    ):
        yield f"Its stem counts as a stage, so it ended with layer{stages - 1}."
    turns = "turns of any angle, " * settings.any_orientation
    if pretraining := plan.final.start:
        yield (
            f"BYOL saw {len(pretraining.rows)} lesions without their labels, with a "
            f"{settings.projector_layers}-layer projector and Adam at "
            f"{settings.pretrain_learning_rate:g}; its views were {turns}flips, blur, sharpening "
            f"and crops down to {settings.smallest_crop:.0%} of the area."
        )
    turns = "of any angle" if settings.any_orientation else "within ±5°"
    yield (
        f"Training with labels used class-balanced cross-entropy and AdamW in batches of "
        f"{plan.final.batch_size(settings)}, with a rate that warmed up to "
        f"{settings.learning_rate:g} and fell along a cosine, under mirroring, shifts within ±20% "
        f"and turns {turns}."
    )
    yield (
        f"ClassTTA combined {len(card.views)} test-time views with a weight for each view and "
        f"class (in the final model, on {card.aggregation.space}), and a logistic calibration gave "
        f"the probability. The threshold was the base rate, in the end {card.threshold:.2f}."
    )


def _validation(card: ClassifierCard, settings: Settings, plan: TrainingPlan) -> Iterator[str]:
    yield (
        f"Performance was estimated by {card.validation.method}, stratified by class (seed "
        f"{settings.seed}). The view weights, calibration and threshold of each outer fold came "
        f"from {len(plan.repeats[0][0].inner)} inner folds of its training patients"
        f"{', and its pretraining left its test patients out' if plan.final.start else ''}."
    )
    if card.validation.optimistic:
        tried = len(card.validation.candidates)
        yield f"These folds also chose among {tried} settings, so the figures are optimistic."
    yield "The final model was then trained on all training patients together."


def _baselines(patch_set: PatchSet, where: str) -> Iterator[str]:
    yield (
        f"Logistic regressions were fitted {where} for comparison: "
        f"{'; '.join(plain_features(patch_set))}. A missing number was replaced by the training "
        "mean, and a missing category was a category of its own. One with few distinct values was "
        "scored by their order, since pooling the folds' probabilities would understate it."
    )
    if patch_set.radiomics is not None:
        count = patch_set.radiomics.shape[1]
        lacking = int(lacks_features(patch_set.radiomics[patch_set.labelled]).sum())
        yield (
            f"The radiomics model was a ridge logistic regression (C = {count**-0.5:.2g}, not "
            f"tuned) on the ranks of {count} IBSI features from {library()}: 3D and unfiltered, "
            "with the voxel sizes and bins that “measure --features” records."
        )
        if lacking:
            yield (
                f"For {counted(lacking, 'lesion')}, an image gave no features. Those were replaced "
                "by the training median, and the model was told so."
            )
    if patch_set.clinical:
        yield (
            f"“Clinical plus network” added the network's held-out log-odds to a regression on "
            f"{' and '.join(patch_set.clinical)}."
        )


def _statistics() -> Iterator[str]:
    yield (
        f"The 95% intervals of AUCs and the Brier score are percentiles of {RESAMPLES:,} resamples "
        "of patients, and differences of AUCs are paired on the same resamples. Those of "
        "sensitivity, specificity and predictive values are Clopper–Pearson intervals, with Korn "
        "and Graubard's allowance for lesions of one patient. All leave out the variation between "
        "training runs, and are not adjusted for the number of comparisons."
    )
    yield (
        f"The software was LesionLens {version('lesionlens')}, with PyTorch {version('torch')} and "
        f"scikit-learn {version('scikit-learn')}."
    )
