import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

from lesionlens.engine.models.segmenter.card import SegmenterCard


@pytest.fixture
def bright_finder(tmp_path):
    """The card and folder of a one-layer network that outlines what is bright."""

    def make(*, lopsided=False, **fields):
        shape = ["n", 1, 160, 160, 20]
        # With the weight off centre, the outline lies four voxels back along the first axis.
        weight = np.zeros((1, 1, 9, 1, 1), np.float32)
        weight[0, 0, 8 if lopsided else 4] = 8
        graph = helper.make_graph(
            [helper.make_node("Conv", ["x", "w", "b"], ["y"], pads=[4, 0, 0, 4, 0, 0])],
            "bright",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info("y", TensorProto.FLOAT, shape)],
            [
                numpy_helper.from_array(weight, "w"),
                numpy_helper.from_array(np.float32([-8]), "b"),
            ],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        save(model, tmp_path / "network.onnx")
        card = {
            "name": "Bright",
            "applies_to": "Tests",
            "outlines": "bright thing",
            "role": "t2",
            "network": {"path": "network.onnx", "exported_at": shape[2:]},
            "axes": "RAS",
            "spacing_mm": (2, 2, 3),
            "window": (40, 40, 24),
            "normalisation": "z-score of non-zero voxels",
        }
        return SegmenterCard.model_validate(card | fields), tmp_path

    return make
