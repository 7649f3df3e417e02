"""Work as a reader might have made it, with every field in use."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.pet.header import SuvInputs, SuvSettings
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.study import Choices, VolumeRef
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.findings import Findings, Ruler, Sphere
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline_settings import OutlineSettings, Threshold
from lesionlens.engine.lesions.pirads import PiradsScores
from lesionlens.engine.models.classifier.prediction import Prediction, Standing
from lesionlens.engine.store.work import Work


def speckled_lesion(number, **fields):
    """A lesion whose random mask and place follow from its number."""
    data = np.random.default_rng(number).random((3, 5, 7)) < 0.5
    grid = Grid(data.shape, (3.0, 0.5, 0.7), (number / 3, 12.3, -1.5))
    defaults = {"id": f"id{number}", "name": f"Lesion {number}", "mask": Mask(data, grid)}
    return Lesion(point_mm=grid.centre_mm, **defaults | fields)


def prediction_at(point_mm, **fields):
    prediction = Prediction(
        model="example",
        model_hash="0123456789abcdef",
        point_mm=point_mm,
        classes=("indolent", "significant"),
        probability={"indolent": 0.19, "significant": 0.81},
        scores={"indolent": 0.25, "significant": 0.75},
        base={"indolent": 0.5, "significant": 0.5},
        shap={"indolent": (-0.3, 0.05), "significant": (0.3, -0.05)},
        views=("original", "mirror"),
        view_log_odds=(1.5, 0.5),
        methods={"Plain TTA": 0.78, "ClassTTA": 0.81},
        view_range=(0.7, 0.9),
        novelty=0.4,
        standing=Standing(
            predicts="significant cancer",
            threshold=0.25,
            base_rate=0.22,
            sensitivity=0.7,
            specificity=0.72,
            auc=0.77,
            ci=(0.69, 0.85),
            optimistic=False,
        ),
    )
    return prediction.model_copy(update=fields)


def full_work():
    """What engine/store/version_1.sql holds. A later field keeps its default here."""
    scored = speckled_lesion(
        1,
        name="Sättiger 肺 '; --",
        colour="#56B4E9",
        rule="SUV 2.5",
        settings=OutlineSettings(threshold=Threshold(2.5, "suv"), grow=0.25, box_mm=30, on_ct=True),
        warnings=(Doubt(Code.OUTLINE, "It may leak."),),
        pirads=PiradsScores(
            zone="peripheral", side="right", level="apex", t2=4, dwi="X", dce="positive"
        ),
        came_first="score",
        pathology="GG2",
    )
    return Work(
        findings=Findings(
            lesions=(scored, speckled_lesion(2, provisional=True)),
            rulers=(Ruler((0, 0.1, 0), (10, 1 / 3, 0), "ruler"),),
            spheres=(Sphere("liver", (-50, 0, -110), 30, "sphere"),),
            gland_mm=(50, 40, 44),
            psa_ng_ml=7.2,
            index_lesion_id=scored.id,
            impression="First line.\nSecond line.",
            imported=("region",),
        ),
        choices=Choices(
            {Role.T2: VolumeRef("1.2.3", 2), Role.DCE: None},
            SuvSettings("lbm", SuvInputs(weight_kg=81.5, injected=datetime(2024, 1, 1, 9, 58))),
        ),
        use_alignment=False,
        predictions={(scored.id, "example"): prediction_at(scored.point_mm)},
    )


def plain(work):
    """The work as values that compare equal, which lesions and masks do not."""
    lesions = [
        vars(each) | {"mask": (each.mask.grid, each.mask.data.tobytes())}
        for each in work.findings.lesions
    ]
    return lesions, replace(work, findings=replace(work.findings, lesions=()))


def give(state, lesion_id, model, result, *, with_mask=True):
    basis = state.session.basis(state.findings.lesion(lesion_id), model, with_mask=with_mask)
    state.keep_results({basis: result})
