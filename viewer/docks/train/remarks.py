"""What both pages say of a child process: its stage, and why its reasons may be hidden."""

from PySide6.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from lesionlens.viewer.docks.forms import Remark

HIDDEN = "The reasons are hidden with the patients' identity, since they may name a patient."


class StageBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.label = Remark()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setMaximumHeight(8)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addWidget(self.label)
        column.addWidget(self.bar)

    def say(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Without a total, the bar shows only that work goes on."""
        self.label.say(stage)
        self.bar.setMaximum(1000 if total else 0)
        self.bar.setValue(1000 * done // max(total, 1))
