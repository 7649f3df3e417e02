"""From a lesion in an exam to a prediction, its reasons, and whether to trust it.

`assess` is one batch of views, and is all that a click waits for. `check` and `examine` are the
slower rest. A script calls `predict`, which is `assess` completed by `check`.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging import Exam, Floats, Role, Volume, as_point
from lesionlens.engine.lesions.centre import centre_of
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import measure
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models import catalog
from lesionlens.engine.models.catalog import Model, find_model
from lesionlens.engine.models.classifier.aggregation import METHOD_NAMES, against_first
from lesionlens.engine.models.classifier.attribution import channel_shapley, occlusion
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.novelty import novelty_share, view_spread
from lesionlens.engine.models.classifier.patches import Patch, cut_patch, prepare_exam
from lesionlens.engine.models.classifier.prediction import (
    Checks,
    Extras,
    Prediction,
    Standing,
)
from lesionlens.engine.models.classifier.shapley import view_shapley
from lesionlens.engine.models.classifier.views import Patches
from lesionlens.engine.models.classifier.wording import seen_patient_notes, why_no_model
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.models.segmenter.gland import with_gland
from lesionlens.engine.progress import Progress, silent

_NUDGE_MM = 2.0


def load_model(model: str | Path | Model | Exam, device: str = "auto") -> Predictor:
    """A model by its name or folder; for an exam, the one that a click on it would run."""
    if isinstance(model, Exam):
        model = model_for(model)
    return Predictor(model if isinstance(model, Model) else find_model(model), device)


def model_for(exam: Exam) -> Model:
    if model := catalog.default_model(exam, asked=True):
        return model
    offered = catalog.models_for(exam)
    advice = [why_no_model(exam, offered)]
    if exam.kind == "petct":
        advice.append("See `lesionlens train --preset egfr`.")
        ct_only = (model.name for model in offered if model.ignores_pet(exam))
        advice += [f"--model {name} reads the CT alone, and ignores the PET." for name in ct_only]
    raise ModelError(" ".join([*advice, *catalog.damaged_models()]))


def predict(
    predictor: Predictor, exam: Exam, lesion: Lesion, progress: Progress = silent
) -> Prediction:
    """The prediction with every check done."""
    exam = with_gland(exam, progress) if predictor.model.card.recipe.needs_gland else exam
    prediction = assess(predictor, exam, lesion)
    return prediction.completed(check(predictor, exam, lesion, prediction, progress))


def prepare(predictor: Predictor, exam: Exam) -> None:
    """Do, when a study opens, what its first click would otherwise wait for."""
    prepare_exam(exam, predictor.model.card.recipe)
    seen_patient_notes(predictor.model.card, exam)


def assess(predictor: Predictor, exam: Exam, lesion: Lesion) -> Prediction:
    """The probability, the views' SHAP values, and the checks that one batch of views allows."""
    model, card = predictor.model, predictor.model.card
    patch = _patch(model, exam, lesion)
    output = predictor.run(patch.data)
    logits, limits = output.logits, card.reliability
    distances = predictor.novelty.distances(patch.data[None], output.features[None])[0]
    novelty = float(novelty_share(distances, limits))
    doubts = list(patch.doubts)
    if novelty > 1:
        doubts.append(
            Doubt(
                Code.NOVEL,
                "What lies here is unlike the lesions that the model was trained on. It may be "
                "other tissue, another kind of image, or a sequence in the wrong role.",
            )
        )
    if view_spread(logits, card.views) > limits.view_spread:
        doubts.append(
            Doubt(
                Code.UNSTABLE, "The result is unstable: it changes much with a small turn or shift."
            )
        )

    probabilities = card.aggregation.probabilities(logits).tolist()
    base, shap = view_shapley(card, logits)
    return Prediction(
        model=model.name,
        model_hash=model.content_hash,
        point_mm=lesion.point_mm,
        centre_mm=centre_of(exam, lesion) if card.finds_centre else None,
        classes=card.classes,
        probability=dict(zip(card.classes, probabilities, strict=True)),
        scores=dict(zip(card.classes, card.aggregation.scores(logits).tolist(), strict=True)),
        base=dict(zip(card.classes, base.tolist(), strict=True)),
        shap=dict(zip(card.classes, shap.T.tolist(), strict=True)),
        views=card.view_names,
        view_log_odds=against_first(logits).tolist(),
        methods={
            METHOD_NAMES[each.method]: float(each.probability(logits))
            for each in (*card.comparisons, card.aggregation)
        },
        view_range=_view_range(card, logits),
        novelty=novelty,
        doubts=tuple(doubts),
        notes=(*_notes(predictor, exam), *patch.notes),
        evidence=tuple(_evidence(exam, lesion)) if card.reads_outline else (),
        nearest=card.outcomes.nearest(probabilities[-1]) if card.outcomes else None,
        standing=_standing(card),
        device=predictor.device,
    )


