"""What runs a network: ONNX Runtime, and for a classifier on a GPU, torch."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray


class Runtime(Protocol):
    def __call__(self, images: NDArray[np.float32], /) -> list[NDArray[np.float32]]:
        """The network's outputs for a batch."""
