"""Folders, discs and zips; the limits; and the index that makes a second opening quick."""

import os
import time
import zipfile

import numpy as np
import pytest
from pydicom.fileset import FileSet

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging import index_cache, limits
from lesionlens.engine.imaging.dicom import studies
from lesionlens.engine.imaging.loading import load_exam, open_exam
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.progress import Cancelled
from tests.support import dicom
from tests.support.dicom import assert_shows, only_volume, save, series, study_of


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def contents(tmp_path_factory):
    return [path.read_bytes() for path in save(tmp_path_factory.mktemp("slices"), series())]


@pytest.fixture
def reads(monkeypatch):
    """The files whose headers a scan reads in full."""
    paths, read_file = [], studies.read_file
    monkeypatch.setattr(studies, "read_file", lambda path: paths.append(path) or read_file(path))
    return paths


def remembered(folder):
    """Scan until the files are older than a tick of the file system's clock, and so are kept."""
    for _ in range(100):
        found = scan(folder)
        if index_cache._entry(folder).exists():
            return found
        time.sleep(0.03)
    raise AssertionError("The scan was never remembered.")


def test_patients_at_any_depth_are_kept_apart(tmp_path):
    images = series()
    save(tmp_path / "a/b/c", images[:2])
    save(tmp_path / "d", images[2:] + series(PatientID="P2"))
    save(tmp_path, series(StudyInstanceUID="1.2.7", StudyDate="20250301"))
    (tmp_path / "a/loop").symlink_to(tmp_path)
    found = scan(tmp_path)
    listed = [(study.patient.id, study.date) for study in found.studies]
    assert listed == [("P1", "2025-03-01"), ("P1", "2025-01-01"), ("P2", "2025-01-01")]
    assert [only_volume(study).grid.shape[0] for study in found.studies] == [4, 4, 4]


def test_a_single_file_opens(tmp_path):
    assert only_volume(scan(save(tmp_path, series())[2]).studies[0]).grid.shape == (1, 6, 10)


@pytest.mark.parametrize("fault", ["none", "damaged", "names other files"])
def test_a_disc_gives_every_image_once(tmp_path, fault):
    images = series(StudyTime="1000", StudyID="1")
    disc = FileSet()
    for path in save(tmp_path / "source", images):
        disc.add(path)
    disc.write(tmp_path / "disc")
    disc._stage["t"].cleanup()  # a FileSet has no public way to remove its temporary folder
    index = tmp_path / "disc/DICOMDIR"
    if fault == "damaged":
        index.write_bytes(index.read_bytes()[:500])
    elif fault == "names other files":
        (tmp_path / "disc/PT000000").rename(tmp_path / "disc/moved")
    found = scan(index)
    assert [one.path for one in found.skipped] == [index]
    assert len(found.studies[0].series[0].files) == 4
    assert_shows(only_volume(found.studies[0]))


@pytest.mark.parametrize("name", ["study.ZIP", "download"])
def test_a_zip_opens_like_its_folder_and_leaves_nothing(tmp_path, contents, name):
    members = {f"export/肺/{n}/IMG": content for n, content in enumerate(contents)}
    extras = {"export/readme.txt": "Hello", "__MACOSX/export/._IMG": b"\0\5\x16\7"}
    found = scan(zipped(tmp_path / name, members | extras))
    assert {one.path for one in found.skipped} == {tmp_path / name / extra for extra in extras}
    assert_shows(only_volume(found.studies[0]))
    unpacked = found.studies[0].series[0].files[0]
    del found
    assert not unpacked.exists()


def test_a_zips_names_never_lead_outside_its_folder(tmp_path, contents, monkeypatch):
    scratch = tmp_path / "a/b/scratch"
    scratch.mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    names = ["../../one", str(tmp_path / "two"), "..\\..\\three", "C:/x/../../../four"]
    (study,) = scan(zipped(tmp_path / "names.zip", dict(zip(names, contents, strict=True)))).studies
    (own,) = scratch.iterdir()
    outside = [path for path in tmp_path.rglob("*") if path.is_file() and own not in path.parents]
    assert outside == [tmp_path / "names.zip"]
    assert only_volume(study).grid.shape[0] == 4


def test_a_damaged_member_costs_itself_and_a_cut_zip_is_refused(tmp_path, contents):
    path = zipped(tmp_path / "a.zip", {f"IM{n}": content for n, content in enumerate(contents)})
    sound = path.read_bytes()
    path.write_bytes(sound[:100] + bytes(20) + sound[120:])
    found = scan(path)
    assert [one.path.name for one in found.skipped] == ["IM0"]
    assert only_volume(found.studies[0]).grid.shape[0] == 3
    path.write_bytes(sound[:-100])
    with pytest.raises(InputError, match="damaged or incomplete zip"):
        scan(path)


def test_a_zip_that_declares_over_20_gb_is_refused_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.zip", "w") as archive:
        for n in range(7):
            archive.writestr(str(n), "")
            archive.filelist[-1].file_size = 3 * 10**9
    stages = []
    with pytest.raises(LimitError, match=r"21\.0 GB; the limit is 20 GB"):
        scan(tmp_path / "huge.zip", lambda stage, *_: stages.append(stage))
    assert "Unpacking" not in stages


