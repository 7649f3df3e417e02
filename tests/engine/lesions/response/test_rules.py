"""PERCIST and RECIST at their limits, on numbers alone."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Grid, Mask, Role, Study, VolumeRef
from lesionlens.engine.imaging.identity import Patient
from lesionlens.engine.imaging.pet.header import SuvInputs
from lesionlens.engine.lesions.follow_up import (
    NODES,
    Decisions,
    FollowUp,
    Match,
    PetConditions,
    Reading,
    Status,
    Visit,
)
from lesionlens.engine.lesions.response.changes import Change
from lesionlens.engine.lesions.response.guards import begin_follow_up, likeliest_prior
from lesionlens.engine.lesions.response.percist import by_peaks, percist
from lesionlens.engine.lesions.response.readings import short_axis_mm
from lesionlens.engine.lesions.response.recist import by_sums, recist
from lesionlens.engine.lesions.shapes import largest_axial_diameter

PET = PetConditions(
    body=SuvInputs(91, 188, "M"), tracer="FDG", uptake_min=60, scanner="GE", reconstruction="OSEM"
)
VISIT = Visit(pet=PET, liver_suv=(2.0, 0.25))
JAMES = (1.10 * 91 - 120 * (91 / 188) ** 2) / 91


def change(name, before, after, status=Status.FOLLOWED, organ="", **decided):
    """The numbers are both its SUVpeaks and its long axes. Its short axes are half those."""

    def reading(value):
        sizes = {"long_axis_mm": value, "short_axis_mm": value / 2, "diameter_mm": value}
        return Reading(centroid_mm=(ord(name), 0, 0), volume_ml=1, suv_peak=value, **sizes)

    now = None if status is Status.RESOLVED else reading(after)
    match = Match(lesion_id=name, decisions=Decisions(**decided))
    return Change(
        name=name,
        match=match,
        status=status,
        prior=before and reading(before),
        current=now,
        suv_peak=after,
        organ=organ,
        on_ct=now,
    )


@pytest.mark.parametrize(
    ("before", "after", "category"),
    [
        (10, 7, "PMR"),
        (10, 7.01, "SMD"),
        (10, 13, "PMD"),
        (10, 12.99, "SMD"),
        (2, 1.3, "SMD"),
        (2, 1.2, "PMR"),
        (2, 2.7, "SMD"),
        (2, 2.8, "PMD"),
    ],
)
def test_a_change_needs_both_its_percentage_and_its_units(before, after, category):
    assert by_peaks(before, after) == category


def test_the_hottest_lesion_need_not_be_the_same_one():
    found = percist([change("a", 20, 5), change("b", 8, 18)], VISIT, VISIT, "bw")
    assert (found.category, found.formula) == ("SMD", "James")
    assert found.sul_peaks == pytest.approx((20 * JAMES, 18 * JAMES))
    assert [each[:6] for each in found.warnings] == ["b rose"]


def test_one_formula_serves_both_scans_with_each_ones_weight():
    lighter = replace(VISIT, pet=replace(PET, body=SuvInputs(70, None, None)))
    found = percist([change("a", 10, 10)], VISIT, lighter, "lbm_janma")
    shares = [9270 / (6680 + 216 * kg / 1.88**2) for kg in (91, 70)]
    assert (found.formula, found.sul_per_suv) == ("Janmahasatian", pytest.approx(shares))
    assert "lacks the height" in found.warnings[0] and "91 kg in the prior" in found.warnings[1]
    unknown = percist([change("a", 10, 1)], lighter, lighter, "bw")
    assert unknown.category is None and "height is missing" in unknown.reason


def test_the_liver_decides_what_is_measurable_and_what_is_complete():
    def category(each, visit=VISIT):
        return percist([each], visit, visit, "bw").category

    assert [category(change("a", suv, 2)) for suv in (3.4, 3.6)] == [None, "PMR"]
    assert category(change("a", 3.4, 9)) == "PMD"
    assert [category(change("a", 9, suv, Status.RESOLVED)) for suv in (1.9, 2.1)] == ["CMR", "PMR"]
    assert category(change("a", 3.4, 2), Visit(pet=PET)) == "PMR"


def test_a_lesion_that_was_not_compared_leaves_only_a_new_one_to_decide():
    changes = [change("a", 20, 5), change("b", None, 4, Status.UNMATCHED)]
    assert percist(changes, VISIT, VISIT, "bw").category is None
    assert recist(changes, FollowUp(), has_pet=True).category is None
    changes.append(change("c", None, 4, Status.NEW))
    assert percist(changes, VISIT, VISIT, "bw").category == "PMD"
    assert recist(changes, FollowUp(), has_pet=True).category == "PD"


@pytest.mark.parametrize(
    ("other", "word"),
    [
        (replace(VISIT, pet=replace(PET, uptake_min=76)), "uptake time"),
        (replace(VISIT, pet=replace(PET, scanner="Siemens")), "scanner"),
        (replace(VISIT, pet=replace(PET, reconstruction="FBP")), "reconstruction"),
        (replace(VISIT, pet=replace(PET, voxel_mm=(2, 2, 2))), "voxel size"),
        (replace(VISIT, liver_suv=(2.45, 0.25)), "liver"),
        (replace(VISIT, pet=replace(PET, tracer="PSMA-1007")), "tracer"),
    ],
)
def test_scans_that_are_not_comparable_say_so(other, word):
    found = percist([change("a", 20, 5)], VISIT, other, "bw")
    (warning,) = found.warnings
    assert "not comparable" in warning and word in warning
    assert found.category == (None if word == "tracer" else "PMR")


def test_scans_within_the_limits_are_comparable():
    other = Visit(
        pet=replace(PET, uptake_min=75, tracer="Fluorodeoxyglucose F^18^"), liver_suv=(2.3, 0.3)
    )
    assert percist([change("a", 20, 5)], VISIT, other, "bw").warnings == ()


@pytest.mark.parametrize(
    ("before", "after", "sums", "category"),
    [
        (50, 35, (), "PR"),
        (50, 35.1, (), "SD"),
        (50, 60, (), "PD"),
        (50, 59.9, (), "SD"),
        (20, 24.9, (), "SD"),
        (50, 50, (100, None), "PR"),
        (50, 50, (100, 40), "PD"),
    ],
)
def test_recist_falls_from_the_baseline_and_rises_from_the_smallest(before, after, sums, category):
    earlier = dict(zip(("baseline_sum_mm", "smallest_sum_mm"), sums, strict=False))
    assert by_sums(before, after, FollowUp(**earlier))[0] == category


def test_recist_takes_five_measurable_targets_and_two_an_organ():
    sizes = {"lung": (50, 40, 30), "liver": (26, 9), NODES: (48, 28), "bone": (22, 21)}
    every = [(organ, mm) for organ, each in sizes.items() for mm in each]
    changes = [change(chr(97 + n), mm, mm, organ=organ) for n, (organ, mm) in enumerate(every)]
    found = recist(changes, FollowUp(), has_pet=False)
    assert found.sums_mm == (50 + 40 + 26 + 48 / 2 + 22,) * 2


def test_a_complete_response_allows_a_small_node_and_no_other_lesion():
    gone, node = change("a", 30, 0, Status.RESOLVED), change("b", 40, 18, organ=NODES)
    assert recist([gone, node], FollowUp(), has_pet=False).category == "CR"
    assert recist([gone, node, change("c", 6, 6)], FollowUp(), has_pet=False).category == "PR"


def test_uptake_that_has_gone_is_no_diameter_of_zero_unless_the_reader_says_so():
    gone = change("a", 30, 1, Status.RESOLVED)
    assert recist([gone], FollowUp(), has_pet=True).category is None
    said = replace(gone, match=Match(lesion_id="a", decisions=Decisions(status=Status.RESOLVED)))
    assert recist([said], FollowUp(), has_pet=True).category == "CR"


def test_new_uptake_in_an_old_nodule_is_progression_by_recist_only_if_that_has_grown():
    def category(before_mm):
        new = change("a", None, 25, Status.NEW)
        match = replace(new.match, prior_on_ct=change("a", before_mm, 1).prior)
        return recist([replace(new, match=match)], FollowUp(), has_pet=True).category

    assert [category(mm) for mm in (24, 40, 4)] == ["SD", "PR", "PD"]


def test_a_new_nodule_without_uptake_is_no_metabolic_progression():
    changes = [change("a", 20, 5), replace(change("b", None, 1, Status.NEW), is_avid=False)]
    found = percist(changes, VISIT, VISIT, "bw")
    assert found.category == "PMR" and "without uptake" in found.warnings[0]
    assert recist(changes, FollowUp(), has_pet=True).category == "PD"


def test_the_fragments_of_one_target_add_up():
    one = change("a", 40, 15)
    other = replace(change("b", 40, 20), prior=one.prior)
    assert recist([one, other], FollowUp(), has_pet=False).sums_mm == (40, 35)


@given(st.floats(0, np.pi), st.floats(5, 12))
def test_the_short_axis_of_an_ellipse_in_any_direction(angle, half_mm):
    grid = Grid((3, 90, 70), (3, 0.6, 0.8), (-28, -27, -3))
    x, y, _ = np.moveaxis(grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    mask = Mask((along / 22) ** 2 + (across / half_mm) ** 2 <= 1, grid)
    assert short_axis_mm(mask, largest_axial_diameter(mask)) == pytest.approx(2 * half_mm, abs=1.3)


NOW = Study("1", Patient("7", "Doe, Jo", sex="F"), "2024-05-01", roles={Role.CT: VolumeRef("1")})


@pytest.mark.parametrize(
    ("fields", "word"),
    [
        ({"patient": Patient("8", "Doe, Jo")}, "another patient"),
        ({"patient": Patient("7", "Doe, Jo", sex="M")}, "another patient"),
        ({"date": "2024-05-02"}, "later"),
    ],
)
def test_another_patient_or_order_is_refused_and_never_forgotten(fields, word):
    prior = replace(NOW, **{"uid": "2", "date": "2023-01-01", **fields})
    with pytest.raises(InputError, match=word):
        begin_follow_up(NOW, prior)
    (warning,) = begin_follow_up(NOW, prior, as_given=True).cautions
    assert word in warning


def test_the_likeliest_prior_is_the_latest_earlier_study_of_the_same_kind():
    dated = [replace(NOW, date=f"{year}-01-01") for year in (2025, 2022, 2023)]
    mri = replace(NOW, date="2024-04-01", roles={Role.T2: VolumeRef("1")})
    assert likeliest_prior(NOW, [*dated, mri]) is dated[2]


def test_studies_of_two_kinds_are_refused():
    with pytest.raises(InputError, match="no kind of image in common"):
        begin_follow_up(NOW, replace(NOW, roles={Role.T2: VolumeRef("1")}), as_given=True)
