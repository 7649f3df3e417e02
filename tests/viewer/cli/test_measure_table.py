"""`measure` on a cohort, and its radiomic features."""

import numpy as np
import pytest

from lesionlens.engine.cohorts import measuring
from lesionlens.engine.tables import read_table
from tests.support.cohorts import LESION_MM, nifti_cohort


def columns_of(path):
    return {name: column.texts.tolist() for name, column in read_table(path).columns.items()}


def test_a_cohort_gets_a_row_for_each_lesion_and_a_failed_one_stops_no_other(tmp_path, cli):
    table, output = nifti_cohort(tmp_path, ["", "=hot", ""]), tmp_path / "out.csv"
    table.write_text(table.read_text().replace(",site", ",volume_ml"))
    (tmp_path / "P0_ct.nii").write_bytes(b"cut short")

    outcome = cli("measure", table, "--features", "-o", output)

    found = columns_of(output)
    assert (outcome.status, "1 row failed" in outcome.out) == (0, True)
    assert (found["row"], found["patient"]) == (["2", "3", "4"], ["P0", "P1", "P2"])
    assert ["P0_ct.nii" in error for error in found["error"]] == [True, False, False]
    assert (found["table_volume_ml"], found["volume_ml"][0]) == (["A", "A", "B"], "")
    assert float(found["volume_ml"][1]) == pytest.approx(4 / 3 * np.pi * 1.1**3, rel=0.05)
    for name in ("suv_mean", "suv_stat_median"):
        assert float(found[name][1]) > 2 * float(found[name][2]) > 6
    assert sum(name.startswith("ct_") for name in found) > 175
    assert "2 mm cubes" in found["ct_radiomics"][1]
    assert "bins of 0.25 SUV" in found["suv_radiomics"][1]
    assert ",=hot" not in output.read_text("utf-8")


def test_a_second_run_measures_only_what_has_changed(tmp_path, cli, monkeypatch):
    table, output = nifti_cohort(tmp_path, ["a", "b"], ("adc",)), tmp_path / "out.csv"
    cli("measure", table, "-o", output)
    before, measured, real = columns_of(output), [], measuring.measured_row
    (tmp_path / "P0_adc.nii").write_bytes((tmp_path / "P1_adc.nii").read_bytes())
    monkeypatch.setattr(
        measuring, "measured_row", lambda *a, **k: measured.append(a) or real(*a, **k)
    )

    assert cli("measure", table, "-o", output).status == 0

    assert len(measured) == 1
    assert columns_of(output)["adc_mean"] == [before["adc_mean"][1]] * 2


def test_a_studys_lesions_get_features_too(tmp_path, cli):
    nifti_cohort(tmp_path, ["a"], ("adc",))
    at = "--at={},{},{}".format(*LESION_MM)
    command = ("measure", tmp_path / "P0_adc.nii", at, "--features", "--json")

    (lesion,) = cli(*command, "--voxel-mm=2", "-o", tmp_path / "out.xlsx").json["lesions"]
    (coarse,) = cli(*command, "--voxel-mm=10").json["lesions"]

    mean = lesion["features"]["adc_stat_mean"]
    assert mean == pytest.approx(lesion["values"]["adc"]["mean"], rel=0.05)
    assert float(columns_of(tmp_path / "out.xlsx")["adc_stat_mean"][0]) == pytest.approx(mean)
    assert (coarse["features"], "has no features" in coarse["warnings"][-1]) == ({}, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "-o OUT.csv"),
        (["-o", "cohort.csv", "--overwrite"], "one of the inputs"),
        (["-o", "mine.csv"], "holds other data"),
        (["-o", "mask.nii", "--overwrite"], ".csv or .xlsx"),
        (["-o", "out.csv", "--at=0,0,0"], "leave out the rest"),
        (["-o", "out.csv", "--voxel-mm=1"], "goes with --features"),
    ],
)
def test_what_makes_no_sense_or_would_lose_data_is_refused(
    tmp_path, cli, monkeypatch, options, cause
):
    monkeypatch.chdir(tmp_path)
    table = nifti_cohort(tmp_path, ["a"], ("adc",))
    (tmp_path / "mine.csv").write_text("my,data")

    outcome = cli("measure", table, *options)

    assert (outcome.status, cause in outcome.err) == (1, True)


def test_a_segment_that_the_mask_lacks_is_not_replaced_by_the_one_that_it_has(tmp_path, cli):
    nifti_cohort(tmp_path, ["a"], ("ct",))
    rows = "".join(f"P0,P0_ct.nii,mask.nii,{segment}\n" for segment in ("1", "primary", "2"))
    (tmp_path / "cohort.csv").write_text(f"patient,ct,mask,segment\n{rows}")

    first, named, absent = cli("measure", tmp_path / "cohort.csv", "--json").json["lesions"]

    assert first["volume_ml"] == named["volume_ml"]
    assert "fits 0 of the outlines in mask.nii (Label 1)" in absent["error"]


def test_cubes_too_coarse_for_the_outline_are_warned_of(tmp_path, cli):
    table = nifti_cohort(tmp_path, ["a"], ("ct",))

    def warnings(mm):
        outcome = cli("measure", table, "--features", f"--voxel-mm={mm}", "--json")
        return outcome.json["lesions"][0]["warnings"]

    assert ("changed the outline's volume" in warnings(8), warnings(2)) == (True, "")
