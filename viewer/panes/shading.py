"""From values to colours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor, QImage

from lesionlens.engine.imaging.windowing import Windowing


@dataclass(frozen=True)
class Palette:
    """Colours evenly spread from the low level to the high, each as #AARRGGBB or #RRGGBB."""

    stops: tuple[str, ...]
    zero_is_blank: bool = False
    """ADC maps hold 0 outside the body, which must not be tinted as restricted diffusion."""

    @cached_property
    def is_opaque(self) -> bool:
        return all(QColor(stop).alpha() == 255 for stop in self.stops)

    @cached_property
    def table(self) -> list[int]:
        """256 ARGB colours. The first is clear, for where there is no image."""
        channels = np.array([QColor(stop).getRgb() for stop in self.stops]).T
        places = np.linspace(0, len(self.stops) - 1, 255)
        red, green, blue, alpha = (
            np.interp(places, range(len(self.stops)), channel).round().astype(np.uint32)
            for channel in channels
        )
        return [0, *(alpha << 24 | red << 16 | green << 8 | blue).tolist()]


GREY = Palette(("#000000", "#ffffff"))
INVERTED_GREY = Palette(("#ffffff", "#000000"))
# The colour scales rise steadily in lightness, so colour-blind readers can order them too.
HOT = Palette(("#00500000", "#c09a1000", "#e03800", "#ff8a00", "#ffd230", "#ffffe0"))
HOT_WHEN_LOW = Palette(HOT.stops[::-1], zero_is_blank=True)
ATTENTION = Palette(("#00203c8c", "#502a6fb0", "#8021a5a0", "#a07ad151", "#b8fde725"))


def shade(values: NDArray[np.float32], windowing: Windowing, palette: Palette) -> QImage:
    """(row, column) values in colour, with NaN left clear."""
    scaled = np.subtract(values, np.float32(windowing.low), order="C")
    scaled *= np.float32(254 / windowing.width)
    scaled += np.float32(1.5)
    np.clip(scaled, 1, 255, out=scaled)
    codes = np.fmax(scaled, 0, out=scaled).astype(np.uint8)
    if palette.zero_is_blank:
        codes[values <= 0] = 0
    rows, columns = codes.shape
    image = QImage(codes.data, columns, rows, columns, QImage.Format.Format_Indexed8)
    image.setColorTable(palette.table)
    if palette.is_opaque and codes.min():
        return image.convertToFormat(QImage.Format.Format_RGB32)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
