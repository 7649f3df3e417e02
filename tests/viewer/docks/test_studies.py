import json
import shutil
from dataclasses import replace

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QDropEvent

from lesionlens.engine.imaging.identity import Patient
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.study import MaskFile, Scan, Skipped
from lesionlens.viewer.docks.studies import StudiesDock
from lesionlens.viewer.docks.studies.tree import row_of
from lesionlens.viewer.state import SERIES_MIME_TYPE, Blinding
from tests.support import dicom
from tests.support.contrast import a_series_each
from tests.support.panes import LEFT, PLAIN, pet_exam


@pytest.fixture(scope="module")
def prostate(prostate_phantom):
    return scan(prostate_phantom.folder).studies[0]


@pytest.fixture(scope="module")
def lung(lung_phantom):
    return scan(lung_phantom.folder).studies[0]


@pytest.fixture
def dock(qtbot, state, jobs):
    dock = StudiesDock(state, jobs)
    qtbot.addWidget(dock)
    dock.resize(290, 240)
    return dock


def items(dock, parent=None):
    """Every row, unfolded."""
    parent, found = parent or dock.tree.invisibleRootItem(), []
    for item in map(parent.child, range(parent.childCount())):
        item.setExpanded(True)
        found += [item, *items(dock, item)]
    return found


def item_of(dock, ref):
    return [item for item in items(dock) if row_of(item).ref == ref][-1]


def everything_said(dock):
    return "\n".join(f"{item.text(0)} {item.toolTip(0)}" for item in items(dock))


def offered(dock, item):
    return {action.text(): action for action in dock.menu(row_of(item)).actions() if action.text()}


def begin(state, *studies, skipped=()):
    state.scan = Scan(studies, skipped)
    state.begin(studies[0])


def test_every_series_is_listed_with_its_role_and_each_b_value_has_a_row(dock, state, prostate):
    begin(state, prostate)
    rows = [row_of(item) for item in items(dock)]
    assert [row.title for row in rows if row.has_picture] == [s.title for s in prostate.series]
    chips = {role: row_of(item_of(dock, ref)).chip for role, ref in prostate.roles.items()}
    assert (chips["t2"], chips["dwi"], chips["adc"]) == ("T2", "DWI", "ADC")
    assert {"b50", "b400"} <= {row.title for row in rows}


def test_phases_in_a_series_each_are_one_row_that_keeps_their_warnings(dock, state, tmp_path):
    images = a_series_each()
    begin(state, dicom.study_of(tmp_path, dicom.t2() + images[:9] + images[10:]))
    _, row = (row for row in map(row_of, items(dock)) if row.has_picture)
    assert (row.title[:5], row.chip) == ("10–13", "DCE")
    assert row.detail == "4 phases over 21 s · 4 axial slices"
    assert [child.title for child in row.children][1] == "Phase 2 · 7 s"
    assert row.warnings[0].startswith("Series 12")


def test_a_role_is_reassigned_taken_away_and_recognised_again(dock, state, prostate):
    begin(state, prostate)
    low_b = next(stack.ref for stack in prostate.stacks if stack.b_value == 50)
    item = item_of(dock, low_b)
    offered(dock, item)["Use as high-b DWI"].trigger()
    assert (state.study.roles["dwi"], row_of(item).chip) == (low_b, "DWI")
    assert row_of(item_of(dock, prostate.roles["dwi"])).chip == ""
    assert "below the 1400" in everything_said(dock)
    assert "Use as CT" not in offered(dock, item)
    offered(dock, item)["Use as high-b DWI"].trigger()
    assert "dwi" not in state.study.roles
    offered(dock, item)["Recognise the roles again"].trigger()
    assert state.study.roles == prostate.roles


def test_thumbnails_are_made_for_the_rows_in_view_only(dock, state, qtbot, prostate):
    begin(state, prostate)
    dock.resize(290, 120)
    made = []
    dock.tree.thumbnails.changed.connect(lambda: made.append(1))
    dock.show()
    first = prostate.series[0].stacks[0].ref
    qtbot.waitUntil(lambda: dock.tree.thumbnails.get(prostate, first) is not None)
    qtbot.wait(50)
    assert len(made) <= 4 < len(prostate.series)
    picture = dock.tree.thumbnails.get(prostate, first)
    assert len({picture.pixel(x, 36) for x in range(72)}) > 10


