"""The archive's dialogs, worklist and sending in the real window, with a mock archive."""

import io
import os
import threading
import time
from dataclasses import replace

import pydicom
import pytest
from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest

from lesionlens.engine.archive.copies import copies_folder, remove_copies
from lesionlens.engine.archive.saved_nodes import save_node, saved_nodes
from lesionlens.viewer.archive.node_form import NodeForm
from lesionlens.viewer.controllers.signing import add_addendum, remember_reader
from tests.support import dicom
from tests.support.archives import MULTIPART, encoded, images, listed_json, multipart, web_archive
from tests.support.screen import words_in
from tests.support.windows import wait_until
from tests.support.worklist import Reader, answer, listed_rows, open_box, read_archive


class Archive:
    """Three patients' CT. A test says which studies break off and which modalities are refused."""

    def __init__(self):
        self.requests, self.stored, self.broken, self.refused = [], [], set(), set()
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.who = {
            f"1.2.{n}": {"PatientID": f"ZX8142{n}", "PatientName": f"<b>Quill{n}^Jo"}
            for n in (1, 2, 3)
        }
        self.files = {
            uid: [encoded(each) for each in images(modality="CT", StudyInstanceUID=uid, **who)]
            for uid, who in self.who.items()
        }

    @property
    def retrieved(self):
        return [r.path.rpartition("/")[2] for r in self.requests if "studies/" in r.path]

    def __call__(self, request):
        self.requests.append(request)
        if request.method == "POST":
            self.may_answer.wait(20)
            stored = pydicom.dcmread(io.BytesIO(request.body.partition(b"\r\n\r\n")[2]))
            if stored.Modality in self.refused:
                return 409, {}, b""
            self.stored.append((stored.PatientID, stored.Modality))
            return 200, {}, b""
        if (uid := request.path.rpartition("/")[2]) in self.files:
            self.may_answer.wait(20)
            return 200, MULTIPART, multipart(self.files[uid], closed=uid not in self.broken)
        studies = [
            listed_json(StudyInstanceUID=uid, NumberOfStudyRelatedInstances=4, **who)
            for uid, who in self.who.items()
        ]
        return 200, {}, [] if "offset" in request.query else studies


@pytest.fixture
def archive():
    archive = Archive()
    with web_archive(archive, name="Site") as archive.node:
        yield archive


def patient_on_screen(window):
    return window.state.session.exam.identity.patient.id


def sign(window):
    remember_reader("Dr Reader")
    window.state.edit(replace(window.state.findings, impression="Clear."), "write")
    Reader(window).press("Ctrl+Shift+F")
    assert window.state.findings.signature


def test_an_archive_is_added_searched_and_read_and_its_password_never_saved(window, archive, home):
    reader = Reader(window)
    reader.press("Ctrl+Shift+A")
    dialog = window.browsing.dialog
    reader.click(dialog.chooser.add)
    form = dialog.findChild(NodeForm)
    form.name.setText("Site")
    form.address.setText("nonsense")
    form.accept()
    assert "AET@host:port" in form.refusal.text() and not saved_nodes()
    form.address.setText(archive.node.address)
    form.login.setCurrentText("User and password")
    form.user.setText("ann")
    form.accept()
    reader.click(dialog.search_button)
    assert dialog.message.text() == "Type the password first." and not archive.requests

    QTest.keyClicks(dialog.chooser.secret, "s3cret")
    reader.press("Return")
    assert dialog.message.text() == "3 studies." and not archive.retrieved
    for row in (0, 2):
        dialog.table.topLevelItem(row).setSelected(True)
    reader.press("Return")
    assert listed_rows(window) == ["<b>Quill1, Jo ZX81421 new", "<b>Quill3, Jo ZX81423 new"]
    assert patient_on_screen(window) == "ZX81421"
    assert all("Authorization" in request.headers for request in archive.requests)
    window.close()
    written = b"".join(p.read_bytes() for p in home.iterdir() if p.is_file())
    assert b"ann" in written and b"s3cret" not in written and b"Quill" not in written


def test_the_dialog_hides_an_identity_and_opens_a_prior(window, archive):
    save_node(archive.node)
    read_archive(window, archive.node)
    reader, dialog = Reader(window), window.browsing.dialog
    reader.press("Ctrl+Shift+A")
    dialog.form.patient_name.setText("Quill")
    reader.press("Return")
    assert "ZX81422" in "".join(words_in(dialog))
    window.state.hide_identity = True
    reader.click(dialog.search_button)
    words = "".join(words_in(dialog))
    assert "Case 3" in words and "Quill" not in words and "ZX8" not in words
    dialog.table.topLevelItem(2).setSelected(True)
    reader.click(dialog.prior_button)
    assert window.state.session.prior.study.uid == "1.2.3"
    assert "another patient" in window.problem.text


def test_only_the_next_case_is_fetched_and_a_broken_one_never_opens(window, archive):
    archive.broken.add("1.2.2")
    read_archive(window, archive.node)
    assert archive.retrieved == ["1.2.1", "1.2.2"] and not window.problem.text
    assert listed_rows(window)[1].endswith("not retrieved")
    reader = Reader(window)
    reader.press("Ctrl+PgDown")
    assert "incomplete" in window.problem.text and patient_on_screen(window) == "ZX81421"
    reader.press("Ctrl+PgDown")
    assert patient_on_screen(window) == "ZX81423"
    archive.broken.clear()
    reader.press("Ctrl+PgUp")
    reader.press("Ctrl+PgUp")
    assert archive.retrieved == ["1.2.1", "1.2.2", "1.2.2", "1.2.3", "1.2.2"]
    assert not any("retriev" in row for row in listed_rows(window))


