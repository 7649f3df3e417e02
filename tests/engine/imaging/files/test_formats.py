"""NIfTI and NRRD files, alone and as studies."""

import gzip
import resource
import struct
import subprocess
import sys

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging.files.formats import read_arrays, read_volume, write_array
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.loading import load_exam, open_exam
from lesionlens.engine.imaging.masks.formats import read_masks
from lesionlens.engine.imaging.registration import to_sitk
from lesionlens.engine.imaging.scanning import scan, scan_files
from tests.support import dicom

GRID = Grid.from_steps((4, 6, 10), (5, -8, 2), [(0, 0, -3), (-0.6, 0.8, 0), (1.6, 1.2, 0)])
VALUES = dicom.anatomy(GRID.to_patient(np.moveaxis(np.indices(GRID.shape), 0, -1))).astype("f4")


def write(folder, *names, values=VALUES):
    for name in names:
        write_array(values, GRID, folder / name)
    return folder / names[0]


def patched(path, offset, layout, *values):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, offset, *values)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "肺 ä.Nii.GZ", "肺.NRRD"])
def test_values_keep_their_place(tmp_path, name):
    dicom.assert_shows(read_volume(write(tmp_path, name)))


def test_nifti_scaling_is_applied(tmp_path):
    path = patched(write(tmp_path, "a.nii", values=VALUES.astype("i2")), 112, "<2f", 0.5, -10)
    assert np.array_equal(read_volume(path).data, VALUES / 2 - 10)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd"])
@pytest.mark.parametrize("kept", [0, 50, -20])
def test_a_truncated_file_is_refused(tmp_path, name, kept):
    path = write(tmp_path, name)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged or cut short"):
        open_exam(path)


def test_a_truncated_file_costs_only_itself(tmp_path):
    path = write(tmp_path, "adc.nii", "t2.nii")
    path.write_bytes(path.read_bytes()[:-20])
    found = scan(tmp_path)
    assert ([one.path for one in found.skipped], list(found.studies[0].roles)) == ([path], ["t2"])


def test_a_packed_file_is_read_though_a_plain_one_has_its_name(tmp_path):
    write(tmp_path, "a.nii", values=VALUES * 0)
    dicom.assert_shows(read_volume(write(tmp_path, "a.nii.gz")))


def test_too_many_voxels_are_refused_from_the_header(tmp_path):
    plain = patched(write(tmp_path, "a.nii"), 42, "<3h", 1024, 1024, 1025)
    (tmp_path / "b.nii.gz").write_bytes(gzip.compress(plain.read_bytes()))
    for path in tmp_path.iterdir():
        with pytest.raises(LimitError, match="1,074,790,400 voxels"):
            scan(path)


def test_a_file_with_no_orientation_is_warned_of(tmp_path):
    path = patched(write(tmp_path, "t2.nii"), 252, "<2h", 0, 0)
    assert "left and right" in scan(path).studies[0].series[0].warnings[0]


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("case1_T2.nii", "t2"),
        ("dwi_adc.nrrd", "adc"),
        ("lesion3-dwi.nii.gz", "dwi"),
        ("ct_to_suv.nii", "ct"),
        ("pet_ct_7_suv.nii", "suv"),
        ("pet_ct_7_pet.nii", "pet"),
        ("structure.nii", "image"),
    ],
)
def test_a_word_of_the_name_gives_the_role(tmp_path, name, role):
    assert list(open_exam(write(tmp_path, name))[1].volumes) == [role]


def test_a_folder_of_cases_with_their_masks(tmp_path):
    for n, case in enumerate(("p01", "p02")):
        names = (f"{case}_t2.nii", f"{case}_adc.nii", f"{case}_t2_lesion.nii", f"masks/{case}.nrrd")
        write(tmp_path, *names, values=VALUES + n)
    studies = scan(tmp_path).studies
    assert [(s.description, list(s.roles), len(s.series)) for s in studies] == [
        ("p01", ["t2", "adc"], 2),
        ("p02", ["t2", "adc"], 2),
    ]
    assert [sorted(m.description for m in s.masks) for s in studies] == [
        ["p01", "p01_t2_lesion"],
        ["p02", "p02_t2_lesion"],
    ]
    assert studies[0].uid != studies[1].uid


