"""Finding lesions again in moved and altered copies of real studies."""

from dataclasses import replace

import numpy as np
import pytest

from lesionlens import engine
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.follow_up import conclusions, sections
from lesionlens.engine.imaging import Choices, Role
from lesionlens.engine.imaging.pet.header import SuvInputs, SuvSettings
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.follow_up import Decisions, Match, Status
from lesionlens.engine.lesions.outline import outline_each
from lesionlens.engine.lesions.outline_settings import OutlineSettings, Threshold
from lesionlens.engine.lesions.pirads import PiradsScores
from lesionlens.engine.lesions.response.comparison import compare
from lesionlens.engine.lesions.response.motion import Motion
from lesionlens.engine.lesions.response.pairing import Pairing
from lesionlens.engine.store.study_store import StudyStore
from lesionlens.engine.store.work import Work
from tests.support.visits import (
    HILAR_MM,
    LOWER_MM,
    LUNG_MM,
    altered,
    followed,
    later,
    moved,
    painted,
    rigid,
    scaled,
    spot,
)

MOTION = rigid((14, -9, 120), 4)
CANCER_MM = (-3.5, -4.2, -40.5)


@pytest.fixture(scope="module")
def pet(shared):
    """From the liver up, without the air around."""
    whole = engine.open_study(shared / "petct/ACRIN-042/PET_AC")
    box = (slice(35, 125), slice(34, 90), slice(24, 104))
    return replace(whole, volumes={Role.SUV: whole.volume(Role.SUV).cropped(box)})


@pytest.fixture(scope="module")
def marked(pet):
    return Findings.of(outline_each(pet, [HILAR_MM, LOWER_MM]))


def statuses(comparison):
    return [each.status for each in comparison.changes]


def decided(findings, lesion, **fields):
    match = Match(lesion_id=lesion.id, decisions=Decisions(**fields))
    return replace(findings, follow_up=findings.follow_up.with_match(match))


def test_a_place_is_found_again_though_the_images_are_resampled_and_noisy(pet):
    suv, motion = pet.volume(Role.SUV), rigid((9, -13, 31), 5)
    seen = suv.moved(motion).resampled(suv.grid)
    noise = np.random.default_rng(0).normal(1, 0.15, seen.data.shape).astype(np.float32)
    now = replace(pet, volumes={Role.SUV: replace(seen, data=seen.data * noise)})
    here_mm = moved(HILAR_MM, motion)
    assert moved(here_mm, Motion(now, pet).to_prior(here_mm)) == pytest.approx(HILAR_MM, abs=2)


def test_the_priors_lesions_are_carried_across_and_parted_as_they_were(pet, marked):
    now = later(altered(pet, Role.SUV, lambda values, _: values / 2), MOTION)
    pairing = Pairing(now, pet.study, pet, marked)
    findings, comparison = followed(now, pet, pairing=pairing)
    assert [each.name for each in findings.kept] == ["Lesion 1", "Lesion 2"]
    for change in comparison.changes:
        assert change.current.volume_ml == pytest.approx(change.prior.volume_ml)
        assert change.current.suv_peak == pytest.approx(change.prior.suv_peak / 2)

    findings, comparison = followed(
        now, pet, findings.without(findings.kept[0].id), pairing=pairing
    )
    assert statuses(comparison) == [Status.FOLLOWED, Status.UNMARKED]
    assert comparison.percist.sul_peaks[1] == pytest.approx(comparison.percist.sul_peaks[0] / 2)


def test_a_lesion_that_has_vanished_gets_no_outline(pet, marked):
    now = later(altered(pet, Role.SUV, scaled(0, HILAR_MM, LOWER_MM, radius_mm=45)), MOTION)
    findings, comparison = followed(now, pet, marked=marked)
    assert (findings.lesions, statuses(comparison)) == ((), [Status.RESOLVED] * 2)
    assert comparison.percist.category == "CMR"


def test_what_is_left_beside_a_click_on_background_is_no_complete_response(pet):
    gone = scaled(0, HILAR_MM, LOWER_MM, radius_mm=45)
    left = spot(np.add(LOWER_MM, (0, 0, 13)), 9, sigma_mm=3)
    now = later(altered(pet, Role.SUV, lambda *both: left(gone(*both), both[1])))
    clicked = engine.outline(now, tuple(np.add(LOWER_MM, (0, 0, -10))))
    _, comparison = followed(now, pet, [clicked])
    assert (statuses(comparison), comparison.percist.category) == ([Status.UNMARKED], "PMR")


def test_new_uptake_is_pointed_out_until_it_is_marked(pet):
    now = later(altered(pet, Role.SUV, spot(LUNG_MM, 10)), MOTION)
    lesions = outline_each(now, [moved(at, MOTION) for at in (HILAR_MM, LUNG_MM)])
    findings, comparison = followed(now, pet, lesions)
    assert (statuses(comparison), comparison.unmarked_mm) == ([Status.FOLLOWED, Status.NEW], ())
    comparison = compare(now.study, now, findings.without(lesions[1].id))
    assert comparison.percist.category == "SMD"
    assert comparison.unmarked_mm[0] == pytest.approx(moved(LUNG_MM, MOTION), abs=3)


def test_a_lesion_beyond_the_priors_field_is_not_called_new(pet):
    suv = pet.volume(Role.SUV)
    lower = replace(
        pet, volumes={Role.SUV: suv.cropped((slice(0, 65), slice(0, 56), slice(0, 80)))}
    )
    _, comparison = followed(later(pet), lower, outline_each(pet, [HILAR_MM, (-12, -40, 19)]))
    assert statuses(comparison) == [Status.FOLLOWED, Status.UNMATCHED]
    assert comparison.percist.category is None


