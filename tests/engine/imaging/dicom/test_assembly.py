"""Series as hospitals export them become the right volumes, in the right place."""

import copy
import itertools
import tempfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from scipy.spatial.transform import Rotation

from lesionlens.engine.imaging.contrast.loading import load_phases
from lesionlens.engine.imaging.loading import load_middle_slice
from lesionlens.engine.imaging.scanning import scan
from tests.support import dicom
from tests.support.dicom import anatomy, assert_shows, only_volume, series, study_of, volumes_of

OBLIQUE = Rotation.from_euler("xyz", (20, -15, 10), degrees=True).as_matrix()[:2].ravel()


@pytest.mark.parametrize("packed", [list, dicom.enhanced])
@pytest.mark.parametrize("modality", ["MR", "CT"])
def test_each_slice_keeps_its_own_slope(tmp_path, packed, modality):
    images = series(26967, modality=modality, RescaleIntercept=0)
    for image, slope in zip(images, (1.5, 1, 0.25, 2), strict=True):
        image.RescaleSlope = slope
    volume = only_volume(study_of(tmp_path, packed(images)))
    assert volume.data.dtype == np.float32
    assert volume.data[:, 2, 3].tolist() == [40450.5, 26967, 6741.75, 53934]


@pytest.mark.parametrize(
    ("keyword", "values", "labels"),
    [
        ("DiffusionBValue", (50.0, 400.0, 800.0), ("b50", "b400", "b800")),
        ("EchoTime", (10, 40, 90), ("TE 10 ms", "TE 40 ms", "TE 90 ms")),
        ("TemporalPositionIdentifier", (1, 2, 3), ("phase 1", "phase 2", "phase 3")),
        ("AcquisitionNumber", (4, 5, 6), ("phase 1", "phase 2", "phase 3")),
        ("TriggerTime", (0, 9000, 18000), ("phase 1", "phase 2", "phase 3")),
        ("AcquisitionTime", ("095959", "100010", "100020"), ("phase 1", "phase 2", "phase 3")),
    ],
)
def test_volumes_that_share_a_series_are_told_apart(tmp_path, keyword, values, labels):
    images = [i for n, v in enumerate(values) for i in series(100 * n, **{keyword: v})]
    volumes = volumes_of(study_of(tmp_path, images))
    assert tuple(volumes) == labels
    assert [np.unique(volume.data).tolist() for volume in volumes.values()] == [[0], [100], [200]]


def test_time_points_with_nothing_but_their_numbers_keep_their_order(tmp_path):
    images = [image for value in (10, 30, 20) for image in series(value)]
    for n, image in enumerate(images):
        image.InstanceNumber = n
    study = study_of(tmp_path, images)
    assert [phase.max() for phase in load_phases(study).data] == [10, 30, 20]
    assert study.series[0].warnings == ()
    assert (
        "wrong volume"
        in study_of(tmp_path / "less", images[:5] + images[6:]).series[0].warnings[-1]
    )


def test_a_missing_slice_is_reported_and_the_others_stay_in_place(tmp_path):
    study = study_of(tmp_path, series(depths=(0, 3, 9, 12), origin=(0, 0, 0)))
    volume = only_volume(study)
    assert volume.grid.shape[0] == 5
    assert_shows(volume)
    assert "6 mm, from z = 3.0 to 9.0" in study.series[0].warnings[0]


def test_a_wide_gap_is_left_blank_and_uneven_slices_stay_in_place(tmp_path):
    volume = only_volume(study_of(tmp_path, series(depths=(0, 2, 5, 10, 60), origin=(0, 0, 0))))
    for z in (0, 2, 5, 10, 60):
        assert volume.value_at((4, 3, z)) == anatomy((4, 3, z))
    assert volume.value_at((4, 3, 35)) == anatomy((0, 0, 10))


@pytest.mark.parametrize("noise_mm", [1e-6, 1e-3])
def test_rounding_noise_is_no_cause_for_a_warning(tmp_path, noise_mm):
    noise = np.random.default_rng(0).uniform(-noise_mm, noise_mm, (8, 3))
    images = series(positions=np.arange(8)[:, None] * (0, 0, 3) + noise)
    images[2].ImageOrientationPatient = [1, 1e-6, 0, -1e-6, 1, 0]
    study = study_of(tmp_path, images)
    assert study.series[0].warnings == ()
    assert only_volume(study).grid.shape == (8, 6, 10)


@pytest.mark.parametrize(
    "changes", [{}, {"SOPInstanceUID": "1.2.8"}, {"SOPInstanceUID": "1.2.8", "InstanceNumber": 99}]
)
@pytest.mark.parametrize("count", [1, 4])
def test_a_file_present_twice_is_used_once(tmp_path, changes, count):
    images = series()
    copies = copy.deepcopy(images[-count:])
    for image in copies:
        image.update(changes)
    dicom.save(tmp_path, images + copies)
    found = scan(tmp_path)
    assert_shows(only_volume(found.studies[0]))
    assert found.studies[0].series[0].warnings == (f"Duplicate images, each used once: {count}.",)
    assert len(found.skipped) == count