def test_a_4d_file_with_its_b_values_gives_an_adc(tmp_path):
    signals = [to_sitk(VALUES * np.float32(np.exp(-b * 9e-4)), GRID) for b in (0, 800)]
    sitk.WriteImage(sitk.JoinSeries(signals), tmp_path / "dwi.nii.gz")
    (tmp_path / "dwi.bval").write_text("0 800\n")
    assert open_exam(tmp_path)[1].volume("adc").data == pytest.approx(900, abs=0.1)


def test_a_file_of_vectors_is_several_volumes(tmp_path):
    image = sitk.Compose([to_sitk(VALUES + n, GRID) for n in range(2)])
    for name in ("a.nii", "a.nrrd"):
        sitk.WriteImage(image, tmp_path / name)
        assert np.array_equal(read_arrays(tmp_path / name)[0], [VALUES, VALUES + 1])


def test_roles_given_file_by_file(tmp_path):
    dicom.save(tmp_path / "ct", dicom.series(modality="CT"))
    exam = load_exam(scan_files({"ct": tmp_path / "ct", "suv": write(tmp_path, "x.nii")}))
    assert {role: v.unit for role, v in exam.volumes.items()} == {"ct": "HU", "suv": "SUVbw"}


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd"])
def test_itk_reads_what_is_written_in_the_same_place(tmp_path, name):
    image, own = sitk.ReadImage(write(tmp_path, name)), to_sitk(VALUES, GRID)
    assert np.array_equal(sitk.GetArrayFromImage(image), VALUES)
    for part in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(image, part)() == pytest.approx(getattr(own, part)(), abs=1e-6)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha", "a.mhd"])
def test_what_itk_writes_is_read_without_it_from_any_path(tmp_path, monkeypatch, name, packed):
    (tmp_path / "plain").mkdir()
    sitk.WriteImage(to_sitk(VALUES, GRID), tmp_path / "plain" / name, packed)
    folder = (tmp_path / "plain").rename(tmp_path / "Sättiger 肺")
    monkeypatch.setitem(sys.modules, "SimpleITK", None)
    volume = open_exam(folder)[1].volume("image")
    dicom.assert_shows(read_volume(write(folder, "again.nii.gz", values=volume.data)))
    dicom.assert_shows(volume)


def test_metaimage_headers_that_are_alike_make_different_studies(tmp_path):
    for n in range(2):
        (tmp_path / str(n)).mkdir()
        sitk.WriteImage(to_sitk(VALUES + n, GRID), tmp_path / str(n) / "t2.mhd")
    assert len({study.uid for study in scan(tmp_path).studies}) == 2


def test_nifti_2(tmp_path):
    first = nibabel.load(write(tmp_path, "a.nii"))
    nibabel.Nifti2Image(first.get_fdata(), first.affine).to_filename(tmp_path / "b.nii.gz")
    dicom.assert_shows(read_volume(tmp_path / "b.nii.gz"))


def test_an_nrrd_without_a_space_is_warned_of(tmp_path):
    nrrd.write(str(tmp_path / "t2.nrrd"), VALUES.T, {"spacings": [2, 1, 3]})
    volume = open_exam(tmp_path)[1].volume("t2")
    assert volume.grid.spacing_mm == (3, 1, 2)
    assert "left and right" in volume.notes[0]


