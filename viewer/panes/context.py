"""All that the panes of one window share."""

from PySide6.QtCore import QObject, Signal

from lesionlens.engine.imaging import Role, VolumeRef
from lesionlens.engine.imaging.roles.assignment import diffusion_refs
from lesionlens.engine.imaging.windowing import Windowing
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.panes.display import Display
from lesionlens.viewer.panes.layer_cache import LayerCache
from lesionlens.viewer.panes.layers import Layer
from lesionlens.viewer.panes.navigation import Navigator
from lesionlens.viewer.panes.prior import PriorMatch
from lesionlens.viewer.state import State


class PaneContext(QObject):
    changed = Signal()
    """Something that a pane may show has changed."""

    def __init__(self, state: State, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self.state = state
        self.jobs = jobs
        self.display = Display(self)
        self.layer_cache = LayerCache(state, jobs, self.display, self)
        self.navigator = Navigator(state, self)
        self.prior = PriorMatch(state, jobs, self.navigator, self)
        for signal in (
            self.display.changed,
            self.layer_cache.changed,
            self.navigator.changed,
            state.findings_changed,
            state.selected_id_changed,
            state.selected_ruler_id_changed,
            state.tool_changed,
            state.edits_gland_changed,
            state.suggestions_changed,
            state.alignment_changed,
            state.use_alignment_changed,
            state.heat_maps_changed,
        ):
            signal.connect(self.changed)
        jobs.activity_changed.connect(self._follow_loading)

    def windowing(self, layer: Layer) -> Windowing:
        return self.display.windowing.get(layer.scale) or next(iter(layer.presets.values()))

    def set_windowing(self, layer: Layer, windowing: Windowing) -> None:
        self.display.windowing = {**self.display.windowing, layer.scale: windowing}

    def step_phase(self, steps: int) -> None:
        if phases := self.layer_cache.phases:
            number = (self.display.phase or 0) + steps
            self.display.phase = min(max(number, 0), len(phases.volumes) - 1)

    @property
    def b_refs(self) -> list[VolumeRef]:
        """The diffusion volumes that DWI panes can show, by rising b-value."""
        study = self.state.study
        return diffusion_refs(study) if study and Role.DWI in study.roles else []

    @property
    def b_ref(self) -> VolumeRef | None:
        """The one that they show."""
        study = self.state.study
        return self.display.dwi_ref or (study.roles.get(Role.DWI) if study else None)

    def step_b_value(self, steps: int) -> None:
        refs, shown = self.b_refs, self.b_ref
        if shown and shown in refs:
            self.display.dwi_ref = refs[min(max(refs.index(shown) + steps, 0), len(refs) - 1)]

    def _follow_loading(self) -> None:
        if self.state.exam is None:
            self.changed.emit()
