"""The secondary analyses, at a threshold and by a subgroup of the user's choice."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QTextBrowser, QWidget

from lesionlens.viewer import theme
from lesionlens.viewer.docks.curves.content import Content
from lesionlens.viewer.docks.forms import choice_box, column, row

_STYLE = f"""
h3 {{ font-size: medium; margin-top: 12px; margin-bottom: 2px }}
th {{ color: {theme.MUTED}; font-weight: normal; text-align: left }}
th, td {{ padding: 2px 6px 2px 0 }}
p {{ color: {theme.MUTED}; margin-top: 2px }}
"""


class AnalysesTab(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.threshold = QDoubleSpinBox(minimum=-1e9, maximum=1e9, prefix="From rating ")
        self.threshold.setKeyboardTracking(False)
        self.threshold.setMinimumWidth(60)
        self.split = choice_box({})
        self.text = QTextBrowser(openLinks=False)
        self.text.document().setDefaultStyleSheet(_STYLE)
        column(self, row(self.threshold, self.split), self.text, margins=(6, 6, 0, 0))
        self.threshold.valueChanged.connect(self.edited)
        self.split.activated.connect(self.edited)

    def show_content(self, content: Content) -> None:
        results, view = content.source.results, content.view
        with QSignalBlocker(self.threshold):
            self.threshold.setDecimals(0 if results else 2)
            self.threshold.setValue(view.threshold)
        self.split.clear()
        self.split.addItem("Split the cases by…", "")
        for name in results.study.columns if results else ():
            self.split.addItem(name, name)
        self.split.setCurrentIndex(self.split.findData(view.column))
        self.split.setVisible(self.split.count() > 1)
        scrolled = self.text.verticalScrollBar().value()
        self.text.setHtml("".join(section.html for section in content.sections))
        self.text.verticalScrollBar().setValue(scrolled)
