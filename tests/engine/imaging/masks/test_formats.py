import struct
from contextlib import suppress

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.encaps import encapsulate
from scipy.spatial.transform import Rotation

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.files.formats import read_arrays, write_array
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.masks.formats import read_masks
from lesionlens.engine.imaging.masks.writing import write_labels
from lesionlens.engine.imaging.registration import to_sitk
from lesionlens.engine.imaging.volume import Mask
from tests.support.mask_files import square, write_rtstruct, write_seg
from tests.support.scenes import volume

GRID = Grid((9, 11, 13), (3.0, 1.0, 2.0), (-7.0, 5.0, 40.0))
EXAM = Exam({"ct": volume(np.zeros(GRID.shape), GRID)})
TURN = np.eye(4)
TURN[:3, :3] = Rotation.from_euler("xyz", (20, -35, 50), degrees=True).as_matrix()


def marker(grid=GRID):
    """An L off the centre, with an empty slice inside it."""
    data = np.zeros(grid.shape, dtype=bool)
    data[[1, 2, 4], 2:7, 3] = data[1, 2, 3:9] = True
    return data


def assert_same(mask, data, grid):
    assert np.array_equal(mask.resampled(grid).data, data)
    assert mask.volume_ml == pytest.approx(Mask(data, grid).volume_ml, rel=1e-3)


@pytest.mark.parametrize(
    "axes",
    [
        GRID.axes,
        ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
        ((0, 0, 1), (0, -1, 0), (1, 0, 0)),
        ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
        GRID.moved(TURN).axes,
    ],
    ids=["axial", "descending", "flipped", "sagittal", "oblique"],
)
def test_a_seg_is_in_the_same_place_whatever_its_grid(tmp_path, axes):
    grid = Grid(GRID.shape, GRID.spacing_mm, GRID.origin_mm, axes)
    (region,) = read_masks(write_seg(tmp_path / "seg", [marker()], grid))
    assert_same(region.mask, marker(), grid)


def test_overlapping_segments_keep_their_shared_voxels(tmp_path):
    second = np.roll(marker(), 1, axis=1)
    regions = read_masks(write_seg(tmp_path / "seg", [marker(), second], GRID))
    assert [region.name for region in regions] == ["part 1", "part 2"]
    assert_same(regions[0].mask, marker(), GRID)
    assert_same(regions[1].mask, second, GRID)


def test_a_fractional_seg_is_cut_at_half_of_its_own_maximum(tmp_path):
    shares = np.where(marker(), 100, 99)
    (region,) = read_masks(write_seg(tmp_path / "seg", [shares], GRID, kind="FRACTIONAL"))
    assert_same(region.mask, marker(), GRID)
    assert "fractional" in region.warnings[0]


def test_a_seg_without_its_slice_step_takes_that_of_the_images(tmp_path):
    data = marker()
    data[2] = False
    (region,) = read_masks(write_seg(tmp_path / "seg", [data], GRID, with_step=False), EXAM)
    assert_same(region.mask, data, GRID)


def test_a_seg_of_500_frames_reports_progress_throughout(tmp_path):
    grid = Grid((500, 9, 7), (0.625, 1.0, 2.0))
    data = np.random.default_rng(1).random(grid.shape) < 0.5
    steps = []
    path = write_seg(tmp_path / "seg", [data], grid)
    (region,) = read_masks(path, progress=lambda _, done, total: steps.append((done, total)))
    assert_same(region.mask, data, grid)
    assert steps[-1] == (499, 500)


@pytest.mark.parametrize(
    ("seg", "expected"),
    [
        ("liver", [("liver_seg", 1)]),
        ("sparse-labelmap-noppv", [("sparse_labelmap_noppv_seg", 1)]),
        ("sparse-labelmap-ppv5", [("sparse_labelmap_ppv5_seg", 1)]),
        ("partial_overlaps", [(f"partial_overlaps-{f}", n) for n, f in enumerate("12311", 1)]),
    ],
)
def test_dcmqi_segs_match_their_nrrd(shared, seg, expected):
    folder = shared / "vendors" / "dcmqi"
    for region, (name, label) in zip(read_masks(folder / f"{seg}.dcm"), expected, strict=True):
        (labels,), grid = read_arrays(folder / f"{name}.nrrd")
        assert_same(region.mask, labels == label, grid)


def test_a_segments_colour_is_kept(shared):
    assert read_masks(shared / "vendors/dcmqi/partial_overlaps.dcm")[0].colour == "#80ae80"


