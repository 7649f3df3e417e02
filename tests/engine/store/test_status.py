import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from lesionlens.engine.imaging.identity import Patient
from lesionlens.engine.imaging.study import Study
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.report import Report, Signature
from lesionlens.engine.store.database import database_path
from lesionlens.engine.store.status import case_statuses
from lesionlens.engine.store.study_store import StudyStore
from lesionlens.engine.store.work import Work
from tests.support import dicom
from tests.support.work import speckled_lesion


def test_a_case_is_new_until_the_reader_states_something_and_final_once_signed():
    looked = (speckled_lesion(1, overlay=True), speckled_lesion(2, provisional=True))
    saved = [
        ("new", Findings()),
        ("new", Findings().with_imported(looked)),
        ("draft", Findings(lesions=(speckled_lesion(1),))),
        ("draft", Findings(report=Report(negative=1))),
        ("final", Findings(signature=Signature(reader="A", content="{}"))),
    ]
    studies = [Study(f"1.{number}") for number in range(len(saved))]
    assert set(case_statuses(studies).values()) == {"new"}
    assert not database_path().exists()
    for study, (_, findings) in zip(studies, saved, strict=True):
        StudyStore(study).save(Work(findings=findings))
    many = [Study(f"2.{number}") for number in range(40_000)]
    found = case_statuses(studies + many)
    assert [found[study.long_key] for study in studies] == [status for status, _ in saved]


def test_a_status_is_that_of_one_patients_images(tmp_path):
    own, others = (dicom.study_of(tmp_path / name, dicom.t2()) for name in "ab")
    StudyStore(own).save(Work(findings=Findings(impression="Read.")))
    listed, stranger = replace(own, series=()), replace(own, patient=Patient("P2"))
    found = [case_statuses([each])[each.long_key] for each in (own, listed, others, stranger)]
    assert found == ["draft", "draft", "new", "new"]


def test_work_of_version_1_is_a_draft():
    with closing(sqlite3.connect(database_path())) as connection:
        connection.executescript(Path(__file__).with_name("version_1.sql").read_text("utf-8"))
    study = Study("1.2.3.4", Patient("P1"))
    assert case_statuses([study]) == {study.long_key: "draft"}
