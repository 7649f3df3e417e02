"""All that the panes of one window share."""

from PySide6.QtCore import QObject, Signal

from lesionlens.engine.imaging import Role, VolumeRef
from lesionlens.engine.imaging.exam import Alignment
from lesionlens.engine.imaging.roles.assignment import diffusion_refs
from lesionlens.engine.imaging.windowing import Windowing
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.panes.display import Display
from lesionlens.viewer.panes.layer_cache import LayerCache
from lesionlens.viewer.panes.layers import OPEN_EXAM, Layer
from lesionlens.viewer.panes.layouts import CONTRAST, LayerKey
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
        self.contrast = self.layer_cache.contrast
        self.navigator = Navigator(state, self)
        self.prior = PriorMatch(state, jobs, self.navigator, self)
        for signal in (
            self.display.changed,
            self.layer_cache.changed,
            self.navigator.changed,
            state.findings_changed,
            state.selected_id_changed,
            state.selected_ruler_id_changed,
            state.references_changed,
            state.tool_changed,
            state.edits_gland_changed,
            state.suggestions_changed,
            state.prior_lesions_changed,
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

    def source_for(self, study_uid: str, ref: VolumeRef) -> LayerKey | None:
        """What a pane shows for a volume. Any contrast phase but the one that stands for its
        whole run becomes the shown one."""
        source, study = self.layer_cache.source_of(study_uid, ref), self.state.study
        if source == CONTRAST and study and not study.role_of(ref):
            self.contrast.go_to(ref)
        return source

    def alignment_of(self, layer: Layer) -> Alignment | None:
        """The registration that places a layer, or was refused for it."""
        found = self.alignments if layer.space == OPEN_EXAM else ()
        return next((each for each in found if layer.role in each.roles), None)

    @property
    def alignments(self) -> list[Alignment]:
        return [each for each in (self.state.alignment, self.contrast.alignment) if each]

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
