import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from lesionlens.engine.errors import SaveError
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.signed import SignedContent
from lesionlens.engine.exports.text import report_text
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.study import Choices
from lesionlens.engine.lesions.findings import Ruler
from lesionlens.engine.lesions.report import Report, Signature
from lesionlens.engine.store.database import database_path
from lesionlens.engine.store.study_store import StudyStore
from lesionlens.engine.store.work import Work
from tests.engine.store.test_two_windows import STUDY, Window, stored
from tests.support.work import full_work, plain, speckled_lesion


@pytest.fixture
def windows():
    StudyStore(STUDY).save(full_work())
    return Window(), Window()


def sign(window, reader="A"):
    return window.enter(signature=Signature(reader=reader, content="{}"))


def add(window, text):
    return window.enter(signature=window.work.findings.signature.with_addendum("A", text))


CHANGES = {
    "impression": lambda window: window.enter(impression="Other words."),
    "report": lambda window: window.enter(report=Report(nodes="present")),
    "outline": lambda window: window.edit("id1", mask=speckled_lesion(7).mask),
    "kept click": lambda window: window.edit("id2", provisional=False),
    "deletion": lambda window: window.save(findings=window.work.findings.without("id1")),
    "gland": lambda window: window.enter(gland=speckled_lesion(7).mask),
    "roles": lambda window: window.save(choices=Choices()),
    "alignment": lambda window: window.save(use_alignment=True),
    "second signature": lambda window: sign(window, "B"),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_neither_window_changes_a_signed_report(windows, change):
    assert not sign(windows[0])
    signed = plain(replace(stored(), predictions={}))
    for window in windows:
        assert change(window)
        assert plain(replace(stored(), predictions={})) == signed


def test_a_signature_cannot_be_taken_off_nor_an_addendum(windows):
    first, _ = windows
    sign(first)
    bare = first.work.findings.signature
    add(first, "One.")
    for signature in (bare, None):
        assert first.enter(signature=signature)
        assert [each.text for each in stored().findings.signature.addenda] == ["One."]


def test_a_signature_under_what_another_window_has_changed_is_refused(windows):
    first, second = windows
    second.enter(psa_ng_ml=30.0)
    assert sign(first)
    assert (stored().findings.signature, stored().findings.psa_ng_ml) == (None, 30)


def test_what_is_no_part_of_the_report_goes_on_and_both_windows_addenda_are_kept(windows):
    windows[1].enter(rulers=(Ruler((0, 0, 0), (1, 0, 0)),))
    sign(windows[0])
    first, second = Window(), Window()
    assert not first.edit("id1", pathology="GG5")
    assert not add(first, "One.")
    add(second, "Two.")
    findings = stored().findings
    assert [each.text for each in findings.signature.addenda] == ["One.", "Two."]
    assert (findings.lesion("id1").pathology, findings.rulers[0].length_mm) == ("GG5", 1)


def test_a_patients_signed_work_is_not_deleted_but_a_phantoms_is(windows):
    first, second = windows
    sign(first)
    with pytest.raises(SaveError, match="signed"):
        second.store.delete()
    assert stored().findings.signature
    StudyStore(replace(STUDY, phantom=True)).delete()
    assert stored() == Work()


def values_in(node, path=()):
    if not isinstance(node, dict | list):
        return {path: node}
    parts = node.items() if isinstance(node, dict) else enumerate(node)
    return {k: v for name, part in parts for k, v in values_in(part, (*path, name)).items()}


def test_a_signed_report_opens_whole_in_every_release():
    frozen = Path(__file__).with_name("signed.sql")
    with closing(sqlite3.connect(database_path())) as connection:
        connection.executescript(frozen.read_text("utf-8"))
    findings = stored().findings
    signed = SignedContent.of(findings.signature)
    then, now = map(json.loads, (findings.signature.content, signed.model_dump_json()))
    assert values_in(then).items() <= values_in(now).items()
    assert findings.says_as(signed.findings.unpacked())
    case = ExportedCase(study=STUDY, exam=Exam({}, phantom=True), findings=findings)
    assert report_text(case) == frozen.with_suffix(".txt").read_text("utf-8")
