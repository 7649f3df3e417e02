"""What is drawn at a place in the patient: outlines, rulers, spheres and the cursor."""

import itertools
import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from lesionlens.engine.imaging import Floats, Point
from lesionlens.engine.lesions.findings import Ruler, Sphere
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.viewer import theme
from lesionlens.viewer.panes.lettering import Lettering
from lesionlens.viewer.panes.outlines import Outline
from lesionlens.viewer.panes.picture import placement
from lesionlens.viewer.panes.projection import Viewport

_RING_MM = 5.0
_CURSOR_GAP_MM = 7.0
_CURSOR_ARM_PX = 9
_MOST_SKIRTED_MM = 60
"""Arms around a region larger than this would no longer point at anything."""
GLAND_COLOUR = "#B6F2D8"
_SUGGESTION = "#FFFFFF"
_RULER = "#F0E442"
_SPHERE = "#009E73"


def polygon(points: Floats) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


class Marks:
    """Draws on one pane. A mark is drawn only within `reach_mm` of the plane: half a slice."""

    def __init__(
        self, painter: QPainter, viewport: Viewport, reach_mm: float, *, light: bool
    ) -> None:
        self._painter, self._viewport, self._reach_mm = painter, viewport, reach_mm + 1e-6
        self._lesion_boxes: list[QRectF] = []
        self._names: list[tuple[QRectF, Lesion]] = []
        self._lettering = Lettering(painter, light=light)
        self._darker = 150 if light else 100
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def lesion(
        self, lesion: Lesion, outline: Outline | None, *, selected: bool, filled: bool = False
    ) -> None:
        """Its outline; or a ring, if it has none yet or is too thin for this plane to cut."""
        if outline:
            path = placement(outline.grid, self._viewport).map(outline.path)
        elif self._reaches(lesion.point_mm):
            radius_px = max(_RING_MM / self._viewport.mm_per_px, 7)
            path = QPainterPath()
            path.addEllipse(self._at(lesion.point_mm), radius_px, radius_px)
        else:
            return
        colour = self._ink(lesion.colour)
        if filled and outline:
            self._painter.fillPath(path, QColor(colour.red(), colour.green(), colour.blue(), 90))
        style = Qt.PenStyle.DashLine if lesion.provisional else Qt.PenStyle.SolidLine
        style = Qt.PenStyle.DotLine if lesion.overlay else style
        self._painter.strokePath(path, QPen(colour, 1.8 if selected else 1.1, style))
        box = path.boundingRect()
        self._lesion_boxes.append(box)
        self._names.insert(0 if selected else len(self._names), (box, lesion))

    def gland(self, outline: Outline, *, strong: bool, dotted: bool) -> None:
        colour, style = (
            QColor(GLAND_COLOUR),
            Qt.PenStyle.DotLine if dotted else Qt.PenStyle.SolidLine,
        )
        colour.setAlpha(255 if strong else 130)
        path = placement(outline.grid, self._viewport).map(outline.path)
        self._painter.strokePath(path, QPen(colour, 1.8 if strong and not dotted else 1, style))

    def suggestion(self, point_mm: Point, name: str) -> None:
        """An arrow, which leaves the tissue itself in view."""
        if self._reaches(point_mm):
            tip = self._at(point_mm) + QPointF(-9, 9)
            ends = (QPointF(-12, 12), QPointF(-6, 0), QPointF(0, 6))
            self._lines([QLineF(tip, tip + end) for end in ends], self._ink(_SUGGESTION))
            self._label(tip + QPointF(-30, 24), name, _SUGGESTION)

    def names(self) -> None:
        """Beside each lesion drawn, within the pane. One that would cover another is left out."""
        (width, height), written = self._viewport.size_px, list[QRectF]()
        for box, lesion in self._names:
            if not (lesion.name and box.intersects(QRectF(0, 0, width, height))):
                continue
            ink = self._ink(lesion.colour).name()
            is_large = box.width() * self._viewport.mm_per_px > _MOST_SKIRTED_MM
            x, y = box.center().x() if is_large else box.right() + 2, box.top() - 3
            place = self._lettering.box(x, y, lesion.name, ink, align=is_large / 2)
            # The corners' text takes the top three lines.
            x -= max(place.right() - width + 8, 0)
            y += max(3.4 * place.height() - place.top(), 0)
            place = self._lettering.box(x, y, lesion.name, ink, align=is_large / 2)
            if not any(map(place.intersects, written)):
                written.append(place)
                self._lettering.write(x, y, lesion.name, ink, align=is_large / 2)

    def bounding_box(self, centre_mm: Point, side_mm: float, colour: str) -> None:
        """Where the plane cuts the cube that an outline may not leave."""
        corners_mm = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * side_mm + centre_mm
        depths_mm = self._viewport.plane.distance_mm(corners_mm)
        cuts_mm = [
            corners_mm[a] + (corners_mm[b] - corners_mm[a]) * near / (near - far)
            for (a, near), (b, far) in itertools.combinations(enumerate(depths_mm), 2)
            if (a ^ b).bit_count() == 1 and (near < 0) != (far < 0)
        ]
        if cuts_mm:
            points = self._viewport.to_screen(cuts_mm)
            x, y = (points - points.mean(axis=0)).T
            self._painter.setPen(QPen(QColor(colour), 1, Qt.PenStyle.DotLine))
            self._painter.drawPolygon(polygon(points[np.argsort(np.arctan2(y, x))]))

    def ruler(self, ruler: Ruler, *, selected: bool = False) -> None:
        if not (self._reaches(ruler.start_mm) and self._reaches(ruler.end_mm)):
            return
        line = QLineF(self._at(ruler.start_mm), self._at(ruler.end_mm))
        tick = QLineF.fromPolar(4, line.angle() + 90).p2()
        ends = [QLineF(end - tick, end + tick) for end in (line.p1(), line.p2())]
        self._lines([line, *ends], QColor(_RULER))
        for end in (line.p1(), line.p2()) if selected else ():
            self._painter.fillRect(QRectF(end.x() - 2.5, end.y() - 2.5, 5, 5), QColor(_RULER))
        right = max(line.p1(), line.p2(), key=QPointF.x)
        self._label(right + QPointF(7, 4), f"{ruler.length_mm:.1f} mm", _RULER)

    def sphere(self, sphere: Sphere) -> None:
        depth_mm = float(self._viewport.plane.distance_mm(sphere.centre_mm))
        squared_mm = (sphere.diameter_mm / 2) ** 2 - depth_mm**2
        if squared_mm > 0:
            radius_px = self.circle(self._at(sphere.centre_mm), math.sqrt(squared_mm), _SPHERE)
            place = self._at(sphere.centre_mm) + QPointF(radius_px + 4, 4)
            self._label(place, sphere.organ.capitalize(), _SPHERE)

    def circle(self, centre: QPointF, radius_mm: float, colour: str) -> float:
        """Returns its radius in pixels."""
        radius_px = radius_mm / self._viewport.mm_per_px
        self._painter.setPen(QPen(QColor(colour), 1.3))
        self._painter.drawEllipse(centre, radius_px, radius_px)
        return radius_px

    def cursor(self, cursor_mm: Point, *, long: bool = False, approximate: bool = False) -> None:
        """Four arms that point at the cursor from outside any lesion drawn around it."""
        centre = self._at(cursor_mm)
        x, y = centre.x(), centre.y()
        gap_px = min(max(_CURSOR_GAP_MM / self._viewport.mm_per_px, 9), 60)
        clear = QRectF(x - gap_px, y - gap_px, 2 * gap_px, 2 * gap_px)
        for box in self._lesion_boxes:
            side_mm = max(box.width(), box.height()) * self._viewport.mm_per_px
            if box.contains(centre) and side_mm <= _MOST_SKIRTED_MM:
                clear = clear.united(box.adjusted(-4, -4, 4, 4))
        arm_px = max(self._viewport.size_px) if long else _CURSOR_ARM_PX
        arms = [
            QLineF(clear.left(), y, clear.left() - arm_px, y),
            QLineF(clear.right(), y, clear.right() + arm_px, y),
            QLineF(x, clear.top(), x, clear.top() - arm_px),
            QLineF(x, clear.bottom(), x, clear.bottom() + arm_px),
        ]
        colour = QColor(theme.MUTED if approximate else theme.ACCENT)
        if long:
            colour.setAlpha(150)
            self._painter.setPen(QPen(colour, 1))
            self._painter.drawLines(arms)
        else:
            self._lines(arms, colour)

    def _ink(self, colour: str) -> QColor:
        """A pale colour would be lost on a white pane."""
        return QColor(colour).darker(self._darker)

    def _at(self, point_mm: Point) -> QPointF:
        return QPointF(*self._viewport.to_screen(point_mm))

    def _reaches(self, point_mm: Point) -> bool:
        return bool(abs(self._viewport.plane.distance_mm(point_mm)) <= self._reach_mm)

    def _lines(self, lines: list[QLineF], colour: QColor) -> None:
        """With a dark edge, to be seen on white as on black."""
        for pen in (QPen(QColor(0, 0, 0, 110), 3), QPen(colour, 1.4)):
            self._painter.setPen(pen)
            self._painter.drawLines(lines)

    def _label(self, place: QPointF, text: str, colour: str) -> None:
        self._lettering.write(place.x(), place.y(), text, self._ink(colour).name())
