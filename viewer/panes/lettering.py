"""Text that can be read on any image: each string is drawn once, with a halo, and then reused."""

from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter

_AROUND = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]
_DARK_HALO, _LIGHT_HALO = "#96000000", "#b4ffffff"


@dataclass(frozen=True, eq=False)
class _Type:
    font: QFont
    metrics: QFontMetrics
    halo: str
    pixel_ratio: float


class Lettering:
    def __init__(self, painter: QPainter, *, light: bool) -> None:
        """`light` is for a pane that is mostly white."""
        self._painter = painter
        self._type = _type(painter.font(), painter.device().devicePixelRatioF(), light)
        self.metrics = self._type.metrics

    def box(self, x: float, y: float, text: str, ink: str, *, align: float = 0) -> QRectF:
        """Where `write` would put the text."""
        corner, picture = _placed(self._type, x, y, text, ink, 0, align)
        return QRectF(corner, picture.deviceIndependentSize())

    def write(
        self, x: float, y: float, text: str, ink: str, *, room: int = 0, align: float = 0
    ) -> None:
        """`y` is the baseline. `align` is the share of the text that lies left of `x`."""
        self._painter.drawImage(*_placed(self._type, x, y, text, ink, room, align))


@lru_cache(maxsize=8)
def _type(font: QFont, pixel_ratio: float, light: bool) -> _Type:
    return _Type(QFont(font), QFontMetrics(font), _LIGHT_HALO if light else _DARK_HALO, pixel_ratio)


@lru_cache(maxsize=256)
def _placed(
    of: _Type, x: float, y: float, text: str, ink: str, room: int, align: float
) -> tuple[QPointF, QImage]:
    picture, ratio = _picture(of, text, ink, room), of.pixel_ratio
    left, top = x - 1 - align * (picture.width() / ratio - 2), y - 1 - of.metrics.ascent()
    # On whole pixels, or it would be blurred.
    return QPointF(round(left * ratio) / ratio, round(top * ratio) / ratio), picture


@lru_cache(maxsize=256)
def _picture(of: _Type, text: str, ink: str, room: int) -> QImage:
    metrics, baseline = of.metrics, 1 + of.metrics.ascent()
    if room:
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room)
    width, height = (
        round(of.pixel_ratio * (px + 2))
        for px in (metrics.horizontalAdvance(text), metrics.height())
    )
    picture = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    picture.setDevicePixelRatio(of.pixel_ratio)
    picture.fill(0)
    with QPainter(picture) as painter:
        painter.setFont(of.font)
        painter.setPen(QColor(of.halo))
        for x, y in _AROUND:
            painter.drawText(1 + x, baseline + y, text)
        painter.setPen(QColor(ink))
        painter.drawText(1, baseline, text)
    return picture
