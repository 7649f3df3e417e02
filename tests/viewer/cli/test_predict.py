import os
import re
import shutil
import threading
from dataclasses import replace

import pytest

from lesionlens.engine.cohorts import opening
from lesionlens.engine.imaging.files.formats import write_volume
from lesionlens.engine.imaging.masks.writing import write_labels
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.lesions.shapes import ball
from lesionlens.engine.models.classifier.recipe import LUNG_NODULE, PROSTATE_CENTRED
from lesionlens.engine.models.segmenter import gland
from tests.support.models import install_only
from tests.support.prostatex import KNOWN_LESIONS, with_published_gland
from tests.support.scenes import pet_exam, prostate_exam

REAL = {"origin": "patients"}


@pytest.fixture
def study(tmp_path, monkeypatch, central_gland):
    """A folder of NIfTI files with a lesion at the origin, and a model that suits it."""
    install_only(monkeypatch, spot=REAL | {"recipe": PROSTATE_CENTRED})
    for role, volume in prostate_exam().volumes.items():
        write_volume(volume, tmp_path / "study" / f"{role}.nii")
    return tmp_path / "study"


def test_points_in_a_real_study_give_the_contracts_fields_in_order(cli, shared, monkeypatch):
    install_only(monkeypatch, spot=REAL)
    points = KNOWN_LESIONS["ProstateX-0002"][::-1]
    at = [",".join(map(str, point)) for point in points]

    lesions = cli("predict", shared / "prostate/ProstateX-0002", "--at", *at, "--json").json[
        "lesions"
    ]

    assert [tuple(lesion["point_mm"]) for lesion in lesions] == points
    for lesion in lesions:
        assert (lesion["model"], lesion["classes"]) == ("spot", ["plain", "bright"])
        assert (lesion["reliable"], lesion["warning_codes"]) == (True, ["adapted"])
        assert sum(lesion["probability"].values()) == pytest.approx(1)
        assert set(lesion["channels"]) == {"t2", "adc", "dwi"}
        for name in lesion["classes"]:
            assert len(lesion["shap"][name]) == len(lesion["views"]) == 26
            total = lesion["base"][name] + sum(lesion["shap"][name])
            assert total == pytest.approx(lesion["scores"][name])


def test_each_region_of_a_mask_is_predicted(cli, study, tmp_path):
    grid = prostate_exam().reference.grid
    masks = [ball(grid, (0, 0, 0), 6), ball(grid, (15, 12, 0), 4)]
    write_labels(masks, tmp_path / "labels.nii", grid)
    first, second = cli("predict", study, "--mask", tmp_path / "labels.nii", "--json").json[
        "lesions"
    ]
    assert first["probability"]["bright"] < second["probability"]["bright"]  # its ADC is lower


def test_a_cohorts_bad_rows_say_why_and_stop_no_other(cli, study, tmp_path):
    table = tmp_path / "cohort.csv"
    table.write_text(
        "patient,study,x,y,z,label,site\n"
        "A,absent,0,0,0,,north\nB,study,0,0,900,,north\nC,study,0,zero,0,,north\n"
        "P1,study,0,0,0,yes,south\n"
    )
    *bad, good = cli("predict", table, "--json").json["lesions"]

    for entry, cause in zip(bad, ("absent", "outside the images", "position"), strict=True):
        assert cause in entry["error"]
        assert "probability" not in entry
    assert (good["patient"], good["label"], good["columns"]) == ("P1", "yes", {"site": "south"})
    assert "was in the training data" in good["warnings"][-1]
    alone = cli("predict", study, "--at=0,0,0", "--json").json["lesions"][0]
    assert good["probability"] == alone["probability"]


def test_a_cohorts_studies_run_side_by_side_and_keep_their_rows(cli, study, tmp_path, monkeypatch):
    other = shutil.copytree(study, tmp_path / "other")
    for role, volume in prostate_exam().volumes.items():
        write_volume(replace(volume, data=volume.data[:, ::-1] * 0.9), other / f"{role}.nii")
    rows = [("study", "0,0,0"), ("other", "0,0,0"), ("study", "6,3,0"), ("other", "6,3,0")]
    alone = [cli("predict", tmp_path / name, f"--at={at}", "--json").json for name, at in rows]
    lines = (f"P{number},{name},{at}" for number, (name, at) in enumerate(rows))
    (tmp_path / "cohort.csv").write_text("\n".join(["patient,study,x,y,z", *lines]))
    both, load = threading.Barrier(2, timeout=60), opening.load_exam
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(opening, "load_exam", lambda *a, **k: (both.wait(), load(*a, **k))[1])

    together = cli("predict", tmp_path / "cohort.csv", "--json").json["lesions"]

    assert [each["shap"] for each in together] == [each["lesions"][0]["shap"] for each in alone]
    assert together[0]["shap"] != together[1]["shap"]
    assert [(each["patient"], each["point_mm"][0]) for each in together] == [
        ("P0", 0), ("P1", 0), ("P2", 6), ("P3", 6),
    ]  # fmt: skip


