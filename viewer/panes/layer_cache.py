"""The volumes that panes can show: the exam's, the prior's, and those loaded just to look at."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from lesionlens.engine.imaging import Role, Study, Volume, VolumeRef
from lesionlens.engine.imaging.contrast.runs import contrast_run
from lesionlens.engine.imaging.windowing import gland_window
from lesionlens.engine.progress import Progress
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.panes.contrast import Contrast
from lesionlens.viewer.panes.display import Display
from lesionlens.viewer.panes.layers import PRIOR, Layer, in_colour, layer_of, placed_layer
from lesionlens.viewer.panes.layouts import CONTRAST, LayerKey, pet_role
from lesionlens.viewer.state import State

_LOADING = "Loading…"
_CANCELLED = "Loading was cancelled."


class LayerCache(QObject):
    """Turns a `LayerKey` into a `Layer`, and loads what the exam does not hold."""

    changed = Signal()

    def __init__(self, state: State, jobs: Jobs, display: Display, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._display = state, jobs, display
        self.contrast = Contrast(state, jobs, display, self)
        self.contrast.changed.connect(self.changed)
        self._loaded: dict[LayerKey, Volume] = {}
        self._unloaded: dict[LayerKey, str] = {}
        """Why a source that was asked for is not there: it is on its way, or it failed."""
        self._layers: dict[tuple[LayerKey, bool], Layer] = {}
        self._choices = state.choices
        state.study_changed.connect(self._forget_all)
        state.exam_changed.connect(self._follow_exam)
        for signal in (state.previews_changed, state.prior_changed):
            signal.connect(self._forget_layers)

    @property
    def roles(self) -> Collection[Role]:
        """Those of the exam; while it loads, those that it will have."""
        state = self._state
        if state.exam:
            return state.exam.volumes.keys()
        return {**(state.study.roles if state.study else {}), **state.previews}.keys()

    def layer(self, source: LayerKey) -> Layer | None:
        source = self._chosen(source)
        if source.is_contrast:
            usual = self._display.subtracted
            return self.contrast.layer(
                subtracted=usual if source == CONTRAST else bool(source.subtracted)
            )
        if (source, False) not in self._layers and (layer := self._make_layer(source)):
            self._layers[source, False] = layer
        return self._layers.get((source, False))

    def overlay(self, *, prior: bool = False) -> Layer | None:
        """The layer that fused panes show in colour."""
        state = self._state
        roles = state.prior.exam.volumes if prior and state.prior else self.roles
        role = pet_role(roles) if self._display.overlay == Role.PET else self._display.overlay
        source = self._chosen(LayerKey(role, prior))
        if (source, True) not in self._layers and role and (layer := self.layer(source)):
            self._layers[source, True] = in_colour(layer, role)
        return self._layers.get((source, True))

    def why_absent(self, source: LayerKey) -> str:
        if self._state.exam is None:
            return _LOADING if self._jobs.activity else "The images were not loaded."
        why = self.contrast.why_absent if source.is_contrast else ""
        return self._state.discreet(self._unloaded.get(self._chosen(source), why))

    def stock(self, sources: Iterable[LayerKey]) -> None:
        """Begin to load those of the sources that need it, and let go of all others."""
        study = self._state.study
        if study is None or self._state.exam is None:
            return
        wanted = set(map(self._chosen, sources))
        for source in (self._loaded.keys() | self._unloaded.keys()) - wanted:
            self._forget(source)
        for source in wanted - self._loaded.keys() - self._unloaded.keys():
            if source.ref and (holder := self._study(source.study_uid, source.ref)):
                self._load(source, holder, source.ref)
        if any(source.is_contrast for source in wanted):
            self.contrast.load()
        else:
            self.contrast.stop_loading()

    def source_of(self, study_uid: str, ref: VolumeRef) -> LayerKey | None:
        """How to ask for a volume: by its role if it has one. None if its study is unknown."""
        study = self._study(study_uid, ref)
        if study is None:
            return None
        role, prior = study.role_of(ref), self._state.prior
        if study is self._state.study and ref in contrast_run(study):
            return CONTRAST
        if role and study is self._state.study:
            return LayerKey(role)
        if role and prior and study is prior.study:
            return LayerKey(role, prior=True)
        return LayerKey(study_uid=study_uid, ref=ref)

    def _study(self, uid: str, ref: VolumeRef) -> Study | None:
        """The one with that key that holds a volume."""
        state = self._state
        known = (state.study, state.prior.study if state.prior else None)
        found = state.scan.studies if state.scan else ()
        named = (study for study in (*known, *found) if study and study.key == uid)
        return next((study for study in named if any(s.ref == ref for s in study.stacks)), None)

    def _chosen(self, source: LayerKey) -> LayerKey:
        """The source, or for DWI the b-value that was chosen in its place."""
        study, ref = self._state.study, self._display.dwi_ref
        if source == LayerKey(Role.DWI) and study and ref and ref != study.roles.get(Role.DWI):
            return LayerKey(study_uid=study.key, ref=ref)
        return source

    def _make_layer(self, source: LayerKey) -> Layer | None:
        state, role = self._state, source.role
        if source.ref:
            volume, holder = self._loaded.get(source), self._study(source.study_uid, source.ref)
            if not (volume and holder and state.exam):
                return None
            if state.veil:
                volume = state.veil.volume(volume, state.unveiled(holder))
            return placed_layer(volume, holder, source.ref, state.study, state.exam)
        if role is None:
            return None
        if source.prior:
            if state.prior is None or role not in state.prior.exam.volumes:
                return None
            before, volume = state.prior.study, state.prior.exam.aligned(role)
            return layer_of(volume, before, before.roles.get(role), role=role, space=PRIOR)
        loaded = state.exam and role in state.exam.volumes
        volume = state.exam.aligned(role) if state.exam and loaded else state.previews.get(role)
        ref = state.study.roles.get(role) if state.study else None
        layer = layer_of(volume, state.study, ref, role=role) if volume else None
        if layer and state.exam and state.exam.gland:
            from lesionlens.engine.anatomy.gland import gland_medians

            if window := gland_window(role, gland_medians(state.exam).get(role, 0)):
                return replace(layer, presets={"Gland": window, **layer.presets})
        return layer

    def _load(self, source: LayerKey, study: Study, ref: VolumeRef) -> None:
        self._unloaded[source] = _LOADING
        self._jobs.submit(
            Job(
                channel=_channel(source),
                lane="panes",
                title="Loading the series",
                work=partial(_load_volume, study, ref),
                done=partial(self._keep, source),
                failed=partial(self._note, source),
                cancelled=partial(self._note, source, _CANCELLED),
            )
        )

    def _keep(self, source: LayerKey, volume: Volume) -> None:
        del self._unloaded[source]
        self._loaded[source] = volume
        self.changed.emit()

    def _note(self, source: LayerKey, reason: str) -> None:
        if source in self._unloaded:
            self._unloaded[source] = reason
            self.changed.emit()

    def _forget(self, source: LayerKey) -> None:
        self._unloaded.pop(source, None)
        self._loaded.pop(source, None)
        self._layers = {key: layer for key, layer in self._layers.items() if key[0] != source}
        self._jobs.cancel(_channel(source))

    def _follow_exam(self) -> None:
        """New choices can change any volume's values or role, so then none is carried over."""
        if self._choices == self._state.choices:
            self._layers = {}
            self.contrast.follow_exam()
            self._forget_layers()
        else:
            self._choices = self._state.choices
            self._display.dwi_ref = self._display.phase = None
            self._forget_all()

    def _forget_all(self) -> None:
        for source in self._loaded.keys() | self._unloaded.keys():
            self._forget(source)
        self.contrast.forget()
        self._forget_layers()

    def _forget_layers(self) -> None:
        self._layers = {}
        self.changed.emit()


def _channel(source: LayerKey) -> str:
    return f"pane {source}"


def _load_volume(study: Study, ref: VolumeRef, progress: Progress) -> Volume:
    from lesionlens.engine.imaging.loading import load_volume

    return load_volume(study, ref, progress)
