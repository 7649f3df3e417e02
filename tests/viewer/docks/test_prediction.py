"""The Prediction and Explanation docks, which show one result between them."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QDialog

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models import catalog
from lesionlens.engine.models.classifier.recipe import LUNG_NODULE, PROSTATE_CENTRED
from lesionlens.engine.models.classifier.wording import colour_of, format_signed
from lesionlens.viewer.controllers.measuring import Measuring
from lesionlens.viewer.controllers.predicting import Predicting
from lesionlens.viewer.docks.explanation import ExplanationDock
from lesionlens.viewer.docks.prediction import PredictionDock
from lesionlens.viewer.session import Result
from lesionlens.viewer.state import Blinding
from tests.support.models import write_model
from tests.support.scenes import HOT_MM, gland_on, pet_exam, prostate_exam
from tests.support.windows import visible_text
from tests.support.work import give


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, real = tmp_path_factory.mktemp("models"), {"origin": "patients"}
    write_model(folder / "spot", PROSTATE_CENTRED, limits=("<b>Not</b> for children.",), **real)
    write_model(folder / "weak", PROSTATE_CENTRED, ci=(0.4, 0.7), **real)
    write_model(folder / "nodule", LUNG_NODULE, **real)
    return folder


@pytest.fixture
def docks(qtbot, state, jobs, models, monkeypatch):
    monkeypatch.setattr(catalog, "_BUNDLED_FOLDER", models)
    for flow in (Measuring, Predicting):
        flow(state, jobs).setParent(state)
    made = PredictionDock(state, jobs), ExplanationDock(state, jobs)
    for dock in made:
        qtbot.addWidget(dock)
        dock.resize(420, 460)
        dock.show()
    exam = prostate_exam()
    state.show(replace(exam, gland=gland_on(exam.reference.grid), gland_source="reader"))
    return made


def click(state, point_mm=(0, 0, 0)):
    state.edit(Findings(lesions=(outline(state.exam, point_mm),)), "click")
    return state.result and state.result.prediction


def press(dock, words):
    (button,) = (b for b in dock.findChildren(QAbstractButton) if words in b.text())
    assert button.isVisible()
    button.click()


def hover(widget, position):
    none = Qt.MouseButton.NoButton
    move = QMouseEvent(
        QEvent.Type.MouseMove, position, position, none, none, Qt.KeyboardModifier(0)
    )
    QApplication.sendEvent(widget, move)


def choose(dock, words):
    box = dock.findChild(QComboBox)
    box.activated.emit(box.findText(words, Qt.MatchFlag.MatchContains))


def test_a_result_comes_with_its_methods_and_what_to_read_it_against(state, docks):
    assert "Click a lesion" in visible_text(docks[0])
    prediction = click(state)
    text = visible_text(docks[0])
    assert (
        f"Lesion · {prediction.band} score\nP(bright)\n{prediction.positive_probability:.2f}"
        in text
    )
    for name in ("Single view", "Plain TTA", "ClassTTA"):
        assert f"{name} {prediction.methods[name]:.2f}" in text
    for words in (
        "Base rate 50%",
        prediction.tally, "sensitivity is 75% and specificity 70%",
        "AUC 0.80 (95% CI 0.70 to 0.90)",
        "does not exclude “bright”", "Research use only", "clicks 2 mm away", "Generated images.",
    ):  # fmt: skip
        assert words in text


def test_the_card_opens_in_a_window_and_its_words_stay_text(docks):
    press(docks[0], "About")
    assert "&lt;b&gt;Not&lt;/b&gt; for children." in visible_text(docks[0].findChild(QDialog))


def test_no_number_outlives_its_lesion_and_the_checks_are_announced(state, docks):
    prediction, (key,) = click(state), state.results
    number = f"ClassTTA {prediction.positive_probability:.2f}"
    for result, expected, has_number in (
        (Result(prediction, checking=True), "checking…", True),
        (Result(), "predicting…", False),
        (Result(prediction.model_copy(update={"model_hash": "older"})), "predicting…", False),
        (Result(error="This study has no ADC."), "has no ADC", False),
    ):
        give(state, *key, result)
        assert expected in visible_text(docks[0])
        assert (number in visible_text(docks[0])) is has_number
        assert (docks[1].bars.answer is not None) is has_number
        docks[1].grab()


def test_a_withheld_number_is_behind_a_click_each_time(state, docks):
    prediction_dock, explanation = docks
    choose(prediction_dock, "weak (no better than chance)")
    number = f"ClassTTA {click(state).positive_probability:.2f}"
    assert "no verdict" in visible_text(prediction_dock)
    assert "This model is no better than chance" in visible_text(prediction_dock)
    assert number not in visible_text(prediction_dock)
    assert "score withheld" in explanation.bars.subtitle(explanation.bars.answer, 1)

    for dock in docks:
        press(dock, "anyway")
    assert number in visible_text(prediction_dock)
    assert "no verdict" in visible_text(prediction_dock)
    assert "withheld" not in explanation.bars.subtitle(explanation.bars.answer, 1)
    click(state, (2, 0, 0))
    assert "P(bright)" not in visible_text(prediction_dock)


def test_the_model_waits_for_the_readers_score_and_stays_out_of_an_unaided_arm(state, docks):
    click(state)
    state.score_first = True
    docks[1].heat.setChecked(True)
    assert "Score this lesion first" in visible_text(docks[0])
    assert (docks[1].bars.answer, state.heat_maps) == (None, {})
    state.blinding = Blinding()
    assert "off in this arm" in visible_text(docks[0])
    assert "AUC" not in visible_text(docks[0])
    state.blinding = Blinding("spot")
    assert "P(bright)" in visible_text(docks[0])
    assert not docks[0].findChild(QComboBox).isEnabled()


def test_petct_leads_to_training_and_offers_the_ct_model_on_request(qtbot, state, docks):
    state.begin(None)
    suv = pet_exam().reference
    state.show(Exam({"ct": replace(suv, data=suv.data * 90 - 900), "suv": suv}))
    assert click(state, HOT_MM) is None
    assert "No installed model reads CT and PET together" in visible_text(docks[0])
    with qtbot.waitSignal(state.dock_requested) as request:
        press(docks[0], "EGFR")
    assert request.args == ["Train"]
    press(docks[0], "Run a CT model")
    assert docks[0].findChild(QComboBox).currentText() == "nodule (ignores PET)"
    assert "This model sees the CT only" in visible_text(docks[0])
    assert "Run a CT model" not in visible_text(docks[0])


def test_both_classes_bars_are_sorted_signed_and_hollow_if_severe(state, docks):
    prediction, bars = click(state), docks[1].bars
    picture = bars.grab().toImage()
    for column, name in zip(bars.columns(bars.answer), prediction.classes, strict=True):
        values = np.array(prediction.shap[name])[column.order]
        assert sorted(np.abs(values), reverse=True) == np.abs(values).tolist()
        long = [p for p, value in enumerate(values) if abs(value) * column.px_per_unit > 8]
        severe = [bars.answer.card.views[column.order[place]].severe for place in long]
        middles = [
            picture.pixelColor(int(column.x(values[p] / 2)), int(column.row(p).center().y()))
            for p in long
        ]
        solid = [QColor(colour_of(values[place], prediction.classes, name)) for place in long]
        assert [drawn != full for drawn, full in zip(middles, solid, strict=True)] == severe
        assert {True, False} == set(severe)


def test_pointing_at_a_bar_shows_its_view_score_and_weight(state, docks):
    prediction, dock = click(state), docks[1]
    view, column = prediction.views.index("shift ← 50%"), dock.bars.columns(dock.bars.answer)[1]
    right_of_t2 = QPoint(3 * dock.channels.height() // 4, 10)
    assert dock.channels.grab().toImage().pixelColor(right_of_t2).lightness() > 200

    hover(dock.bars, column.row(column.order.tolist().index(view)).center())

    score = 1 / (1 + np.exp(-prediction.view_log_odds[view]))
    weight = state.model.card.aggregation.weights[view][1]
    assert f"shift ← 50% (severe): score {score:.2f}, weight {weight:.3f}" in visible_text(dock)
    assert dock.channels.grab().toImage().pixelColor(right_of_t2).lightness() == 0


def test_each_image_has_its_shapley_value_its_measured_value_and_a_heat_map(state, docks):
    value = format_signed(click(state).channels["adc"], 2)
    mean = state.measurements[state.selected_id].values["adc"].mean
    assert f"ADC {value} mean {mean:.0f} 10⁻⁶ mm²/s" in docks[1].channels.accessibleDescription()
    assert not state.heat_maps
    docks[1].heat.click()
    assert set(state.heat_maps) == {"t2", "dwi", "adc"}
    state.delete_selected()
    assert not state.heat_maps


def test_switching_views_off_shows_another_result_and_changes_none(qtbot, state, docks):
    prediction, dock = click(state), docks[1]
    dock.tabs.setCurrentIndex(1)
    tiles = dock.gallery.tiles
    press(dock, "Mild")
    qtbot.mouseClick(tiles, Qt.MouseButton.LeftButton, pos=tiles.tile(0).center().toPoint())

    without = state.model.card.aggregation.over([0] + [1] * 18 + [0] * 7)
    expected = without.probability(prediction.view_logits)
    assert f"18 of 26 views: {expected:.2f}" in visible_text(dock)
    assert state.result.prediction is prediction
    tiles.switch_off(frozenset(range(26)))
    assert "no weight is left" in visible_text(dock)
    dock.grab()
    click(state, (15, 12, 0))
    assert not tiles.off


def test_the_lesion_is_marked_in_the_cohorts_beeswarm(state, docks):
    prediction, dock, card = click(state), docks[1], state.model.card
    dock.tabs.setCurrentIndex(2)
    picture, column = dock.swarm.grab().toImage(), dock.swarm.columns(dock.swarm.answer)[1]
    x = column.x(prediction.shap["bright"][column.order[0]])
    assert picture.pixelColor(int(x), int(column.row(0).center().y())) == QColor("white")
    share = np.mean(
        card.aggregation.scores(card.background.logits)[:, 1] < prediction.scores["bright"]
    )
    assert dock.swarm.subtitle(dock.swarm.answer, 1) == f"scores above {share:.0%} of 24 lesions"
