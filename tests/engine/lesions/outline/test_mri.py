import math
from dataclasses import replace

import numpy as np
import pytest

from lesionlens.engine.doubts import Code
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.registration import align
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.centre import centre_of
from lesionlens.engine.lesions.editing import paint
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import measure
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.outline_settings import OutlineSettings
from lesionlens.engine.lesions.shapes import ball, distances_mm
from lesionlens.engine.models.segmenter.gland import with_gland
from tests.support.glands import dice, gland_exam, restacked_exam

AT_MM = (-10, 6, 0)
EXAM = gland_exam((AT_MM, 7))
GRID = EXAM.reference.grid


def test_every_click_in_a_lesion_gives_one_outline_and_centre():
    lesions = [outline(EXAM, at) for at in (AT_MM, (-16, 6, 0), (-10, 3, 6), (-5, 10, -3))]
    assert dice(ball(GRID, AT_MM, 7), lesions[0].mask) > 0.85
    assert {dice(lesions[0].mask, each.mask) for each in lesions} == {1}
    (centre_mm,) = {centre_of(EXAM, each) for each in lesions}
    assert math.dist(centre_mm, AT_MM) < 1.5
    assert not lesions[0].is_marker


def test_the_outline_does_not_depend_on_how_the_images_are_stored():
    other = outline(restacked_exam(EXAM, (2, 0, 1), (1, 0, 1)), AT_MM)
    assert dice(outline(EXAM, AT_MM).mask, other.mask) > 0.99


@pytest.mark.parametrize("roles", [("t2",), ("t2", "adc"), ("t2", "dwi")])
def test_it_needs_no_more_than_t2(roles):
    exam = replace(EXAM, volumes={role: EXAM.volume(role) for role in roles})
    assert dice(ball(GRID, AT_MM, 7), outline(exam, AT_MM).mask) > 0.75


def test_a_tumour_that_fills_most_of_its_zone_still_stands_out():
    exam = gland_exam(((0, -4, 0), 16))
    assert dice(ball(GRID, (0, -4, 0), 16), outline(exam, (0, -4, 0)).mask) > 0.85


def test_neighbours_stay_apart():
    exam = gland_exam((AT_MM, 6), ((6, 0, 0), 6))
    assert dice(outline(exam, AT_MM).mask, outline(exam, (6, 0, 0)).mask) == 0


def test_an_outline_ends_next_to_the_gland_and_says_so():
    lesion = outline(gland_exam(((19, 0, 0), 14)), (18, 0, 0))
    assert 27 < lesion.mask.positions_mm[:, 0].max() <= 30
    assert [each.code for each in lesion.warnings] == [Code.OUTLINE]


def test_the_slider_and_the_box():
    small, usual, large = (
        outline(EXAM, AT_MM, OutlineSettings(grow=grow)).mask.volume_ml for grow in (-1, 0, 1)
    )
    assert 0 < small < usual < large
    boxed = outline(EXAM, AT_MM, OutlineSettings(box_mm=6)).mask
    assert np.abs(boxed.positions_mm - AT_MM).max() <= 4


@pytest.mark.parametrize(
    ("point_mm", "code"),
    [((10, -5, 0), Code.NOTHING_STANDS_OUT), ((40, 0, 0), Code.OUTSIDE_GLAND)],
)
def test_a_marker_has_no_size_until_the_reader_shapes_it(point_mm, code):
    marker = outline(gland_exam(((40, 0, 0), 6)), point_mm)
    assert [each.code for each in marker.warnings] == [code]
    assert marker.is_marker
    assert marker.mask.volume_ml < 0.1
    assert centre_of(EXAM, marker) == point_mm
    assert measure(EXAM, marker).size_mm is None
    drawn = paint(marker, GRID, [point_mm], 6)
    assert measure(EXAM, drawn).size_mm == pytest.approx(12, abs=1)


def test_the_centre_of_a_ring_lies_in_it():
    ring = Mask(np.abs(distances_mm(GRID, (0, 0, 0)) - 12) < 3, GRID)
    assert ring.contains(centre_of(EXAM, Lesion(point_mm=(0, 0, 0), mask=ring)))
    assert centre_of(EXAM, Lesion(point_mm=(1, 2, 3))) == (1, 2, 3)


def test_the_phantoms_lesion(prostate_phantom):
    exam, (known,) = (
        with_gland(align(open_exam(prostate_phantom.folder)[1])),
        prostate_phantom.lesions,
    )
    lesion = outline(exam, known.centre_mm)
    measured = measure(exam, lesion)
    assert measured.diameter_mm == pytest.approx(known.diameter_mm, abs=2.5)
    assert math.dist(centre_of(exam, lesion), known.centre_mm) < 2
    assert str(measured.location).startswith("right mid PZp")
