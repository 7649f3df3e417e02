import re
import shutil
from dataclasses import replace

import pydicom
import pytest

from lesionlens import engine
from lesionlens.engine.errors import InputError
from lesionlens.engine.exports import figures
from lesionlens.engine.exports.folder import export_case
from lesionlens.engine.exports.pdf import make_pdf
from lesionlens.engine.exports.signing import sign
from lesionlens.engine.exports.text import MODEL_OUTPUT, report_text
from lesionlens.engine.exports.viewing import Viewing
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.imaging.study import Choices
from lesionlens.engine.imaging.windowing import Windowing
from lesionlens.engine.lesions.findings import Findings, Ruler
from lesionlens.engine.lesions.overall import as_negative
from lesionlens.engine.lesions.pirads import PiradsScores
from lesionlens.engine.lesions.report import Report
from lesionlens.engine.models.segmenter.gland import with_gland
from lesionlens.engine.opening import OpenExam
from tests.support.visits import followed, later
from tests.support.work import prediction_at

SCORES = PiradsScores(zone="peripheral", side="right", sectors=("right mid PZpl",), t2=3, dwi=4)


@pytest.fixture(scope="module")
def draft(mri):
    lesion = replace(mri.findings.lesions[0], pirads=SCORES)
    report = Report(indication="Rising PSA.", nodes="equivocal").otherwise_normal()
    return replace(
        mri,
        exam=with_gland(mri.exam),
        findings=Findings(lesions=(lesion,), psa_ng_ml=8, report=report),
        predictions={("first", "example"): prediction_at(lesion.point_mm)},
    )


@pytest.fixture(scope="module")
def final(draft):
    return replace(draft, findings=sign(draft, " Zoë  O'Neil^ "))


def changed(case, **fields):
    return replace(case, findings=replace(case.findings, **fields))


def objects_in(folder):
    return {path.name: pydicom.dcmread(path) for path in sorted(folder.glob("*.dcm"))}


def amended(case, text):
    return changed(case, signature=case.findings.signature.with_addendum("Bo", text))


def test_the_report_says_all_that_the_reader_stated_and_nothing_else(draft):
    text = report_text(changed(draft, gland_mm=(50, 40, 50)))
    for words in (
        "REPORT (DRAFT)",
        "INDICATION\nRising PSA.",
        "Image quality: adequate.",
        "PSA 8 ng/mL; PSA density 0.154",
        "Sectors: right mid PZpl.",
        "Suspicious lymph nodes: equivocal.\nNo extraprostatic extension, seminal vesicle "
        "invasion or suspicious bone lesions.",
        "Overall assessment (v2.1): PI-RADS 4 (high).",
    ):
        assert words in text
    assert re.search(r"MR series 4, image \d+; ADC series \d+, image \d+; DWI series", text)
    bare = report_text(changed(draft, report=Report()))
    assert "Not stated: extraprostatic extension, seminal" in bare
    assert "No extra" not in bare and "No sign of spread" not in bare and "adequate" not in bare


def test_rulers_and_the_model_are_in_the_report_only_if_the_reader_wants_them(draft):
    lesions = (replace(draft.findings.lesions[0], came_first="model"),)
    case = changed(draft, rulers=(Ruler((0, 0, 0), (31.4, 0, 0)),), lesions=lesions)
    assert "31.4 mm" not in report_text(case) and "0.81" in report_text(case)
    other = report_text(changed(case, report=Report(with_model=False, with_rulers=True)))
    assert "31.4 mm" in other and "model" not in other.lower()


def test_four_lesions_are_told_in_full_with_the_index_first(draft):
    (lesion,) = draft.findings.lesions
    grades = ((3, 9, False), (4, 12, False), (5, 20, False), (2, 9, False), (4, 8, True))
    lesions = tuple(
        replace(
            lesion,
            id=str(n),
            name=f"L{n}",
            pirads=replace(SCORES, dwi=dwi, dce="negative", diameter_mm=mm, extension=extends),
        )
        for n, (dwi, mm, extends) in enumerate(grades)
    )
    for chosen, order in ((None, "42103"), ("0", "04213")):
        text = report_text(changed(draft, lesions=lesions, index_lesion_id=chosen))
        findings = text.partition("FINDINGS")[2].partition("IMPRESSION")[0]
        assert "".join(re.findall(r"^L(\d)", findings, re.MULTILINE)) == order
        assert f"L{order[0]} (index lesion)" in findings
        assert (findings.count("Volume"), findings.count("A further lesion")) == (4, 1)
        assert "Extraprostatic extension: present." in findings
        assert "PI-RADS 5 (very high).\n" in text.partition("IMPRESSION")[2]


