"""The local maxima of an image."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lesionlens.engine.imaging.geometry import Index, as_index


def peaks(values: NDArray[np.float32], within: NDArray[np.bool_]) -> list[Index]:
    """Highest first. A flat top is one peak."""
    tops = within & (values == ndimage.maximum_filter(values, 3))
    labels, _ = ndimage.label(tops, np.ones((3, 3, 3)))
    firsts = np.unique(labels[tops], return_index=True)[1]
    by_height = firsts[np.argsort(-values[tops][firsts], kind="stable")]
    return [as_index(voxel) for voxel in np.argwhere(tops)[by_height]]