def test_after_a_failed_registration_only_the_readers_match_counts(pet):
    def noise(values, positions_mm):
        return spot(LUNG_MM, 20)(np.random.default_rng(0).random(values.shape), positions_mm)

    prior, now = altered(pet, Role.SUV, noise), later(pet)
    pairing = Pairing(now, pet.study, prior)
    findings, comparison = followed(now, prior, [engine.outline(now, HILAR_MM)], pairing=pairing)
    assert (statuses(comparison), comparison.percist.category) == ([Status.UNMATCHED], None)
    assert "could not be registered" in comparison.warnings[0]
    findings = decided(findings, findings.kept[0], prior_mm=LUNG_MM)
    _, comparison = followed(now, prior, findings, pairing=pairing)
    assert (statuses(comparison), comparison.percist.category) == ([Status.FOLLOWED], "PMD")


def test_a_saved_follow_up_gives_the_report_and_never_a_stale_number(pet):
    def cells(exam, findings, **options):
        case = ExportedCase(study=exam.study, exam=exam, findings=findings, **options)
        section = sections(case)[1]
        assert section.figure().axes[0].patches
        return {row[1]: row[2:4] for row in section.table}, " ".join(section.lines)

    now = later(pet)
    lesion = replace(engine.outline(now, HILAR_MM), name="ACRIN-NSCLC-FDG-PET-042's")
    StudyStore(now.study).save(Work(findings=followed(now, pet, [lesion])[0]))
    findings = StudyStore(now.study).load().findings
    table, text = cells(now, findings)
    assert table["Volume, mL"] == ("5.68", "5.68") and table["SULpeak"] == ("25.34", "25.34")
    assert "SMD" in text and "1960-01-16" in text
    assert [*conclusions(ExportedCase(study=now.study, exam=now, findings=findings))] == [
        "PERCIST 1.0: SMD, stable metabolic disease. See the cautions under Response."
    ]

    tighter = engine.outline(now, HILAR_MM, OutlineSettings(threshold=Threshold(50)))
    table, text = cells(
        now, findings.with_lesion(lesion.with_outline_of(tighter)), hide_identity=True
    )
    assert table["Volume, mL"] == ("5.68", f"{tighter.mask.volume_ml:.2f}")
    assert "outlined another way" in text and "1960" not in text and "042" not in text

    doubled = Choices(suv=SuvSettings("bsa", SuvInputs(dose_mbq=2 * 588.802304)))
    table, text = cells(engine.open_study(choose(now.study, doubled)), findings)
    assert table["SULpeak"] == ("25.34", "12.67") and "PMR" in text


def test_a_prostate_lesion_is_followed_with_its_category_and_may_be_new_or_gone(shared):
    exam = engine.open_study(
        shared / "prostate/ProstateX-0015", roles=(Role.T2, Role.ADC, Role.DWI)
    )
    motion = rigid((6, -11, 45), 5)
    scored = replace(engine.outline(exam, CANCER_MM), pirads=PiradsScores(zone="transition", t2=4))
    darker = altered(exam, Role.ADC, lambda values, _: 0.9 * values)
    (change,) = followed(later(darker, motion), exam, marked=Findings.of([scored]))[1].changes
    assert (change.prior.category, change.current.category) == (5, None)
    assert change.current.volume_ml == pytest.approx(change.prior.volume_ml, rel=0.2)
    assert change.current.adc == pytest.approx(0.9 * change.prior.adc, rel=0.05)

    unlike = later(altered(exam, Role.T2, lambda values, _: values[::-1, ::-1]), motion)
    _, comparison = followed(unlike, exam, marked=Findings.of([scored]))
    assert "by their glands" in comparison.warnings[0]
    assert comparison.current.gland_ml == pytest.approx(comparison.prior.gland_ml)
    assert comparison.changes[0].current.adc == pytest.approx(change.prior.adc, rel=0.15)

    clear, medians = exam, engine.measure(exam, scored).gland_medians
    for role in exam.volumes:
        clear = painted(clear, role, scored.mask.centroid_mm, 24, medians[role])
    gone = followed(later(clear, motion), exam, marked=Findings.of([scored]))[1]
    assert statuses(gone) == [Status.RESOLVED]
    assert statuses(followed(later(exam), clear, [scored])[1]) == [Status.NEW]


def test_a_lung_that_has_moved_within_the_body_is_followed_there(lung_phantom):
    prior = engine.open_study(lung_phantom.folder / "02")
    point_mm = lung_phantom.lesions[0].centre_mm

    def breathed(values, positions_mm):
        return np.where(positions_mm[..., 0] < -25, np.roll(values, 4, axis=0), values)

    motion, here_mm = Motion(altered(prior, Role.CT, breathed), prior), np.add(point_mm, (0, 0, 12))
    assert moved(point_mm, motion.whole.rigid) != pytest.approx(here_mm, abs=3)
    assert moved(here_mm, motion.to_prior(tuple(here_mm))) == pytest.approx(point_mm, abs=1.5)


def test_a_spot_that_breathing_has_shifted_is_not_new_but_one_beside_a_neighbour_is(pet):
    prior, beside_mm = altered(pet, Role.SUV, spot(LUNG_MM, 12, 3.5)), np.add(LUNG_MM, (0, 0, 20))
    for before, status in ((pet, Status.FOLLOWED), (prior, Status.NEW)):
        now = later(altered(before, Role.SUV, spot(beside_mm, 12, 3.5)))
        assert statuses(followed(now, prior, [engine.outline(now, tuple(beside_mm))])[1]) == [
            status
        ]
