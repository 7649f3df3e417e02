import re

import numpy as np
import pytest

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.shapes import separate_parts
from lesionlens.engine.mrmc.figures_of_merit import figures_of_merit
from lesionlens.engine.reader_study import schedule
from lesionlens.engine.reader_study.copies import copy_for, merge
from lesionlens.engine.reader_study.model_accuracy import model_accuracy
from lesionlens.engine.reader_study.plan import HitRule, LockedModel
from lesionlens.engine.reader_study.report import write_report
from lesionlens.engine.reader_study.results import results_of
from lesionlens.engine.reader_study.scoring import lesion_hit, score
from lesionlens.engine.reader_study.setup import with_deviation
from lesionlens.engine.reader_study.study import Candidate, Mark, Reading, now
from lesionlens.engine.reader_study.truth import TrueLesion
from tests.support.reader_study import ASTRAY, HIT, locked, read, read_by_all

BALLS = [
    TrueLesion(centre_mm=(0, 0, 0), radius_mm=4),
    TrueLesion(centre_mm=(14, 0, 0), radius_mm=2),
]


@pytest.mark.parametrize(
    ("point_mm", "rule", "hit"),
    [
        ((0, 0, 9), HitRule(), 0),
        ((0, 0, 9.01), HitRule(), None),
        ((0, 0, 9), HitRule(of="centre"), None),
        ((0, 3, 4), HitRule(of="centre"), 0),
        ((7.5, 0, 0), HitRule(), 0),
        ((8.5, 0, 0), HitRule(), 1),
    ],
)
def test_a_mark_finds_the_nearest_lesion_within_reach(point_mm, rule, hit):
    assert lesion_hit(point_mm, BALLS, rule) == hit


def test_the_distance_to_a_mask_is_in_millimetres_on_any_grid():
    data = np.zeros((3, 4, 5), dtype=bool)
    data[1, 2, 3] = True
    sagittal = Grid(data.shape, (4, 1, 0.5), (10, 20, 30), ((1, 0, 0), (0, 0, -1), (0, 1, 0)))
    lesion = TrueLesion.model_validate_json(
        TrueLesion.outlined(Mask(data, sagittal)).model_dump_json()
    )
    assert lesion.centre_mm == (14, 21.5, 28)
    assert lesion.to_edge_mm((15.9, 21.5, 28)) == 0
    assert lesion.to_edge_mm((19, 25.75, 28)) == pytest.approx(5)


def test_a_label_is_split_into_lesions_but_keeps_its_crumbs():
    data = np.zeros((3, 4, 30), dtype=bool)
    data[1, 1:3, 0:4] = data[1, 1, 7] = data[1, 1:3, 20:25] = True
    parts = separate_parts(Mask(data, Grid(data.shape, (3, 1, 1))), 255)
    assert [part.data.sum() for part in parts] == [10, 9]


def test_a_second_mark_on_a_lesion_is_not_false():
    marks = [Mark(point_mm=HIT, rating=2), Mark(point_mm=(0, 1, 0), rating=5)]
    scored = score([*marks, Mark(point_mm=ASTRAY, rating=3)], BALLS, HitRule())
    assert scored.lesion_ratings == (5, None)
    assert [mark.rating for mark in scored.false_marks] == [3]


def test_readings_become_ratings_without_the_practice_case():
    results = results_of(read_by_all(locked()))
    assert results.ratings.notes == ()
    assert len(results.ratings.truth.cases) == 6
    assert figures_of_merit(results.ratings, "wAFROC") == pytest.approx(
        np.array([[7 / 9] * 2, [1] * 2])
    )
    mistakes = {(each.case.name, each.arm, each.rating) for each in results.mistakes}
    assert mistakes == {("patient-0", "unaided", None), ("patient-3", "unaided", 2)}


