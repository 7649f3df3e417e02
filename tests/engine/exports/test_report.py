import csv
import re
from dataclasses import replace

import psutil
import pydicom
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

from lesionlens.engine.errors import SaveError
from lesionlens.engine.exports import folder as export_folder
from lesionlens.engine.exports.figures import _section_grid, draw_mip
from lesionlens.engine.exports.folder import export_case
from lesionlens.engine.exports.pages import EAST_ASIAN_FONTS
from lesionlens.engine.exports.pdf import make_pdf
from lesionlens.engine.exports.place import place_of
from lesionlens.engine.exports.table import write_csv
from lesionlens.engine.exports.text import MODEL_OUTPUT, report_text
from lesionlens.engine.exports.viewing import Viewing
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.identity import Patient
from lesionlens.engine.imaging.loading import load_exam
from lesionlens.engine.imaging.pet.header import SuvInputs, SuvSettings
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.imaging.study import Choices
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.pirads import PiradsScores
from lesionlens.engine.lesions.shapes import ball
from lesionlens.engine.progress import Cancelled
from tests.support.work import prediction_at


@pytest.fixture
def written(tool, tmp_path):
    """What the PDF, the table and the text of a case say, each as one line."""

    def write(case, layout="-raw"):
        (tmp_path / "report.pdf").write_bytes(make_pdf(case))
        write_csv(case, tmp_path / "lesions.csv")
        pdf = tool("pdftotext", layout, tmp_path / "report.pdf", "-")
        texts = pdf, (tmp_path / "lesions.csv").read_text("utf-8-sig"), report_text(case)
        return [" ".join(text.split()) for text in texts]

    return write


def edited(case, **fields):
    lesion = replace(case.findings.lesions[0], **fields)
    return replace(case, findings=case.findings.with_lesion(lesion))


def test_a_verdict_goes_everywhere_and_a_withheld_one_leaves_only_its_reason(mri, written):
    trusted = prediction_at((0, 0, 0))
    numbers = {"probability": {"significant": 0.6871}, "scores": {"significant": 0.6871}}
    doubted = prediction_at((0, 0, 0), model="other", doubts=("It is unstable.",), **numbers)
    predictions = {("first", each.model): each for each in (trusted, doubted)}
    for text in written(replace(mri, predictions=predictions)):
        for words in ("0.81", "0123456789abcdef", "does not exclude", "research use only"):
            assert words in text
        assert "No verdict. It is unstable." in text
        assert not re.search(r"0\.6871|(is|score) 0\.69", text)
        assert "ID-4711" in text
        assert "Phantom" in text


@pytest.mark.parametrize("last", ["Drawing the report", "Writing the report"])
def test_a_cancelled_report_leaves_no_font_open(mri, last):
    def open_fonts():
        return {each.fd for each in psutil.Process().open_files() if each.path.endswith(".ttf")}

    def cancel(stage, *_):
        if stage == last:
            opened.update(open_fonts() - before)
            raise Cancelled

    make_pdf(mri)  # matplotlib keeps its own fonts open from now on
    before, opened = open_fonts(), set()
    with pytest.raises(Cancelled):
        make_pdf(mri, cancel)
    assert opened and open_fonts() <= before


def test_model_results_stand_apart_from_the_readers_findings(mri, written):
    prediction = prediction_at((0, 0, 0))
    case = replace(
        mri,
        predictions={("first", "example"): prediction},
        failures={("first", "other"): "It is damaged."},
    )
    pdf, _, text = written(case)
    for report, heading in ((pdf, MODEL_OUTPUT), (text, MODEL_OUTPUT.upper())):
        readers, _, models = report.partition(heading)
        assert "Largest axial diameter" in readers
        for words in (prediction.headline, prediction.context[0], "other gave no result"):
            assert words in models
            assert words not in readers
    assert MODEL_OUTPUT not in written(mri)[0]


