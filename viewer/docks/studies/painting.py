"""How a row of the Studies dock is drawn: picture, two lines of text, and a chip."""

from PySide6.QtCore import QModelIndex, QObject, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from lesionlens.viewer import theme
from lesionlens.viewer.docks.studies.rows import TreeRow
from lesionlens.viewer.docks.studies.thumbnails import Thumbnails

ROW = Qt.ItemDataRole.UserRole
"""Where an item keeps its `TreeRow`."""

_PAD = 4
_Index = QModelIndex | QPersistentModelIndex


def chip_box(row: TreeRow, box: QRect, metrics: QFontMetrics) -> QRect:
    """Where the chip lies in a row's box. A volume with no role has a small one, to give it one."""
    text = _chip_text(row)
    width = metrics.horizontalAdvance(text) + 2 * _PAD if text else 0
    return QRect(box.right() - width - 1, box.top() + 2, width, metrics.height())


class RowPainter(QStyledItemDelegate):
    def __init__(self, thumbnails: Thumbnails, parent: QObject) -> None:
        super().__init__(parent)
        self._thumbnails = thumbnails

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        row: TreeRow = index.data(ROW)
        lines = 2 if row.detail or row.warnings else 1
        return QSize(60, lines * option.fontMetrics.height() + _PAD)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        row: TreeRow = index.data(ROW)
        box, line = QRect(option.rect), option.fontMetrics.height()
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(box, option.palette.highlight())
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        if row.has_picture and row.study and row.ref:
            square = QRect(box.left(), box.top() + 1, box.height() - 2, box.height() - 2)
            painter.fillRect(square, Qt.GlobalColor.black)
            if image := self._thumbnails.get(row.study, row.ref):
                painter.drawImage(square, image)
            box.setLeft(square.right() + _PAD + 1)
        chip = chip_box(row, box, option.fontMetrics)
        if row.chip:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.RAISED))
            painter.drawRoundedRect(chip, 3, 3)
        painter.setPen(QColor(theme.ACCENT if row.chip else theme.MUTED))
        painter.drawText(chip, Qt.AlignmentFlag.AlignCenter, _chip_text(row))

        second = QRect(box.left(), box.top() + 2 + line, box.width() - _PAD, line)
        if row.warnings:
            _write(painter, second, f"⚠ {row.warnings[0]}", theme.WARNING)
        else:
            _write(painter, second, row.detail, theme.MUTED)
        font = QFont(option.font)
        font.setBold(row.strong)
        painter.setFont(font)
        first = QRect(box.left(), box.top() + 2, chip.left() - box.left() - _PAD, line)
        _write(painter, first, row.title, theme.TEXT)
        painter.restore()


def _chip_text(row: TreeRow) -> str:
    return row.chip or ("⋯" if row.study else "")


def _write(painter: QPainter, box: QRect, text: str, colour: str) -> None:
    painter.setPen(QColor(colour))
    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, box.width())
    painter.drawText(box, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)
