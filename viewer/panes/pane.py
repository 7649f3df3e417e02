"""What every pane has: clicks told apart from drags, tips, a context menu, and dropped series."""

import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias, TypeVar, cast
from weakref import WeakValueDictionary

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QDragEnterEvent,
    QDropEvent,
    QEnterEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QMenu, QToolTip, QWidget

from lesionlens.engine.imaging import VolumeRef
from lesionlens.viewer import theme
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.layers import Layer
from lesionlens.viewer.panes.layouts import PaneSpec
from lesionlens.viewer.pictures import Pictures
from lesionlens.viewer.state import SERIES_MIME_TYPE, State

_T = TypeVar("_T")
_Modifier = Qt.KeyboardModifier

Drag: TypeAlias = Callable[[QPointF], None]
"""Called with each new position of the pointer."""

_DRAG_PX = 4
_WHEEL_NOTCH = 120
_ALL_THE_WAY = 36_000
_SCROLL_KEYS = {
    Qt.Key.Key_Up: 1,
    Qt.Key.Key_Down: -1,
    Qt.Key.Key_PageUp: 5,
    Qt.Key.Key_PageDown: -5,
    Qt.Key.Key_Home: -_ALL_THE_WAY,
    Qt.Key.Key_End: _ALL_THE_WAY,
}
_STEP_KEYS = {Qt.Key.Key_Right: 1, Qt.Key.Key_Left: -1}


@dataclass(frozen=True)
class Press:
    position: QPointF
    button: Qt.MouseButton
    modifiers: Qt.KeyboardModifier


@dataclass(frozen=True, eq=False)
class _Kept:
    value: object


_on_screen = WeakValueDictionary[Hashable, _Kept]()


class Pane(QWidget):
    """Subclasses draw, and say what a click, a drag and the wheel do."""

    maximise_requested = Signal(QWidget)
    view_requested = Signal(QWidget, PaneSpec)
    pointed_at = Signal(QWidget)

    def __init__(self, context: PaneContext, view: PaneSpec, parent: QWidget) -> None:
        super().__init__(parent)
        self.context = context
        self.view = view
        self.pictures = Pictures(self, context.state, "pane")
        self.pointer: QPointF | None = None
        self.tips: list[tuple[QRectF, str]] = []
        """What pointing at a part of the last frame brings up."""
        self._press: Press | None = None
        self._drag: Drag | None = None
        self._take_back: Callable[[], None] | None = None
        self._wheel = 0
        self._kept: list[_Kept] = []
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        # The menu opens when the right button is released without a drag, on every platform.
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setFocusPolicy(Qt.FocusPolicy.WheelFocus)
        self.setMouseTracking(True)
        self.setAcceptDrops(True)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.92)
        self.setFont(font)
        context.changed.connect(self.update)

    @property
    def layer(self) -> Layer | None:
        return self.context.layer_cache.layer(self.view.source)

    @property
    def takes_repeated_clicks(self) -> bool:
        """Whether a double click is two clicks, as it must be for a brush."""
        return False

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def click(self, press: Press) -> None:
        """The left button went down and up in one place."""

    def begin_drag(self, press: Press) -> Drag | None:
        return None

    def scroll_by(self, steps: int) -> None:
        """The wheel, or the up and down keys."""

    def step_by(self, steps: int) -> None:
        """Shift and the wheel, or the left and right keys: to another phase or b-value."""
        self.scroll_by(steps)

    def zoom_by(self, factor: float, position: QPointF) -> None:
        """Ctrl and the wheel."""

    def hover(self) -> None:
        """The pointer has moved, or left."""

    def menu(self, position: QPointF) -> QMenu:
        return self.pictures.menu()

    def cached(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """What `make` gave for this key, if any pane's last frame needed it too."""
        kept = _on_screen.get(key) or _on_screen.setdefault(key, _Kept(make()))
        self._kept.append(kept)
        return cast(_T, kept.value)

    def paintEvent(self, event: QPaintEvent) -> None:
        outdated, self.tips = len(self._kept), []
        with QPainter(self) as painter:
            self.draw(painter)
        del self._kept[:outdated]

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            text = next((text for box, text in self.tips if box.contains(event.pos())), "")
            QToolTip.showText(event.globalPos(), theme.plain_tip(text), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pointed_at.emit(self)
        self._press = Press(event.position(), event.button(), event.modifiers())
        self._drag = self._take_back = None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointer = event.position()
        if self._press and (self.pointer - self._press.position).manhattanLength() > _DRAG_PX:
            self._drag = self.begin_drag(self._press)
            self._press = None
        if self._drag:
            self._drag(self.pointer)
        self.hover()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        press, self._press, self._drag = self._press, None, None
        if press is None or (event.position() - press.position).manhattanLength() > _DRAG_PX:
            return
        if press.button == Qt.MouseButton.LeftButton:
            state = self.context.state
            before, selected_id = _lesion_ids(state), state.selected_id
            self.click(press)
            self._take_back = partial(_unmark, state, _lesion_ids(state) - before, selected_id)
        elif press.button == Qt.MouseButton.RightButton:
            self.menu(press.position).popup(event.globalPosition().toPoint())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or self.takes_repeated_clicks:
            self.mousePressEvent(event)
            return
        # Waiting to see whether a click stays single would delay every prediction by 0.4 s.
        # So the first click has acted, and what it marked is now taken back.
        if self._take_back:
            self._take_back()
        self._press = self._take_back = None
        self.maximise_requested.emit(self)

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Some systems turn Shift and the wheel into a sideways turn.
        turn = max(event.angleDelta().y(), event.angleDelta().x(), key=abs)
        if event.modifiers() & _Modifier.ControlModifier:
            self.zoom_by(1.2 ** (turn / _WHEEL_NOTCH), event.position())
            return
        # A touchpad sends fractions of a notch.
        self._wheel += turn
        steps = int(self._wheel / _WHEEL_NOTCH)
        self._wheel -= steps * _WHEEL_NOTCH
        if steps and not self._drag:
            (self.step_by if event.modifiers() & _Modifier.ShiftModifier else self.scroll_by)(steps)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _SCROLL_KEYS:
            self.scroll_by(_SCROLL_KEYS[key])
        elif key in _STEP_KEYS:
            self.step_by(_STEP_KEYS[key])
        else:
            super().keyPressEvent(event)

    def enterEvent(self, event: QEnterEvent) -> None:
        self.pointed_at.emit(self)

    def leaveEvent(self, event: QEvent) -> None:
        self.pointer = None
        self.hover()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(SERIES_MIME_TYPE))

    def dropEvent(self, event: QDropEvent) -> None:
        study_uid, *ref = json.loads(event.mimeData().data(SERIES_MIME_TYPE).toStdString())
        source = self.context.source_for(study_uid, VolumeRef(*ref))
        if source is None:
            self.context.state.problem.emit("That series is not among this window's studies.")
            return
        event.acceptProposedAction()
        self.view_requested.emit(self, PaneSpec(source, self.view.plane, self.view.fused))


def _lesion_ids(state: State) -> set[str]:
    return {lesion.id for lesion in state.findings.lesions}


def _unmark(state: State, marked_ids: set[str], selected_id: str | None) -> None:
    while marked_ids & _lesion_ids(state) and state.history.to_undo:
        state.undo()
    if selected_id in _lesion_ids(state):
        state.selected_id = selected_id
