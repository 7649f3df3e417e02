import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from lesionlens.engine.anatomy.gland import (
    distance_from_gland_mm,
    gland_medians,
    gland_size,
    why_outside,
)
from lesionlens.engine.anatomy.location import SECTORS, locate
from lesionlens.engine.anatomy.zones import Zone, zone_masks
from lesionlens.engine.doubts import Code
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.preparing import prepare
from lesionlens.engine.lesions.shapes import ball
from tests.support.glands import ellipsoid, gland_exam, restacked_exam

EXAM = gland_exam()
PLACES = {
    (-16, 12, 0): "right mid PZpl",
    (5, 17, 0): "left mid PZpm",
    (23, -3, 0): "left mid PZa",
    (8, -6, 12): "left base TZa",
    (-7, 3, -9): "right apex TZp",
    (0, -18, 0): "midline mid AFS",
    (-4, 8, 15): "right base CZ",
}


def test_size():
    size = gland_size(EXAM)
    assert size.volume_ml == pytest.approx(4 / 3 * np.pi * 25 * 20 * 21 / 1000, rel=0.02)
    assert size.diameters_mm == pytest.approx((50, 40, 42), abs=3)


def test_medians_leave_out_blank_voxels():
    adc = EXAM.volume("adc")
    blanked = Volume(np.where(adc.data < 1650, np.float32(0), adc.data), adc.grid)
    assert gland_medians(EXAM)["dwi"] == pytest.approx(19, abs=1)
    exam = replace(EXAM, volumes={**EXAM.volumes, "adc": blanked})
    assert gland_medians(exam)["adc"] == pytest.approx(1800, rel=0.02)


@settings(max_examples=8)
@given(
    st.permutations(range(3)),
    st.tuples(*[st.booleans()] * 3),
    st.tuples(*[st.floats(-15, 15)] * 3),
)
def test_locations_follow_the_gland_however_it_lies_and_is_stored(order, flips, degrees):
    rigid = np.eye(4)
    rigid[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    rigid[:3, 3] = (-30, 12, 70)
    exam = restacked_exam(EXAM, order, flips)
    exam = replace(
        exam,
        volumes={role: each.moved(rigid) for role, each in exam.volumes.items()},
        gland=Mask(exam.gland.data, exam.gland.grid.moved(rigid)),
    )
    found = [str(locate(exam, tuple((rigid @ (*at, 1))[:3]))) for at in PLACES]
    assert found == list(PLACES.values())
    assert gland_size(exam).diameters_mm == pytest.approx(gland_size(EXAM).diameters_mm)


def test_the_zones_part_the_gland_into_the_38_sectors():
    assert np.array_equal(sum(mask.data for mask in zone_masks(EXAM).values()), EXAM.gland.data)
    met = {locate(EXAM, tuple(at)).sectors[0] for at in EXAM.gland.positions_mm[::11]}
    assert met == set(SECTORS)
    assert len(SECTORS) == 38


def test_t2_sets_the_peripheral_zones_thickness():
    def peripheral_ml(inner_mm):
        t2 = EXAM.reference
        inner = ellipsoid((0, -5, 0), inner_mm, t2.grid).data
        image = Volume(np.float32(np.where(inner, 250, 450)), t2.grid)
        return zone_masks(replace(EXAM, volumes={"t2": image}))[Zone.PZ].volume_ml

    assert peripheral_ml((15, 12, 19)) > 1.4 * peripheral_ml((22, 19, 21))


def test_a_dark_lesion_stays_in_the_peripheral_zone():
    exam = gland_exam(((-13, 13, 0), 5))
    assert locate(exam, ball(exam.reference.grid, (-13, 13, 0), 5)).zone == Zone.PZ


def test_a_region_lists_its_sectors_with_the_main_one_first():
    location = locate(EXAM, ball(EXAM.reference.grid, (1, 16, 0), 4)).as_json()
    assert location == {
        "side": "midline",
        "level": "mid",
        "zone": "PZ",
        "sectors": ["left mid PZpm", "right mid PZpm"],
    }


@pytest.mark.parametrize("away_mm", [0, 3, 8, 60])
def test_extension_is_allowed_for(away_mm):
    point_mm = (25 + away_mm, 0, 0)
    assert distance_from_gland_mm(EXAM, point_mm) == pytest.approx(away_mm, abs=0.6)
    doubt = why_outside(EXAM, point_mm)
    assert (doubt and doubt.code) == (Code.OUTSIDE_GLAND if away_mm > 5 else None)
    assert (locate(EXAM, point_mm) is None) == (away_mm > 5)


def test_without_a_gland_nothing_is_claimed():
    exam = replace(EXAM, gland=None)
    assert locate(exam, (0, 0, 0)) is why_outside(exam, (90, 0, 0)) is None
    assert gland_medians(exam) == {}
    with pytest.raises(InputError, match="not been outlined"):
        gland_size(exam)


@pytest.mark.parametrize("radius_mm", [0.1, 2.5])
def test_a_gland_whose_drawing_has_only_begun(radius_mm):
    exam = replace(EXAM, gland=ball(EXAM.reference.grid, (0, 0, 0), radius_mm))
    prepare(exam)
    assert locate(exam, (0, 0, 0)).level == "mid"


def test_what_is_prepared_does_not_keep_the_exam_alive():
    exam = replace(EXAM)
    prepare(exam)
    alive = weakref.ref(exam)
    del exam
    gc.collect(0)
    assert alive() is None
