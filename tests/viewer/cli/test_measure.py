import numpy as np
import pydicom
import pytest

from lesionlens.engine.imaging.files.formats import read_volume, write_volume
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.shapes import distances_mm
from tests.support.mask_files import write_seg
from tests.support.scenes import HOT_MM, PET_GRID, WARM_MM, pet_exam, prostate_exam

HOT, WARM = (",".join(map(str, point)) for point in (HOT_MM, WARM_MM))
REFERENCE_OBJECTS = "0_0 2_0 2_1 2_2 2_3 2_4 3_0 3_2 3_3 3_4 4_0 4_1 5_0"


@pytest.fixture
def suv_file(tmp_path):
    write_volume(pet_exam().volume("suv"), tmp_path / "suv.nii")
    return tmp_path / "suv.nii"


def test_points_on_one_nifti_file_and_their_saved_mask(cli, suv_file, tmp_path):
    saved = tmp_path / "out" / "mask.nii.gz"
    clicked = cli("measure", suv_file, "--at", WARM, HOT, "--save-mask", saved, "--json").json
    maxima = [lesion["values"]["suv"]["max"] for lesion in clicked["lesions"]]
    assert maxima == pytest.approx([5, 10], abs=1e-3)
    assert clicked["lesions"][1]["centroid_mm"] == pytest.approx(HOT_MM)
    assert read_volume(saved).grid == PET_GRID
    again = cli("measure", suv_file, "--mask", saved, "--json").json
    for key in ("volume_ml", "diameter_mm", "values", "tlg"):
        assert [each[key] for each in again["lesions"]] == [
            each[key] for each in clicked["lesions"]
        ]


def test_a_folder_of_nifti_files_in_words(cli, tmp_path):
    for role, volume in prostate_exam().volumes.items():
        write_volume(volume, tmp_path / f"case_{role}.nii.gz")
    outcome = cli("measure", tmp_path, "--at", "0,0,0")
    assert "median 700" in outcome.out
    assert "one click on T2 + ADC + DWI" in outcome.out
    assert "for outlines on PET" in cli("measure", tmp_path, "--at=0,0,0", "--threshold=50%").err


def test_overlap_in_a_saved_mask_is_reported(cli, suv_file, tmp_path):
    grid = read_volume(suv_file).grid
    seg = write_seg(tmp_path / "seg", [distances_mm(grid, HOT_MM) < mm for mm in (12, 8)], grid)
    result = cli("measure", suv_file, "--mask", seg, "--save-mask", tmp_path / "m.nii", "--json")
    assert "part 2 overlaps part 1" in result.json["warnings"][-1]
    assert result.json["total_mtv_ml"] == result.json["lesions"][0]["mtv_ml"]


def test_two_points_on_one_pet_lesion_give_it_once(cli, suv_file):
    result = cli("measure", suv_file, "--at", HOT, HOT, "--json").json
    assert [lesion["mtv_ml"] for lesion in result["lesions"]] == [result["total_mtv_ml"]]
    assert "given once" in result["warnings"][-1]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("cooler", [10, 7, 5])
def test_touching_pet_lesions_share_no_voxel(cli, tmp_path, cooler, order):
    grid = Grid((15, 25, 35), (3, 3, 3), (-45, -36, -21))
    peaks = [((-9, 0, 0), 10), ((12, 0, 0), cooler)][::order]
    blobs = (top * np.exp(-(distances_mm(grid, at) ** 2) / (2 * 7**2)) for at, top in peaks)
    write_volume(Volume(sum(blobs).astype("f4"), grid), tmp_path / "suv.nii")
    points = [f"--at={at[0]},0,0" for at, _ in peaks]
    result = cli("measure", tmp_path / "suv.nii", *points, "--json").json
    assert sum(each["mtv_ml"] for each in result["lesions"]) == pytest.approx(
        result["total_mtv_ml"]
    )
    for lesion, (at, top) in zip(result["lesions"], peaks, strict=True):
        assert lesion["values"]["suv"]["max"] == pytest.approx(top, abs=0.2)
        assert lesion["centroid_mm"] == pytest.approx(at, abs=2.5)


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        ((), "either --at"),
        (("--at", HOT, "--mask", "m.nii"), "either --at"),
        (("--at", "0,0,900"), "outside the images"),
        (("--at", HOT, "--threshold", "41"), "write 41%"),
        (("--at", HOT, "--save-mask", "m.png"), "must end in"),
        (("--at", HOT, "--on-ct"), "no CT"),
        (("--at", HOT, "--grow", "nan"), "from −1 to 1"),
        (("--mask", "absent.nii"), "does not exist"),
    ],
)
def test_refusals(cli, suv_file, args, reason):
    outcome = cli("measure", suv_file, *args, "--json")
    assert (outcome.status, outcome.out) == (1, "")
    assert reason in outcome.err


