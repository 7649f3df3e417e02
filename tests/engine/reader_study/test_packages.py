import json
import shutil
import tracemalloc
import zipfile

import pytest

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.models import catalog
from lesionlens.engine.progress import Cancelled
from lesionlens.engine.reader_study import packages, schedule, setup
from lesionlens.engine.reader_study.copies import copy_for, save_return
from lesionlens.engine.reader_study.file_kinds import COPY_NAME, is_package
from lesionlens.engine.reader_study.packing import write_package
from lesionlens.engine.reader_study.sitting import blinded_study, model_for
from lesionlens.engine.reader_study.study import Lock, now
from lesionlens.engine.reader_study.study_file import load_copy, load_study, save
from tests.support import dicom
from tests.support.identifiers import leaks
from tests.support.reader_study import read, write_plain_cases


@pytest.fixture
def table(tmp_path):
    path = write_plain_cases(tmp_path / "cases")
    header, *rows = (line.split(",") for line in path.read_text().splitlines())
    notes = [f"PSA 7.{n} in {row[0]} on 23.08.2019" for n, row in enumerate(rows)]
    lines = [[*header, "Clinical", "Gleason"]]
    lines += [
        [*row, *[""] * (6 - len(row)), note, "4+5"] for row, note in zip(rows, notes, strict=True)
    ]
    path.write_text("\n".join(map(",".join, lines)))
    return path


@pytest.fixture
def study_path(cli, table, tmp_path):
    options = "--readers", "Ann=12,Bo", "--task", "Mark lesions as in Doe-1", "--json"
    assert cli("study", "new", table, "-o", tmp_path / "s.llstudy", *options).json["cases"] == 4
    return tmp_path / "s.llstudy"


@pytest.fixture
def package(cli, study_path, tmp_path):
    found = cli(
        "study", "package", study_path, "--reader", "ann", "-o", tmp_path / "a.zip", "--json"
    )
    assert (found.json["reader"], found.json["cases"]) == ("Ann", 4)
    return tmp_path / "a.zip"


def no_marks(step):
    return []


def rewritten(package, change):
    """`change` edits the entries' contents by name."""
    with zipfile.ZipFile(package) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(entries)
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return package


def test_a_new_study_is_locked_with_the_usual_plan(study_path):
    study = load_study(study_path)
    assert study.lock.fingerprint == study.fingerprint() and study.experience == {"Ann": "12"}
    assert (study.plan.design, study.plan.fom, study.plan.clinical) == (
        "unaided",
        "wAFROC",
        ("Clinical",),
    )
    assert len(list(study_path.with_name("s readers").iterdir())) == 2


def test_a_new_study_gives_up_no_key_unasked_and_no_reading_at_all(cli, table, study_path):
    again = "study", "new", table, "--readers", "Cy", "-o", study_path
    assert "holds other data" in cli(*again).err
    assert cli(*again, "--overwrite").status == 0
    (path,) = study_path.with_name("s readers").iterdir()
    save(read(load_copy(path), no_marks, steps=1), path)
    assert "holds copies of another study" in cli(*again, "--overwrite").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--clinical", "PSA"], "Clinical, Gleason"),
        (["--suggestions"], "needs --model"),
        (["--design", "counterbalanced"], "Choose the model"),
        (["--model", "prostate-significance"], "has no ADC"),
    ],
)
def test_a_faulty_plan_writes_nothing(cli, table, tmp_path, options, message):
    outcome = cli("study", "new", table, "--readers", "A", "-o", tmp_path / "s.llstudy", *options)
    assert outcome.status == 1 and message in outcome.err
    assert list(tmp_path.iterdir()) == [table.parent]


