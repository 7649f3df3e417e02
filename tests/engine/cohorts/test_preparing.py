from dataclasses import replace

import numpy as np
import pytest

from lesionlens.engine.cohorts import patch_cache
from lesionlens.engine.cohorts.cohort import Images, Row
from lesionlens.engine.cohorts.patch_cache import cut_rows
from lesionlens.engine.cohorts.plan import CohortOptions
from lesionlens.engine.cohorts.preparing import prepare
from lesionlens.engine.cohorts.presets import PRESETS
from lesionlens.engine.cohorts.source import CohortSource
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.files.formats import read_volume, write_volume
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models.classifier.patches import cut_patch
from lesionlens.engine.models.classifier.recipe import PETCT_MASKED, PROSTATE_CENTRED
from lesionlens.engine.store.study_store import StudyStore
from lesionlens.engine.store.work import Work
from tests.support import dicom
from tests.support.cohorts import nifti_cohort, radiogenomics_patient
from tests.support.prostatex import EQUALISED


def prepared_from(path, **fields):
    return prepare(CohortOptions(CohortSource(path), radiomics=False, **fields))


@pytest.mark.parametrize("points", [False, True])
@pytest.mark.parametrize(
    ("roles", "recipe"),
    [
        (("t2", "dwi", "adc"), "prostate-centred"),
        (("adc",), "prostate-centred (adc only)"),
        (("ct", "suv"), "petct-masked"),
        (("suv",), "petct-masked (suv only)"),
        (("ct",), "centred"),
        (("ct", "pet"), "centred"),
        (("t2", "suv"), "centred"),
        (("image",), "centred"),
    ],
)
def test_any_roles_get_a_recipe_that_reads_them_all(tmp_path, central_gland, roles, recipe, points):
    prepared = prepared_from(nifti_cohort(tmp_path, ["no", "yes"], roles, points=points))

    patch_set = prepared.patch_set
    assert (patch_set.recipe.name, patch_set.recipe.roles) == (recipe, roles)
    assert not prepared.check.unusable
    middle = patch_set.recipe.size_px // 2
    assert np.ptp(patch_set.patches[:, -1, middle, middle]) > 0.1


def test_the_check_counts_the_classes_and_explains_each_unusable_row(tmp_path):
    table = nifti_cohort(tmp_path, ["3+4", "4+3", "GG5", "", "Gleason 7", "3+3", "3+3"], ("adc",))
    (tmp_path / "P5_adc.nii").unlink()
    (tmp_path / "P6_adc.nii").write_bytes(b"cut short")

    check = prepared_from(table).check

    assert check.summary[:3] == [
        "low risk: 1 lesion of 1 patient",
        "high risk (the positive class): 2 lesions of 2 patients",
        "no label: 1 lesion of 1 patient",
    ]
    assert [row.place for row in check.unusable] == ["row 6", "row 7", "row 8"]
    causes = ["3+4 or 4+3", "P5_adc.nii", "P6_adc.nii"]
    assert all(cause in row.reason for cause, row in zip(causes, check.unusable, strict=True))


def test_patches_are_cut_again_only_where_a_file_has_changed(tmp_path, monkeypatch):
    plan = CohortOptions(
        CohortSource(nifti_cohort(tmp_path, ["no", "yes"])), recipe=PETCT_MASKED, radiomics=False
    )
    before = prepare(plan).patch_set.patches
    suv = read_volume(tmp_path / "P1_suv.nii")
    write_volume(replace(suv, data=suv.data / 2), tmp_path / "P1_suv.nii")
    cuts = []
    monkeypatch.setattr(
        patch_cache, "cut_patch", lambda *args: cuts.append(args) or cut_patch(*args)
    )

    after = prepare(plan).patch_set.patches

    assert len(cuts) == 1
    np.testing.assert_array_equal(after[0], before[0])
    np.testing.assert_allclose(after[1, 1], before[1, 1] / 2, atol=1e-5)


def test_images_in_the_wrong_unit_or_under_two_patients_are_pointed_out(tmp_path):
    table = nifti_cohort(tmp_path, ["no", "yes", "no"], ("ct", "pet"))
    table.write_text(table.read_text().replace(",pet,", ",suv,").replace("P2_", "P0_"))

    notes = " ".join(prepared_from(table).check.notes)

    assert "The SUV patch shows nothing in 3 of 3" in notes
    assert "different patients (row 2, row 4)" in notes


def test_the_same_images_under_two_ids_are_one_patient(tmp_path):
    table = nifti_cohort(tmp_path, ["no", "yes", "no", "yes"], ("adc",))
    table.write_text(table.read_text().replace("P2_", "P0_").replace("P3,", "P2,"))

    patch_set = prepared_from(table).patch_set

    assert patch_set.patients == ("P0", "P1", "P0", "P0")
    assert patch_set.trained_on().includes("P2")