def test_every_class_has_its_bars_and_a_zero_has_no_sign(mri, written):
    classes, views = ("benign", "indolent", "significant"), ("original", "W" * 24)
    prediction = prediction_at(
        (0, 0, 0),
        classes=classes,
        views=views,
        probability=dict.fromkeys(classes, 1 / 3),
        scores=dict.fromkeys(classes, 0.5),
        base=dict.fromkeys(classes, -1e-5),
        shap=dict.fromkeys(classes, (0.5, 1e-5)),
        channels={"t2": 1e-5, "adc": -0.25},
    )
    pdf, _, _ = written(replace(mri, predictions={("first", "example"): prediction}))
    for name in classes:
        assert f"SHAP for “{name}”: base 0.00 → score 0.50" in pdf
    assert pdf.count("W" * 24) == 3
    assert "T2 0.00 · ADC −0.25" in pdf
    assert not re.search(r"[-+−]0\.0+\b", pdf[pdf.index("SHAP for") :])


@pytest.mark.parametrize("name", ["Müller, Дмитрий", "כהן", "山田"])
def test_a_name_in_another_script_can_be_read(mri, written, name):
    if name == "山田" and not set(EAST_ASIAN_FONTS) & set(font_manager.get_font_names()):
        pytest.skip("No East Asian font is installed")
    case = replace(mri, findings=Findings(), study=replace(mri.study, patient=Patient("1", name)))
    assert written(case, layout="-layout")[0].count(name) == 2


def test_neither_a_log_nor_the_metadata_gives_away_a_patient(mri, written, tool, tmp_path, caplog):
    predictions = {("first", "example"): prediction_at((0, 0, 0))}
    case = replace(edited(mri, name="\U00013000"), predictions=predictions, hide_identity=True)
    assert "\ufffd" in written(case)[0]
    assert not [record for record in caplog.records if record.name.startswith("fpdf")]
    metadata = tool("pdfinfo", "-isodates", tmp_path / "report.pdf")
    assert "Prostate MRI report" in metadata
    assert "1970-01-01" in metadata


def test_a_hidden_identity_is_nowhere_and_a_corrected_suv_says_so_everywhere(
    petct, written, tmp_path
):
    study = choose(petct.study, Choices(suv=SuvSettings(edits=SuvInputs(weight_kg=150))))
    patient = Patient("ID-4711", "Doe, Jane", "1950-02-03", "F", "073Y")
    case = replace(petct, study=replace(study, patient=patient), exam=load_exam(study))
    case = edited(case, name="ID-4711_tumour")
    findings = replace(case.findings, impression="Mrs DOE does well.")
    texts = written(replace(case, findings=findings, hide_identity=True))
    for text in (*texts, (tmp_path / "report.pdf").read_text("latin-1")):
        for secret in ("ID-4711", "Jane", "DOE does", "1950-02-03", "2024-01-01", study.uid):
            assert secret not in text
    assert "Mrs [hidden] does well." in texts[0]
    for text in texts:
        assert "300 MBq; uptake time 60 min; weight 150 kg" in text
        assert "Edited: weight" in text
        assert "max 16.00" in text or ",16.0," in text


def test_a_lesion_is_placed_by_the_image_number_in_the_header(mri):
    image = pydicom.dcmread(mri.study.series_of(mri.study.roles["t2"]).files[7])
    point_mm = (0, 0, image.ImagePositionPatient[2] + 1)
    assert (
        place_of(point_mm, mri.study, mri.exam, "t2")
        == f"MR series 4, image {image.InstanceNumber}"
    )
    assert place_of((0, 0, 500), mri.study, mri.exam, "t2") == "at 0.0, 0.0, 500.0 mm LPS"


def test_the_text_has_the_readers_findings_and_no_provisional_lesion(mri):
    scores = PiradsScores(zone="peripheral", side="right", dwi=3, dce="positive", diameter_mm=9)
    case = edited(mri, pirads=scores, came_first="score")
    stray = replace(mri.findings.lesions[0], id="stray", name="Stray", provisional=True)
    findings = replace(case.findings.with_lesion(stray), gland_mm=(50, 40, 50), psa_ng_ml=10.4)
    text = report_text(replace(case, findings=findings))
    assert "Gland 50 × 40 × 50 mm, 52.0 mL.\nPSA 10.4 ng/mL; PSA density 0.20" in text
    assert "PI-RADS 4 (high): DWI 3, contrast positive. DWI 3, raised by" in text
    assert "Reader’s diameter 9.0 mm." in text
    assert "The reader scored before" in text.partition(MODEL_OUTPUT.upper())[2]
    assert (
        "PI-RADS 4 (high).\nLesion 1 (index lesion), right, peripheral zone: 9.0 mm (MR series 4"
        in text
    )
    assert "summary is automatic" in text
    assert "Stray" not in text


