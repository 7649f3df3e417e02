"""Writes a classifier's network as an ONNX graph that reads the model's own weights file."""

import json
import logging
import warnings
from functools import lru_cache
from pathlib import Path

import onnx
import onnxscript.optimizer
import torch
from onnx import TensorProto, helper

from lesionlens.engine.errors import ModelError
from lesionlens.engine.models.classifier.card import Architecture
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.models.runtimes.torch_runtime import WithFeatures

_TYPES = {"F16": TensorProto.FLOAT16, "F32": TensorProto.FLOAT, "I64": TensorProto.INT64}


def graph_of(network: Network, size_px: int, weights: Path, metadata: dict[str, str]) -> bytes:
    shape = len(network.mean), size_px, network.head.out_features
    model = onnx.load_from_string(_traced(network.architecture, *shape))
    with weights.open("rb") as file:
        start = 8 + (length := int.from_bytes(file.read(8), "little"))
        stored = json.loads(file.read(length))
    for tensor in model.graph.initializer:
        if entry := stored.get(tensor.name.removeprefix("network.")):
            first, last = entry["data_offsets"]
            where = {"location": weights.name, "offset": start + first, "length": last - first}
            tensor.external_data.extend(
                onnx.StringStringEntryProto(key=key, value=str(value))
                for key, value in where.items()
            )
            tensor.data_location = TensorProto.EXTERNAL
            name, wanted = tensor.name, tensor.data_type
            tensor.name, tensor.data_type = f"{name}.stored", _TYPES[entry["dtype"]]
            model.graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=wanted))
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())


@lru_cache(maxsize=8)
def _traced(architecture: Architecture, channels: int, size_px: int, classes: int) -> bytes:
    """Without weights, and without the notes on each node, which hold this computer's paths."""
    with torch.random.fork_rng([]):
        network = WithFeatures(Network(architecture, channels, classes)).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                network,
                (torch.zeros(2, channels, size_px, size_px),),
                input_names=["patches"],
                output_names=["logits", "features"],
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                dynamo=True,
                optimize=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise ModelError(f"ONNX cannot express the backbone {architecture.backbone}.") from error
    assert program is not None
    # While they are inputs, the optimiser cannot merge the weights, which would lose their names.
    unoptimised, own = program.model_proto, network.state_dict()
    weights = [each for each in unoptimised.graph.initializer if each.name in own]
    for tensor in weights:
        unoptimised.graph.input.append(
            helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        )
        unoptimised.graph.initializer.remove(tensor)
        tensor.ClearField("raw_data")
    graph = (model := onnxscript.optimizer.optimize(unoptimised)).graph
    del graph.input[1:], graph.value_info[:]
    graph.initializer.extend(weights)
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    return bytes(model.SerializeToString())