def test_a_negative_exam_is_complete_and_a_later_lesion_outweighs_it(draft):
    negative = as_negative(Findings(), 2, {})
    text = report_text(replace(draft, findings=sign(replace(draft, findings=negative), "A")))
    assert "PI-RADS 2 (low).\nNo suspicious lesion.\n" in text and "Not stated" not in text
    (lesion,) = draft.findings.lesions
    for added, overall in ((lesion, "PI-RADS 4"), (replace(lesion, pirads=None), "none")):
        text = report_text(replace(draft, findings=negative.with_lesion(added)))
        assert re.search(f"Overall assessment.*: {overall}", text)
        assert "No suspicious lesion" not in text
    with pytest.raises(InputError, match="not negative while it has Lesion 1"):
        as_negative(draft.findings, 1, draft.summary.lesions)


@pytest.mark.parametrize(
    ("scores", "fields", "why"),
    [
        (SCORES, {"lesions": ()}, "says nothing yet"),
        (None, {}, "Choose the zone"),
        (replace(SCORES, dwi=3), {}, "Score contrast"),
        (replace(SCORES, diameter_mm=1.2, dce="positive"), {}, "centimetres"),
        (replace(SCORES, side="left"), {}, "patient's right"),
        (SCORES, {"report": Report(extension="present")}, "tick it for the lesion"),
        (replace(SCORES, sectors=("right seminal vesicle",)), {}, "called free"),
        (SCORES, {"impression": "Lesion 1: PI-RADS 3 (intermediate)."}, "no lesion has now"),
        (SCORES, {"gland_mm": (5, 4, 4)}, "millimetres"),
        (SCORES, {"lesions": (), "report": Report(negative=1, quality="inadequate")}, "Inadequate"),
    ],
)
def test_an_unfinished_or_contradictory_report_is_not_signed(draft, scores, fields, why):
    lesions = (replace(draft.findings.lesions[0], pirads=scores),)
    with pytest.raises(InputError, match=why):
        sign(changed(draft, **{"lesions": lesions} | fields), "A")


def test_a_signature_needs_a_name_and_is_given_once(draft, final):
    with pytest.raises(InputError, match="name"):
        sign(draft, " . ")
    with pytest.raises(InputError, match="only by an addendum"):
        sign(final, "Another")


def test_nothing_that_happens_later_changes_a_signed_export(final, tool, tmp_path):
    """Another role, no alignment or gland, a newer model, and findings that a script altered."""
    export_case(final, tmp_path / "then")
    shutil.copytree(final.study.path, tmp_path / "moved")
    study = engine.open_study(tmp_path / "moved", roles=("t2",), gland=False).study
    study = choose(study, Choices({"t2": study.roles["dwi"]}))
    exam = replace(engine.open_study(study, gland=False), alignment=None)
    findings = replace(final.findings.without("first"), impression="Forged.", psa_ng_ml=1)
    newer = {("first", "example"): prediction_at((0, 0, 0), model_hash="newer")}
    engine.export(exam, findings, tmp_path / "now", predictions=newer)

    names = sorted(path.name for path in (tmp_path / "then").iterdir())
    assert len(names) == 8 and names == sorted(path.name for path in (tmp_path / "now").iterdir())
    for name in (
        "report.pdf",
        "report.txt",
        "lesions.csv",
        "lesions.rtstruct.dcm",
        "report.pdf.dcm",
    ):
        assert (tmp_path / "now" / name).read_bytes() == (tmp_path / "then" / name).read_bytes()
    then, now = objects_in(tmp_path / "then"), objects_in(tmp_path / "now")
    assert [e.SOPInstanceUID for e in now.values()] == [e.SOPInstanceUID for e in then.values()]
    assert now["lesions.seg.dcm"].PixelData == then["lesions.seg.dcm"].PixelData
    assert now["report.sr.dcm"].ContentSequence == then["report.sr.dcm"].ContentSequence
    assert "Page 2 of 2" in tool("pdftotext", tmp_path / "now/report.pdf", "-")

    without_adc = replace(study, series=study.series[:1])
    with pytest.raises(InputError, match="not all here"):
        engine.export(OpenExam.of(exam, choose(without_adc, Choices())), findings, tmp_path / "no")


