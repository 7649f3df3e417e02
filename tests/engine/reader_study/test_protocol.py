from datetime import timedelta

import pytest

from lesionlens.engine.errors import InputError, ModelError
from lesionlens.engine.reader_study import schedule, setup, sitting
from lesionlens.engine.reader_study.copies import copy_for, merge
from lesionlens.engine.reader_study.study import Mark, Reading, now
from tests.support.models import write_model
from tests.support.reader_study import HIT, draft, locked, read


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("models") / "spots")


def changed_case(study, **fields):
    return setup.with_cases(study, [study.cases[0].model_copy(update=fields), *study.cases[1:]])


def test_locking_records_the_model_and_forbids_changes(model):
    study = setup.lock(draft(margin=0.05), model)
    assert study.plan.model.content_hash == model.content_hash
    assert study.lock.fingerprint == study.fingerprint() != draft(margin=0.1).fingerprint()
    with pytest.raises(InputError, match="locked"):
        setup.with_plan(study, study.plan, ["Cy"])
    with pytest.raises(InputError, match="locked"):
        setup.with_cases(study, study.cases[1:])


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (changed_case(draft(), patient_ids=("other", "p2")), "trained on .* patient-0"),
        (changed_case(draft(), phantom=False), "not trained on patients"),
        (changed_case(draft(), roles=("t2", "dwi")), "patient-0 has no ADC"),
        (draft(readers=["Ann", "ann "]), "Two readers"),
        (draft(readers=[]), "from 1 to"),
        (draft(positive_from=6), "scale runs from 1 to 5"),
        (setup.with_cases(draft(), draft().cases[:4]), "3 diseased and 1 non-diseased"),
    ],
)
def test_a_faulty_draft_cannot_be_locked(model, where_trained, study, message):
    with pytest.raises(InputError, match=message):
        setup.lock(study, model)


def test_the_same_images_cannot_be_two_cases():
    with pytest.raises(InputError, match="same images"):
        changed_case(draft(), study_uid="1.2.4")


def test_a_sitting_needs_the_very_model_that_was_locked(tmp_path):
    copy = copy_for(setup.lock(draft(), write_model(tmp_path / "spots")), "Ann")
    (tmp_path / "elsewhere").mkdir()
    moved = (tmp_path / "spots").rename(tmp_path / "elsewhere" / "spots")
    write_model(tmp_path / "spots", threshold=0.4)
    assert sitting.model_for(copy.plan, moved.parent / "Ann.llreader").folder == moved
    with pytest.raises(ModelError, match="not on this computer"):
        sitting.model_for(copy.plan, tmp_path / "Ann.llreader")


def order(study, reader):
    return [(step.case.key, step.arm) for step in schedule.steps(copy_for(study, reader))]


def test_orders_are_seeded_and_differ_between_readers():
    first = order(locked(), "Ann")
    assert first == order(locked(), "Ann")
    assert first != order(locked(), "Bo") and first != order(locked(seed=1), "Ann")
    assert first[0][0] == "k6"
    assert first[::2] == [(key, "unaided") for key, _ in first[1::2]]
    assert len(set(first)) == 14


def test_half_the_readers_begin_with_each_arm_and_sittings_have_their_own_order():
    study = locked(readers="ABCDEF", design="counterbalanced")
    orders = [order(study, reader) for reader in study.readers]
    assert sorted(each[0][1] for each in orders) == ["aided"] * 3 + ["unaided"] * 3
    assert all(len({arm for _, arm in each[:7]}) == 1 for each in orders)
    assert [key for key, _ in orders[0][:7]] != [key for key, _ in orders[0][7:]]


def test_the_second_sitting_waits_28_days_and_inherits_no_marks(monkeypatch):
    study = locked(design="counterbalanced")
    reader = next(each for each in study.readers if not schedule.is_aided_first(study, each))
    copy = read(copy_for(study, reader), steps=7)
    second = schedule.steps_left(copy)
    assert not any(schedule.starting_point(copy, step) for step in second)
    monkeypatch.setattr(sitting, "now", lambda: study.lock.at + timedelta(days=28, seconds=-1))
    with pytest.raises(InputError, match="washout of 28 days"):
        sitting.require_washed_out(copy, second[0])
    monkeypatch.setattr(sitting, "now", lambda: study.lock.at + timedelta(days=28))
    sitting.require_washed_out(copy, second[0])


def test_finished_marks_are_locked_and_must_be_rated():
    copy = read(copy_for(locked(), "Ann"), steps=1)
    with pytest.raises(InputError, match="locked"):
        schedule.with_reading(copy, copy.readings[0])
    unrated = Reading(
        case="k0", arm="aided", started=now(), finished=now(), marks=[Mark(point_mm=HIT)]
    )
    with pytest.raises(InputError, match="needs a rating"):
        schedule.with_reading(copy, unrated)


def test_a_readers_copy_holds_no_truth_no_identity_and_nobody_elses_marks():
    study = locked()
    study = merge(study, read(copy_for(study, "Ann")))
    text = copy_for(study, "Bo").model_dump_json()
    assert not any(word in text for word in ("lesions", "centre_mm", "patient-", "Ann", "point_mm"))


def test_merging_is_repeatable_and_never_goes_back():
    study = locked()
    early = read(copy_for(study, "Ann"), steps=3)
    merged = merge(merge(study, early), read(early))
    assert len(merged.readings["Ann"]) == 14
    assert merge(merged, early) == merge(merged, read(early)) == merged


def test_foreign_changed_and_forked_copies_are_refused():
    study = locked()
    copy = copy_for(study, "Ann")
    wider = copy.plan.model_copy(
        update={"scale": copy.plan.scale.model_copy(update={"highest": 9})}
    )
    for refused, message in [
        (copy_for(locked(seed=1), "Ann"), "another study"),
        (copy.model_copy(update={"plan": wider}), "differ from the study's"),
        (read(copy, lambda step: []), "one copy only"),
    ]:
        with pytest.raises(InputError, match=message):
            merge(merge(study, read(copy)), refused)