def test_a_report_without_a_lesion_is_one_page(mri, written):
    pdf, table, text = written(replace(mri, findings=Findings(impression="Normal gland.")))
    for report in (pdf, text):
        assert "No lesion was marked." in report
        assert "Normal gland." in report
    assert "Page 1 of 1" in pdf
    assert table.startswith("patient,")


def test_long_and_odd_text_stays_text_and_stays_on_the_pages(mri, written, tmp_path):
    words = [f"word{number}" for number in range(400)]
    impression = " ".join([*words, "x" * 300, r"$\frac{$ costs $5", "<b>a</b> **b** {nb} &amp;"])
    case = edited(mri, name="=1+1")
    pdf, _, _ = written(replace(case, findings=replace(case.findings, impression=impression)))
    assert set(words) <= set(pdf.split())
    assert pdf.count("x") >= 300
    assert r"$\frac{$ costs $5" in pdf
    assert "<b>a</b> **b** {nb} &amp;" in pdf
    with (tmp_path / "lesions.csv").open(encoding="utf-8-sig") as table:
        (row,) = csv.DictReader(table)
    assert not row["name"].startswith("=")
    assert float(row["volume_ml"]) == pytest.approx(mri.entries[0].mask.volume_ml, rel=1e-5)


@pytest.mark.parametrize(
    "axes", [((0, 0, -1), (0, -1, 0), (-1, 0, 0)), ((1, 0, 0), (0, 0, -1), (0, 1, 0))]
)
def test_key_images_have_the_patients_right_on_the_left_however_the_mask_is_stored(mri, axes):
    grid = Grid((20, 20, 20), axes=axes)
    case = edited(mri, mask=ball(grid, grid.centre_mm, 4))
    _, down, right = _section_grid(case.exam, case.entries[0], Viewing()).axes
    assert (down, right) == ((0, 1, 0), (1, 0, 0))


def test_the_projection_is_hottest_where_the_lesion_is_marked(petct):
    axes = Figure().add_subplot()
    draw_mip(axes, petct.exam, petct.entries)
    (mesh,) = axes.collections
    hottest_mm = mesh.get_coordinates().reshape(-1, 2)[mesh.get_array().argmax()]
    assert tuple(hottest_mm) == pytest.approx(axes.texts[0].xy, abs=4)
    assert not axes.xaxis_inverted()
    assert not axes.yaxis_inverted()


def test_a_failed_export_leaves_the_earlier_one_whole(mri, tmp_path, monkeypatch):
    def run_out_of_space(case, path):
        raise OSError(28, "No space left on device")

    export_case(replace(mri, findings=Findings(impression="Earlier.")), tmp_path)
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(export_folder, "make_pdf", lambda case, progress: b"%PDF-1.4\n")
    monkeypatch.setattr(export_folder, "write_csv", run_out_of_space)
    with pytest.raises(SaveError, match="No space left"):
        export_case(replace(mri, findings=Findings()), tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier


def test_a_pet_outlines_diameter_is_not_given_as_the_cts(petct):
    text = report_text(petct)
    assert re.search(r"diameter of the uptake on PET [\d.]+ mm \(PET series \d+, image \d+\)", text)
    assert "CT series" not in text


def test_a_saved_side_or_size_that_cannot_be_true_is_not_reported(mri):
    (lesion,) = mri.findings.lesions
    scores = PiradsScores(zone="peripheral", side="left", dwi=4, diameter_mm=1.6)
    findings = Findings(
        lesions=(replace(lesion, pirads=scores),), gland_mm=(5, 4, 4.5), psa_ng_ml=7
    )
    text = report_text(replace(mri, findings=findings))
    assert "lies on the patient's right" in text
    for wrong in (", left", "PI-RADS 4", "1.6 mm", "density"):
        assert wrong not in text
