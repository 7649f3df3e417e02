"""Runs an ONNX graph on the CPU."""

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


class OnnxRuntime:
    def __init__(self, graph: Path, weights_folder: Path | None = None) -> None:
        """A graph whose weights lie in another file finds that in `weights_folder`."""
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Idle threads would spin on the cores that the window needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path",
            str(weights_folder or graph.parent),
        )
        try:
            self._session = onnxruntime.InferenceSession(
                graph.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
        except _FAILURES as error:
            raise ModelError(f"The network in {graph} cannot be loaded: {error}") from error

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
