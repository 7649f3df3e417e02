from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from lesionlens.engine.imaging import Role
from lesionlens.engine.imaging.study import Study, VolumeRef
from lesionlens.engine.store.study_store import StudyStore
from tests.support.work import full_work, plain, speckled_lesion

STUDY = Study("1.2.3.4")


class Window:
    def __init__(self):
        self.store = StudyStore(STUDY)
        self.work = self.store.load()

    def save(self, **fields):
        self.work = replace(self.work, **fields)
        return self.store.save(self.work)

    def enter(self, **fields):
        return self.save(findings=replace(self.work.findings, **fields))

    def add(self, lesion):
        return self.save(findings=self.work.findings.with_lesion(lesion))

    def edit(self, lesion_id, **fields):
        return self.add(replace(self.work.findings.lesion(lesion_id), **fields))


@pytest.fixture
def windows():
    StudyStore(STUDY).save(full_work())
    return Window(), Window()


def stored():
    return StudyStore(STUDY).load()


def test_saving_nothing_new_after_another_window_changes_nothing(windows):
    first, second = windows
    assert not first.save()
    assert not second.save()
    assert plain(stored()) == plain(full_work())


def test_changes_to_different_things_are_all_kept(windows):
    first, second = windows
    first.add(speckled_lesion(3))
    first.edit("id1", name="Renamed")
    first.enter(psa_ng_ml=9.0)
    first.save(choices=first.work.choices.with_role(Role.ADC, VolumeRef("7")))
    assert second.add(speckled_lesion(4))
    second.edit("id1", pathology="GG3")
    second.enter(gland_mm=(1, 2, 3))
    second.save(choices=second.work.choices.with_role(Role.DWI, VolumeRef("8")))
    findings = stored().findings
    assert {each.id for each in findings.lesions} == {"id1", "id2", "id3", "id4"}
    assert (findings.lesion("id1").name, findings.lesion("id1").pathology) == ("Renamed", "GG3")
    assert (findings.psa_ng_ml, findings.gland_mm) == (9.0, (1, 2, 3))
    assert stored().choices.roles.keys() == {"t2", "dce", "adc", "dwi"}


def test_two_outlines_of_one_lesion_are_both_kept_once(windows):
    first, second = windows
    masks = [speckled_lesion(number).mask for number in (7, 8, 9)]
    first.edit("id2", mask=masks[0])
    second.edit("id2", mask=masks[1])
    second.edit("id2", mask=masks[2])
    kept = {each.name: each.mask.grid for each in stored().findings.lesions[1:]}
    assert kept == {"Lesion 2": masks[2].grid, "Lesion 2 (other window)": masks[0].grid}


def test_a_prediction_does_not_outlive_the_other_windows_edit(windows):
    first, second = windows
    first.work = replace(first.work, predictions={})
    first.edit("id1", mask=speckled_lesion(7).mask)
    second.enter(psa_ng_ml=1.0)
    assert stored().predictions == {}


def test_two_impressions_are_both_kept_once(windows):
    first, second = windows
    first.enter(impression="From the first.")
    second.enter(impression="From the")
    second.enter(impression="From the second.")
    assert stored().findings.impression == "From the second.\n\nFrom the first."


def test_a_deletion_holds_unless_the_other_window_edited_that_lesion(windows):
    first, second = windows
    first.save(findings=first.work.findings.without("id1").without("id2"), predictions={})
    second.edit("id2", pathology="GG1")
    assert [each.id for each in stored().findings.lesions] == ["id2"]
    assert stored().findings.index_lesion_id is None


def test_windows_that_save_at_the_same_moment_lose_nothing():
    def read(numbers):
        window = Window()
        for number in numbers:
            window.add(speckled_lesion(number))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(read, (range(6), range(6, 12), range(12, 18))))
    assert sorted(each.id for each in stored().findings.lesions) == sorted(
        f"id{number}" for number in range(18)
    )