def test_a_package_names_nobody_and_holds_no_truth(package, study_path, tmp_path):
    study = load_study(study_path)
    secrets = ["Doe", "23.08.2019", "4+5", '"Bo"', "radius", str(tmp_path), tmp_path.name]
    assert leaks(package, [*secrets, *(case.study_uid for case in study.cases)]) == []
    with zipfile.ZipFile(package) as archive:
        assert {entry.date_time for entry in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    copy = load_copy(packages.unpack(package))
    assert {case.clinical["Clinical"][7:] for case in copy.cases} == {" in [hidden] on [hidden]"}
    assert all("t2" in blinded_study(copy, case).roles for case in copy.cases)
    orders = (
        [step.case.key for step in schedule.steps(it)] for it in (copy, copy_for(study, "Ann"))
    )
    assert next(orders) == next(orders)


def test_the_title_loses_dates_numbers_and_paths_and_the_organiser_is_told(study_path, tmp_path):
    study = load_study(study_path)
    plan = study.plan.model_copy(update={"title": "Pilot 23.08.2019 88123456 /home/okafor/scans"})
    save(study.model_copy(update={"plan": plan}), study_path)
    remarks = write_package(study_path, "Ann", tmp_path / "a.zip").remarks
    assert leaks(tmp_path / "a.zip", ["23.08.2019", "88123456", "okafor"]) == []
    assert remarks == (
        "In the package the title reads: Pilot [hidden] [hidden] [hidden]",
        "In the package the task reads: Mark lesions as in [hidden]",
    )


def test_a_return_merges_by_name_or_from_the_readers_folder(
    cli, package, study_path, tmp_path, home
):
    copy = load_copy(packages.unpack(package))
    save_return(read(copy, no_marks, steps=3), tmp_path / "back.llreader")
    assert home.name not in (tmp_path / "back.llreader").read_text()
    merged = cli("study", "merge", study_path, tmp_path / "back.llreader", "--json").json
    assert merged["readers"][0] == {"reader": "Ann", "done": 3, "total": 4}
    save_return(read(copy, no_marks), tmp_path / "s readers" / "from Ann.llreader")
    assert cli("mrmc", study_path, "--json").json["dataset"]["readers"] == ["Ann"]

    laxer = copy.plan.model_copy(update={"positive_from": 1})
    save_return(copy.model_copy(update={"plan": laxer}), tmp_path / "back.llreader")
    assert (
        "plan or cases differ" in cli("study", "merge", study_path, tmp_path / "back.llreader").err
    )


def test_readings_outlast_the_same_package_a_newer_one_and_removing_the_images(package, study_path):
    path = packages.unpack(package)
    save(read(load_copy(path), no_marks, steps=2), path)
    for change in (
        lambda: None,
        lambda: write_package(study_path, "Ann", package),
        lambda: packages.remove_images(path),
    ):
        change()
        copy = load_copy(packages.unpack(package))
        assert len(copy.readings) == 2 and blinded_study(copy, copy.cases[0]).series
    assert list(packages.packages_folder().iterdir()) == [path.parent]


def test_a_package_that_a_browser_unpacked_is_read_in_place(package, tmp_path):
    shutil.unpack_archive(package, tmp_path / "a")
    path = packages.unpack(tmp_path / "a")
    packages.remove_images(path)
    assert is_package(path.parent) and not is_package(tmp_path / "cases")
    assert blinded_study(load_copy(path), load_copy(path).cases[0]).series


@pytest.mark.parametrize(
    "name",
    ["../out", "images/../../out", "{}/out", "images\\..\\..\\out", "images/a/C:out", "a.exe"],
)
def test_an_entry_that_leaves_its_folder_is_refused(package, tmp_path, home, name):
    rewritten(package, lambda entries: entries.update({name.format(tmp_path): b"x"}))
    with pytest.raises(InputError, match="no part of a package"):
        packages.unpack(package)
    assert not [*home.rglob("*out"), *tmp_path.glob("out"), *home.rglob("*.nii")]


@pytest.mark.parametrize("path", ["..", "../../cases/Doe-0", "/cases"])
def test_a_copy_that_names_other_files_is_refused(package, path):
    def change(entries):
        fields = json.loads(entries[COPY_NAME])
        fields["cases"][0]["path"] = path
        entries[COPY_NAME] = json.dumps(fields)

    with pytest.raises(InputError, match="files that lie elsewhere"):
        packages.unpack(rewritten(package, change))
    assert not list(packages.packages_folder().iterdir())


def test_an_oversized_or_damaged_package_is_refused(package, tmp_path):
    content = bytearray(package.read_bytes())
    content[2000:2050] = bytes(50)
    (tmp_path / "damaged.zip").write_bytes(content)
    with pytest.raises(InputError, match="damaged or incomplete"):
        packages.unpack(tmp_path / "damaged.zip")
    with zipfile.ZipFile(package, "a") as archive:
        archive.writestr("images/a/1.dcm", b"x")
        archive.getinfo("images/a/1.dcm").file_size = 2 * 10**9
    with pytest.raises(LimitError, match="100 times its own size"):
        packages.unpack(package)
    assert not list(packages.packages_folder().iterdir())


def test_packaging_refuses_other_data_an_unknown_reader_and_changed_images(
    cli, package, study_path
):
    command = "study", "package", study_path, "--reader"
    assert "Choose from: Ann, Bo" in cli(*command, "Cy", "-o", package).err
    assert "one of the inputs" in cli(*command, "Bo", "-o", study_path, "--overwrite").err
    assert "other data" in cli(*command, "Bo", "-o", package.parent / "cases" / "cases.csv").err
    study, before = load_study(study_path), package.read_bytes()
    changed = study.cases[2].model_copy(update={"fingerprint": "0"})
    save(study.model_copy(update={"cases": (*study.cases[:2], changed)}), study_path)
    assert "Case 3 cannot be packaged. Its images are not" in cli(*command, "Bo", "-o", package).err
    assert package.read_bytes() == before


def test_a_model_of_the_first_release_travels_without_its_hashes_of_ids(study_path, tmp_path):
    retired = next(
        each for each in catalog.retired_models() if each.name == "prostate-significance"
    )
    study = load_study(study_path)
    locked = setup.locked_model(retired).model_copy(update={"folder": "/gone"})
    plan = study.plan.model_copy(update={"model": locked})
    save(study.model_copy(update={"plan": plan}), study_path)
    write_package(study_path, "Ann", tmp_path / "a.zip")
    assert leaks(tmp_path / "a.zip", retired.card.training.patients.hashes[:5]) == []
    path = packages.unpack(tmp_path / "a.zip")
    sent = model_for(load_copy(path).plan, path)
    assert sent.folder.is_relative_to(path.parent) and (sent.folder / "network.onnx").is_file()
    unchanged = {"format_version", "training"}
    assert sent.card.model_dump(exclude=unchanged) == retired.card.model_dump(exclude=unchanged)


def many_cases(study_path, count):
    """All with the same half megabyte of images."""
    study, folder = load_study(study_path), study_path.with_name("images")
    dicom.save(folder, dicom.t2(1, shape=(360, 720), depths=(0,)))
    fields = {"path": str(folder), "study_uid": dicom.STUDY_UID, "fingerprint": ""}
    cases = [study.cases[0].model_copy(update={"key": f"k{n}", **fields}) for n in range(count)]
    lock, path = Lock(at=now(), fingerprint=""), study_path.with_name(f"{count}.llstudy")
    save(study.model_copy(update={"cases": tuple(cases), "lock": lock}), path)
    return path


def test_a_hundred_cases_report_progress_in_the_memory_of_a_few(study_path, tmp_path):
    held, counted = {}, set()

    def progress(stage, done, total):
        counted.add((done, total))
        if done == 88 and not tracemalloc.is_tracing():
            tracemalloc.start()
        if done in (90, 99):
            held[done] = max(held.get(done, 0), tracemalloc.get_traced_memory()[0])

    path = many_cases(study_path, 100)
    try:
        write_package(path, "Ann", tmp_path / "a.zip", progress)
    finally:
        tracemalloc.stop()
    assert counted == {(done, 100) for done in range(100)}
    assert held[90] > 500_000 > held[99] - held[90]  # each case has 518,400 bytes of pixels


def test_cancelling_leaves_nothing_behind(study_path, tmp_path, monkeypatch):
    def progress(stage, done, total):
        if done == 2:
            raise Cancelled

    monkeypatch.setattr("tempfile.tempdir", str(out := tmp_path / "out"))
    out.mkdir()
    with pytest.raises(Cancelled):
        write_package(study_path, "Ann", out / "a.zip", progress)
    assert not list(out.iterdir())
