"""What every kind of mask file comes down to: named regions of the patient."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.identity import Identity
from lesionlens.engine.imaging.volume import Mask

MAX_REGIONS = 255


@dataclass(frozen=True, eq=False, kw_only=True)
class Region:
    name: str
    mask: Mask
    """Trimmed, and never empty."""
    colour: str | None = None
    """As "#rrggbb", if the file gives one."""
    drawn_on: Identity = field(default_factory=Identity)
    """As far as the file says, which only DICOM does."""
    is_anatomy: bool = False
    """Whether the file says that it is an organ, or anything else that is no lesion."""
    warnings: tuple[Doubt, ...] = ()

    @property
    def key(self) -> str:
        """The same for the same voxels in the same place, whatever the file or its name."""
        corners_mm = np.rint(self.mask.grid.corners_mm).astype("<i4")
        voxels = np.packbits(self.mask.data)
        return hashlib.sha256(corners_mm.tobytes() + voxels.tobytes()).hexdigest()[:16]


def labelled_masks(labels: NDArray[np.integer], grid: Grid) -> Iterator[tuple[int, Mask]]:
    """Each value above 0 of a label image, rising, with its trimmed mask."""
    from scipy import ndimage

    for value, box in enumerate(ndimage.find_objects(labels), 1):
        if box is not None:
            yield value, Mask(labels[box] == value, grid.cropped(box))


def hex_colour(red: float, green: float, blue: float) -> str:
    return "#" + "".join(f"{round(min(max(part, 0), 255)):02x}" for part in (red, green, blue))