@pytest.mark.parametrize(
    "stray",
    [
        {"orientation": dicom.CORONAL},
        {"orientation": dicom.SAGITTAL, "shape": (8, 8), "SeriesDescription": "scout"},
        {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
    ],
)
@pytest.mark.parametrize("seed", range(5))
def test_a_localizer_among_the_slices_is_set_aside(tmp_path, stray, seed):
    dicom.save(
        tmp_path, series(modality="CT") + series(1, depths=[1], modality="CT", **stray), seed=seed
    )
    found = scan(tmp_path)
    (study,) = found.studies
    assert_shows(only_volume(study))
    assert "ct" in study.roles
    assert "localizer" in found.skipped[0].reason


@pytest.mark.parametrize(
    ("orientation", "step_mm"),
    [
        ((1, 0, 0, 0, np.cos(0.4), -np.sin(0.4)), (0, 0, 1.5)),
        (dicom.AXIAL, (0, 0, -1.5)),
        (dicom.SAGITTAL, (1.5, 0, 0)),
        (OBLIQUE, 1.5 * np.cross(OBLIQUE[:3], OBLIQUE[3:])),
    ],
    ids=["gantry tilt", "negative spacing", "sagittal", "oblique"],
)
def test_a_sphere_stays_round_and_in_place(tmp_path, orientation, step_mm):
    centre_mm = np.array([12, -7, 30])
    along, down = np.reshape(orientation, (2, 3))
    corner_mm = centre_mm - 17 * along - 22 * down
    images = series(
        lambda at_mm: 1000 * (np.linalg.norm(at_mm - centre_mm, axis=-1) <= 10),
        positions=corner_mm + np.arange(-10, 13)[:, None] * step_mm,
        orientation=orientation,
        shape=(80, 48),
        spacing=(0.5, 0.8),
        SpacingBetweenSlices=-4,
        SliceThickness=5,
    )
    volume = only_volume(study_of(tmp_path, images))
    inside_mm = volume.grid.to_patient(np.argwhere(volume.data > 500))
    assert inside_mm.mean(axis=0) == pytest.approx(centre_mm, abs=0.15)
    assert np.cov(inside_mm.T) == pytest.approx(np.eye(3) * 10**2 / 5, abs=0.6)
    assert len(inside_mm) * volume.grid.voxel_ml == pytest.approx(4.19, rel=0.02)


def test_enhanced_frames_are_sorted_and_split(tmp_path):
    images = dicom.dwi(0) + dicom.dwi(800, lambda at: anatomy(at) - 1000)
    images += dicom.dwi(800, 750, FrameType=["DERIVED", "PRIMARY", "DIFFUSION", "ADC"])
    study = study_of(tmp_path, dicom.enhanced(images))
    volumes = volumes_of(study)
    assert list(volumes) == ["b0", "b800", "ADC"]
    assert_shows(volumes["b0"])
    assert_shows(volumes["b800"], lambda at: anatomy(at) - 1000)
    assert study.stack(study.roles["adc"]).label == "ADC"


def test_a_phase_image_is_no_time_point_and_takes_no_role(tmp_path):
    kind = {"FrameType": ["ORIGINAL", "PRIMARY", "T2", "NONE"]}
    images = series(**kind, ComplexImageComponent="MAGNITUDE")
    study = study_of(
        tmp_path, dicom.enhanced(images + series(7, **kind, ComplexImageComponent="PHASE"))
    )
    assert sorted(stack.content for stack in study.stacks) == ["other", "t2"]
    assert list(study.roles) == ["t2"]


def test_pixel_spacing_is_rows_then_columns(tmp_path):
    grid = only_volume(study_of(tmp_path, series(spacing=(1, 2), shape=(6, 10)))).grid
    assert np.ptp(grid.corners_mm, axis=0).tolist() == [20, 6, 12]


def test_pictures_without_a_position_open_with_a_warning(tmp_path):
    images = series(5, modality="OT", ImagePositionPatient=None, PixelSpacing=None)
    study = study_of(tmp_path, images)
    assert list(study.roles) == ["image"]
    assert only_volume(study).grid.shape == (4, 6, 10)
    assert "not millimetres" in study.series[0].warnings[0]


def test_a_dual_energy_map_is_not_called_hounsfield_units(tmp_path):
    study = study_of(tmp_path, series(modality="CT", RescaleType="MGML"))
    assert list(study.roles) == ["image"]
    assert only_volume(study).unit == "MGML"


def test_lossy_compression_is_warned_of(tmp_path):
    study = study_of(tmp_path, series(LossyImageCompression="01"))
    assert "not exact" in study.series[0].warnings[0]


def _layouts():
    """All 48 ways to lay slices, rows and columns along the patient's axes."""
    for order, signs in itertools.product(
        itertools.permutations(range(3)), itertools.product((1, -1), repeat=3)
    ):
        yield np.eye(3, dtype=int)[list(order)] * np.array(signs)[:, None]


@given(
    axes=st.sampled_from(list(_layouts())),
    turn=st.sampled_from([(0, 0, 0), (25, 0, 0), (10, -35, 50)]),
    numbers=st.permutations(range(4)),
    seed=st.integers(0, 99),
    packed=st.sampled_from([list, dicom.enhanced]),
    syntax=st.sampled_from([uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]),
)
def test_order_names_and_orientation_never_change_a_value(
    axes, turn, numbers, seed, packed, syntax
):
    across, down, along = axes @ Rotation.from_euler("xyz", turn, degrees=True).as_matrix()
    positions = (5, -8, 2) + np.arange(4)[:, None] * 3 * across
    images = series(positions=positions, orientation=(*along, *down))
    for image, number in zip(images, numbers, strict=True):
        image.InstanceNumber = number
    with tempfile.TemporaryDirectory() as folder:
        dicom.save(folder, packed(images), syntax, seed=seed)
        (study,) = scan(folder).studies
        volume, middle = only_volume(study), load_middle_slice(study, study.roles["image"])
    marker_mm = positions[1] + 4 * down + 2 * 7 * along
    assert volume.value_at(marker_mm) == pytest.approx(anatomy(marker_mm), abs=bool(any(turn)))
    assert_shows(volume, within=bool(any(turn)))
    assert_shows(middle, within=bool(any(turn)))
