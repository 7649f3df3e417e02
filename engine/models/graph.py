"""A classifier's ONNX graph: the one in its folder, or else one that is made for it and cached."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from lesionlens.engine.edition import why_absent
from lesionlens.engine.errors import ModelError, SaveError
from lesionlens.engine.folders import cache_folder
from lesionlens.engine.models.catalog import GRAPH_FILE, Model
from lesionlens.engine.models.runtimes import Runtime
from lesionlens.engine.models.runtimes.onnx_runtime import OnnxRuntime
from lesionlens.engine.models.weights import Weights, read_weights
from lesionlens.engine.writing import replacing

_TOLERANCE = 1e-3


def cpu_runtime(model: Model, weights: Weights) -> Runtime:
    """The model's folder is only read. torch is imported only where that holds no fitting graph."""
    own, cached = _places(model)
    for path in (own, cached):
        if runtime := _if_it_fits(path, model, weights):
            return runtime
    if why := why_absent(f"The model {model.name} has no fitting {GRAPH_FILE}, and making one"):
        raise ModelError(why)
    with suppress(ModelError, SaveError):
        write_graph(cached, model, weights)
        if runtime := _if_it_fits(cached, model, weights):
            return runtime
    from lesionlens.engine.models.runtimes.torch_runtime import TorchRuntime, build_network

    return TorchRuntime(build_network(model, weights), "cpu")


def graph_file(model: Model) -> Path | None:
    """The graph that lets a copy of the model run without torch, made now if need be."""
    weights = read_weights(model)
    cpu_runtime(model, weights)
    return next((path for path in _places(model) if _if_it_fits(path, model, weights)), None)


def write_graph(path: Path, model: Model, weights: Weights) -> None:
    """With what it was made from, and with torch's answer for the mean patch, to check it by."""
    from lesionlens.engine.models.runtimes.onnx_export import graph_of
    from lesionlens.engine.models.runtimes.torch_runtime import TorchRuntime, build_network

    network = build_network(model, weights)
    logits = TorchRuntime(network, "cpu")(weights.novelty.mean_patch[None].astype(np.float32))[0]
    metadata = {"made_from": _origin(model, weights), "logits": json.dumps(logits.tolist())}
    graph = graph_of(network, model.card.recipe.size_px, model.weights_path, metadata)
    with replacing(path) as draft:
        draft.write_bytes(graph)


def _places(model: Model) -> tuple[Path, Path]:
    cached = cache_folder() / "graphs" / f"{model.content_hash}.onnx"
    return model.weights_path.with_name(GRAPH_FILE), cached


def _if_it_fits(path: Path, model: Model, weights: Weights) -> Runtime | None:
    with suppress(ModelError, OSError, KeyError, ValueError):
        runtime = OnnxRuntime(path, model.weights_path.parent)
        if runtime.metadata["made_from"] == _origin(model, weights):
            logits = runtime(weights.novelty.mean_patch[None].astype(np.float32))[0]
            if np.allclose(logits, json.loads(runtime.metadata["logits"]), 0, _TOLERANCE):
                return runtime
    return None


def _origin(model: Model, weights: Weights) -> str:
    shape = model.card.architecture.model_dump_json(exclude_defaults=True)
    return f"{weights.checksum} {shape} {len(model.card.classes)}"