def test_a_reader_with_an_unread_case_is_left_out():
    study = locked()
    nearly = read(copy_for(study, "Bo"), steps=13)
    (last,) = schedule.steps_left(nearly)
    seen = schedule.with_reading(nearly, Reading(case=last.case.key, arm=last.arm, started=now()))
    study = merge(study, seen)
    with pytest.raises(InputError, match="No reader has finished"):
        results_of(study)
    ratings = results_of(merge(study, read(copy_for(study, "Ann")))).ratings
    assert ratings.readers == ("Ann",)
    assert ratings.notes == ("Bo has finished 13 of 14 readings, and is left out.",)


def test_a_case_that_one_reader_could_not_read_is_left_out_for_all():
    study = locked()
    skipped = Reading(case="k4", arm="unaided", started=now(), finished=now(), skipped="Motion")
    study = merge(study, schedule.with_reading(copy_for(study, "Bo"), skipped))
    ratings = results_of(read_by_all(study)).ratings
    assert ratings.readers == ("Ann", "Bo") and "patient-4" not in ratings.truth.cases
    assert "Case 5 is left out" in ratings.notes[0] and "Motion" in ratings.notes[0]


def test_a_short_washout_and_a_change_after_the_lock_are_deviations():
    study = locked(design="counterbalanced")
    assert results_of(read_by_all(study, days_apart=28)).ratings.notes == ()
    hurried = read_by_all(study, days_apart=27)
    edited = hurried.model_copy(update={"plan": study.plan.model_copy(update={"fom": "HrAuc"})})
    notes = " ".join(results_of(edited).ratings.notes)
    assert "changed after the lock" in notes and notes.count("before the washout ended") == 2


def test_the_report_keeps_the_model_apart_and_names_as_text(tmp_path):
    model = LockedModel(name="spots", folder="spots", content_hash="abc123", threshold=0.5)
    study = read_by_all(locked(readers=["<b>Ann", "$Bo^$"], model=model, margin=0.05))
    before = results_of(study).ratings

    def asked(reading):
        said = {"k0": 0.3, "k1": 0.8, "k2": 0.9, "k3": 0.4, "k4": 0.1, "k5": None, "k6": 1}
        candidates = (Candidate(point_mm=HIT, probability=said[reading.case]),)
        return reading.model_copy(update={"candidates": candidates * (reading.arm == "aided")})

    readings = {reader: tuple(map(asked, own)) for reader, own in study.readings.items()}
    results = results_of(
        with_deviation(study.model_copy(update={"readings": readings}), "A <lamp>")
    )
    accuracy = model_accuracy(results)
    assert (accuracy.on_lesions, accuracy.elsewhere, accuracy.withheld) == (6, 4, 2)
    assert (accuracy.auc.value, accuracy.sensitivity.value) == pytest.approx((5 / 6, 2 / 3))
    assert np.array_equal(results.ratings.case_ratings, before.case_ratings)

    write_report(results, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    for expected in (
        "abc123",
        "within 5 mm",
        "14 of 14",
        "A &lt;lamp&gt;",
        "Non-inferiority of aided",
    ):
        assert expected in page
    assert "0.833" in page.partition("where readers asked it")[2] and "<b>Ann" not in page


@pytest.mark.parametrize("better", ["aided", "unaided"])
def test_the_report_gives_every_difference_one_way_round_and_within_one(tmp_path, better):
    def marks_of(reader):
        def marks(step):
            finds = step.case.key < (
                "k3" if step.arm == better else "k1" if reader == "Ann" else "k0"
            )
            return [Mark(point_mm=HIT, rating=4)] * finds

        return marks

    study = locked(margin=0.05)
    for reader in study.readers:
        study = merge(study, read(copy_for(study, reader), marks_of(reader)))
    write_report(results_of(study), tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text().replace("−", "-")
    told = re.findall(r"(\w+) - (\w+)(?:\) of|\) was|:) (\S+) \(95% CI (\S+) to (\S+)\)", text)
    assert len(told) == 2
    for a, b, value, lower, upper in told:
        assert (a, b, float(value) > 0) == ("aided", "unaided", better == "aided")
        assert -1 <= float(lower) < float(upper) <= 1
    sensitivity = re.search(r"Case sensitivity(?:</td><td>([^ ]+)[^<]*){3}", text)[1]
    assert "<th>aided - unaided" in text and (float(sensitivity) > 0) == (better == "aided")