def check(
    predictor: Predictor,
    exam: Exam,
    lesion: Lesion,
    prediction: Prediction,
    progress: Progress = silent,
) -> Checks:
    """The channels' Shapley values, and how far the result moves over clicks 2 mm away."""
    model, card = predictor.model, predictor.model.card
    lesion = _outlined_for(model, exam, lesion)
    patch = _patch(model, exam, lesion)
    probabilities = [prediction.positive_probability]
    for nudged in _nudged(model, exam, lesion, patch):
        progress("Trying clicks nearby", len(probabilities), 5)
        logits = predictor.run(_patch(model, exam, nudged).data).logits
        probabilities.append(float(card.aggregation.probability(logits)))
    is_stable = np.std(probabilities) <= card.reliability.click_spread
    base, channels = channel_shapley(predictor, patch.data, progress)
    return Checks(
        channels=channels,
        channel_base=base,
        click_range=(min(probabilities), max(probabilities)),
        clicks_tried=len(probabilities) - 1,
        doubts=()
        if is_stable
        else (Doubt(Code.UNSTABLE, "The result is unstable: a click 2 mm away changes it much."),),
    )


def examine(
    predictor: Predictor,
    exam: Exam,
    lesion: Lesion,
    prediction: Prediction,
    progress: Progress = silent,
) -> Extras:
    """The checks and the pictures. `progress` is called between batches, so it can cancel."""
    checks = check(predictor, exam, lesion, prediction, progress)
    patch = _patch(predictor.model, exam, lesion)
    blocks = occlusion(predictor, patch.data, progress)
    heat = ndimage.gaussian_filter(blocks, blocks.shape[-1] / 20, axes=(1, 2))
    return Extras(
        **vars(checks),
        view_patches=predictor.view_patches(patch.data),
        heat=heat,
        heat_maps=_heat_maps(predictor.model.card, patch, heat),
    )


def _patch(model: Model, exam: Exam, lesion: Lesion) -> Patch:
    model.check_fits(exam)
    recipe, seen = model.card.recipe, _outlined_for(model, exam, lesion)
    if model.card.finds_centre:
        patch = cut_patch(exam, replace(lesion, point_mm=centre_of(exam, lesion)), recipe)
        return replace(patch, notes=(*_of_marker(lesion), *patch.notes))
    patch = cut_patch(exam, seen, recipe)
    of_outline = seen.warnings if seen.settings and recipe.needs_outline else ()
    if seen is lesion:
        return replace(patch, doubts=(*patch.doubts, *of_outline))
    # The reader never sees this outline, and would take what is said of it for their own.
    if of_outline:
        return replace(
            patch, doubts=(Doubt(Code.OUTLINE, "No sound outline on CT was found for this model."),)
        )
    return replace(
        patch,
        doubts=tuple(doubt.of("As outlined on CT") for doubt in patch.doubts),
        notes=(
            Doubt(Code.ADAPTED, "For this model the lesion was outlined again, on CT."),
            *patch.notes,
        ),
    )


def _of_marker(lesion: Lesion) -> Iterator[Doubt]:
    if any(warning.code == Code.NOTHING_STANDS_OUT for warning in lesion.warnings):
        words = "Nothing stands out here, and the model knows only findings that a reader marked."
        yield Doubt(Code.NOTHING_STANDS_OUT, words)