@pytest.mark.parametrize("turn", [np.eye(4), TURN], ids=["axial", "oblique"])
def test_a_square_of_20_mm_with_a_hole_of_10_has_300_square_mm(tmp_path, turn):
    exam = Exam({"ct": volume(np.zeros(GRID.shape), GRID.moved(turn))})
    contours = [square(side, (5.3, 9.9, 46)) @ turn[:3, :3].T for side in (20, 10)]
    (region,) = read_masks(write_rtstruct(tmp_path / "rs", {"ring": contours}), exam)
    assert region.mask.volume_ml * 1000 / 3.0 == pytest.approx(300)
    assert region.mask.centroid_mm == pytest.approx(turn[:3, :3] @ (5.3, 9.9, 46), abs=0.15)
    assert not region.mask.contains(region.mask.centroid_mm)
    assert (region.name, region.colour) == ("ring", "#ff8000")


def test_a_hole_reached_through_a_keyhole_is_a_hole_too(tmp_path):
    outer, inner = square(20, (0, 0, 46)), square(10, (0, 0, 46))
    keyhole = np.concatenate([outer, outer[:1], inner[:1], inner[::-1]])
    (region,) = read_masks(write_rtstruct(tmp_path / "rs", {"ring": [keyhole]}), EXAM)
    assert region.mask.volume_ml == pytest.approx(0.9)


def test_skipped_slices_of_a_structure_are_reported_and_not_filled(tmp_path):
    contours = [square(10, (0, 0, z)) for z in (43, 49)]
    (region,) = read_masks(write_rtstruct(tmp_path / "rs", {"two": contours}), EXAM)
    assert region.mask.volume_ml == pytest.approx(0.6)
    assert "1 of the slices" in region.warnings[0]


def test_the_bodys_outline_and_empty_structures_are_no_lesions(tmp_path):
    structures = {"body": [square(90, (0, 0, 43))], "none": [], "gtv": [square(9, (0, 0, 43))]}
    path = write_rtstruct(tmp_path / "rs", structures, external=["body"])
    assert [region.name for region in read_masks(path, EXAM)] == ["gtv"]
    with pytest.raises(InputError, match="thickness is unknown"):
        read_masks(path)


@pytest.mark.parametrize("name", ["m.nii.gz", "M.NRRD", "Sättiger 肺.nii"])
def test_labels_are_written_and_read_back(tmp_path, name):
    masks = [Mask(marker(), GRID).trimmed(), Mask(np.roll(marker(), 4, axis=0), GRID).trimmed()]
    write_labels(masks, tmp_path / name, GRID)
    regions = read_masks(tmp_path / name)
    assert [region.name for region in regions] == ["Label 1", "Label 2"]
    for region, mask in zip(regions, masks, strict=True):
        assert_same(region.mask, mask.data, mask.grid)


@pytest.mark.parametrize(
    ("inside", "outside"), [(255, 0), (70000, 0), (0.9999999, 1e-9), (0.7, 0.2)]
)
def test_a_mask_reads_the_same_however_its_values_were_saved(tmp_path, inside, outside):
    write_array(np.where(marker(), inside, outside).astype("f4"), GRID, tmp_path / "m.nii")
    (region,) = read_masks(tmp_path / "m.nii")
    assert_same(region.mask, marker(), GRID)


def test_layers_and_names_of_a_slicer_segmentation(tmp_path):
    second = np.roll(marker(), 1, axis=1)
    image = sitk.Compose([to_sitk(data.astype("u1"), GRID) for data in (marker(), second)])
    for key, value in {"Name": "Tumour", "Layer": "1", "LabelValue": "1"}.items():
        image.SetMetaData(f"Segment1_{key}", value)
    sitk.WriteImage(image, tmp_path / "a.seg.nrrd")
    regions = read_masks(tmp_path / "a.seg.nrrd")
    assert [region.name for region in regions] == ["Label 1, layer 1", "Tumour"]
    assert_same(regions[1].mask, second, GRID)


