"""Real prostate cases, read by two readers who have nothing but their packages."""

import shutil
import zipfile

import pytest

from lesionlens import engine
from lesionlens.engine.reader_study.study_file import load_copy, load_study
from tests.support.identifiers import TEXT, leaks, plant_in
from tests.support.screen import words_in
from tests.support.windows import new_window, wait_until_settled

LESIONS_MM = {"0015": (-3.5, -4.2, -40.5), "0002": (-27.0102, 41.5467, -26.0469)}
CLEAR = ("0001", "0004")


@pytest.fixture
def hospital(shared, tmp_path):
    """The table of two cancers in DICOM and two NIfTI cases without; and all that names them."""
    folder, real = tmp_path / f"St {TEXT}", shared / "prostate"
    lines, secrets = (
        ["patient,study,mask,clinical,biopsy"],
        {"ProstateX-0", "Gleason 7", str(tmp_path)},
    )
    for number in LESIONS_MM:
        name = f"ProstateX-{number}"
        shutil.copytree(real / name, folder / name, copy_function=shutil.copyfile)
        secrets |= plant_in(folder / name, name)
        shutil.copyfile(real / "masks" / f"{name}-lesion.nii.gz", folder / name / "mask.nii.gz")
        lines.append(f"{name},{name},{name}/mask.nii.gz,Ms Zwijndrecht has PSA 9,Gleason 7")
    for number in CLEAR:
        name = f"ProstateX-{number}"
        shutil.copytree(real / "more" / name, folder / name, copy_function=shutil.copyfile)
        lines.append(f"{name},{name},,PSA 5,")
    (folder / "cases.csv").write_text("\n".join(lines))
    return folder / "cases.csv", secrets


def read_package(package, lesions_mm, missed, back):
    """Marks every lesion, but `missed` only with the model. Returns the bands that it saw."""
    with new_window() as window:
        state = window.state
        window.opening.open_dropped([package])
        wait_until_settled(window)
        page, bands = window.dock("Reader study").page, {}
        assert page.sitting.is_shown and page.sitting.step.title == "Case 1 of 4"
        while step := page.sitting.step:
            key, is_aided = step.case.key, step.arm == "aided"
            assert (state.suggestions is not None) == is_aided and "PSA" in page.clinical.text()
            if key in lesions_mm and not state.findings.kept and (is_aided or key != missed):
                state.click_requested.emit(lesions_mm[key])
                page.sitting.rate(4)
                wait_until_settled(window)
            if is_aided and state.result:
                bands[key] = state.result.prediction.band
                assert f"model: {bands[key]}" in "".join(words_in(page))
            assert is_aided or not state.results
            page.sitting.finish(clear=key not in lesions_mm or not state.findings.kept)
            wait_until_settled(window)
            assert not window.problem.text
        page.save_return(back)
    return bands


def findings_in(place, model):
    exam = engine.open_study(place)
    lesion = engine.outline(exam, LESIONS_MM["0015"])
    measured, said = engine.measure(exam, lesion), engine.predict(model, exam, lesion)
    return {
        "size": measured.volume_ml,
        "values": measured.values,
        "shap": said.shap,
        "band": said.band,
    }


def test_two_readers_elsewhere(qtbot, cli, hospital, tmp_path, monkeypatch, home):
    table, secrets = hospital
    path = table.with_name("s.llstudy")
    plan = "--model", "prostate-significance", "--pirads", "--suggestions", "--readers", "Ann,Bo"
    assert cli("study", "new", table, *plan, "-o", path).status == 0
    study = load_study(path)
    keys = {case.name[-4:]: case.key for case in study.cases}
    lesions_mm = {keys[number]: point_mm for number, point_mm in LESIONS_MM.items()}
    assert len(leaks(table.parent, secrets)) > 200
    for reader in study.readers:
        made = cli("study", "package", path, "--reader", reader, "-o", tmp_path / f"{reader}.zip")
        assert made.status == 0, made.err
        assert leaks(tmp_path / f"{reader}.zip", secrets) == []

    with zipfile.ZipFile(tmp_path / "Ann.zip") as archive:
        archive.extractall(tmp_path / "unzipped")
    places = table.with_name("ProstateX-0015"), tmp_path / f"unzipped/images/case-{keys['0015']}"
    model = engine.load_model("prostate-significance")
    before, after = (findings_in(place, model) for place in places)
    assert before == after and before["band"]

    away = table.parent.rename(tmp_path / "out of reach")
    for reader, missed in (("Ann", keys["0002"]), ("Bo", None)):
        monkeypatch.setenv("LESIONLENS_HOME", str(tmp_path / f"computer of {reader}"))
        back = tmp_path / f"{reader}.llreader"
        bands = read_package(tmp_path / f"{reader}.zip", lesions_mm, missed, back)
        assert bands[keys["0015"]] == before["band"] and back.stat().st_size < 20_000
    away.rename(table.parent)
    monkeypatch.setenv("LESIONLENS_HOME", str(home))

    shown = {
        (each.case, each.arm): each.suggestions
        for each in load_copy(tmp_path / "Ann.llreader").readings
    }
    assert shown[keys["0015"], "aided"] and not shown[keys["0015"], "unaided"]
    for reading in load_copy(back).readings:
        assert reading.suggestions == shown[reading.case, reading.arm]
        was_asked = reading.arm == "aided" and reading.case in bands
        assert [each.band for each in reading.candidates] == [bands.get(reading.case)] * was_asked
    assert cli("study", "merge", path, *tmp_path.glob("*.llreader")).status == 0
    found = cli("mrmc", path, "--json", "--report", tmp_path / "report.html").json
    assert found["fom"]["wAFROC"] == [[0.75, 1], [1, 1]] and found["warnings"] == []
    assert found["secondary"]["changed_decisions"]["Lesions gained"] == [1, 0]
    report = (tmp_path / "report.html").read_text()
    assert "Score that the reader saw" in report
    assert "ProstateX" not in report
