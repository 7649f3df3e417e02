import pytest
from PySide6.QtCore import QEvent, QMimeData, QObject, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QLabel, QTextBrowser

from lesionlens.viewer.state import Blinding
from tests.support.windows import new_window, spin, visible_text

LESION_MM = (-3.5, -4.2, -40.5)


def click_at(window, point_mm):
    pane = window.panes.panes[0]
    window.state.cursor_mm = point_mm
    QTest.mouseClick(pane, Qt.MouseButton.LeftButton, pos=pane.position_of(point_mm))


def test_a_click_on_a_real_study_fills_the_docks(window, open_study, settle, shared):
    exam = open_study(shared / "prostate" / "ProstateX-0015")
    assert exam.alignment.accepted
    click_at(window, LESION_MM)
    settle()

    prediction = window.state.result.prediction
    assert prediction.model == "prostate-significance"
    assert prediction.reliable
    said = visible_text(window.dock("Prediction"))
    assert f"{prediction.positive_probability:.2f}" in said
    assert f"{prediction.standing.auc:.2f}" in said
    assert "ClassTTA" in said
    assert "×10⁻⁶ mm²/s" in window.status.readout.text()


def test_the_next_click_replaces_a_lesion_that_was_not_kept(
    window, open_study, settle, prostate_phantom
):
    open_study(prostate_phantom.folder)
    first, second = window.state.cursor_mm, prostate_phantom.lesions[0].centre_mm
    for point_mm in (first, second):
        click_at(window, point_mm)
        settle()
    assert len(window.state.findings.lesions) == 1

    QTest.keyClick(window, Qt.Key.Key_Return)
    click_at(window, first)
    settle()
    assert [lesion.provisional for lesion in window.state.findings.lesions] == [False, True]

    QTest.keyClick(window, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert len(window.state.findings.lesions) == 1


def test_an_empty_window_says_how_to_begin_and_takes_a_folder(window, settle, prostate_phantom):
    assert "Drop a folder" in visible_text(window)
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(prostate_phantom.folder)])
    how = (
        Qt.DropAction.CopyAction,
        dropped,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.NoModifier,
    )
    window.dropEvent(QDropEvent(QPointF(), *how))
    settle()
    assert window.state.exam.kind == "prostate"
    assert "Drop a folder" not in visible_text(window)


def test_docks_are_remembered_and_can_be_reset(qtbot):
    left = Qt.DockWidgetArea.LeftDockWidgetArea
    with new_window(None) as window:
        window.docks["Explanation"].close()
        window.docks["Studies"].setFloating(True)
        window.addDockWidget(left, window.docks["Lesions"])
        window.dock("Train")
    with new_window(None) as window:
        closed, afloat, moved = (window.docks[it] for it in ("Explanation", "Studies", "Lesions"))
        assert closed.isHidden()
        assert afloat.isFloating()
        assert window.dockWidgetArea(moved) == left
        window.menus.item("Reset the docks").trigger()
        assert not closed.isHidden()
        assert not afloat.isFloating()
        assert window.dockWidgetArea(moved) != left


def shown_docks(window):
    spin(1)
    return {title for title, dock in window.docks.items() if not dock.isHidden()}


def test_a_workspace_opens_with_its_job(window, open_study, prostate_phantom, lung_phantom):
    for phantom, has_pet in ((lung_phantom, True), (prostate_phantom, False)):
        window.menus.item("Train workspace").trigger()
        assert shown_docks(window) == {"Train"}
        assert window.docks["Train"].height() > 0.85 * window.height()
        open_study(phantom.folder)
        assert ("PET" in shown_docks(window)) == has_pet
        assert not shown_docks(window) & {"Train", "Curves", "Reader study"}
        assert window.panes.width() >= 0.6 * window.width()
    window.state.blinding = Blinding()
    window.dock("Train")
    assert "Reader study" in shown_docks(window)
    assert window.panes.isVisible()


def test_the_card_holds_a_lesions_measurements_scores_and_result(window, settle):
    window.opening.open_demo("prostate")
    settle()
    state, said = window.state, visible_text(window.dock("Lesion"))
    measured = state.measurements[state.selected_id]
    for words in (
        str(measured.location),
        f"{measured.diameter_mm:.1f} mm",
        f"ADC {measured.values['adc'].median:.0f} (gland {measured.gland_medians['adc']:.0f})",
        "DWI",
        state.result.prediction.tally,
    ):
        assert words in said
    state.score_first = True
    assert "score (" not in visible_text(window.dock("Lesion"))
    assert not window.dock("Lesion").bars.isVisible()
    for job, left in (("Train", 1), ("Read", 0)):  # no key changes a case that is out of sight
        window.workspaces.show_job(job)
        QTest.keyClick(window, Qt.Key.Key_Delete)
        assert len(state.findings.lesions) == left


def test_every_dock_fits_a_small_screen(window, open_study, lung_phantom):
    open_study(lung_phantom.folder)
    for title in window.docks:
        window.dock(title)
        spin(1)
        assert (window.width(), window.height()) == (1366, 768), title


@pytest.mark.parametrize("kind", ["prostate", "lung"])
def test_no_part_of_a_dock_opens_as_a_window(window, open_study, qapp, request, kind):
    class Watch(QObject):
        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Show and watched.isWidgetType() and watched.isWindow():
                opened.append(type(watched).__name__)
            return False

    open_study(request.getfixturevalue(f"{kind}_phantom").folder)
    opened, watch = [], Watch()
    qapp.installEventFilter(watch)
    for title in window.docks:
        window.dock(title)
    qapp.removeEventFilter(watch)
    assert opened == []


def test_one_switch_hides_the_patient_in_every_dock(window, open_study, settle, prostate_phantom):
    open_study(prostate_phantom.folder)
    patient = window.state.study.patient
    assert patient.name in window.windowTitle()
    window.menus.item("Hide the patient's identity").trigger()
    for title in window.docks:
        window.dock(title)
        settle()
        shown = window.windowTitle() + visible_text(window)
        assert patient.name not in shown, title
        assert patient.id not in shown, title


def test_no_key_has_two_meanings_and_the_sheet_lists_each(window):
    keys = [QKeySequence(key) for action, _ in window.menus.items for key in action.keys]
    assert len({key.toString() for key in keys}) == len(keys)
    window.menus.item("Keys and mouse").trigger()
    sheet = next(it for it in window.findChildren(QDialog) if it.isVisible())
    text = sheet.findChild(QTextBrowser).toPlainText()
    assert all(action.text in text for action, _ in window.menus.items if action.keys)


def test_the_demo_gives_a_result_and_no_line_of_it_is_cut_off(window, settle):
    window.opening.open_demo("prostate")
    settle()
    assert window.state.result.prediction.reliable
    labels = [each for each in window.findChildren(QLabel) if each.isVisible()]
    assert [it.text() for it in labels if it.heightForWidth(it.width()) > it.height()] == []
