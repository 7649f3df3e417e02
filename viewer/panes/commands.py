"""The panes' actions, for the window's menus and keys and for the toolbar."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF

from lesionlens.engine.imaging import Role
from lesionlens.engine.imaging.windowing import MOST_PRESETS
from lesionlens.viewer.actions import Action
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.layouts import Layout, pet_role
from lesionlens.viewer.panes.pane_grid import PaneGrid
from lesionlens.viewer.state import Tool

BRUSH_SIZES_MM = (1, 40)
TOOL_KEYS = {
    Tool.PREDICT: "P",
    Tool.CURSOR: "C",
    Tool.BRUSH: "B",
    Tool.ERASER: "E",
    Tool.RULER: "R",
    Tool.DIAMETER: "D",
}
_OVERLAYS = {
    None: "No overlay",
    Role.ADC: "ADC in colour",
    Role.DWI: "DWI in colour",
    Role.PET: "PET fusion",
}


class Commands:
    def __init__(self, context: PaneContext, pane_grid: PaneGrid) -> None:
        self._context, self._state, self._display = context, context.state, context.display
        self._pane_grid = pane_grid

    def table(self) -> list[Action]:
        presets = [
            Action(
                "View/Window",
                f"Window preset {number + 1}",
                partial(self._use_preset, number),
                (str(number + 1),),
                self._is_open,
            )
            for number in range(MOST_PRESETS)
        ]
        return [
            *self._tools(),
            *self.layouts(),
            *presets,
            *self.overlays(),
            *self._contrast(),
            *self._framing(),
            self.aligning(),
        ]

    def layouts(self) -> list[Action]:
        def choice(layout: Layout) -> Action:
            return Action(
                "View/Layout",
                layout.value,
                partial(pane_grid.choose, layout),
                enabled=lambda: layout in pane_grid.layouts,
                checked=lambda: layout is pane_grid.shown,
            )

        pane_grid, menu, navigator = self._pane_grid, "View/Layout", self._context.navigator
        return [
            *map(choice, Layout),
            Action(menu, "Next layout", self._next_layout, ("L",), self._is_open, None, True),
            Action(
                menu,
                "Maximise the pane",
                pane_grid.toggle_maximised,
                ("M",),
                self._is_open,
                lambda: pane_grid.is_maximised,
            ),
            self._switch(menu, "Keep the panes in a row", "in_a_row"),
            Action(
                menu,
                "Link the prior's scrolling",
                navigator.toggle_prior_link,
                ("K",),
                self._has_prior,
                lambda: navigator.prior_is_linked,
            ),
            Action(menu, "Close the prior study", self._close_prior, enabled=self._has_prior),
        ]

    def presets(self) -> list[Action]:
        """The windows of the pane last pointed at, by name."""
        pane = self._pane_grid.active
        if pane is None or (layer := pane.layer) is None:
            return []
        windowing = self._context.windowing(layer)
        return [
            Action(
                "View/Window",
                name,
                partial(self._context.set_windowing, layer, preset),
                (str(number),),
                checked=partial(windowing.__eq__, preset),
            )
            for number, (name, preset) in enumerate(layer.presets.items(), 1)
        ]

    def overlays(self) -> list[Action]:
        def choice(role: Role | None) -> Action:
            return Action(
                menu,
                _OVERLAYS[role],
                partial(setattr, self._display, "overlay", role),
                enabled=lambda: role in self._overlay_roles(),
                checked=lambda: self._display.overlay == role,
            )

        menu = "View/Overlay"
        return [
            *map(choice, _OVERLAYS),
            Action(menu, "Next overlay", self._next_overlay, ("O",), self._is_open),
            self._switch(menu, "Show outlines and cursor", "outlines", "H", starts_group=True),
            self._switch(menu, "Show the suggested zones", "zones", "Z"),
            self._switch(menu, "Fill the lesions", "filled", "F"),
            self._switch(menu, "Smooth the pixels", "smooth"),
        ]

    def subtracting(self) -> Action:
        return self._switch("View/Contrast", "Subtraction", "subtracted", "U", starts_group=True)

    def aligning(self) -> Action:
        def is_possible() -> bool:
            return self._is_open() and any(each.accepted for each in self._context.alignments)

        def flip() -> None:
            state.use_alignment = not state.use_alignment

        state = self._state
        return Action(
            "View",
            "Align the other series to T2",
            flip,
            ("A",),
            is_possible,
            lambda: is_possible() and state.use_alignment,
        )

    def _tools(self) -> list[Action]:
        def choice(tool: Tool) -> Action:
            run = partial(setattr, state, "tool", tool)
            keys = (TOOL_KEYS[tool],)
            return Action("Tools", tool.value, run, keys, checked=lambda: state.tool is tool)

        state = self._state
        return [
            *map(choice, Tool),
            Action(
                "Tools", "Paint a new lesion", self._paint_new, ("N",), self._is_open, None, True
            ),
            Action("Tools", "Larger brush", partial(self._resize_brush, 1), ("]",)),
            Action("Tools", "Smaller brush", partial(self._resize_brush, -1), ("[",)),
            self._switch("Tools", "Brush through slices, as a ball", "ball_brush"),
        ]

    def _contrast(self) -> list[Action]:
        def is_loaded() -> bool:
            return contrast.reading is not None

        menu, contrast = "View/Contrast", self._context.contrast
        early = partial(setattr, self._display, "phase", None)
        return [
            Action(menu, "Next phase", partial(contrast.step, 1), enabled=is_loaded),
            Action(menu, "Previous phase", partial(contrast.step, -1), enabled=is_loaded),
            Action(menu, "Early arterial phase", early, ("/",), is_loaded),
            self.subtracting(),
            self._switch(menu, "Show the curves beneath the image", "curve"),
        ]

    def _framing(self) -> list[Action]:
        return [
            Action("View", "Zoom in", partial(self._zoom, 1.25), ("+", "="), self._is_open),
            Action("View", "Zoom out", partial(self._zoom, 0.8), ("-",), self._is_open),
            Action(
                "View",
                "Whole field of view",
                self._context.navigator.show_whole,
                ("0",),
                self._is_open,
            ),
            Action("View", "Reset zoom and windows", self._reset, ("Space",), self._is_open),
            self._switch("View", "Turn the MIP", "spinning", "T"),
        ]

    def _switch(
        self, menu: str, text: str, setting: str, *keys: str, starts_group: bool = False
    ) -> Action:
        def is_on() -> bool:
            return bool(getattr(self._display, setting))

        def flip() -> None:
            setattr(self._display, setting, not is_on())

        return Action(menu, text, flip, keys, checked=is_on, starts_group=starts_group)

    def _is_open(self) -> bool:
        return self._state.exam is not None

    def _has_prior(self) -> bool:
        return self._state.prior is not None

    def _close_prior(self) -> None:
        self._state.prior = None

    def _overlay_roles(self) -> list[Role | None]:
        roles = self._context.layer_cache.roles
        return [
            each
            for each in _OVERLAYS
            if not each or each in roles or (each == Role.PET and pet_role(roles))
        ]

    def _next_overlay(self) -> None:
        roles, shown = self._overlay_roles(), self._display.overlay
        self._display.overlay = roles[
            (roles.index(shown) + 1) % len(roles) if shown in roles else 0
        ]

    def _next_layout(self) -> None:
        layouts, shown = list(self._pane_grid.layouts), self._pane_grid.shown
        if shown:
            self._pane_grid.choose(layouts[(layouts.index(shown) + 1) % len(layouts)])

    def _use_preset(self, number: int) -> None:
        for preset in self.presets()[number : number + 1]:
            preset.run()
            self._state.notice.emit(f"Window: {preset.text}")

    def _paint_new(self) -> None:
        self._state.selected_id, self._state.tool = None, Tool.BRUSH
        self._state.edits_gland = False

    def _resize_brush(self, by_mm: int) -> None:
        least, most = BRUSH_SIZES_MM
        self._display.brush_mm = min(max(self._display.brush_mm + by_mm, least), most)

    def _zoom(self, factor: float) -> None:
        if pane := self._pane_grid.active:
            pane.zoom_by(factor, pane.pointer or QPointF(QRectF(pane.rect()).center()))

    def _reset(self) -> None:
        self._display.windowing = {}
        self._context.navigator.reset()
