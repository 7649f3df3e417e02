"""Chooses among the saved archives, and takes the password or token of one that needs it."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.saved_nodes import forget_node, saved_nodes
from lesionlens.engine.errors import InputError, LesionLensError
from lesionlens.viewer.archive.node_form import NodeForm
from lesionlens.viewer.settings import open_settings
from lesionlens.viewer.theme import plain_label


class NodeChooser(QWidget):
    """A secret lies in its field alone, and is wiped when another archive is chosen."""

    changed = Signal()

    def __init__(self, setting: str) -> None:
        """The last choice is remembered under `setting`."""
        super().__init__()
        self._setting = setting
        self._nodes: list[Node] = []
        self._chosen: Node | None = None
        self.names = QComboBox(placeholderText="No archive yet", minimumContentsLength=16)
        self.names.setAccessibleName("Archive")
        self.secret = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.about = plain_label(tone="muted")
        self.add, self.change, self.remove = (
            QPushButton(text, autoDefault=False) for text in ("Add…", "Change…", "Remove")
        )
        top = QHBoxLayout()
        for each in (self.names, self.secret, self.add, self.change, self.remove):
            top.addWidget(each, stretch=each in (self.names, self.secret))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(top)
        layout.addWidget(self.about)
        self.names.currentIndexChanged.connect(self._follow)
        self.add.clicked.connect(lambda: self._edit(None))
        self.change.clicked.connect(lambda: self._edit(self._chosen))
        self.remove.clicked.connect(self._remove)

    def refresh(self, name: str = "") -> None:
        name = name or self.names.currentText() or str(open_settings().value(self._setting, ""))
        try:
            self._nodes, refusal = saved_nodes(), ""
        except (LesionLensError, OSError) as error:
            self._nodes, refusal = [], str(error)
        with QSignalBlocker(self.names):
            self.names.clear()
            self.names.addItems([node.name for node in self._nodes])
            self.names.setCurrentIndex(max(self.names.findText(name), 0))
        self._follow()
        self.about.setText(refusal or self.about.text())

    def take(self) -> Node:
        """The chosen archive with its secret, for use now. Raises `InputError` if there is none."""
        if (node := self._chosen) is None:
            raise InputError("Add an archive first.")
        if node.needs_secret and not self.secret.text():
            self.secret.setFocus()
            raise InputError(f"Type the {'token' if node.uses_token else 'password'} first.")
        open_settings().setValue(self._setting, node.name)
        return replace(node, secret=self.secret.text())

    def _follow(self) -> None:
        node = self._nodes[self.names.currentIndex()] if self._nodes else None
        self.secret.setVisible(bool(node and node.needs_secret))
        for each in (self.change, self.remove):
            each.setEnabled(node is not None)
        if node:
            protocol = "DICOMweb" if node.is_web else "C-MOVE" if node.move_port else "C-GET"
            safety = "encrypted" if node.is_encrypted else "not encrypted"
            self.about.setText(f"{node.address} · {protocol} · {safety}")
            self.secret.setPlaceholderText("Token" if node.uses_token else "Password")
        else:
            self.about.setText("Your PACS administrator knows the archive's address.")
        if node != self._chosen:
            self._chosen = node
            self.secret.clear()
            self.changed.emit()

    def _edit(self, node: Node | None) -> None:
        form = NodeForm(node, self)
        form.accepted.connect(partial(self._saved, form))
        form.open()

    def _saved(self, form: NodeForm) -> None:
        if node := form.node:
            self.refresh(node.name)
            self.secret.setText(node.secret or self.secret.text())

    def _remove(self) -> None:
        question = "Forget this archive's address and settings?"
        if QMessageBox.question(self, "Remove", question) == QMessageBox.StandardButton.Yes:
            try:
                forget_node(self.names.currentText())
            except LesionLensError as error:
                self.about.setText(str(error))
            else:
                self.refresh()
