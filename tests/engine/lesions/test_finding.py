import math
from dataclasses import replace

import pytest

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.lesions.centre import centre_of
from lesionlens.engine.lesions.finding import find
from lesionlens.engine.lesions.measurements import measure
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.outline_settings import Threshold
from lesionlens.engine.lesions.suggestions import caption
from tests.support.glands import gland_exam
from tests.support.scenes import HOT_MM, PET_GRID, WARM_MM, blob, pet_exam, volume


def test_the_glands_lesions_best_first_and_nothing_outside_it():
    large_mm, small_mm = (-12, 10, 0), (8, -6, 3)
    exam = gland_exam((small_mm, 3.5), (large_mm, 7), ((40, 0, 0), 7))
    first, second = find(exam)
    assert math.dist(first.point_mm, large_mm) < 2
    assert math.dist(second.point_mm, small_mm) < 2
    assert first.score > second.score
    assert centre_of(exam, outline(exam, first.point_mm)) == first.point_mm


def test_a_plain_gland_has_no_suggestion():
    assert find(gland_exam()) == ()


@pytest.mark.parametrize(("rule", "count"), [("41%", 2), ("SUV2.5", 2), ("SUV6", 1), ("SUV11", 0)])
def test_hot_spots_follow_the_rule(rule, count):
    found = find(pet_exam(), Threshold.parse(rule))
    assert [each.point_mm for each in found] == [HOT_MM, WARM_MM][:count]
    assert [each.score for each in found] == pytest.approx([10, 5][:count], abs=0.01)


def test_a_region_with_two_peaks_is_one_suggestion():
    data = blob(PET_GRID, (0, 0, 0), 10) + blob(PET_GRID, (22.5, 0, 0), 9)
    assert len(find(pet_exam(data))) == 1
    assert len(find(pet_exam(data), Threshold(70))) == 2


def test_a_pet_without_suv_takes_percentages_only():
    exam = Exam({"pet": replace(pet_exam(scale=0.01).volume("suv"), unit="Bq/mL")})
    assert [each.point_mm for each in find(exam)] == [HOT_MM, WARM_MM]
    with pytest.raises(InputError, match="no SUV"):
        find(exam, Threshold(2.5, "suv"))


def test_refusals_say_what_is_lacking():
    mri = gland_exam()
    for exam, message in (
        (Exam({"ct": volume(blob(PET_GRID, HOT_MM, 1), PET_GRID)}), "neither"),
        (replace(mri, volumes={"t2": mri.volume("t2")}), "no ADC or high-b DWI"),
        (Exam({"adc": mri.volume("adc")}), "no axial T2"),
        (replace(mri, gland=None), "gland"),
    ):
        with pytest.raises(InputError, match=message):
            find(exam)


def test_a_suggestion_is_placed_as_its_lesion_will_be():
    exam = gland_exam(((4, -8, 0), 9))
    (found,) = find(exam)
    assert caption(exam, found).startswith(
        str(measure(exam, outline(exam, found.point_mm)).location)
    )
