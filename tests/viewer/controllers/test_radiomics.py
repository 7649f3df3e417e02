import pytest
from PySide6.QtWidgets import QFileDialog

from lesionlens.engine.tables import read_table
from tests.support.cohorts import nifti_cohort, radiogenomics_patient


@pytest.fixture
def answer(monkeypatch):
    """Makes a file dialog, named by its function, give this path."""
    return lambda dialog, path: monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))


def test_the_menu_writes_the_kept_lesions_features_and_hides_a_hidden_id(
    tmp_path, window, open_study, settle, answer
):
    folder, point_mm = radiogenomics_patient(tmp_path / "study", "Doe-1", 9, separate=False)
    open_study(folder)
    window.state.click_requested.emit(point_mm)
    settle()
    window.state.keep_selected()
    window.state.hide_identity = True
    answer("getSaveFileName", tmp_path / "features")

    window.menus.item("Of the kept lesions…").trigger()
    settle()

    assert read_table(tmp_path / "features.csv").numbers("suv_stat_max") == pytest.approx(9, 0.2)
    assert "Doe" not in (tmp_path / "features.csv").read_text("utf-8")


def test_the_menu_measures_a_cohort_but_never_over_its_table(tmp_path, window, settle, answer):
    table = nifti_cohort(tmp_path, [""], ("ct",))
    before = table.read_bytes()
    answer("getOpenFileName", table)

    for output in (table, tmp_path / "features.csv"):
        answer("getSaveFileName", output)
        window.menus.item("Of a cohort table…").trigger()
        settle()

    assert table.read_bytes() == before
    assert read_table(tmp_path / "features.csv").numbers("ct_morph_sphericity")[0] > 0.85
