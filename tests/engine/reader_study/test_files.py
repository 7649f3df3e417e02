import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.files.formats import write_array
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.reader_study import setup
from lesionlens.engine.reader_study.case_table import read_cases
from lesionlens.engine.reader_study.copies import copy_for, gather, hand_out
from lesionlens.engine.reader_study.sitting import blinded_study
from lesionlens.engine.reader_study.study_file import load_copy, load_study, save
from tests.support.reader_study import draft, locked

VERSION_1 = Path(__file__).parent / "version_1"
"""Scripted readings, with no images, as the first release wrote them. Never write them again."""


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize(
    ("name", "load"), [("study.llstudy", load_study), ("study readers/2-R2.llreader", load_copy)]
)
def test_version_1_files_open_whole(name, load):
    stored = json.loads((VERSION_1 / name).read_text())
    opened = load(VERSION_1 / name).model_dump(mode="json")
    assert stored.pop("format_version") == 1 and stored.pop("images").endswith("images")
    assert Path(opened["images"]) == VERSION_1.resolve() / "images"
    assert holds(opened, stored)


def test_a_version_1_study_keeps_its_lock_its_truth_and_its_answer(cli):
    study = load_study(VERSION_1 / "study.llstudy")
    assert study.fingerprint() == study.lock.fingerprint
    assert study.cases[0].lesions[0].mask.unpacked().volume_ml == pytest.approx(0.512)
    found = cli("mrmc", VERSION_1 / "study.llstudy", "--json").json
    assert found["dataset"]["readers"] == ["R1", "R2"]  # the second is only in its copy
    assert found["fom"]["wAFROC"] == [[0.625, 0.875], [1, 1]]
    assert found["non_inferiority"]["wAFROC"][0]["a"] == "aided"
    assert [note[:18] for note in found["warnings"]] == ["Case 5 is left out", "2026-12-01: The ro"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"format_version": 1', '"format_version": 3'), "newer"),
        (lambda text: text[:500], "damaged"),
        (lambda text: text.replace('"wAFROC"', '"AUC"'), "damaged at plan.fom"),
        (lambda text: text.replace("reader study", "reader copy"), "not an organiser's study"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, change, message):
    (tmp_path / "s.llstudy").write_text(change((VERSION_1 / "study.llstudy").read_text()))
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "s.llstudy")


def test_a_study_moves_together_with_its_images(tmp_path):
    study = draft().model_copy(update={"images": str(tmp_path / "here" / "images")})
    save(study, tmp_path / "here" / "s.llstudy")
    shutil.move(tmp_path / "here", tmp_path / "there")
    assert (
        Path(load_study(tmp_path / "there" / "s.llstudy").images) == tmp_path / "there" / "images"
    )


def test_handing_out_never_replaces_a_copy_and_a_damaged_one_is_named(tmp_path):
    study, path = locked(readers=["A/B", "A B"]), tmp_path / "s.llstudy"
    hand_out(study, path)
    first, _ = sorted((tmp_path / "s readers").iterdir())
    first.write_text("{")
    hand_out(study, path)
    (problem,) = gather(study, path)[1]
    assert first.name in problem


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder, grid = tmp_path_factory.mktemp("cases"), Grid((6, 8, 10), (3, 1, 2))
    for seed in range(3):
        noise = np.random.default_rng(seed).random(grid.shape, dtype=np.float32)
        write_array(noise, grid, folder / f"{seed}_t2.nii")
    mask = np.zeros(grid.shape, dtype=np.uint8)
    mask[1, 1:3, 1:3], mask[4, 5:7, 6:8] = 1, 2
    write_array(mask, grid, folder / "mask.nii")
    return folder


def cases_in(images, *rows):
    header = "Patient ID;Study;X (mm);Y (mm);Z (mm);Radius;Mask;Practice"
    (images / "cases.csv").write_text("\n".join([header, *rows]))
    return read_cases(images / "cases.csv")


def test_a_table_gives_balls_masks_and_cases_without_disease(images):
    cases = cases_in(
        images, "a;0_t2.nii;2;3;4;5,5", "b;1_t2.nii;;;;;mask.nii", "c;2_t2.nii;;;;;;Yes",
        "a;0_t2.nii;9;3;4;2 mm",
    )  # fmt: skip
    assert [lesion.radius_mm for lesion in cases[0].lesions] == [5.5, 2]
    assert [lesion.centre_mm for lesion in cases[1].lesions] == [(3, 1.5, 3), (13, 5.5, 12)]
    assert cases[2].practice and not cases[2].lesions
    assert setup.with_cases(draft(), cases).cases[0].path == "0_t2.nii"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,3,4,5,,Not significant", "would count as disease"),
        (",,,,mask.nii,0", "would count as disease"),
        (",,,,,1", "would count as not diseased"),
        (",,,,mask.nii,1,2", "whatever “Segment” says"),
    ],
)
def test_a_training_tables_label_is_never_silently_overruled(images, row, message):
    lines = ["patient,study,x,y,z,radius,mask,Label,Segment", "a,0_t2.nii,2,3,4,5,,1"]
    (images / "labelled.csv").write_text(
        "\n".join([*lines, "b,1_t2.nii,,,,,,0", f"c,2_t2.nii,{row}"])
    )
    with pytest.raises(InputError, match=f"row 4.*{message}"):
        read_cases(images / "labelled.csv")


def test_a_reader_sees_neither_file_names_nor_images_that_may_hold_the_truth(images, tmp_path):
    for source, name in {"0_t2": "t2", "1_t2": "truth", "mask": "mask"}.items():
        shutil.copy(images / f"{source}.nii", tmp_path / f"Doe_{name}.nii")
    whole, _ = open_exam(tmp_path)
    assert len(whole.series) == 2 and whole.masks
    copy = copy_for(locked(), "Ann").model_copy(update={"images": str(tmp_path)})
    case = copy.cases[0].model_copy(update={"path": ".", "study_uid": whole.uid})
    seen = blinded_study(copy, case)
    assert [each.description for each in seen.series] == ["T2"]
    assert not seen.masks and not seen.description
    with pytest.raises(InputError) as refusal:
        blinded_study(copy, case.model_copy(update={"path": "Doe"}))
    assert "Doe" not in str(refusal.value)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b;1_t2.nii;2;3;4", "needs x, y, z and a radius"),
        ("b;1_t2.nii;200;3;4;5", "outside the images"),
        ("b;9_t2.nii", "9_t2.nii"),
        ("b;1_t2.nii;;;;;;perhaps", "yes, no or nothing"),
        ("a;1_t2.nii;1;1;1;1", "other images"),
        ("a;0_t2.nii", "has no lesion"),
        ("a;0_t2.nii;2;3;4;5", "already has this lesion"),
    ],
)
def test_a_faulty_row_is_named(images, row, message):
    with pytest.raises(InputError, match=f"row 3.*{message}"):
        cases_in(images, "a;0_t2.nii;2;3;4;5", row)
