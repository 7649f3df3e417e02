"""`compare`, on altered copies of ACRIN-042 and on phantoms whose lesion changes."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from lesionlens.engine.imaging.phantom import write_phantom
from tests.support.visits import HILAR_MM, LOWER_MM, LUNG_MM, scaled, spot, write_later

SHIFT_MM = (12, -8, 60)
BOTH = (HILAR_MM, LOWER_MM)


def at(point_mm, shift_mm=SHIFT_MM, flag="--at"):
    return f"{flag}={','.join(map(str, np.add(point_mm, shift_mm)))}"


@pytest.fixture(scope="module")
def pet(shared, tmp_path_factory):
    """From the liver to above the lesions, without the air around, and quick to write again."""
    folder = tmp_path_factory.mktemp("pet")
    for path in (shared / "petct/ACRIN-042/PET_AC").iterdir():
        image = pydicom.dcmread(path)
        x_mm, y_mm, z_mm = image.ImagePositionPatient
        if -295 < z_mm < -55:
            step_mm = image.PixelSpacing[0]
            image.ImagePositionPatient[:2] = np.round([x_mm + 24 * step_mm, y_mm + 34 * step_mm], 3)
            image.add_new("PixelData", "OW", image.pixel_array[34:90, 24:104].tobytes())
            image.Rows, image.Columns = 56, 80
            image.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
            image.remove_private_tags()
            image.save_as(folder / path.name)
    return folder


@pytest.fixture
def later(pet, tmp_path):
    def write(change=None, **tags):
        return write_later(
            [pet], tmp_path / "later", change, shift_mm=SHIFT_MM, suv_per_bq=4.2111e-4, **tags
        )

    return write


@pytest.mark.parametrize(
    ("change", "points", "statuses", "category"),
    [
        (scaled(0, *BOTH, radius_mm=45), BOTH, ["resolved"] * 2, "CMR"),
        (scaled(0.6, *BOTH), [HILAR_MM], ["followed"], "PMR"),
        (scaled(0.8, *BOTH), [HILAR_MM], ["followed"], "SMD"),
        (scaled(1.4, *BOTH), [HILAR_MM], ["followed"], "PMD"),
        (spot(LUNG_MM, 8), (LUNG_MM, HILAR_MM), ["new", "followed"], "PMD"),
    ],
)
def test_each_percist_category(cli, pet, later, change, points, statuses, category):
    found = cli("compare", pet, later(change), *map(at, points), "--find-liver", "--json").json
    assert (found["percist"], found["lean_mass"]) == (category, "James")
    assert [each["status"] for each in found["lesions"]] == statuses
    for each in found["lesions"]:
        assert (each["prior"] is None, each["current"] is None) == (
            each["status"] == "new",
            each["status"] == "resolved",
        )
    assert found["liver_sul"]["prior"] == pytest.approx(found["liver_sul"]["current"], abs=0.05)
    assert not [each for each in found["warnings"] if "not comparable" in each]
    assert any("marked lesions alone" in w for w in found["warnings"]) == (category == "CMR")


def test_both_sides_are_as_measure_gives_them_and_a_missing_liver_is_named(cli, pet, later):
    now = later(lambda values, _: values / 2)
    found = cli("compare", pet, now, at(HILAR_MM), "--json").json
    (lesion,) = found["lesions"]
    assert lesion["current"] == cli("measure", now, at(HILAR_MM), "--json").json["lesions"][0]
    before = cli("measure", pet, at(HILAR_MM, (0, 0, 0)), "--json").json["lesions"][0]
    assert lesion["prior"] | {"point_mm": None} == before | {"point_mm": None}
    assert lesion["sulpeak"]["prior"] == pytest.approx(
        before["values"]["suv"]["peak"] * 3.3311 / 4.2111, rel=1e-3
    )
    assert (found["percist"], found["recist"]) == ("PMR", None)
    assert ["no liver sphere" in each for each in found["warnings"]].count(True) == 1
    text = cli("compare", pet, now, at(HILAR_MM), "--find-liver", "--suv=lbm_janma").out
    assert "PMR" in text and "Janmahasatian" in text and "not comparable" in text


def test_a_lesion_below_a_fixed_threshold_is_still_compared(cli, pet, later):
    now, liver = later(scaled(0, *BOTH, radius_mm=45)), at((-107, -32, -264), flag="--liver")
    found = cli("compare", pet, now, at(HILAR_MM), liver, "--threshold=SUV4", "--json").json
    assert found["percist"] == "CMR" and "below the liver" in found["percist_reason"]


def test_a_drawn_outline_shows_no_change_between_a_study_and_itself(cli, shared):
    study = shared / "petct/STS_002"
    found = cli("compare", study, study, "--mask", study / "PET/mask/RS.dcm", "--json").json
    assert found["sulpeak"]["prior"] == pytest.approx(found["sulpeak"]["current"], rel=0.01)
    assert (found["percist"], found["recist"]) == ("SMD", None)
    assert "only clicked in the prior" in found["recist_reason"]


def test_a_large_tumour_in_an_suv_image_is_halved_and_not_gone(cli, shared, tmp_path):
    prior, now = shared / "petct/sarcoma/STS_022-suv.nii.gz", tmp_path / "suv.nii"
    sitk.WriteImage(sitk.ReadImage(prior, sitk.sitkFloat32) * 0.5, now)
    both = ("compare", prior, now, "--at=126.0,-34.2,897.7", "--json")
    found = cli(*both).json
    assert found["percist"] is None and "weight is missing" in found["warnings"][0]
    body = ("--weight=70", "--prior-weight=70", "--height=170", "--sex=M")
    found = cli(*both, *body).json
    assert (found["percist"], found["lesions"][0]["status"]) == ("PMR", "followed")


@pytest.fixture(scope="module")
def nodules(tmp_path_factory):
    """By the nodule's diameter: the CT's folder. 0 has none."""
    folders = {}
    for mm in (0, 12, 22):
        phantom = write_phantom(
            "lung",
            tmp_path_factory.mktemp("lung"),
            small=True,
            with_lesion=mm > 0,
            lesion_diameter_mm=mm,
        )
        folders[mm] = phantom.folder
    return folders, at(phantom.lesions[0].centre_mm, (0, 0, 0))


@pytest.mark.parametrize(
    ("before", "after", "category"),
    [(22, 0, "CR"), (22, 12, "PR"), (22, 22, "SD"), (12, 22, "PD"), (0, 12, "PD")],
)
def test_each_recist_category_on_ct(cli, nodules, before, after, category):
    folders, point = nodules
    found = cli("compare", folders[before] / "02", folders[after] / "02", point, "--json").json
    assert (found["recist"], found["percist"]) == (category, None)
    sizes = found["lesions"][0]["recist_mm"]
    assert (sizes["prior"] or 0, sizes["current"]) == pytest.approx((before, after), abs=5)


def test_a_pet_ct_takes_its_recist_diameters_from_ct(cli, nodules):
    folders, point = nodules
    found = cli("compare", folders[12], folders[22], point, "--organ=lung", "--json").json
    on_ct = cli("measure", folders[22], point, "--on-ct", "--json").json["lesions"][0]
    assert found["recist"] == "PD"
    assert found["recist_sum_mm"]["current"] == pytest.approx(on_ct["diameter_mm"], abs=0.5)
    node = cli("compare", folders[12], folders[22], point, "--organ=Node", "--json").json
    assert node["lesions"][0]["recist_mm"]["current"] < found["recist_sum_mm"]["current"]


def test_new_uptake_in_an_unchanged_nodule_is_no_progression_by_recist(cli, nodules, tmp_path):
    folders, point = nodules
    cold = write_phantom("lung", tmp_path, small=True, lesion_diameter_mm=22, lesion_suv=0.5)
    found = cli("compare", cold.folder, folders[22], point, "--json").json
    assert (found["percist"], found["recist"]) == ("PMD", "SD")


def test_a_prostate_lesion_that_has_grown(cli, tmp_path):
    before, after = (
        write_phantom(
            "prostate", tmp_path / str(mm), small=True, lesion_diameter_mm=mm, lesion_adc=adc
        )
        for mm, adc in ((10, 850), (16, 650))
    )
    now = write_later([after.folder], tmp_path / "later")
    point = at(after.lesions[0].centre_mm, (0, 0, 0))
    found = cli("compare", before.folder, now, point, "--json").json
    prior, current = (found["lesions"][0][when] for when in ("prior", "current"))
    assert prior["centroid_mm"] == pytest.approx(before.lesions[0].centre_mm, abs=2.5)
    assert (prior["diameter_mm"], current["diameter_mm"]) == pytest.approx((10, 16), abs=3.5)
    assert current["values"]["adc"]["mean"] < prior["values"]["adc"]["mean"] - 100
    assert (found["percist"], found["interval_days"]) == (None, 2192)


def test_a_line_is_never_carried_and_the_priors_can_be_given(cli, nodules):
    folders, point = nodules
    x, y, z = map(float, point.removeprefix("--at=").split(","))
    both = (folders[22] / "02", folders[12] / "02", f"--line={x - 6},{y},{z}:{x + 6},{y},{z}")
    clicked = cli("compare", *both, "--json").json
    assert clicked["recist"] == "PR" and any("another way" in w for w in clicked["warnings"])
    drawn = cli("compare", *both, f"--prior-line={x - 11},{y},{z}:{x + 11},{y},{z}", "--json").json
    assert drawn["lesions"][0]["prior"]["rule"] == "a 22 mm line on CT"
    assert drawn["recist"] == "PR" and not any("another way" in w for w in drawn["warnings"])


def test_the_wrong_order_or_patient_is_refused(cli, nodules, tmp_path):
    folders, point = nodules
    both = (
        write_later([folders[12] / "02"], tmp_path / "later", PatientID="another"),
        folders[12] / "02",
    )
    refused = cli("compare", *both, point, "--json")
    assert (refused.status, refused.out) == (1, "")
    assert all(words in refused.err for words in ("another patient", "later", "--as-given"))
    warnings = cli("compare", *both, point, "--as-given", "--json").json["warnings"]
    assert "another patient" in warnings[0] and "later" in warnings[1]
    assert "one --prior-at for each" in cli("compare", *both, point, point, "--prior-at=0,0,0").err
