"""The tools' icons, drawn as lines on a square of 16 units."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap

from lesionlens.viewer import theme
from lesionlens.viewer.panes.marks import polygon
from lesionlens.viewer.state import Tool

_PIXELS_PER_UNIT = 4
_TURN = np.linspace(0, 2 * np.pi, 25)
_ARMS = [[(8, 1), (8, 5)], [(8, 11), (8, 15)], [(1, 8), (5, 8)], [(11, 8), (15, 8)]]
_LINES = {
    Tool.PREDICT: [*_ARMS, (8 + 5 * np.column_stack((np.cos(_TURN), np.sin(_TURN)))).tolist()],
    Tool.CURSOR: [
        [(4, 2), (4, 13), (7, 10.5), (9, 14.5), (10.5, 13.5), (9, 10), (12.5, 10), (4, 2)]
    ],
    Tool.BRUSH: [
        [(2, 14), (3, 10), (11.5, 1.5), (14.5, 4.5), (6, 13), (2, 14)],
        [(3, 10), (6, 13)],
    ],
    Tool.ERASER: [
        [(14, 14), (5, 14), (1.5, 10.5), (9.5, 2.5), (14.5, 7.5), (8, 14)],
        [(5, 7), (10, 12)],
    ],
    Tool.DIAMETER: [
        [(3, 12), (13, 4)],
        (8 + 6.4 * np.column_stack((np.cos(_TURN), np.sin(_TURN)))).tolist(),
    ],
    Tool.RULER: [[(3, 13), (13, 3)], [(1, 11), (5, 15)], [(11, 1), (15, 5)]],
}


def tool_icon(tool: Tool) -> QIcon:
    pixmap = QPixmap(16 * _PIXELS_PER_UNIT, 16 * _PIXELS_PER_UNIT)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(_PIXELS_PER_UNIT, _PIXELS_PER_UNIT)
        painter.setPen(QPen(QColor(theme.TEXT), 1.3))
        for line in _LINES[tool]:
            painter.drawPolyline(polygon(np.array(line)))
    return QIcon(pixmap)
