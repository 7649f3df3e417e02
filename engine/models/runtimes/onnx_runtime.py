"""Runs an ONNX graph on the CPU, or on NVIDIA's GPU."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from lesionlens.engine.errors import ModelError

_FAILURES: tuple[type[Exception], ...] = tuple(
    each
    for each in vars(failures).values()
    if isinstance(each, type) and issubclass(each, Exception)
)
"""ONNX Runtime's errors have no base of their own."""
_SHAPES_BYTES = 2**20


class OnnxRuntime:
    def __init__(
        self,
        graph: Path,
        weights_folder: Path | None = None,
        *,
        free_size: Sequence[int] = (),
        device: str = "cpu",
    ) -> None:
        """A graph whose weights lie in another file finds that in `weights_folder`.

        `free_size` is the size of image at which a fully convolutional graph was exported; it then
        takes other sizes too. For a `device` such as "cuda:0", torch must have been imported: it
        brings CUDA's libraries.
        """
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # The pattern is a second block of memory, which pays only over many runs of one size.
        options.enable_mem_pattern = not free_size
        # Idle threads would spin on the cores that the window needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path",
            str(weights_folder or graph.parent),
        )
        provider, settings = _provider(device)
        try:
            self._session = onnxruntime.InferenceSession(
                _freed(graph, free_size),
                options,
                providers=[(provider, settings)],
                enable_fallback=0,  # it would print on standard output, and go on without the GPU
            )
        except _FAILURES as error:
            raise ModelError(f"The network in {graph} cannot be loaded: {error}") from error
        if provider not in self._session.get_providers():
            raise ModelError(f"ONNX Runtime cannot use {device}.")
        # The session keeps a copy of the file, only to fall back to another provider.
        self._session.disable_fallback()
        self._session._model_bytes = None

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._session.get_modelmeta().custom_metadata_map)

    def __call__(self, images: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        try:
            return list(self._session.run(None, {self._session.get_inputs()[0].name: images}))
        except _FAILURES as error:
            if "allocat" in str(error).lower():
                raise MemoryError from error
            raise ModelError(f"The network cannot run: {error}") from error


def _provider(device: str) -> tuple[str, dict[str, str]]:
    if device == "cpu":
        return "CPUExecutionProvider", {}
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        raise ModelError(f"This ONNX Runtime was built without CUDA, so it cannot use {device}.")
    return "CUDAExecutionProvider", {
        "device_id": device.partition(":")[2],
        "use_tf32": "0",
        # By default it times every algorithm, which pays only over many runs.
        "cudnn_conv_algo_search": "HEURISTIC",
    }


def _freed(graph: Path, size: Sequence[int]) -> bytes:
    """The graph without the lengths of these axes in the shapes that it declares.

    Each length moves to a field that ONNX does not have, which protobuf skips. The onnx package
    would take a second to import, and two more copies of the weights, to do the same.
    """

    def axes(field: int) -> bytes:
        lengths = (bytes([n] if n < 128 else [n % 128 + 128, n // 128]) for n in size)
        return b"".join(bytes([0x0A, 1 + len(each), field << 3]) + each for each in lengths)

    # The shapes follow the weights, which a search would go through while holding the interpreter.
    with graph.open("rb") as file:
        weights, rest = file.read(max(graph.stat().st_size - _SHAPES_BYTES, 0)), file.read()
    return b"".join((weights, rest.replace(axes(field=1), axes(field=15)) if size else rest))