def test_a_warning_is_written_out_for_the_chosen_row(dock, state, lung):
    series = [replace(s, pet=s.pet and replace(s.pet, weight_kg=None)) for s in lung.series]
    begin(state, replace(lung, series=tuple(series)))
    dock.tree.setCurrentItem(item_of(dock, lung.pet_ref))
    assert "weight is missing" in dock.warnings.text()
    assert state.inspected[1] == lung.pet_ref


def test_another_study_opens_or_becomes_the_prior(dock, state, qtbot, prostate, lung):
    begin(state, prostate, lung)
    state.show(pet_exam())
    item = next(item for item in items(dock) if row_of(item).study is lung)
    with qtbot.waitSignal(state.prior_requested) as prior:
        offered(dock, item)["Open as the prior"].trigger()
    with qtbot.waitSignal(state.study_requested) as opened:
        dock.activate(item)
    assert prior.args == opened.args == [lung]
    assert "Use as CT" not in offered(dock, item_of(dock, lung.roles["ct"]))
    state.begin(lung)
    assert row_of(item).chip == "open"


def test_outlines_are_offered_only_to_their_own_study(dock, state, qtbot, prostate, lung, tmp_path):
    own, other = (MaskFile(tmp_path / name, "SEG", name) for name in ("own", "other"))
    begin(state, replace(prostate, masks=(own,)), replace(lung, masks=(other,)))
    by_title = {item.text(0): item for item in items(dock)}
    with qtbot.waitSignal(state.masks_requested) as asked:
        offered(dock, by_title["own"])["Add its outlines"].trigger()
    assert asked.args == [own.path]
    assert "Add its outlines" not in offered(dock, by_title["other"])


def test_names_dates_and_files_are_hidden_on_request_and_in_a_sitting(
    dock, state, prostate, lung, tmp_path
):
    named = replace(prostate, patient=Patient("X17", "<b>Doe"), date="2024-05-31", phantom=False)
    skipped = (Skipped(tmp_path / "doe.txt", "It is not DICOM."),)
    begin(
        state,
        replace(named, masks=(MaskFile(tmp_path / "doe.nii", "NIfTI"),)),
        lung,
        skipped=skipped,
    )
    personal = ("&lt;b&gt;Doe", "X17", "2024-05-31", "doe.txt", "doe.nii", "It is not DICOM.")
    assert all(word in everything_said(dock) for word in personal)
    state.hide_identity = True
    assert not any(word in everything_said(dock) for word in personal)
    assert "1 file skipped" in everything_said(dock)
    state.blinding = Blinding()
    assert {row.study.uid for row in map(row_of, items(dock)) if row.study} == {prostate.uid}
    assert "skipped" not in everything_said(dock)
    assert list(offered(dock, item_of(dock, prostate.roles["t2"]))) == ["Show"]


def test_a_large_archive_lists_only_the_open_study_s_series(dock, state, prostate):
    studies = [replace(prostate, uid=str(n), patient=Patient(f"P{n}")) for n in range(2000)]
    state.scan = Scan(tuple(studies))
    state.begin(studies[1500])
    tops = [dock.tree.topLevelItem(number) for number in range(dock.tree.topLevelItemCount())]
    assert [top.text(0) for top in tops if top.childCount()] == ["P1500"]
    assert len(tops) == 2000


def test_a_series_reaches_a_pane_by_a_drag_or_a_double_click(
    window, open_study, settle, prostate_phantom, tmp_path
):
    shutil.copytree(prostate_phantom.folder, tmp_path / "study")
    (tmp_path / "study" / "notes.txt").write_text("no image")
    open_study(tmp_path / "study")
    dock, study, (t2, dwi, *_) = window.dock("Studies"), window.state.study, window.panes.panes
    assert "notes.txt" in everything_said(dock)

    data = dock.tree.mimeData([item_of(dock, study.roles["t2_sag"])])
    assert json.loads(data.data(SERIES_MIME_TYPE).toStdString())[0] == study.uid
    t2.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, PLAIN))
    dock.activate(item_of(dock, next(s.ref for s in study.stacks if s.b_value == 50)))
    settle()
    assert (t2.layer.volume.label, dwi.layer.volume.label) == ("T2 sagittal", "DWI b50")