def _outlined_for(model: Model, exam: Exam, lesion: Lesion) -> Lesion:
    """A click's PET outline is far coarser than those that a CT model was trained on."""
    settings, wants_ct = lesion.settings, model.card.recipe.uses_outline and model.ignores_pet(exam)
    if wants_ct and settings and not settings.on_ct:
        return outline(exam, lesion.point_mm, replace(settings, on_ct=True))
    return lesion


def _evidence(exam: Exam, lesion: Lesion) -> Iterator[str]:
    if exam.gland is None or lesion.mask is None or lesion.mask.is_empty or lesion.is_marker:
        return
    measured, parts = measure(exam, lesion), []
    for role in (Role.ADC, Role.DWI, Role.T2):
        own, usual = measured.values.get(role), measured.gland_medians.get(role)
        if own and usual and role == Role.ADC:
            parts.append(f"ADC {own.median:.0f} against {usual:.0f}")
        elif own and usual:
            parts.append(f"{role.upper()} {own.median / usual:.1f}×")
    if parts:
        yield f"Its median, against this gland's: {', '.join(parts)}."


def _notes(predictor: Predictor, exam: Exam) -> Iterator[Doubt]:
    if exam.phantom:
        yield Doubt(
            Code.PHANTOM, "This is a generated phantom, so the result says nothing of any patient."
        )
    if predictor.model.ignores_pet(exam):
        yield Doubt(Code.ADAPTED, "This model sees the CT only, and ignores the PET.")
    yield from seen_patient_notes(predictor.model.card, exam)
    if predictor.notice:
        yield Doubt(Code.DEVICE, predictor.notice)


def _nudged(model: Model, exam: Exam, lesion: Lesion, patch: Patch) -> Iterator[Lesion]:
    """The lesions that clicks to the front, back, left and right would have made.

    Where the model sees an outline, a click outside that outline is a click on something else,
    and an outline that was imported or drawn owes nothing to any click.
    """
    recipe, in_plane = model.card.recipe, np.array(patch.grids[0].axes[1:])
    at_click = recipe.centre == "point" and not model.card.finds_centre
    for step in (*in_plane, *-in_plane):
        point_mm = as_point(lesion.point_mm + _NUDGE_MM * step)
        if all(exam.aligned(role).grid.voxel_at(point_mm) is None for role in recipe.roles):
            continue
        if at_click or lesion.mask is None or lesion.is_marker:
            yield replace(lesion, point_mm=point_mm)
        elif lesion.settings and not lesion.settings.line_mm and lesion.mask.contains(point_mm):
            yield outline(exam, point_mm, lesion.settings)


def _view_range(card: ClassifierCard, logits: Floats) -> tuple[float, float]:
    mild = [not view.severe for view in card.views]
    as_if_all = np.repeat(logits[mild][:, None], len(card.views), axis=1)
    alone = card.aggregation.probability(as_if_all)
    return float(alone.min()), float(alone.max())


def _standing(card: ClassifierCard) -> Standing:
    validation = card.validation
    return Standing(
        predicts=card.predicts,
        threshold=card.threshold,
        base_rate=card.training.base_rate,
        sensitivity=validation.sensitivity,
        specificity=validation.specificity,
        auc=validation.auc,
        ci=validation.ci,
        optimistic=validation.optimistic,
        caution=card.caution,
        bands=card.bands,
    )


def _heat_maps(card: ClassifierCard, patch: Patch, heat: Patches) -> dict[Role, Volume]:
    """A role's channels are summed on the grid of the one that covers most."""
    sizes = {}
    for role in card.recipe.roles:
        own = [
            Volume(plane[None], grid)
            for plane, grid, channel in zip(heat, patch.grids, card.recipe.channels, strict=True)
            if channel.role == role
        ]
        grid = max((each.grid for each in own), key=lambda each: each.spacing_mm[1])
        sizes[role] = Volume(np.abs(np.sum([each.resampled(grid).data for each in own], 0)), grid)
    strongest = max(1e-9, *(float(each.data.max()) for each in sizes.values()))
    return {role: replace(each, data=each.data / strongest) for role, each in sizes.items()}