def test_a_mask_without_a_space_lies_on_the_image_file_of_its_size_or_is_refused(tmp_path):
    inside = np.median(VALUES) < VALUES
    nrrd.write(str(tmp_path / "mask.nrrd"), inside.astype("u1").T)
    (region,) = read_masks(tmp_path / "mask.nrrd", open_exam(write(tmp_path, "t2.nii"))[1])
    assert np.array_equal(region.mask.resampled(GRID).data, inside)
    with pytest.raises(InputError, match="does not say where"):
        read_masks(tmp_path / "mask.nrrd", load_exam(dicom.study_of(tmp_path / "d", dicom.t2())))


@pytest.mark.parametrize("case", ["", "ProstateX-0015_"])
@pytest.mark.parametrize("name", ["{case}{series}_{number}", "{case}{number}_{series}"])
def test_a_converters_names_make_one_study_with_its_roles(tmp_path, name, case):
    series = {
        4: "t2_tse_tra_p2_320",
        6: "ep2d_diff_b50_400_800_tra",
        7: "ep2d_diff_b50_400_800_tra_ADC",
        8: "ep2d_diff_b50_400_800_tra_CALC_BVAL",
        9: "ep2d_diff_b50_400_800_tra_EXP_ADC",
    }
    for number, each in series.items():
        stem = name.format(case=case, series=each, number=number)
        write(tmp_path, f"{stem}.nii", values=VALUES * 0 + 100 * number)
    held = {role: each.data.max() for role, each in open_exam(tmp_path)[1].volumes.items()}
    assert held == {"t2": 400, "adc": 700, "dwi": 800}
    assert len(scan(tmp_path).studies) == 1


@pytest.mark.parametrize(
    "names",
    [
        ("101_t2", "102_adc"),
        ("t2_tse_1", "t2_tse_2"),
        ("t2_tse_1", "adc_1", "t2_tse_2", "adc_2"),
        ("case1_t2_tse_4", "case2_ADC_7"),
    ],
)
def test_numbers_that_may_be_patients_keep_them_apart(tmp_path, names):
    for n, name in enumerate(names):
        write(tmp_path, f"{name}.nii", values=VALUES + n)
    assert len(scan(tmp_path).studies) == 2


@pytest.mark.parametrize("name", ["exp_adc", "ADC_exponential", "eADC", "dwi_FA"])
def test_another_map_is_no_adc(tmp_path, name):
    assert list(open_exam(write(tmp_path, f"{name}.nii"))[1].volumes) == ["image"]


def test_a_file_replaced_after_the_scan_is_not_read(tmp_path):
    (study,) = scan(write(tmp_path, "t2.nii")).studies
    write(tmp_path, "t2.nii", values=VALUES + 1)
    with pytest.raises(InputError, match="changed since"):
        load_exam(study)


@pytest.mark.parametrize("slices", [1024, 512])
def test_a_small_file_that_declares_a_giant_volume_is_refused_in_little_memory(tmp_path, slices):
    plain = patched(write(tmp_path, "a.nii"), 42, "<3h", 1024, 1024, slices)
    (tmp_path / "ct.nii.gz").write_bytes(gzip.compress(plain.read_bytes() + bytes(10**6)))
    refused = subprocess.run(
        [sys.executable, "-m", "lesionlens.viewer.cli.main", "scan", tmp_path / "ct.nii.gz"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
        capture_output=True,
        text=True,
    )
    assert refused.returncode == 1
    assert ("the limit" if slices == 1024 else "cut short") in refused.stderr


@pytest.mark.parametrize("name", ["out.nii", "out.nii.gz", "out.nrrd"])
def test_a_full_disk_fails_the_command_and_leaves_no_file(tmp_path, name):
    noise = np.random.default_rng(0).random((4, 60, 100), dtype="f4")
    write_array(noise, Grid(noise.shape), tmp_path / "t2.nii")
    command = ["convert", tmp_path / "t2.nii", "-o", tmp_path / name]
    failed = subprocess.run(
        [sys.executable, "-m", "lesionlens.viewer.cli.main", *command],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
    )
    assert (failed.returncode, "Cannot write" in failed.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["t2.nii"]
