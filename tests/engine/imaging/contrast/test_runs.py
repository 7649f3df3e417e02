"""However the phases are stored, they are one run, in order, with their true values."""

import nibabel
import numpy as np
import pytest

from lesionlens.engine.doubts import Code
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.contrast.loading import load_phases
from lesionlens.engine.imaging.entries import entries_of
from lesionlens.engine.imaging.files import nifti
from lesionlens.engine.imaging.files.formats import read_volume
from lesionlens.engine.imaging.loading import load_exam
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.imaging.scanning import scan
from tests.support import dicom
from tests.support.contrast import a_series_each, phase
from tests.support.dicom import study_of


def joined(series):
    return [image for images in series for image in images]


def one_series(first=0, number=10, name="eTHRIVE"):
    return joined(phase(n, number, name, TemporalPositionIdentifier=n + 1) for n in range(first, 4))


def enhanced():
    def timed(n):
        when = {
            "TemporalPositionIndex": n + 1,
            "FrameAcquisitionDateTime": f"202501011100{7 * n:02d}",
        }
        return phase(n, 10, "dce", **when)

    return dicom.enhanced(joined(map(timed, range(4))))


STORAGE = {
    "a series each": a_series_each,
    "numbered backward": lambda: joined(phase(n, 20 - n, "dyn") for n in range(4)),
    "one series": one_series,
    "enhanced": enhanced,
    "GE's mask and phases": lambda: (
        phase(0, 10, "Ax LAVA") + joined(phase(n, 1000 + n, f"Ph{n}/Ax LAVA") for n in (1, 2, 3))
    ),
    "pre, then one series": lambda: phase(0, 9, "vibe pre") + one_series(1, name="vibe post"),
}


def rises(phases):
    return (phases.data - phases.data[0]).reshape(len(phases), -1).mean(axis=1).tolist()


@pytest.mark.parametrize("storage", STORAGE)
def test_dicom_phases_are_one_entry(tmp_path, storage):
    study = study_of(tmp_path, dicom.t2() + STORAGE[storage]())
    phases = load_phases(study)
    assert (rises(phases), phases.times_s) == ([0, 100, 200, 300], (0, 7, 14, 21))
    dicom.assert_shows(phases.volume(0))
    _, entry = entries_of(study)
    assert (entry.run, entry.extent) == (phases.refs, "4 phases over 21 s")


def test_what_only_looks_like_a_phase_stays_out(tmp_path):
    others = [
        phase(9, 7, "dyn 2", FlipAngle=2),
        phase(9, 8, "dyn 5", FlipAngle=5),
        phase(9, 9, "dyn 0", FlipAngle=15, origin=(40, 0, 0)),
        phase(9, 30, "t1_vibe_pre"),
        phase(9, 31, "t1_vibe_post"),
        *(phase(n, 20 + n, "dyn_SUB", ImageType=["DERIVED", "PRIMARY"]) for n in range(6)),
    ]
    study = study_of(tmp_path, a_series_each(name="dyn {}", FlipAngle=15) + joined(others))
    assert rises(load_phases(study)) == [0, 100, 200, 300]
    assert [e.numbers for e in entries_of(study)] == ["7", "8", "9", "10–13", "20–25", "30", "31"]


@pytest.mark.parametrize(("count", "is_run"), [(4, False), (5, True)])
def test_many_repeats_are_phases_whatever_their_name(tmp_path, count, is_run):
    assert ("dce" in study_of(tmp_path, a_series_each(count, "t1_vibe_fs")).roles) is is_run


def test_any_phase_that_is_given_the_role_brings_its_run(tmp_path):
    study = study_of(tmp_path, dicom.t2() + a_series_each())
    chosen = choose(study, study.choices.with_role("dce", study.runs[0][2]))
    assert load_phases(chosen).refs == study.runs[0]
    with pytest.raises(InputError, match="no contrast phases"):
        load_phases(choose(study, study.choices.with_role("dce", None)))


def test_philips_series_are_brought_to_one_scale(tmp_path):
    images = []
    for n, slope in enumerate((2.0, 0.5, 1.0)):
        for image in dicom.series(400 * slope, number=10 + n, SeriesDescription="dyn"):
            dicom.add_private(image, 0x2005, "Philips MR Imaging DD 001", 0x0E, "FL", slope)
            images.append(image)
    phases = load_phases(study_of(tmp_path, images))
    assert (rises(phases), phases.times_s) == ([0, 0, 0], None)


def test_a_short_phase_is_blank_and_a_lost_one_is_named(tmp_path):
    study = study_of(tmp_path, a_series_each()[1:])
    for path in study.series[2].files:
        path.unlink()
    phases = load_phases(study)
    assert phases.times_s == (0, 7, 21)
    assert np.isnan(phases.data).all(axis=(2, 3)).sum(axis=1).tolist() == [1, 0, 0]
    assert np.nanmean(phases.data[2] - phases.data[0]) == 300
    assert phases.notes[0].code == Code.IRREGULAR_FILES
    assert "1 phase could not be read. Series 12" in phases.notes[0]


def save_nifti(path, data):
    nibabel.save(nibabel.Nifti1Image(data.astype(np.int16), np.diag([1, 2, 3, 1])), path)


@pytest.mark.parametrize("name", ["dce.nii.gz", "t1_twist_dyn.nii", "dce_{}.nii.gz"])
def test_nifti_phases(tmp_path, name):
    data = np.arange(120).reshape(6, 5, 4, 1) + 100 * np.arange(12)
    save_nifti(tmp_path / "t2.nii.gz", data[..., 0])
    for n in range(12) if "{}" in name else [slice(None)]:
        save_nifti(tmp_path / name.format(n), data[..., n])
    (study,) = scan(tmp_path).studies
    phases = load_phases(study)
    assert (rises(phases), phases.times_s) == (list(range(0, 1200, 100)), None)
    assert np.array_equal(phases.data[0], read_volume(tmp_path / "t2.nii.gz").data)
    assert np.array_equal(phases.data[0], load_exam(study).volumes["dce"].data)
    assert len(list(entries_of(study))) == 2


def test_two_cases_files_are_not_each_others_phases(tmp_path):
    for name in ("case1_t2", "case1_dce", "case2_dce"):
        save_nifti(tmp_path / f"{name}.nii", np.full((6, 5, 4), len(name) + int(name[4])))
    assert [study.runs for study in scan(tmp_path).studies] == [(), ()]


def test_an_exam_reads_one_phase_of_a_4d_file_and_the_run_each_once(tmp_path, monkeypatch):
    def counting(stream, dtype, count):
        counts.append(count)
        return read(stream, dtype, count)

    save_nifti(tmp_path / "dce.nii.gz", np.ones((6, 5, 4, 12)))
    (study,), read, counts = scan(tmp_path).studies, nifti.read_values, []
    monkeypatch.setattr(nifti, "read_values", counting)
    load_exam(study)
    load_phases(study)
    assert counts == [120, 12 * 120]
