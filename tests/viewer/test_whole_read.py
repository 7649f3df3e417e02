"""A list is read in the real window, from a real archive to signed reports in that archive."""

from collections import Counter

import pytest

from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.saved_nodes import save_node
from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.viewer.controllers.signing import remember_reader
from lesionlens.viewer.docks.pirads import PiradsDock
from tests.support.orthanc import running_orthanc
from tests.support.panes import wheel
from tests.support.windows import new_window
from tests.support.worklist import Reader, listed_rows, open_box

RESULTS = ("SEG", "SR", "RTSTRUCT", "DOC")


@pytest.fixture
def orthanc(tmp_path):
    with running_orthanc(tmp_path) as orthanc:
        yield orthanc


def open_todays_list(window):
    reader = Reader(window)
    for keys in ("Ctrl+Shift+A", "Return", "Return"):
        reader.press(keys)
    assert window.state.exam, window.problem.text
    return reader


def scroll_to(window, point_mm):
    """Looking through the slices is reading, and is not counted."""
    pane, grid = window.panes.panes[0], window.state.exam.reference.grid
    for _ in range(grid.shape[0]):
        ahead = round(grid.to_index(point_mm)[0] - grid.to_index(window.state.cursor_mm)[0])
        if not ahead:
            return pane
        wheel(pane, 1 if ahead > 0 else -1)
    pytest.fail("the wheel does not reach the lesion")


def results_in(orthanc, phantom):
    stored = [each for kind in RESULTS for each in orthanc.objects(phantom.patient_id, kind)]
    assert {each.StudyInstanceUID for each in stored} == {phantom.study_uid}
    assert Counter(each.Modality for each in stored).most_common(1)[0][1] == 1
    return {each.Modality: each for each in stored}


def test_two_patients_from_the_query_to_their_signed_reports(qtbot, orthanc, tmp_path):
    ill = write_phantom("prostate", tmp_path / "a", seed=1, small=True, patient_id="A")
    well = write_phantom(
        "prostate", tmp_path / "b", seed=2, small=True, patient_id="B", with_lesion=False
    )
    orthanc.add(ill.folder, well.folder)
    save_node(Node(address=orthanc.dimse, name="Orthanc"))  # these two are set up once
    remember_reader("Dr Reader")

    with new_window() as window:
        state, reader = window.state, open_todays_list(window)
        assert reader.take_count() == 3 and state.study.patient.id == "A"

        lesion_mm = ill.lesions[0].centre_mm
        pane = scroll_to(window, lesion_mm)
        reader.click(pane, pane.position_of(lesion_mm))
        reader.press("Y")
        (form,) = (each for each in window.findChildren(PiradsDock) if each.isVisible())
        for score, value in ((form.t2, 4), (form.dwi, 4), (form.dce, "X")):
            reader.click(score.buttons[value])
        for keys in ("Shift+Y", "Ctrl+Shift+F"):
            reader.press(keys)
        assert state.findings.signature, window.problem.text
        reader.press("Ctrl+Return")
        assert reader.take_count() == 8
        assert state.study.patient.id == "B" and not state.findings.lesions

        for keys in ("F7", "Ctrl+Shift+F", "Ctrl+Return"):
            reader.press(keys)
        assert reader.take_count() == 3
        assert not (window.problem.text or open_box(window))
        assert ["final, sent" in row for row in listed_rows(window)] == [True, True]

    of_ill, of_well = results_in(orthanc, ill), results_in(orthanc, well)
    assert set(of_ill) == set(RESULTS) and set(of_well) == set(RESULTS) - {"SEG"}
    for phantom, results, regions in ((ill, of_ill, 2), (well, of_well, 1)):
        own = {image.SOPInstanceUID for image in orthanc.objects(phantom.patient_id, "MR")}
        for outlines in (results[kind] for kind in ("SEG", "RTSTRUCT") if kind in results):
            cited = {e.value for e in outlines.iterall() if e.keyword == "ReferencedSOPInstanceUID"}
            assert cited - {phantom.study_uid} <= own and cited & own
        assert len(results["RTSTRUCT"].StructureSetROISequence) == regions
        assert results["SR"].VerificationFlag == "VERIFIED"
        assert results["DOC"].EncapsulatedDocument.startswith(b"%PDF")
    assert orthanc.rest("GET", "/statistics").json()["CountStudies"] == 2

    with new_window() as window:  # the next day, the study comes with what was sent
        open_todays_list(window)
        assert ["final, sent" in row for row in listed_rows(window)] == [True, True]
        assert len(window.state.study.masks) == 2 and not window.problem.text
        assert window.state.findings.signature and len(window.state.findings.kept) == 1