def test_the_objects_follow_the_status_and_an_addendum_supersedes(draft, final, tool, tmp_path):
    versions = []
    for number, case in enumerate((draft, final, amended(final, "Biopsy: grade group 2."))):
        export_case(case, folder := tmp_path / str(number))
        versions.append(list(objects_in(folder).values()))
        for path in folder.glob("*.dcm"):
            assert "Error" not in tool("dciodvfy", path)
        wrapped = versions[-1][2]
        pdf = wrapped.EncapsulatedDocument[: wrapped.EncapsulatedDocumentLength]
        assert pdf == (folder / "report.pdf").read_bytes()
        assert {(e.PatientID, e.StudyInstanceUID) for e in versions[-1]} == {
            ("ID-4711", case.study.uid)
        }
    flags = [
        (
            rt.ApprovalStatus,
            pdf.VerificationFlag,
            sr.CompletionFlag,
            sr.VerificationFlag,
            sr.PreliminaryFlag,
        )
        for rt, _, pdf, sr in versions
    ]
    assert flags[0] == ("UNAPPROVED", "UNVERIFIED", "PARTIAL", "UNVERIFIED", "PRELIMINARY")
    assert flags[1] == flags[2] == ("APPROVED", "VERIFIED", "COMPLETE", "VERIFIED", "FINAL")
    same = [a.SOPInstanceUID == b.SOPInstanceUID for a, b in zip(*versions[1:], strict=True)]
    assert same == [True, True, False, False]
    old, new = versions[1][3], versions[2][3]
    (earlier,) = (
        new.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    )
    assert earlier.ReferencedSOPInstanceUID == old.SOPInstanceUID
    signers = [each.VerifyingObserverName.family_name for each in new.VerifyingObserverSequence]
    assert signers == ["Zoë O'Neil", "Bo"]
    assert b"Biopsy: grade group 2." in (folder / "report.sr.dcm").read_bytes()
    assert "Biopsy: grade group 2." in tool("pdftotext", folder / "report.pdf", "-")
    with pytest.raises(InputError, match="a draft may not replace"):
        export_case(draft, folder)


def test_a_signed_report_can_still_hide_its_patient(final):
    case = replace(amended(final, "ID-4711 rang on 3 May 2024."), hide_identity=True)
    text = report_text(case)
    assert "(AMENDED)" in text and "[hidden] rang on [hidden]." in text
    for secret in ("ID-4711", "Zoë", str(final.findings.signature.at.year)):
        assert secret not in text


def test_key_images_have_the_readers_window_and_zoom_and_never_lose_the_lesion(draft):
    (entry,) = draft.entries
    for centre_mm in ((0, 0, 0), (80, 0, 0)):
        viewing = Viewing(windows={"adc": Windowing(500, 1500)}, centre_mm=centre_mm, width_mm=64)
        grid = figures._section_grid(draft.exam, entry, viewing)
        assert grid.shape[2] * grid.spacing_mm[2] == pytest.approx(64)
        assert (grid.centre_mm[0] == pytest.approx(0)) == (centre_mm[0] == 0)
        assert entry.mask.resampled(grid).data.any()
    shown = figures.key_images(draft.exam, entry, viewing, 100).axes
    assert shown[2].images[0].get_clim() == (500, 1500)


def test_a_follow_up_is_printed_in_every_format_and_signed_with_the_rest(draft, tool, tmp_path):
    prior = OpenExam.of(draft.exam, draft.study)
    exam = later(prior)
    findings, _ = followed(exam, prior, draft.findings)
    case = replace(
        draft, exam=exam, study=replace(draft.study, date=exam.study.date), findings=findings
    )
    export_case(replace(case, findings=sign(case, "A")), tmp_path)
    pdf = tool("pdftotext", "-layout", tmp_path / "report.pdf", "-")
    assert re.search(r"Follow-up.*Prior +Now +Change", pdf.partition(MODEL_OUTPUT)[0], re.DOTALL)
    for name in ("report.txt", "report.sr.dcm"):
        assert re.search(rb"Lesion 1.*Prior: [\d.]+.*; Now: [\d.]+", (tmp_path / name).read_bytes())


def test_a_site_is_reported_with_the_burden(petct, tool, tmp_path):
    case = changed(petct, lesions=(replace(petct.findings.lesions[0], site="node"),))
    (tmp_path / "report.pdf").write_bytes(make_pdf(case))
    for text in (report_text(case), tool("pdftotext", tmp_path / "report.pdf", "-")):
        assert "Lesion 1, lymph node" in text and "Total MTV" in text