def test_the_text_holds_the_number_only_if_there_is_a_verdict(cli, study, monkeypatch):
    install_only(monkeypatch, weak=REAL | {"recipe": PROSTATE_CENTRED, "ci": (0.4, 0.7)})
    sound, weak = (cli("predict", study, "--at=0,0,0", "--model", m).out for m in ("spot", "weak"))
    assert re.search(r"Low score \(0\.\d\d\)\. In validation, 26% of such findings", sound)
    assert "no better than chance" in weak
    assert " score (" not in weak and "low score" not in weak.lower()
    assert all("research use only" in text for text in (sound, weak))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "either --at X,Y,Z or --mask"),
        (("--at=0,0,900",), "outside the images"),
        (("--at=0,0,0", "--model", "absent"), "Installed: spot"),
        (("--at=0,0,0", "--device", "tpu"), "no device 'tpu'"),
    ],
)
def test_a_refusal_names_its_cause(cli, study, arguments, cause):
    outcome = cli("predict", study, *arguments, "--json")
    assert (outcome.status, outcome.out) == (1, "")
    assert cause in outcome.err


def test_a_missing_sequence_is_named(cli, study):
    (study / "adc.nii").unlink()
    assert "has no ADC" in cli("predict", study, "--at=0,0,0").err


def test_on_petct_a_ct_model_runs_only_on_request(cli, tmp_path, monkeypatch):
    install_only(monkeypatch, nodule=REAL | {"recipe": LUNG_NODULE})
    for role in ("ct", "suv"):
        write_volume(pet_exam().reference, tmp_path / f"{role}.nii")
    refused = cli("predict", tmp_path, "--at=-27,4,0")
    assert refused.status == 1
    assert "EGFR" in refused.err
    assert "--model nodule" in refused.err
    (lesion,) = cli("predict", tmp_path, "--at=-27,4,0", "--model", "nodule", "--json").json[
        "lesions"
    ]
    assert "ignores the PET" in " ".join(lesion["warnings"])


def test_models_lists_cards_and_says_what_it_left_out(cli, monkeypatch):
    _, broken = install_only(monkeypatch, spot={}, broken={})
    (broken.folder / "weights.safetensors").unlink()
    listed = cli("models", "--json").json
    (model,) = listed["models"]
    assert (model["name"], model["validation"]["ci"]) == ("spot", [0.7, 0.9])
    assert model["validation"]["auc"] == pytest.approx(0.8)
    assert "has no weights.safetensors" in listed["damaged"][0]
    assert "AUC 0.80 (95% CI 0.70 to 0.90)" in cli("models").out


@pytest.mark.parametrize("role", ["t2", "adc", "dwi"])
def test_slices_missing_through_a_lesion_take_its_verdict_away(
    cli, shared, tmp_path, monkeypatch, role
):
    published = with_published_gland(shared, "ProstateX-0015").gland
    monkeypatch.setattr(gland, "_outlined", lambda *_: published)

    def without_slices(at_mm):
        folder = shutil.copytree(shared / "prostate/ProstateX-0015", tmp_path / str(at_mm))
        (study,) = scan(folder).studies
        stack = study.stack(study.roles[role])
        depth = round(stack.grid.to_index((-3.5, -4.2, -40.5 + at_mm))[0])
        for frame in stack.frames[depth - 1 : depth + 2]:
            frame.path.parent.chmod(0o700)
            frame.path.unlink()
        return cli("predict", folder, "--at=-3.5,-4.2,-40.5", "--json").json["lesions"][0]

    through = without_slices(0)
    assert (through["reliable"], through["verdict"]) == (False, None)
    assert "missing at this lesion" in " ".join(through["warnings"])
    assert "missing at" not in " ".join(without_slices(-14)["warnings"])
