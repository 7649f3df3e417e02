"""The card of a network that outlines something: what it takes, and where its file is."""

import importlib.metadata
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.models.card import Card
from lesionlens.engine.models.record import Record

_DIRECTIONS: dict[str, Point] = {
    "L": (1, 0, 0), "R": (-1, 0, 0),
    "P": (0, 1, 0), "A": (0, -1, 0),
    "S": (0, 0, 1), "I": (0, 0, -1),
}  # fmt: skip
_Length = Annotated[int, Field(ge=1, le=1024)]


class NetworkFile(Record):
    path: str
    """Of the ONNX file, within the model's folder or the distribution."""
    distribution: str | None = None
    """The installed Python distribution that holds it. None of its code is imported."""
    version: str | None = None
    exported_at: tuple[_Length, _Length, _Length] | None = None
    """The size of window that the graph declares, where that is not the one it is run at."""

    @model_validator(mode="after")
    def _stays_inside(self) -> Self:
        if Path(self.path).anchor or ".." in Path(self.path).parts:
            raise ValueError("the path must lie within the folder or distribution")
        return self

    def locate(self, folder: Path) -> Path:
        path = folder / self.path if self.distribution is None else self._in(self.distribution)
        if not path.is_file():
            raise ModelError(f"The network's file {path} is missing. Install the model again.")
        return path

    def _in(self, name: str) -> Path:
        advice = f"Install {name}{f'=={self.version}' if self.version else ''}."
        try:
            found = importlib.metadata.distribution(name)
        except importlib.metadata.PackageNotFoundError:
            raise ModelError(f"The package with the network is not installed. {advice}") from None
        if self.version not in (None, found.version):
            raise ModelError(f"The card does not describe {name} {found.version}. {advice}")
        return Path(str(found.locate_file(self.path)))


class SegmenterCard(Card):
    """The network takes (1, 1, *window) and gives logits of that shape."""

    kind: Literal["segmenter"] = "segmenter"
    outlines: str
    """Such as "prostate gland"."""
    role: Role
    network: NetworkFile
    axes: str = Field(pattern="^[LRPASI]{3}$")
    """Where each index of the window grows toward: "RAS" is right, front, head."""
    spacing_mm: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    window: tuple[_Length, _Length, _Length]
    normalisation: Literal["z-score of non-zero voxels"]
    """Over the whole image. Zeros stay zero, as does the window beyond the image."""
    smoothing_mm: float = Field(0.0, ge=0)
    """The σ of a Gaussian over the logits."""
    threshold: float = Field(0.5, gt=0, lt=1)
    """The probability above which a voxel is inside."""
    credit: str = ""

    @model_validator(mode="after")
    def _names_each_axis(self) -> Self:
        if len({tuple(map(abs, direction)) for direction in self.directions}) < 3:
            raise ValueError("axes must name one of L and R, one of P and A, and one of S and I")
        return self

    @property
    def directions(self) -> list[Point]:
        return [_DIRECTIONS[letter] for letter in self.axes]