def test_too_many_files_are_refused_before_any_is_read(tmp_path, contents, reads, monkeypatch):
    with pytest.raises(LimitError, match="more than 200,000 files"):
        limits.check_files(200_001, "A folder")
    monkeypatch.setattr(limits, "MAX_FILES", 3)
    save(tmp_path / "folder/a", series(depths=(0, 3)))
    save(tmp_path / "folder/b", series(depths=(6, 9)))
    for path in (
        tmp_path / "folder",
        zipped(tmp_path / "a.zip", dict(zip("abcd", contents, strict=True))),
    ):
        with pytest.raises(LimitError, match="more than 3 files"):
            scan(path)
    assert reads == []


def test_too_many_voxels_are_refused_from_the_headers(tmp_path):
    save(tmp_path / "one file", series(depths=[0], Rows=1024, Columns=1024, NumberOfFrames=1025))
    with pytest.raises(InputError, match="the limit for a volume is 1,073,741,824"):
        scan(tmp_path / "one file")
    for path in save(tmp_path / "slices", series(depths=range(5), Rows=2**14, Columns=2**14)):
        content = path.read_bytes()
        path.write_bytes(content[:-124] + (2**29).to_bytes(4, "little"))
        os.truncate(path, len(content) + 2**29)  # sparse, so it takes no room
    (study,) = scan(tmp_path / "slices").studies
    assert "the limit for a volume" in study.series[0].warnings[0]
    with pytest.raises(LimitError, match="1,342,177,280 voxels"):
        load_exam(study, on_preview=pytest.fail)


def test_nothing_to_open_is_said_plainly(tmp_path):
    with pytest.raises(InputError, match="is empty"):
        scan(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        scan(tmp_path / "absent")
    (tmp_path / "report.pdf").write_bytes(b"%PDF-1.4")
    with pytest.raises(InputError, match=r"report\.pdf: It is not DICOM"):
        scan(tmp_path)


@pytest.mark.parametrize("stage", ["Listing files", "Reading headers", "Reading T2"])
def test_opening_can_be_cancelled(tmp_path, stage):
    def progress(now, done, total):
        if now == stage:
            raise Cancelled

    save(tmp_path, dicom.t2())
    with pytest.raises(Cancelled):
        open_exam(tmp_path, progress=progress)


def test_middle_slices_come_before_any_whole_volume(tmp_path):
    shown = []
    study = study_of(tmp_path, dicom.t2(depths=(0, 3, 6)) + dicom.adc(number=2))
    exam = load_exam(study, on_preview=lambda *preview: shown.append(preview))
    assert [(role, v.grid.shape[0]) for role, v in shown] == [
        ("t2", 1),
        ("adc", 1),
        ("t2", 3),
        ("adc", 4),
    ]
    assert np.array_equal(shown[0][1].data[0], exam.volumes["t2"].data[1])


def test_a_second_scan_reads_no_headers_and_the_index_names_nobody(tmp_path, reads, home):
    folder = tmp_path / "Doe Jane"
    save(folder, dicom.pet(PatientName="Doe^Jane", PatientID="ID4711", PatientBirthDate="19510203"))
    first = remembered(folder)
    reads.clear()
    assert (scan(folder), reads) == (first, [])
    (entry,) = (path for path in home.rglob("*") if path.is_file())
    assert not any(word in entry.read_bytes() for word in (b"Doe", b"ID4711", b"1951"))


def _rewrite_keeping_size_and_time(paths):
    for path in paths:
        before = path.stat()
        path.write_bytes(path.read_bytes().replace(b"before", b"after "))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        _rewrite_keeping_size_and_time,
        lambda paths: paths[0].unlink(),
        lambda paths: paths[0].rename(paths[0].with_name("renamed")),
        lambda paths: save(paths[0].parent / "more", series(number=2)),
    ],
    ids=["rewritten", "deleted", "renamed", "added"],
)
def test_the_index_is_never_stale(tmp_path, change):
    paths = save(tmp_path, series(SeriesDescription="before"))
    before = remembered(tmp_path)
    change(paths)
    after = scan(tmp_path)
    index_cache._entry(tmp_path).unlink()
    assert before != after == scan(tmp_path)


def test_a_damaged_or_unwritable_index_is_done_without(tmp_path, monkeypatch):
    paths = save(tmp_path, series())
    first, entry = remembered(tmp_path), index_cache._entry(tmp_path)
    entry.write_bytes(entry.read_bytes().replace(b"1.2.3", b"1.2.6"))
    assert scan(tmp_path) == first
    monkeypatch.setenv("LESIONLENS_HOME", str(paths[0]))
    assert scan(tmp_path) == first


def test_2000_known_studies_add_nothing_to_opening_one(tmp_path, reads, home):
    known = home / "cache/scans"
    known.mkdir(parents=True)
    for n in range(2000):
        (known / str(n)).touch()
    paths = save(tmp_path, series())
    remembered(tmp_path)
    assert set(reads) == set(paths)
    assert len(list(known.iterdir())) == 200
    reads.clear()
    scan(tmp_path)
    assert reads == []


def test_a_link_to_itself_costs_only_itself(tmp_path):
    dicom.save(tmp_path, dicom.t2())
    for n in range(20):  # some of them come first, whatever the file system's order
        (tmp_path / f"loop{n}").symlink_to(f"loop{n}")
    found = scan(tmp_path)
    assert_shows(only_volume(found.studies[0]))
    assert (len(found.studies[0].series[0].files), len(found.skipped)) == (4, 20)
