"""The Sector map dock: each lesion where its outline lies, for the reader to correct."""

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFont,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QResizeEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.sector_map import Caption, Region, lay_out
from lesionlens.engine.lesions.sectors import with_sectors, with_suggestions
from lesionlens.viewer import theme
from lesionlens.viewer.controllers import scoring
from lesionlens.viewer.docks.forms import connect_all
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State

_MARGIN_PX = 3
_TISSUES = {True: "#3b414c", False: "#262a31"}
"""By whether it is peripheral zone."""
_EDGE = "#6b7482"
_HOW = "A click adds it to the selected lesion or takes it away. Shift+click makes it the only one."


class SectorMapDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self.regions: dict[str, tuple[Region, QPolygonF]] = {}
        self._captions: list[Caption] = []
        self._label_px = 9
        self.setAccessibleName("Sector map")
        self.setMinimumSize(150, 240)
        connect_all(
            self.update,
            state.exam_changed,
            state.findings_changed,
            state.selected_id_changed,
            state.measurements_changed,
        )

    def sizeHint(self) -> QSize:
        return QSize(200, 330)

    def sectors_of(self, lesion: Lesion) -> tuple[str, ...]:
        """The reader's, or else the suggested ones."""
        location = scoring.suggested_location(self._state, lesion.id)
        return with_suggestions(lesion.pirads, location).sectors

    def resizeEvent(self, event: QResizeEvent) -> None:
        width, height = self.width() - 2 * _MARGIN_PX, self.height() - 2 * _MARGIN_PX
        regions, self._captions = lay_out(width, height, self.fontMetrics().height())
        self.regions = {
            each.name: (each, QPolygonF([QPointF(x, y) for x, y in each.polygon + _MARGIN_PX]))
            for each in regions
        }
        _, narrowest = self.regions["left apex PZpm"]
        self._label_px = min(max(round(narrowest.boundingRect().width() / 4.4), 8), 14)

    def paintEvent(self, event: QPaintEvent) -> None:
        state = self._state
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.MUTED))
            if not scoring.is_prostate(state):
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), flags, "The sector map is for prostate MRI.")
                return
            for text, x, y in self._captions:
                box = QRectF(x + _MARGIN_PX, y + _MARGIN_PX - 20, 100, 40)
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)
            lesions = (each for each in state.findings.lesions if not each.overlay)
            ordered = sorted(lesions, key=lambda each: each.id != state.selected_id)
            sectors = [(each, self.sectors_of(each)) for each in ordered]
            for name, (region, polygon) in self.regions.items():
                held = [lesion for lesion, own in sectors if name in own]
                self._draw(painter, region, polygon, held)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        name = self._region_at(event.position())
        if (
            name
            and event.button() == Qt.MouseButton.LeftButton
            and scoring.is_prostate(self._state)
        ):
            self._choose(name, alone=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            name = self._region_at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), theme.plain_tip(name and self._tip(name)), self)
            return True
        return super().event(event)

    def _draw(
        self, painter: QPainter, region: Region, polygon: QPolygonF, held: list[Lesion]
    ) -> None:
        """A suggested sector is hatched, and the reader's is solid."""
        painter.setPen(QPen(QColor(_EDGE), 0.8))
        painter.setBrush(QColor(_TISSUES[region.is_peripheral]))
        painter.drawPolygon(polygon)
        font, ink, text = QFont(self.font()), "#b4bcc6", region.label
        font.setPixelSize(self._label_px)
        if held:
            first = held[0]
            is_solid, colour = bool(first.pirads and first.pirads.sectors), QColor(first.colour)
            pattern = Qt.BrushStyle.SolidPattern if is_solid else Qt.BrushStyle.BDiagPattern
            painter.setPen(QPen(QColor(theme.SURFACE) if is_solid else colour, 1.0))
            painter.setBrush(QBrush(colour, pattern))
            painter.drawPolygon(polygon)
            ink = "black" if is_solid else "white"
            text = ",".join(sorted(each.tag for each in held))
            font.setPixelSize(self._label_px + 4)
            font.setBold(True)
        x, y = region.label_at
        painter.setFont(font)
        painter.setPen(QColor(ink))
        box = QRectF(x + _MARGIN_PX - 50, y + _MARGIN_PX - 20, 100, 40)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

    def _region_at(self, position: QPointF) -> str:
        rule, regions = Qt.FillRule.OddEvenFill, self.regions.items()
        return next((name for name, (_, each) in regions if each.containsPoint(position, rule)), "")

    def _lesions_in(self, name: str) -> list[Lesion]:
        lesions = self._state.findings.lesions
        return [each for each in lesions if not each.overlay and name in self.sectors_of(each)]

    def _tip(self, name: str) -> str:
        if not scoring.is_prostate(self._state):
            return ""
        held = ", ".join(each.name for each in self._lesions_in(name))
        return "\n".join(filter(None, [name, held, _HOW * scoring.may_score(self._state)]))

    def _choose(self, name: str, *, alone: bool) -> None:
        state, lesion = self._state, self._state.selected
        if lesion is None or not scoring.may_score(state):
            if held := self._lesions_in(name):
                state.go_to(held[0])
            elif scoring.may_score(state):
                state.notice.emit("Click a lesion in the images first.")
            return
        own = () if alone else self.sectors_of(lesion)
        # A lesion lies somewhere, so a click on its only sector confirms that one.
        names = [each for each in own if each != name] if name in own else [*own, name]
        location = scoring.suggested_location(state, lesion.id)
        scores = with_sectors(with_suggestions(lesion.pirads, location), names or [name])
        if why := scoring.score(state, scores, "change sectors"):
            state.problem.emit(why)
