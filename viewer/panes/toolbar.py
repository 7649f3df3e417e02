"""The toolbar above the panes. A control is shown only while it has something to act on."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QComboBox, QMenu, QSlider, QSpinBox, QToolBar, QToolButton, QWidget

from lesionlens.engine.imaging import ROLE_NAMES, Role, VolumeRef
from lesionlens.engine.imaging.exam import Alignment
from lesionlens.viewer.actions import Action
from lesionlens.viewer.panes.commands import BRUSH_SIZES_MM, TOOL_KEYS, Commands
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.icons import tool_icon
from lesionlens.viewer.panes.layouts import CONTRAST, LayerKey
from lesionlens.viewer.panes.pane_grid import PaneGrid
from lesionlens.viewer.state import Tool
from lesionlens.viewer.theme import plain_tip

_ROOMY_PX = 1180
_MENU_BUTTON = "QToolButton { padding: 3px 0; } QToolButton::menu-indicator { image: none; }"
_TIPS = {
    Tool.PREDICT: "click a lesion to outline it and predict",
    Tool.CURSOR: "click to move the cursor, without marking",
    Tool.BRUSH: "add to the selected lesion; N begins a new one",
    Tool.ERASER: "take away from the selected lesion",
    Tool.DIAMETER: "drag along a lesion's longest diameter to outline it",
    Tool.RULER: "drag to measure; Del deletes the selected ruler",
}


class _ActionMenu(QMenu):
    """Lists the actions that apply at the moment when it opens."""

    def __init__(self, actions: Callable[[], list[Action]], parent: QWidget) -> None:
        super().__init__(parent)
        self._actions = actions
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        for action in self._actions():
            if action.starts_group:
                self.addSeparator()
            if action.enabled():
                # After a tab, the key is only shown: the window's own menu holds the shortcut.
                item = self.addAction("\t".join((action.text, *action.keys[:1])), action.run)
                item.setCheckable(action.checked is not None)
                item.setChecked(bool(action.checked and action.checked()))


class Toolbar(QToolBar):
    def __init__(
        self, context: PaneContext, pane_grid: PaneGrid, commands: Commands, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._context, self._pane_grid = context, pane_grid
        self._b_refs: list[VolumeRef] = []
        self.setIconSize(QSize(16, 16))
        self._tools = {tool: self._add_tool(tool) for tool in Tool}
        self.actionTriggered.connect(self._choose_tool)
        self.brush = QSpinBox(minimum=BRUSH_SIZES_MM[0], maximum=BRUSH_SIZES_MM[1], suffix=" mm")
        self._brush = self._add(self.brush, "Brush diameter ([ and ])")
        self.addSeparator()
        self._add_menu("Layout", commands.layouts)
        self._add_menu("Window", commands.presets)
        self._add_menu("Overlay", commands.overlays)
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setMaximum(100)
        self._opacity = self._add(self.opacity, "Opacity of the overlay")
        self.b_value = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._b_value = self._add(self.b_value, "b-value (Shift and the wheel, on the DWI)")
        self.phase = QSlider(Qt.Orientation.Horizontal)
        self.phase.setPageStep(1)
        self._phase = self._add(self.phase, "Contrast phase (Shift and the wheel, on the series)")
        self.subtracted = self.addAction("Subtract", commands.subtracting().run)
        self.subtracted.setCheckable(True)
        self.subtracted.setToolTip("Show each phase less those before the contrast (U)")
        self.aligned = self.addAction("Aligned", commands.aligning().run)
        self.aligned.setCheckable(True)
        self._spin = self.addAction("Turn MIP")
        self._spin.setCheckable(True)
        for slider in (self.opacity, self.phase):
            slider.setFixedWidth(64)
        for signal in (self.brush.valueChanged, self.opacity.valueChanged, self._spin.triggered):
            signal.connect(self._apply)
        self.phase.valueChanged.connect(self._choose_phase)
        self.b_value.activated.connect(self._choose_b_value)
        context.state.exam_changed.connect(self._list_b_values)
        state = context.state
        for signal in (state.alignment_changed, state.use_alignment_changed, pane_grid.changed):
            signal.connect(self._show_alignment)
        for signal in (context.display.changed, context.state.tool_changed, pane_grid.changed):
            signal.connect(self._refresh)
        context.display.opacity_changed.connect(self._show_opacity)
        self._show_opacity()
        self._show_alignment()
        self._list_b_values()

    def resizeEvent(self, event: QResizeEvent) -> None:
        styles = Qt.ToolButtonStyle
        roomy = event.size().width() >= _ROOMY_PX
        self.setToolButtonStyle(
            styles.ToolButtonTextBesideIcon if roomy else styles.ToolButtonIconOnly
        )
        super().resizeEvent(event)

    def _add_tool(self, tool: Tool) -> QAction:
        item = self.addAction(tool_icon(tool), tool.value)
        item.setCheckable(True)
        item.setToolTip(f"{tool.value} ({TOOL_KEYS[tool]}): {_TIPS[tool]}")
        return item

    def _add(self, control: QWidget, tip: str) -> QAction:
        control.setToolTip(tip)
        control.setAccessibleName(tip)
        # With the focus, a control would swallow the digits and letters meant for the panes.
        control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return self.addWidget(control)

    def _add_menu(self, text: str, actions: Callable[[], list[Action]]) -> None:
        button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        button.setText(f"{text} ▾")
        button.setStyleSheet(_MENU_BUTTON)
        button.setMenu(_ActionMenu(actions, button))
        self.addWidget(button)

    def _choose_tool(self, item: QAction) -> None:
        for tool, each in self._tools.items():
            if each is item:
                self._context.state.tool = tool
                self._refresh()

    def _choose_phase(self, number: int) -> None:
        self._context.display.phase = number

    def _choose_b_value(self, place: int) -> None:
        self._context.display.dwi_ref = self._b_refs[place]

    def _apply(self) -> None:
        display = self._context.display
        wanted = self.brush.value(), self.opacity.value() / 100, self._spin.isChecked()
        display.brush_mm, display.opacity, display.spinning = wanted

    def _show_opacity(self) -> None:
        with QSignalBlocker(self.opacity):
            self.opacity.setValue(round(self._context.display.opacity * 100))

    def _show_alignment(self) -> None:
        found, item = self._context.alignments, self.aligned
        is_possible = any(each.accepted for each in found)
        is_on = is_possible and self._context.state.use_alignment
        item.setVisible(bool(found))
        item.setText("Aligned" if is_on else "Unaligned")
        item.setToolTip(plain_tip("\n".join(map(_alignment_tip, found))))
        item.setEnabled(is_possible)
        item.setChecked(is_on)

    def _list_b_values(self) -> None:
        study = self._context.state.study
        self._b_refs = self._context.b_refs
        self.b_value.clear()
        if study:
            self.b_value.addItems([study.stack(ref).label for ref in self._b_refs])
        self._refresh()

    def _refresh(self) -> None:
        context, display, tool = self._context, self._context.display, self._context.state.tool
        views = [pane.view for pane in self._pane_grid.panes]
        sources, reading = {view.source for view in views}, context.contrast.reading
        images = {view.source for view in views if view.kind == "slice"}
        phases = len(reading.phases) if reading else 0
        for each, item in self._tools.items():
            item.setChecked(each is tool)
        self._brush.setVisible(tool in (Tool.BRUSH, Tool.ERASER))
        self._opacity.setVisible(bool(display.overlay))
        self._b_value.setVisible(len(self._b_refs) > 1 and LayerKey(Role.DWI) in sources)
        self._phase.setVisible(phases > 1 and any(each.is_contrast for each in sources))
        self.subtracted.setVisible(phases > 1 and CONTRAST in images)
        self.subtracted.setChecked(display.subtracted)
        self._spin.setVisible(any(view.kind == "mip" for view in views))
        self._spin.setChecked(display.spinning)
        if context.b_ref in self._b_refs:
            self.b_value.setCurrentIndex(self._b_refs.index(context.b_ref))
        with QSignalBlocker(self.brush), QSignalBlocker(self.phase):
            self.brush.setValue(round(display.brush_mm))
            self.phase.setMaximum(max(phases - 1, 0))
            self.phase.setValue(context.contrast.number)


def _alignment_tip(alignment: Alignment) -> str:
    names = " and ".join(ROLE_NAMES[role] for role in alignment.roles)
    moves = f"by {alignment.shift_mm:.1f} mm and {alignment.turn_degrees:.1f}°"
    return alignment.note or f"Move the {names} onto T2, {moves} (A)"
