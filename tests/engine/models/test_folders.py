import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lesionlens.engine import edition
from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.models import catalog
from lesionlens.engine.models.classifier.recipe import LUNG_NODULE, PETCT_MASKED
from lesionlens.engine.models.classifier.trained_on import TrainedOn
from lesionlens.engine.models.classifier.wording import describe_card
from lesionlens.engine.models.graph import graph_file
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.training.run_folder import set_aside
from tests.support.models import install_only, planted_patches
from tests.support.scenes import pet_exam, prostate_exam

VERSION_1 = Path(__file__).with_name("version-1")
"""Written once, from generated patches. Every later release must open it: never rewrite it."""


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "copy")


def edit_card(folder, change):
    card = json.loads((folder / "card.json").read_bytes())
    change(card)
    (folder / "card.json").write_text(json.dumps(card))


def flip_a_bit(folder):
    data = bytearray((folder / "weights.safetensors").read_bytes())
    data[-100] ^= 1
    (folder / "weights.safetensors").write_bytes(data)


def test_a_version_1_folder_opens_and_gives_the_numbers_that_it_always_gave():
    model = catalog.read_model(VERSION_1)
    predictor, patches = Predictor(model, "cpu"), planted_patches(model.card.recipe)[0][:2]
    outputs = [predictor.run(patch) for patch in patches]

    probabilities = [model.card.aggregation.probability(each.logits) for each in outputs]
    assert probabilities == pytest.approx([0.0717, 0.9355], abs=0.002)
    distances = predictor.novelty.distances(patches, [each.features for each in outputs])
    np.testing.assert_allclose(distances[:, 1], [0.6261, 0.5908], atol=0.001)
    assert model.card.training.patients.includes("p1")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "card.json").unlink(), "has no card.json"),
        (lambda f: (f / "weights.safetensors").unlink(), "has no weights.safetensors"),
        (lambda f: (f / "card.json").write_text('{"format_'), "cannot be read as JSON"),
        (lambda f: (f / "card.json").write_text("[" * 100_000), "cannot be read as JSON"),
        (lambda f: (f / "card.json").write_text("[]"), "no format_version"),
        (lambda f: (f / "weights.safetensors").write_bytes(b"\x80\x04"), "may be cut short"),
        (flip_a_bit, "do not match their checksum"),
        (lambda f: edit_card(f, lambda c: c.update(format_version=3)), "Install a newer"),
        (lambda f: edit_card(f, lambda c: c.pop("threshold")), "threshold: Field required"),
        (lambda f: edit_card(f, lambda c: c["views"].pop()), "do not fit its 25 views"),
        (lambda f: edit_card(f, lambda c: c["recipe"]["channels"].pop()), "do not fit the card"),
        (lambda f: edit_card(f, lambda c: c["architecture"].update(backbone="x")), "no backbone"),
    ],
)
def test_a_damaged_folder_is_refused_with_its_cause(folder, damage, cause):
    damage(folder)
    with pytest.raises(ModelError, match=cause) as refusal:
        Predictor(catalog.find_model(folder), "cpu")
    assert str(folder) in str(refusal.value)


def test_a_damaged_installed_model_hides_no_other(monkeypatch):
    _, broken = install_only(monkeypatch, good={}, broken={})
    (broken.folder / "card.json").write_text("")
    assert [model.name for model in catalog.installed_models()] == ["good"]
    assert "broken" in catalog.damaged_models()[0]


def test_a_click_runs_the_model_that_suits_the_study(monkeypatch):
    real = {"origin": "patients"}
    install_only(
        monkeypatch,
        a_chance=real | {"ci": (0.4, 0.7)},
        b_phantom={},
        mri=real,
        nodule=real | {"recipe": LUNG_NODULE},
    )
    suv = pet_exam().volumes["suv"]
    ct, petct = Exam({"ct": suv}), Exam({"ct": suv, "suv": suv})

    assert [model.name for model in catalog.models_for(prostate_exam())] == ["mri", "a_chance"]
    assert catalog.default_model(ct).name == "nodule"
    assert catalog.default_model(petct) is None
    assert [model.name for model in catalog.models_for(petct)] == ["nodule"]
    install_only(monkeypatch, pet=real | {"recipe": PETCT_MASKED})
    assert catalog.default_model(petct).name == "pet"
    assert catalog.default_model(ct).name == "nodule"


def test_ids_are_known_on_the_computer_that_trained_and_on_no_other(monkeypatch, tmp_path):
    seen = TrainedOn.of(["ProstateX-0100", "0012345"], ["abc"])
    assert all(map(seen.includes, [" prostatex-0100", "12345", "12345.0"]))
    assert not any(map(seen.includes, ["ProstateX-0101", "123450", ""]))
    monkeypatch.setenv("LESIONLENS_HOME", str(tmp_path / "colleague"))
    shared = TrainedOn.model_validate_json(seen.model_dump_json())
    assert seen.model_dump().keys() == {"token", "fingerprints"}
    assert (shared.includes("0012345"), shared.has_seen("abc")) == (False, True)


