"""Dark, quiet colours that colour-blind readers can tell apart, and labels that stay text."""

from html import escape
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QLabel

BACKGROUND = "#16181c"
SURFACE = "#1f2228"
RAISED = "#2b2f37"
BORDER = "#3a3f49"
TEXT = "#dfe3e8"
MUTED = "#9aa3ae"
ACCENT = "#56B4E9"
WARNING = "#E69F00"

_STYLE = f"""
QMainWindow::separator {{ background: {BACKGROUND}; width: 4px; height: 4px; }}
QDockWidget::title {{ background: {RAISED}; padding: 3px 8px; }}
QToolBar {{ border: none; spacing: 2px; }}
QToolButton {{ padding: 3px 6px; border: none; border-radius: 3px; }}
QToolButton:hover {{ background: {RAISED}; }}
QToolButton:checked {{ background: #27506b; }}
QTabBar::tab {{ padding: 4px 8px; color: {MUTED}; background: {SURFACE}; border: none; }}
QTabBar::tab:selected {{ color: {TEXT}; background: {RAISED}; }}
QCheckBox::indicator:unchecked, QTreeView::indicator:unchecked {{
    width: 11px; height: 11px; border: 1px solid {MUTED}; border-radius: 2px;
}}
QStatusBar::item {{ border: none; }}
QToolTip {{ color: {TEXT}; background: {RAISED}; border: 1px solid {BORDER}; padding: 4px; }}
QLabel[tone="muted"] {{ color: {MUTED}; }}
QLabel[tone="warning"] {{ color: {WARNING}; }}
QLabel[tone="heading"] {{ font-weight: 600; }}
"""


def apply_theme(app: QApplication) -> None:
    app.setStyle("Fusion")
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(SURFACE))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.HighlightedText), TEXT),
        ((role.Base,), BACKGROUND),
        ((role.AlternateBase,), SURFACE),
        ((role.PlaceholderText,), MUTED),
        ((role.Highlight,), "#27506b"),
        ((role.Link, role.Accent), ACCENT),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor("#68707b"))
    app.setPalette(palette)
    app.setStyleSheet(_STYLE)


def plain_label(
    text: str = "", *, tone: Literal["", "muted", "warning", "heading"] = "", wrap: bool = True
) -> QLabel:
    """A label that never reads its text as markup, whatever a file or a user put in it."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(wrap)
    label.setProperty("tone", tone)
    return label


def plain_tip(text: str) -> str:
    """Text for a tooltip, which Qt would otherwise read as markup if it looked like any."""
    return f"<p style='white-space: pre-wrap'>{escape(text)}</p>" if text else ""
