"""Ready-made tasks, with the words that their cards carry."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from lesionlens.engine.cohorts.about import About
from lesionlens.engine.cohorts.labels import AGGRESSIVENESS, SIGNIFICANCE, Task
from lesionlens.engine.models.classifier.recipe import (
    CT_MASKED,
    LUNG_NODULE,
    PETCT_MASKED,
    PatchRecipe,
)

TrainingMethod: TypeAlias = Literal["classtta", "byol"]


@dataclass(frozen=True, kw_only=True)
class Preset:
    name: str
    title: str
    needs: str = ""
    """What a cohort must hold, in words."""
    task: Task | None = None
    """None: the two classes that the labels suggest."""
    recipe: PatchRecipe | None = None
    """None: the one that suits the cohort's images."""
    recipe_without_pet: PatchRecipe | None = None
    """In place of `recipe`, for a cohort that has no PET."""
    method: TrainingMethod = "classtta"
    label_headers: tuple[str, ...] = ()
    """What the label's column is likely to be called in a label sheet."""
    baseline_headers: tuple[tuple[str, ...], ...] = ()
    """The likely names of each column that is a baseline, where the cohort has it."""
    about: About = field(default_factory=About)


_GRADE_HEADERS = ("gleason", "gleason score", "grade group", "isup", "isup grade")
_GRADED_LESIONS = "It needs T2, DWI and ADC, and each lesion's grade, written as 4+3 or GG3"
CUSTOM = Preset(
    name="custom",
    title="Custom: your own labels",
    needs="It takes any of T2, DWI, ADC, CT and PET, with a label for each lesion.",
)
PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            name="prostate-aggressiveness",
            title="Prostate aggressiveness (Gleason 4+3 or higher)",
            needs=f"{_GRADED_LESIONS}.",
            task=AGGRESSIVENESS,
            label_headers=_GRADE_HEADERS,
            about=About(
                predicts="high-risk prostate cancer (Gleason 4+3 or higher, against 3+4 or lower)",
                applies_to="Biopsy-proven prostate cancer only, on axial T2 and diffusion MRI.",
                limits=("It has seen only cancers, so it cannot say whether a lesion is one.",),
            ),
        ),
        Preset(
            name="prostate-significance",
            title="Significant prostate cancer (grade group 2 or higher)",
            needs=f"{_GRADED_LESIONS}, or “benign”.",
            task=SIGNIFICANCE,
            label_headers=_GRADE_HEADERS,
            about=About(
                predicts="clinically significant prostate cancer (grade group 2 or higher)",
                applies_to="A lesion that a reader has found on axial T2 and diffusion MRI.",
                limits=("It judges the lesion that it is shown, and does not search the gland.",),
            ),
        ),
        Preset(
            name="egfr",
            title="EGFR status on PET/CT or CT",
            needs="It needs PET/CT or CT with each primary tumour marked as mutant or wild type.",
            task=Task(("wild type", "mutant")),
            recipe=PETCT_MASKED,
            recipe_without_pet=CT_MASKED,
            method="byol",
            label_headers=("egfr mutation status", "egfr status", "egfr"),
            baseline_headers=(
                ("smoking status", "smoking", "smoker"),
                ("hospital", "site", "centre", "center", "institution", "patient affiliation"),
            ),
            about=About(
                predicts="an EGFR mutation",
                applies_to="The primary tumour of proven non-small-cell lung cancer.",
                limits=(
                    "Imaging models of EGFR status have fallen to chance at other hospitals.",
                    "It does not replace testing the tissue.",
                ),
            ),
        ),
        Preset(
            name="lung-nodule",
            title="Suspicion of a lung nodule on CT",
            needs="It needs CT with each nodule marked, labelled suspicious or unlikely.",
            task=Task(("unlikely", "suspicious")),
            recipe=LUNG_NODULE,
            method="byol",
            about=About(
                predicts="radiologists' suspicion that a lung nodule is malignant",
                applies_to="A lung nodule of 3 to 30 mm on CT.",
                limits=("Its labels are radiologists' ratings, not pathology.",),
            ),
        ),
        CUSTOM,
    )
}


def preset_for(task: Task) -> Preset:
    """The preset whose words describe a task that the labels suggested."""
    return next((preset for preset in PRESETS.values() if preset.task == task), CUSTOM)