def test_the_images_are_never_overwritten(cli, suv_file):
    assert "one of the inputs" in cli("measure", suv_file, "--at", HOT, "--save-mask", suv_file).err
    assert np.array_equal(read_volume(suv_file).data, pet_exam().volume("suv").data)


def test_the_hilar_lesion_of_acrin_042(cli, shared):
    study = shared / "petct" / "ACRIN-042"
    (lesion,) = cli("measure", study, "--at", "-39.8,-25.8,-98.6", "--json").json["lesions"]
    suv = lesion["values"]["suv"]
    assert (suv["voxels"], lesion["rule"]) == (79, "41% of SUVmax")
    assert (suv["max"], suv["mean"]) == pytest.approx((42.22, 27.06), abs=0.01)
    assert lesion["volume_ml"] == pytest.approx(5.68, abs=0.005)
    assert lesion["tlg"] == pytest.approx(153.6, abs=0.1)
    assert suv["mean"] < suv["peak"] < suv["max"]


@pytest.mark.parametrize("name", REFERENCE_OBJECTS.split())
def test_ibsi_reference_objects_by_nifti_and_by_rtstruct(cli, shared, name):
    folder = shared / "petct" / "suv-reference" / f"DRO_{name}"
    tolerance = 0.03 if name == "2_3" else 0.01
    for kind, expected in (
        ("mask", {"min": 0.2, "median": 1, "max": 4}),
        ("RS", {"median": 1, "max": 4}),
    ):
        (mask,) = (folder / kind).iterdir()
        (lesion,) = cli("measure", folder, "--mask", mask, "--json").json["lesions"]
        found = {key: lesion["values"]["suv"][key] for key in expected}
        assert found == pytest.approx(expected, abs=tolerance)


def test_an_expert_outline_of_the_prostate(cli, shared):
    mask = shared / "prostate" / "masks" / "ProstateX-0002-lesion.nii.gz"
    result = cli("measure", shared / "prostate" / "ProstateX-0002", "--mask", mask, "--json").json
    assert result["lesions"][0]["volume_ml"] == pytest.approx(940 * 0.5 * 0.5 * 3 / 1000)
    assert set(result["lesions"][0]["values"]) == {"t2", "adc", "dwi"}


@pytest.mark.parametrize("drawn_on", ["CT", "PET"])
def test_a_real_structure_set_has_the_volume_of_its_polygons(cli, shared, drawn_on):
    study = shared / "petct" / "STS_002"
    path = study / drawn_on / "mask" / "RS.dcm"
    (structure,) = pydicom.dcmread(path).ROIContourSequence
    area_mm2 = 0
    for contour in structure.ContourSequence:
        x, y, _ = np.reshape(contour.ContourData, (-1, 3)).T
        area_mm2 += abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    (lesion,) = cli("measure", study, "--mask", path, "--json").json["lesions"]
    assert lesion["volume_ml"] == pytest.approx(area_mm2 * 3.27 / 1000, rel=0.01)
    assert lesion["mtv_ml"] == pytest.approx(lesion["volume_ml"], rel=0.03)
    assert lesion["values"]["suv"]["max"] == pytest.approx(21.68, abs=0.01)


def test_a_seg_of_acrin_042_holds_its_hilar_lesion(cli, shared):
    study = shared / "petct" / "ACRIN-042"
    result = cli("measure", study, "--mask", study / "SEG" / "PT-Segmentation.dcm", "--json").json
    hilar, _ = result["lesions"]
    assert hilar["values"]["suv"]["max"] == pytest.approx(42.22, abs=0.01)
    assert hilar["mtv_ml"] == pytest.approx(hilar["volume_ml"], rel=1e-3)
    assert not hilar["warnings"]
