"""The volumes that panes can show: the exam's, the prior's, and those loaded just to look at."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from lesionlens.engine.imaging import Role, Study, Volume, VolumeRef
from lesionlens.engine.imaging.contrast_phases import Phases
from lesionlens.engine.imaging.windowing import gland_window
from lesionlens.engine.progress import Progress
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.panes.display import Display
from lesionlens.viewer.panes.layers import PRIOR, Layer, in_colour, layer_of, placed_layer
from lesionlens.viewer.panes.layouts import LayerKey, pet_role
from lesionlens.viewer.state import State

_T = TypeVar("_T")
_PHASES = LayerKey(Role.DCE)
_LOADING = "Loading…"
_CANCELLED = "Loading was cancelled."


class LayerCache(QObject):
    """Turns a `LayerKey` into a `Layer`, and loads what the exam does not hold."""

    changed = Signal()

    def __init__(self, state: State, jobs: Jobs, display: Display, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._display = state, jobs, display
        self.phases: Phases | None = None
        self._loaded: dict[LayerKey, Volume] = {}
        self._unloaded: dict[LayerKey, str] = {}
        """Why a source that was asked for is not there: it is on its way, or it failed."""
        self._layers: dict[tuple[LayerKey, bool], Layer] = {}
        self._phase_layers: dict[tuple[bool, int], Layer] = {}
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
        if self.phases and self._is_phase(source):
            return self._phase_layer(source.subtracted, self.phases)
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
        asked = _PHASES if self._is_phase(source) else self._chosen(source)
        return self._state.discreet(self._unloaded.get(asked, ""))

    def stock(self, sources: Iterable[LayerKey]) -> None:
        """Begin to load those of the sources that need it, and let go of all others."""
        study = self._state.study
        if study is None or self._state.exam is None:
            return
        wanted = {_PHASES if self._is_phase(each) else self._chosen(each) for each in sources}
        for source in (self._loaded.keys() | self._unloaded.keys()) - wanted:
            self._forget(source)
        for source in wanted - self._loaded.keys() - self._unloaded.keys():
            if source.ref and (holder := self._study(source.study_uid, source.ref)):
                keep = partial(self._keep_volume, source)
                self._load(source, partial(_load_volume, holder, source.ref), keep)
            elif source == _PHASES and self.phases is None:
                self._load(source, partial(_load_phases, study), self._keep_phases)

    def source_of(self, study_uid: str, ref: VolumeRef) -> LayerKey | None:
        """How to ask for a volume: by its role if it has one. None if its study is unknown."""
        study = self._study(study_uid, ref)
        if study is None:
            return None
        role, prior = study.role_of(ref), self._state.prior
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

    def _is_phase(self, source: LayerKey) -> bool:
        return replace(source, subtracted=False) == _PHASES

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

    def _phase_layer(self, subtract: bool, phases: Phases) -> Layer:
        last = len(phases.volumes) - 1
        number = min(self._display.phase or 0, last)
        if (subtract, last) not in self._phase_layers:
            # The last phase sets the window of all, so that enhancement shows as brightening.
            volume = _phase_volume(phases, last, subtract=subtract)
            layer = layer_of(volume, self._state.study, None, role=Role.DCE)
            self._phase_layers[subtract, last] = layer
        if (subtract, number) not in self._phase_layers:
            kept = self._phase_layers.items()
            self._phase_layers = {key: old for key, old in kept if key[1] in (last, number)}
            volume = _phase_volume(phases, number, subtract=subtract)
            self._phase_layers[subtract, number] = replace(
                self._phase_layers[subtract, last], volume=volume
            )
        return self._phase_layers[subtract, number]

    def _load(
        self, source: LayerKey, work: Callable[[Progress], _T], keep: Callable[[_T], None]
    ) -> None:
        self._unloaded[source] = _LOADING
        self._jobs.submit(
            Job(
                channel=_channel(source),
                lane="panes",
                title="Loading the series",
                work=work,
                done=keep,
                failed=partial(self._note, source),
                cancelled=partial(self._note, source, _CANCELLED),
            )
        )

    def _keep_volume(self, source: LayerKey, volume: Volume) -> None:
        del self._unloaded[source]
        self._loaded[source] = volume
        self.changed.emit()

    def _keep_phases(self, phases: Phases) -> None:
        del self._unloaded[_PHASES]
        self.phases = phases
        if self._display.phase is None:
            # The first phase has no contrast yet, and its subtraction is blank.
            self._display.phase = min(len(phases.volumes) // 3 + 1, len(phases.volumes) - 1)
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
            self._forget_layers()
        else:
            self._choices = self._state.choices
            self._display.dwi_ref = None
            self._forget_all()

    def _forget_all(self) -> None:
        for source in self._loaded.keys() | self._unloaded.keys():
            self._forget(source)
        self.phases, self._phase_layers = None, {}
        self._forget_layers()

    def _forget_layers(self) -> None:
        self._layers = {}
        self.changed.emit()


def _channel(source: LayerKey) -> str:
    return f"pane {source}"


def _phase_volume(phases: Phases, number: int, *, subtract: bool) -> Volume:
    volume, name = phases.volumes[number], f"phase {number + 1} of {len(phases.volumes)}"
    if not subtract:
        return replace(volume, label=f"Contrast {name}")
    difference = volume.data - phases.volumes[0].data
    return replace(volume, data=difference, label=f"Subtraction, {name}")


def _load_volume(study: Study, ref: VolumeRef, progress: Progress) -> Volume:
    from lesionlens.engine.imaging.loading import load_volume

    return load_volume(study, ref, progress)


def _load_phases(study: Study, progress: Progress) -> Phases:
    from lesionlens.engine.imaging.loading import load_phases

    return load_phases(study, progress)