def test_a_step_takes_over_the_retrieve_that_is_under_way(window, settle, archive):
    read_archive(window, archive.node)
    archive.may_answer.clear()
    step = window.state.worklist.step_requested.emit
    step(1)
    wait_until(lambda: "1.2.3" in archive.retrieved)
    step(1)
    assert listed_rows(window)[2].endswith("retrieving") and window.status.cancel.isVisible()
    archive.may_answer.set()
    settle()
    assert patient_on_screen(window) == "ZX81423" and archive.retrieved.count("1.2.3") == 1


def test_copies_go_when_they_are_old_or_on_request(window, settle, archive):
    read_archive(window, archive.node, 1)
    window.state.worklist.step_requested.emit(-1)
    settle()
    paths = [case.study.path for case in window.state.worklist.cases]
    assert copies_folder().stat().st_mode & 0o077 == 0
    os.utime(paths[2], (time.time() - 8 * 86400,) * 2)
    assert remove_copies(only_old=True) == 1
    window.menus.item("Remove the retrieved studies").trigger()
    settle()
    assert [path.exists() for path in paths] == [True, False, False]
    Reader(window).press("Ctrl+PgDown")
    assert patient_on_screen(window) == "ZX81422"


def test_a_draft_and_a_repeat_are_sent_only_on_a_second_word(window, archive):
    read_archive(window, archive.node)
    reader = Reader(window)
    reader.press("Ctrl+Return")
    assert "is a draft" in open_box(window).text()
    reader.press("Return")
    assert not archive.stored and patient_on_screen(window) == "ZX81421"
    reader.press("Ctrl+Shift+S")
    answer(window, "Send the draft")
    assert archive.stored == [("ZX81421", "SR"), ("ZX81421", "DOC")]
    sign(window)
    assert listed_rows(window)[0].endswith("final")
    reader.press("Ctrl+Shift+S")
    assert listed_rows(window)[0].endswith("final, sent") and len(archive.stored) == 4
    reader.press("Ctrl+Shift+S")
    assert "sent already" in open_box(window).text() and len(archive.stored) == 4
    answer(window, "Cancel")
    add_addendum(window.state, "Seen again.")
    assert listed_rows(window)[0].endswith("final")


def test_a_failure_after_going_on_names_the_case_and_only_the_rest_is_sent_again(window, archive):
    read_archive(window, archive.node)
    sign(window)
    archive.refused.add("DOC")
    Reader(window).press("Ctrl+Return")
    said = open_box(window).text()
    assert "Quill1" in said and "report.pdf.dcm" in said and "report.sr.dcm" not in said
    assert patient_on_screen(window) == "ZX81422" and listed_rows(window)[0].endswith("not sent")
    archive.refused.clear()
    answer(window, "Send the rest")
    assert archive.stored == [("ZX81421", "SR"), ("ZX81421", "DOC")]
    assert listed_rows(window)[0].endswith("final, sent")


def test_a_status_is_found_although_the_list_misspells_the_name(window, archive):
    archive.who["1.2.1"]["PatientName"] = "Qill^J"
    read_archive(window, archive.node)
    sign(window)
    Reader(window).press("Ctrl+PgDown")
    read_archive(window, archive.node, 1)
    assert listed_rows(window)[0] == "Qill, J ZX81421 final"


def test_a_slow_send_is_neither_doubled_nor_lost_unnoticed(window, settle, archive):
    read_archive(window, archive.node, 2)
    sign(window)
    archive.may_answer.clear()
    for _ in range(2):
        Reader(window).press("Ctrl+Return", wait=False)
    assert "already on its way" in window.status.notice.text()
    assert listed_rows(window)[2].endswith("sending")
    QTimer.singleShot(0, window, lambda: open_box(window).defaultButton().click())
    assert not window.close()
    window.status.cancel.click()
    archive.may_answer.set()
    settle()
    assert listed_rows(window)[2].endswith("final not sent")


def test_a_hidden_identity_goes_home_and_nowhere_else(window, open_study, archive, tmp_path):
    save_node(archive.node)
    window.state.hide_identity = True
    read_archive(window, archive.node)
    sign(window)
    reader = Reader(window)
    reader.press("Ctrl+Shift+S")
    assert archive.stored[0] == ("ZX81421", "SR") and "case 1" in window.status.notice.text()

    dicom.save(tmp_path, dicom.series(modality="CT", StudyInstanceUID="1.2.9"))
    open_study(tmp_path)
    sign(window)
    reader.press("Ctrl+Shift+S")
    assert "identity is hidden" in window.problem.text
    window.state.hide_identity = False
    reader.press("Ctrl+Shift+S")
    assert window.sending.dialog.isVisible() and len(archive.stored) == 2
    reader.click(window.sending.dialog.send_button)
    assert archive.stored[2:] == [("P1", "SR"), ("P1", "DOC")]
