"""From coloured sections to the screen.

Without a GPU, drawing costs by the screen pixel, and several times as much if the image is turned.
So images are blended and turned while they are still small, and enlarged only once.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QTransform

from lesionlens.engine.imaging import Grid
from lesionlens.viewer.panes.projection import Viewport

_COPY = QPainter.CompositionMode.CompositionMode_Source
_OVER = QPainter.CompositionMode.CompositionMode_SourceOver
_SAMPLES = 3
"""Pixels to a voxel: with this many, interpolating a second time blurs nothing."""
_MOST_SHARE = 0.5
"""Of the screen's pixels that it covers: a canvas with more saves nothing."""


@dataclass(frozen=True, eq=False)
class Coat:
    """One of the images that are laid over each other."""

    image: QImage
    transform: QTransform
    """From its (column, row) to the screen. Whole numbers are the centres of its pixels."""
    opacity: float = 1.0

    @property
    def box(self) -> QRectF:
        return self.transform.mapRect(QRectF(-0.5, -0.5, self.image.width(), self.image.height()))

    @property
    def is_turned(self) -> bool:
        return abs(self.transform.m12()) + abs(self.transform.m21()) > 1e-5

    @property
    def is_solid(self) -> bool:
        return self.opacity >= 1 and not self.image.hasAlphaChannel()

    def solid_part(self, width: int, height: int) -> tuple[int, int, int, int] | None:
        """The left, top, right and bottom of the part of a screen that nothing shows through."""
        if not self.is_solid or self.is_turned:
            return None
        part = self.box.adjusted(1, 1, -1, -1) & QRectF(0, 0, width, height)
        left, top = math.ceil(part.left()), math.ceil(part.top())
        return left, top, math.floor(part.right()), math.floor(part.bottom())


@dataclass(frozen=True)
class Picture:
    """All that lies beneath a pane's marks and words."""

    size_px: tuple[int, int]
    background: Qt.GlobalColor
    coats: tuple[Coat, ...] = ()
    """The first lies beneath the others."""
    smooth: bool = True

    def draw(self, painter: QPainter) -> None:
        width, height = self.size_px
        bare = [(0, 0, width, height)]
        if self.coats and (hidden := self.coats[0].solid_part(width, height)):
            left, top, right, bottom = hidden
            bare = [(0, 0, width, top), (0, bottom, width, height - bottom)]
            bare += [(0, top, left, bottom - top), (right, top, width - right, bottom - top)]
        for part in bare:
            painter.fillRect(*part, self.background)
        self._draw_coats(painter, QTransform())

    def flattened(self, pixel_ratio: float) -> "Picture":
        """The same picture in one coat, if that is quicker to draw."""
        if not (self.smooth and self.coats):
            return self
        for to_screen in _lattices(self.coats):
            if abs(to_screen.determinant()) * pixel_ratio**2 * _MOST_SHARE > 1:
                return replace(self, coats=(self._canvas(to_screen, soft_edges=True),))
        return self

    def enlarged(self, pixel_ratio: int) -> "Picture":
        """The same picture in the screen's own pixels, which only need copying."""
        to_screen = QTransform.fromScale(1 / pixel_ratio, 1 / pixel_ratio).translate(0.5, 0.5)
        return replace(self, coats=(self._canvas(to_screen, soft_edges=False),), smooth=False)

    def _canvas(self, to_screen: QTransform, *, soft_edges: bool) -> Coat:
        """Without `soft_edges`, a slanting edge has stairs, which enlarging would show."""
        seen, to_canvas = QRectF(), to_screen.inverted()[0]
        for coat in self.coats:
            seen |= coat.box & QRectF(0, 0, *self.size_px)
        area = to_canvas.mapRect(seen).toAlignedRect().adjusted(0, 0, 1, 1)
        canvas = QImage(area.size(), QImage.Format.Format_RGB32)
        canvas.fill(self.background)
        with QPainter(canvas) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, soft_edges)
            shift = QTransform.fromTranslate(0.5 - area.x(), 0.5 - area.y())
            self._draw_coats(painter, to_canvas * shift)
        return Coat(canvas, QTransform.fromTranslate(area.x(), area.y()) * to_screen)

    def _draw_coats(self, painter: QPainter, from_screen: QTransform) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.smooth)
        for coat in self.coats:
            # Written straight to the screen, a solid coat takes a fifth less time.
            painter.setCompositionMode(_COPY if coat.is_solid else _OVER)
            painter.setOpacity(coat.opacity)
            painter.setTransform(coat.transform * from_screen)
            painter.drawImage(QPointF(-0.5, -0.5), coat.image)
        painter.setCompositionMode(_OVER)
        painter.setOpacity(1)
        painter.resetTransform()


def placement(section: Grid, viewport: Viewport) -> QTransform:
    """What takes a section's (column, row) to the screen. Whole numbers are voxel centres."""
    down, across = (section.steps_mm[1:] @ viewport.px_per_mm).tolist()
    return QTransform(*across, *down, *viewport.to_screen(section.origin_mm).tolist())


def _lattices(coats: Sequence[Coat]) -> list[QTransform]:
    """Where a canvas's pixels could lie on the screen, the quickest to draw first."""
    base, lattices = coats[0], []
    if base.is_turned:
        across, down = _samples(coats, QTransform())
        lattices.append(QTransform.fromScale(1 / across, 1 / down))
    if len(coats) > 1:
        # An odd number of pixels to a voxel keeps its centre and its faces, so it stays sharp.
        across, down = (math.ceil(count) | 1 for count in _samples(coats[1:], base.transform))
        lattices.append(QTransform.fromScale(1 / across, 1 / down) * base.transform)
    return lattices


def _samples(coats: Sequence[Coat], to_screen: QTransform) -> tuple[float, float]:
    """How many pixels the coats need in one unit of some space, across and down."""
    steps = [to_screen * coat.transform.inverted()[0] for coat in coats]
    across = max(math.hypot(each.m11(), each.m12()) for each in steps)
    down = max(math.hypot(each.m21(), each.m22()) for each in steps)
    # Just under, so that voxels of about one size do not ask for the next odd number.
    return 0.95 * _SAMPLES * across, 0.95 * _SAMPLES * down
