"""How the user wants the images drawn. Only the panes care, so it is not part of the state."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from lesionlens.engine.imaging import Role, VolumeRef
from lesionlens.engine.imaging.windowing import Windowing
from lesionlens.viewer.observed import Observed

_T = TypeVar("_T")


class _Setting(Observed[_T]):
    """Any change means a repaint, so most settings share one signal."""

    def __set_name__(self, owner: type[QObject], name: str) -> None:
        super().__set_name__(owner, name)
        self._signal = "changed"


class Display(QObject):
    """Assigning an attribute emits `changed`, but for the two that are dragged.

    Those have signals of their own, so that only the panes that they concern are painted again.
    """

    changed = Signal()
    windowing_changed = Signal()
    opacity_changed = Signal()

    # Kept for as long as one study stays open.
    windowing = Observed[Mapping[Hashable, Windowing]]({})
    """The windows that the user has set, by `Layer.scale`."""
    overlay = _Setting[Role | None](None)
    """The role that fused panes show in colour: `Role.PET` for either kind of PET."""
    dwi_ref = _Setting[VolumeRef | None](None)
    """The b-value that DWI panes show in place of the highest."""
    phase = _Setting[int | None](None)
    """The contrast phase, from 0; None for the early arterial one."""

    # Kept from study to study.
    opacity = Observed(0.6)
    outlines = _Setting(True)
    zones = _Setting(False)
    filled = _Setting(False)
    smooth = _Setting(True)
    subtracted = _Setting(False)
    curve = _Setting(True)
    """Whether a contrast pane has the curves beneath its image."""
    in_a_row = _Setting(False)
    spinning = _Setting(False)
    brush_mm = _Setting(6.0)
    """The diameter of the brush and the eraser."""
    ball_brush = _Setting(False)

    def forget_study(self, overlay: Role | None) -> None:
        self.windowing, self.overlay = {}, overlay
        self.dwi_ref = self.phase = None