def test_what_is_no_mask_is_refused_with_its_reason(tmp_path):
    write_array(np.zeros(GRID.shape, "u1"), GRID, tmp_path / "empty.nii")
    write_array(np.arange(1287, dtype="i2").reshape(GRID.shape), GRID, tmp_path / "image.nii")
    (tmp_path / "notes.txt").write_text("These are my notes on the case. " * 20)
    seg = write_seg(tmp_path / "seg", [marker()], GRID).read_bytes()
    (tmp_path / "cut").write_bytes(seg[:-20])
    (tmp_path / "cut early").write_bytes(seg[:700])
    reasons = {
        "empty.nii": "marks no voxel",
        "image.nii": "an image and not a mask",
        "notes.txt": "not a mask",
        "cut": "damaged",
        "cut early": "damaged",
        "absent": "does not exist",
        "": "is a folder",
    }
    for name, reason in reasons.items():
        with pytest.raises(InputError, match=reason):
            read_masks(tmp_path / name)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("undefined_length", [False, True])
def test_a_structure_set_cut_anywhere_never_gives_part_of_a_lesion(tmp_path, undefined_length):
    path = write_rtstruct(tmp_path / "rs", {"a": [square(9, (0, 0, z)) for z in (40, 43, 46)]})
    dataset = pydicom.dcmread(path)
    for element in dataset.iterall():
        element.is_undefined_length = undefined_length and element.VR == "SQ"
    dataset.save_as(path)
    whole, volumes = path.read_bytes(), set()
    for size in [*range(0, len(whole), 3), len(whole)]:
        path.write_bytes(whole[:size])
        with suppress(InputError):
            volumes.add(round(read_masks(path, EXAM)[0].mask.volume_ml, 3))
    assert volumes == {0.729}


def rtstruct_ml(tmp_path, *contours, exam=EXAM):
    (region,) = read_masks(write_rtstruct(tmp_path / "rs", {"a": contours}), exam)
    return region.mask.volume_ml


def test_overlapping_contours_unite_and_keep_a_hole_and_its_island(tmp_path):
    places = ((20, 0), (20, 4), (10, 2), (4, 2))
    contours = [square(side, (x, 0, 46)) for side, x in places]
    assert rtstruct_ml(tmp_path, *contours) == pytest.approx((24 * 20 - 100 + 16) * 0.003)
    assert rtstruct_ml(tmp_path, contours[0], contours[0]) == pytest.approx(1.2)


def test_a_contour_of_over_64_kb(tmp_path):
    turn = np.linspace(0, 2 * np.pi, 5000, endpoint=False)
    circle = np.column_stack([10 * np.cos(turn), 10 * np.sin(turn), np.full(5000, 46)])
    with pytest.warns(UserWarning, match="'DS' to 'UN'"):
        assert rtstruct_ml(tmp_path, circle) == pytest.approx(np.pi * 0.3, rel=0.01)


@pytest.mark.parametrize("decimals", [1, 2])
@pytest.mark.parametrize("slices", [1, 4])
def test_oblique_contours_with_rounded_coordinates(tmp_path, decimals, slices):
    exam = Exam({"ct": volume(np.zeros(GRID.shape), GRID.moved(TURN))})
    places = [(x, 9.9, 43 + 3 * k) for k in range(slices) for x in (-3.3, 12.1)]
    contours = [(square(10, place) @ TURN[:3, :3].T).round(decimals) for place in places]
    assert rtstruct_ml(tmp_path, *contours, exam=exam) == pytest.approx(0.6 * slices, rel=0.03)


def test_a_structure_that_is_not_parallel_costs_only_itself(tmp_path):
    flat = square(10, (0, 0, 46))
    path = write_rtstruct(tmp_path / "rs", {"bent": [flat, flat @ TURN[:3, :3]], "gtv": [flat]})
    (region,) = read_masks(path, EXAM)
    assert (region.name, region.mask.volume_ml) == ("gtv", pytest.approx(0.3))
    assert "bent does not lie in parallel planes" in region.warnings[0]


@pytest.mark.parametrize("as_bits", [True, False])
def test_a_binary_seg_in_rle(tmp_path, as_bits):
    seg = pydicom.dcmread(write_seg(tmp_path / "seg", [marker()], GRID))
    bits = np.unpackbits(np.frombuffer(seg.PixelData, "u1"), bitorder="little")
    planes = bits[: 3 * 11 * 13].reshape(3, -1)
    planes = np.packbits(planes, axis=1, bitorder="little") if as_bits else planes
    header = struct.pack("<16I", 1, 64, *[0] * 14)
    seg.PixelData = encapsulate([header + imagecodecs.packbits_encode(p.tobytes()) for p in planes])
    seg.file_meta.TransferSyntaxUID = pydicom.uid.RLELossless
    seg.save_as(tmp_path / "seg")
    assert_same(read_masks(tmp_path / "seg")[0].mask, marker(), GRID)
