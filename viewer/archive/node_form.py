"""The dialog that adds an archive, or changes one."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QStyle,
    QWidget,
)

from lesionlens.engine.archive.node import OWN_AE_TITLE, Node, node_at
from lesionlens.engine.archive.saved_nodes import save_node, saved_nodes
from lesionlens.engine.errors import InputError, LesionLensError
from lesionlens.viewer.theme import plain_label

_Button = QDialogButtonBox.StandardButton
_PASSWORD, _TOKEN = 1, 2


class _FileBox(QLineEdit):
    def __init__(self, path: Path | None, hint: str) -> None:
        super().__init__(str(path or ""), placeholderText=hint)
        icon = self.style().standardIcon(QStyle.StandardPixmap.SP_DirOpenIcon)
        browse = self.addAction(icon, QLineEdit.ActionPosition.TrailingPosition)
        browse.setText("Choose a file")
        browse.triggered.connect(self._browse)

    @property
    def path(self) -> Path | None:
        text = self.text().strip().strip('"')
        return Path(text).expanduser().absolute() if text and not self.isHidden() else None

    def _browse(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Choose a PEM file")[0]:
            self.setText(name)


class NodeForm(QDialog):
    """It shows only the fields that the address calls for. Once accepted, `node` is saved."""

    def __init__(self, node: Node | None, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Change the archive" if node else "Add an archive")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.node = node
        old = node or Node(address="A@localhost:104")
        self.name = QLineEdit(old.name)
        self.address = QLineEdit(node.address if node else "")
        self.address.setPlaceholderText("AET@host:port, or https://host/dicom-web")
        self.own_ae_title = QLineEdit(old.own_ae_title, maxLength=16, placeholderText=OWN_AE_TITLE)
        self.retrieve = QComboBox()
        self.retrieve.addItems(["C-GET", "C-MOVE: the archive calls this computer back"])
        self.retrieve.setCurrentIndex(old.move_port is not None)
        self.move_port = QSpinBox(minimum=1, maximum=2**16 - 1, value=old.move_port or 11112)
        self.tls = QCheckBox("Encrypt with TLS")
        self.tls.setChecked(old.tls)
        self.ca_file = _FileBox(old.ca_file, "Those that this computer trusts")
        self.certificate_file = _FileBox(old.certificate_file, "None")
        self.key_file = _FileBox(old.key_file, "In the certificate's file")
        self.login = QComboBox()
        self.login.addItems(["None", "User and password", "Bearer token"])
        self.login.setCurrentIndex(_TOKEN if old.uses_token else _PASSWORD * bool(old.user))
        self.user = QLineEdit(old.user)
        self.timeout = QSpinBox(minimum=1, maximum=3600, value=round(old.timeout_s), suffix=" s")
        self.refusal = plain_label(tone="warning")
        self._form = self._lay_out()
        for changed in (self.address.textChanged, self.tls.toggled):
            changed.connect(self._show_fields)
        for box in (self.retrieve, self.login):
            box.currentIndexChanged.connect(self._show_fields)
        self._show_fields()

    def accept(self) -> None:
        old_name = self.node.name if self.node else ""
        try:
            node = self._entered()
            others = {each.name.casefold() for each in saved_nodes() if each.name != old_name}
            if node.name.casefold() in others:
                raise InputError("Another archive has this name.")
            save_node(node, instead_of=old_name)
        except LesionLensError as error:
            self.refusal.setText(str(error))
        else:
            self.node = node
            super().accept()

    def _lay_out(self) -> QFormLayout:
        form, buttons = QFormLayout(self), QDialogButtonBox(_Button.Save | _Button.Cancel)
        form.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)
        self.address.setMinimumWidth(380)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        fields: dict[str, QWidget] = {
            "Name": self.name,
            "Address": self.address,
            "Our AE title": self.own_ae_title,
            "Retrieve by": self.retrieve,
            "Our port": self.move_port,
            "Login": self.login,
            "User": self.user,
            "": self.tls,
            "Its authority": self.ca_file,
            "Our certificate": self.certificate_file,
            "Our key": self.key_file,
            "Timeout": self.timeout,
        }
        for label, field in fields.items():
            form.addRow(label, field)
        form.addRow(self.refusal)
        form.addRow(buttons)
        return form

    def _show_fields(self) -> None:
        address = self.address.text().strip().lower()
        is_web = "://" in address
        is_encrypted = address.startswith("https") if is_web else self.tls.isChecked()
        shown: dict[QWidget, bool] = {
            **dict.fromkeys((self.own_ae_title, self.retrieve, self.tls), not is_web),
            **dict.fromkeys((self.ca_file, self.certificate_file, self.key_file), is_encrypted),
            self.move_port: not is_web and bool(self.retrieve.currentIndex()),
            self.login: is_web,
            self.user: is_web and self.login.currentIndex() == _PASSWORD,
        }
        for field, is_shown in shown.items():
            self._form.setRowVisible(field, is_shown)

    def _entered(self) -> Node:
        node, login = node_at(self.address.text()), self.login.currentIndex()
        if node.is_web:
            user = self.user.text().strip() * (login == _PASSWORD) or node.user
            if login == _PASSWORD and not user:
                raise InputError("Give the user's name.")
            node = replace(node, user=user, uses_token=login == _TOKEN)
        else:
            title = self.own_ae_title.text().strip() or OWN_AE_TITLE
            node = replace(node, own_ae_title=title, tls=self.tls.isChecked())
        return replace(
            node,
            name=self.name.text().strip(),
            move_port=None if self.move_port.isHidden() else self.move_port.value(),
            ca_file=self.ca_file.path,
            certificate_file=self.certificate_file.path,
            key_file=self.key_file.path,
            timeout_s=self.timeout.value(),
        )
