"""The form's fields, each of which holds the text of one command-line option."""

from typing import TypeAlias

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox

from lesionlens.viewer.docks.forms import ignore_wheel

Field: TypeAlias = QComboBox | QLineEdit | QSpinBox


def text(placeholder: str) -> QLineEdit:
    return QLineEdit(placeholderText=placeholder)


def number(least: int, default: int) -> QSpinBox:
    box = QSpinBox(minimum=least, maximum=100_000, value=default)
    ignore_wheel(box)
    return box


def changes(field: Field) -> SignalInstance:
    return field.currentIndexChanged if isinstance(field, QComboBox) else field.textChanged


def value_of(field: Field) -> str:
    if isinstance(field, QComboBox):
        return field.currentData() or ""
    return field.text().strip() if isinstance(field, QLineEdit) else str(field.value())


def set_value(field: Field, value: str) -> None:
    if isinstance(field, QComboBox):
        field.setCurrentIndex(field.findData(value))
    elif isinstance(field, QLineEdit):
        field.setText(value)
    elif value:
        field.setValue(int(value))
