"""Runs a network on a GPU only if that gives the CPU's result, and only for as long as it works."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionlens.engine.errors import ModelError
from lesionlens.engine.models.runtimes import Runtime
from lesionlens.engine.models.runtimes.devices import is_out_of_memory

TOLERANCE = 0.005
"""Of a probability."""
_FAILURES = (RuntimeError, MemoryError, ModelError)

_Array: TypeAlias = NDArray[np.float32]


class Guarded:
    """A runtime. `start` makes one for a device, and `compared` reads its first output.

    What is compared is probabilities, or numbers that bound how far those can differ. Near 0 or 1
    a probability itself would hide a large error.
    """

    def __init__(
        self,
        start: Callable[[str], Runtime],
        device: str,
        trial: _Array,
        compared: Callable[[_Array], ArrayLike],
    ) -> None:
        """A GPU's first images are `trial`, and the CPU runs them too."""
        self.device = device
        self.difference: float | None = None
        """The most by which the two devices' probabilities for the trial can differ."""
        self.notice = ""
        """Why the CPU has taken over."""
        self.start = start
        self.runtime = start("cpu")
        if device == "cpu":
            return
        expected = self.runtime(trial)[0]
        try:
            on_gpu = start(device)
            found = on_gpu(trial)[0]
        except _FAILURES as error:
            self._give_way(_fault(error))
            return
        with np.errstate(all="ignore"):  # a faulty GPU may give anything
            differences = np.subtract(compared(found), compared(expected))
        self.difference = float(np.abs(differences).max())
        if self.difference <= TOLERANCE:
            self.runtime = on_gpu
        else:
            self._give_way("gives other results than the CPU")

    def __call__(self, images: _Array) -> list[_Array]:
        try:
            return self.runtime(images)
        except _FAILURES as error:
            if self.device == "cpu":
                raise
            self._give_way(_fault(error))
        self.runtime = self.start("cpu")
        return self.runtime(images)

    def _give_way(self, fault: str) -> None:
        self.device, self.notice = "cpu", f"The GPU {fault}, so the model now runs on the CPU."


def _fault(error: Exception) -> str:
    """An old card or driver, or an operation that MPS lacks, all fail in the same way."""
    return "ran out of memory" if is_out_of_memory(error) else "cannot run this model"