def test_a_version_1_card_knows_its_patients_and_is_shared_without_them(folder, tmp_path, cli):
    hashes = {"salt": "s", "hashes": [hashlib.sha256(b"s0012345").hexdigest()[:20]]}
    edit_card(folder, lambda card: card.update(format_version=1))
    edit_card(folder, lambda card: card["training"].update(patients=hashes))
    (copy,) = cli("models", folder, "--copy-to", tmp_path / "out", "--json").json["models"]
    for each in (folder, Path(copy["folder"])):
        assert catalog.read_model(each).card.training.patients.includes("12345")
    assert hashes["hashes"][0] not in Path(copy["folder"], "card.json").read_text()
    assert not set_aside(folder).is_relative_to(folder)


def test_a_model_of_a_genes_status_runs_on_request_and_has_its_own_caution(monkeypatch):
    words = {"classes": ("wild type", "mutant"), "predicts": "an EGFR mutation"}
    (model,) = install_only(
        monkeypatch, egfr={"origin": "patients", "recipe": PETCT_MASKED} | words
    )
    suv = pet_exam().volumes["suv"]
    petct = Exam({"ct": suv, "suv": suv})
    assert catalog.default_model(petct) is None
    assert catalog.default_model(petct, asked=True).name == "egfr"
    assert model.card.caution == "A low score does not exclude a mutation."


def test_a_card_quotes_chance_in_place_of_a_baseline_below_it():
    validation = catalog.find_model("prostate-aggressiveness").card.validation
    assert (validation.baseline.name, validation.baseline.value) == ("chance", 0.5)
    assert validation.gain.value == pytest.approx(validation.auc - 0.5)


def test_a_card_that_names_a_giant_backbone_is_refused_before_it_is_built(folder):
    giant = {"backbone": "eva02_enormous_patch14_clip_224", "stages": None, "input_px": 224}
    edit_card(folder, lambda card: card["architecture"].update(giant))
    with pytest.raises(ModelError, match="over 200,000,000 weights"):
        Predictor(catalog.read_model(folder), "cpu")


def test_the_cards_words_admit_chance_and_optimism(folder):
    weak = {"ci": [0.45, 0.7], "auc": 0.57, "candidates": ["a", "b", "c"]}
    edit_card(folder, lambda card: card["validation"].update(weak))
    words = dict(describe_card(catalog.read_model(folder).card))
    assert "AUC 0.57 (95% CI 0.45 to 0.70)" in words["Validation"]
    assert "no better than chance" in words["Validation"]
    assert "optimistic, since the same folds chose among 3" in words["Validation"]
    assert "base rate of 50%" in words["Trained on"]
    assert "research use only" in words["Limits"]


def test_a_backbone_with_an_unknown_tag_is_refused(folder):
    edit_card(folder, lambda card: card["architecture"].update(backbone="resnet18.absent"))
    with pytest.raises(ModelError, match="no weights with the tag"):
        Predictor(catalog.read_model(folder), "cpu")


def answer_of(folder):
    predictor = Predictor(catalog.read_model(folder), "cpu")
    logits = predictor.run(planted_patches(predictor.model.card.recipe)[0][1]).logits
    runtime = type(predictor.guarded.runtime).__name__
    return predictor.model.card.aggregation.probability(logits), runtime


def test_a_version_1_folder_is_only_read_and_its_graph_is_cached(folder, home):
    before = sorted(folder.iterdir())
    assert answer_of(folder) == (pytest.approx(0.9355, abs=0.002), "OnnxRuntime")
    assert sorted(folder.iterdir()) == before
    (graph,) = home.rglob("*.onnx")
    graph.write_bytes(graph.read_bytes()[:200])
    assert answer_of(folder) == (pytest.approx(0.9355, abs=0.002), "OnnxRuntime")


def test_with_its_graph_a_version_1_folder_needs_no_torch_elsewhere(folder, tmp_path, monkeypatch):
    shutil.copy(graph_file(catalog.read_model(folder)), folder / catalog.GRAPH_FILE)
    monkeypatch.setenv("LESIONLENS_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setattr(edition, "is_full", lambda: False)
    assert answer_of(folder) == (pytest.approx(0.9355, abs=0.002), "OnnxRuntime")


def test_a_version_1_folder_runs_where_nothing_can_be_written(folder, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LESIONLENS_HOME", str(tmp_path / "file"))
    assert answer_of(folder)[0] == pytest.approx(0.9355, abs=0.002)


def test_the_graph_of_another_model_is_not_used(folder):
    shutil.copy(catalog.find_model("lung-nodule").folder / "network.onnx", folder)
    assert answer_of(folder)[0] == pytest.approx(0.9355, abs=0.002)


def test_the_bundled_models_run_without_torch():
    script = (
        "import sys; from lesionlens.engine.models import catalog, predictor;"
        "[predictor.Predictor(each, 'cpu') for each in catalog.installed_models()];"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-P", "-c", script]).returncode == 0
