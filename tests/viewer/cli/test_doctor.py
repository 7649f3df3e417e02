import json

from lesionlens.engine.models import catalog
from lesionlens.engine.store.database import database_path
from tests.support.models import write_model


def test_doctor_finds_device_and_decoders_and_names_each_fault(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(catalog, "_BUNDLED_FOLDER", tmp_path)
    write_model(tmp_path / "sound")
    checks = {check["name"]: check for check in cli("doctor", "--json").json["checks"]}
    assert {"device", "JPEG Lossless", "JPEG-LS", "JPEG 2000", "RLE", "sound"} <= checks.keys()
    assert "runs on" in checks["sound"]["detail"]

    (write_model(tmp_path / "cut").folder / catalog.WEIGHTS_FILE).write_bytes(b"cut short")
    database_path().write_text("Something else entirely. " * 100)
    outcome = cli("doctor", "--json")
    faults = {check["name"] for check in json.loads(outcome.out)["checks"] if not check["ok"]}
    assert (outcome.status, faults) == (1, {"cut", "saved work"})


def test_a_clash_of_onnx_runtimes_is_named_with_its_remedy(cli, tmp_path, monkeypatch):
    for name in ("onnxruntime", "onnxruntime_gpu"):
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
        (tmp_path / f"{name}-1.0.dist-info" / "METADATA").write_text(f"Name: {name}")
    monkeypatch.syspath_prepend(tmp_path)
    outcome = cli("doctor")
    assert outcome.status == 1
    assert (
        "pip uninstall onnxruntime onnxruntime-gpu`, then `pip install onnxruntime" in outcome.out
    )
