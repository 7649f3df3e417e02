import pytest

from lesionlens.engine.training import schedules
from lesionlens.engine.training.plan import NetworkTask
from lesionlens.engine.training.schedules import schedule_in_words, scheduled
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.starts import architecture_of


def pretraining(lesions):
    return NetworkTask("", "pretraining", tuple(range(lesions)))


@pytest.mark.parametrize(("device", "name"), [("cpu", "short"), ("cuda:0", "article")])
def test_the_schedule_fits_the_device(monkeypatch, device, name):
    monkeypatch.setattr(schedules, "inference_device", lambda _: device)

    assert scheduled({}).schedule == name


def test_one_word_gives_the_articles_own():
    assert scheduled({"schedule": "article", "method": "byol"}) == Settings(method="byol")


def test_the_short_schedule_takes_as_many_steps_for_a_small_cohort_as_for_a_larger():
    short = scheduled({"schedule": "short"})

    assert [pretraining(n).epochs(short) for n in (20, 138, 932, 9000)] == [200, 125, 19, 10]


def test_what_the_user_gives_is_neither_cut_nor_shortened():
    settings = scheduled({"schedule": "short", "backbone": "resnet50", "pretrain_epochs": 80})

    assert (settings.stages, settings.input_px, pretraining(932).epochs(settings)) == (
        None,
        None,
        80,
    )


def test_a_changed_schedule_is_not_passed_off_as_the_articles():
    final = NetworkTask("", "training", tuple(range(100)))
    words = [
        schedule_in_words(settings, architecture_of(settings, 64), final)
        for settings in (Settings(seed=3), Settings(epochs=7))
    ]

    assert "articles' schedule: efficientnet_b0" in words[0]
    assert "with changes" in words[1]
    assert "7 epochs" in words[1]
