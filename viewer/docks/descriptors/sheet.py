"""The picture that the encoder saw, the confusable classes, and one class's descriptors."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QCheckBox, QLabel, QTreeWidgetItem, QWidget

from lesionlens.engine.descriptors.description import ClassScore, Descriptor, unranked
from lesionlens.viewer import theme
from lesionlens.viewer.docks.descriptors.describing import Described
from lesionlens.viewer.docks.forms import FlatList, column, row

_PICTURE_PX = 140


class DescriptionView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._candidates: tuple[ClassScore, ...] = ()
        self.picture = QLabel(scaledContents=True)
        self.picture.setFixedSize(_PICTURE_PX, _PICTURE_PX)
        self.picture.setToolTip("What the encoder sees: 64 mm, patient right on the left")
        self.classes = FlatList("Class, from A to Z")
        self.classes.setFixedHeight(_PICTURE_PX)
        self.all_rivals = QCheckBox("Show every rival, not only the strongest")
        self.descriptors = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.descriptors.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._origin = theme.plain_label(tone="muted")
        top = row(self.picture, self.classes)
        top.setAlignment(Qt.AlignmentFlag.AlignLeft)
        column(self, top, self.descriptors, self.all_rivals, self._origin)
        self.classes.currentItemChanged.connect(self._list_descriptors)
        self.all_rivals.toggled.connect(self._list_descriptors)

    def show_answer(self, answer: Described) -> None:
        width, height = answer.picture.size
        pixels = answer.picture.tobytes()
        image = QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888)
        self.picture.setPixmap(QPixmap.fromImage(image))
        self._origin.setText(answer.origin)
        self.classes.clear()
        self._candidates = unranked(answer.candidates)
        for candidate in self._candidates:
            item = QTreeWidgetItem(self.classes, [candidate.name])
            item.setToolTip(0, theme.plain_tip(candidate.name))
        self._list_descriptors()
        for part in (self.classes, self.descriptors, self.all_rivals, self._origin):
            part.setVisible(bool(answer.candidates))
        self.show()

    def _list_descriptors(self) -> None:
        place = self.classes.currentIndex().row()
        if not 0 <= place < len(self._candidates):
            self.descriptors.setText("No class leads. Choose one to see its descriptors.")
            return
        rows = "".join(map(self._rows, self._candidates[place].descriptors))
        head = _row("Margin", "Fit", "Descriptor, and its rival in another class", theme.MUTED)
        self.descriptors.setText(f"<table cellspacing=0 cellpadding=2>{head}{rows}</table>")

    def _rows(self, descriptor: Descriptor) -> str:
        rivals = descriptor.rivals[: None if self.all_rivals.isChecked() else 1]
        margin, fit = f"{descriptor.margin:+.3f}", f"{descriptor.similarity:.3f}"
        return _row(margin, fit, descriptor.text, theme.TEXT) + "".join(
            _row("", f"{each.similarity:.3f}", f"{each.of_class}: {each.text}", theme.MUTED)
            for each in rivals
        )


def _row(margin: str, fit: str, text: str, colour: str) -> str:
    numbers = f"<td><nobr>{margin}</nobr></td><td><nobr>{fit}</nobr></td>".replace("-", "−")
    return f"<tr style='color: {colour}'>{numbers}<td>{escape(text)}</td></tr>"
