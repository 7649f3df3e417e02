"""The dialog that asks which archive a report is to go to."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from lesionlens.engine.archive.node import Node
from lesionlens.engine.errors import InputError
from lesionlens.viewer.archive.node_chooser import NodeChooser
from lesionlens.viewer.theme import plain_label


class SendDialog(QDialog):
    chosen = Signal(Node)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Send to an archive")
        self.setMinimumWidth(560)
        self.chooser, self.refusal = NodeChooser("archive_to_send_to"), plain_label(tone="warning")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.send_button = buttons.addButton("Send", QDialogButtonBox.ButtonRole.AcceptRole)
        self.send_button.setDefault(True)
        buttons.accepted.connect(self._send)
        buttons.rejected.connect(self.reject)
        what = "The report and its outlines are sent, with the patient's name. The images are not."
        layout = QVBoxLayout(self)
        for each in (self.chooser, plain_label(what), self.refusal, buttons):
            layout.addWidget(each)

    def open(self) -> None:
        self.chooser.refresh()
        self.refusal.clear()
        super().open()

    def _send(self) -> None:
        try:
            node = self.chooser.take()
        except InputError as error:
            self.refusal.setText(str(error))
        else:
            self.accept()
            self.chosen.emit(node)