def test_one_patient_in_two_spellings_is_never_split(tmp_path):
    table = nifti_cohort(tmp_path, ["no", "yes"], ("adc",))
    table.write_text(table.read_text().replace("P1,", "p0,"))

    assert prepared_from(table).patch_set.patients == ("P0", "P0")


def test_lesions_labelled_in_the_viewer_are_a_cohort(tmp_path):
    with pytest.raises(InputError, match="No lesion has been labelled"):
        prepared_from(None)
    patches = []
    for patient, label, suv in (("A", "wild type", 4), ("B", "Mutant", 12)):
        folder, point_mm = radiogenomics_patient(
            tmp_path / patient, patient, suv, separate=False, seed=suv
        )
        study, exam = open_exam(folder)
        lesion = replace(outline(exam, point_mm), pathology=label)
        StudyStore(study).save(Work(findings=Findings(lesions=(lesion,))))
        patches.append(cut_patch(exam, lesion, PETCT_MASKED).data)

    patch_set = prepared_from(None).patch_set

    assert (patch_set.patients, patch_set.labels.tolist()) == (("A", "B"), [0, 1])
    assert patch_set.about.origin == "phantom"
    np.testing.assert_array_equal(patch_set.patches, patches)


def test_the_public_patch_file_serves_both_prostate_tasks(shared):
    path = shared / "prostate" / "cohort.npz"

    significance = prepared_from(path)
    aggressiveness = prepared_from(path, preset=PRESETS["prostate-aggressiveness"])

    assert [count.lesions for count in significance.check.classes] == [222, 63]
    assert [count.lesions for count in aggressiveness.check.classes] == [68, 27]
    assert significance.patch_set.subgroups["among graded cancers"].sum() == 95
    assert "CC BY 3.0" in significance.patch_set.about.credit
    with pytest.raises(InputError, match="cannot serve"):
        prepared_from(path, preset=PRESETS["egfr"])


def test_a_table_of_real_dicom_gives_the_published_patches(tmp_path, shared):
    with np.load(shared / "prostate" / "ProstateX-0002-patches.npz") as known:
        patches, points_mm = known["patches"], known["position_mm"]
    study = shared / "prostate" / "ProstateX-0002"
    rows = [f"P,{study},{x},{y},{z},GG{n}" for n, (x, y, z) in enumerate(points_mm, 1)]
    (tmp_path / "cohort.csv").write_text("\n".join(["patient,study,x,y,z,label", *rows]))

    cut = prepared_from(tmp_path, recipe=EQUALISED).patch_set.patches

    np.testing.assert_allclose(cut, patches, atol=1e-3)


def test_patches_follow_images_that_change_behind_a_linked_folder(tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/linked").symlink_to(tmp_path / "elsewhere")
    row = Row(place="", patient="P1", images=Images(tmp_path / "study"), point_mm=(-4, 22, -27))
    tops = []
    for value in (600, 1500):
        dicom.save(tmp_path / "elsewhere", dicom.adc(value))
        tops.append(cut_rows([row], PROSTATE_CENTRED.only("adc"))[0].patch.max())
    assert tops == pytest.approx([0.2, 0.5])


def test_an_id_that_lost_its_leading_zero_is_the_same_patient(tmp_path):
    table = nifti_cohort(tmp_path, ["a", "b"] * 2, ("t2",))
    table.write_text(table.read_text().replace("P0,", "007,").replace("P1,", "7,"))
    assert prepared_from(table).patch_set.patients[:2] == ("007", "007")


def test_a_rows_mask_with_separate_parts_stays_one_entry(shared):
    folder = shared / "reports/one-label-two-lesions"
    row = Row(place="", patient="P", images=Images(folder), mask=folder / "SEG.nii.gz")
    assert cut_rows([row], PETCT_MASKED)[0].volume_ml == pytest.approx(1.728 + 0.216)


def test_a_labelled_lesion_is_scaled_by_the_gland_that_the_reader_drew(prostate_phantom):
    study, exam = open_exam(prostate_phantom.folder)
    lesion = replace(outline(exam, prostate_phantom.lesions[0].centre_mm), pathology="3+4")
    StudyStore(study).save(Work(findings=Findings(lesions=(lesion,), gland=lesion.mask)))

    preset = PRESETS["prostate-significance"]
    patch = prepared_from(None, preset=preset, recipe=PROSTATE_CENTRED).patch_set.patches[0]

    # In a gland that is the lesion itself, its T2 is the gland's median: 1 in a window of 0 to 3.
    assert np.median(patch[0, 29:35, 29:35]) == pytest.approx(1 / 3, abs=0.04)
