"""The open study's contrast phases, which are loaded and registered after the exam is shown."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from PySide6.QtCore import QObject, Signal

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.imaging import Mask, Point, Role, Study, Volume, VolumeRef
from lesionlens.engine.imaging.contrast.enhancement import Region, Timing, timing_of
from lesionlens.engine.imaging.contrast.phases import Phases
from lesionlens.engine.imaging.exam import Alignment
from lesionlens.engine.imaging.windowing import contrast_window
from lesionlens.engine.progress import Progress
from lesionlens.viewer.jobs import Job, Jobs, Priority
from lesionlens.viewer.panes.display import Display
from lesionlens.viewer.panes.layers import Layer, layer_of
from lesionlens.viewer.state import State

_CHANNEL = "contrast"


@dataclass(frozen=True, eq=False)
class Reading:
    """The phases where the panes show them, and what follows from the gland's place in them."""

    phases: Phases
    gland: Mask | None
    middle_mm: Point

    @cached_property
    def gland_region(self) -> Region | None:
        return Region.of(self.gland, self.phases.grid) if self.gland else None

    @cached_property
    def timing(self) -> Timing:
        region = self.gland_region or Region.middle(self.middle_mm, self.phases.grid)
        return timing_of(self.phases, region)

    @cached_property
    def baseline(self) -> Volume:
        return self.phases.mean_of_first(self.timing.baseline)


class Contrast(QObject):
    changed = Signal()

    def __init__(self, state: State, jobs: Jobs, display: Display, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._display = state, jobs, display
        self._phases: Phases | None = None
        self.reading: Reading | None = None
        self.why_absent = ""
        """Empty once they are there, and until they are asked for."""
        self._is_aligned = True
        self._looks: dict[bool, Layer] = {}
        """By whether it is subtracted: the layer whose window all phases share."""
        self._layers: dict[tuple[bool, int], Layer] = {}
        state.use_alignment_changed.connect(self.follow_exam)

    @property
    def alignment(self) -> Alignment | None:
        return self._phases.alignment if self._phases else None

    @property
    def number(self) -> int:
        """Of the phase that is shown, from 0."""
        if self.reading is None:
            return 0
        chosen = self._display.phase
        last = len(self.reading.phases) - 1
        return self.reading.timing.early if chosen is None else min(chosen, last)

    def step(self, steps: int) -> None:
        if self.reading:
            self._display.phase = min(max(self.number + steps, 0), len(self.reading.phases) - 1)

    def go_to(self, ref: VolumeRef) -> None:
        if self._phases and ref in self._phases.refs:
            self._display.phase = self._phases.refs.index(ref)

    def layer(self, *, subtracted: bool) -> Layer | None:
        if self.reading is None:
            return None
        subtracted, number = subtracted and len(self.reading.phases) > 1, self.number
        if (subtracted, number) not in self._layers:
            self._layers = {key: kept for key, kept in self._layers.items() if key[1] == number}
            self._layers[subtracted, number] = self._layer(self.reading, number, subtracted)
        return self._layers[subtracted, number]

    def load(self) -> None:
        study, exam = self._state.unveiled(self._state.study), self._state.exam
        if self._phases or self.why_absent or not (study and exam):
            return
        self.why_absent = "Loading…"
        self._jobs.submit(
            Job(
                channel=_CHANNEL,
                title="Reading the contrast phases",
                priority=Priority.LATER,
                work=partial(_load, study, exam.volumes.get(Role.T2)),
                done=self._keep,
                failed=self._note,
                cancelled=partial(self._note, "Loading was cancelled."),
            )
        )

    def stop_loading(self) -> None:
        """Whoever asks for them next tries again."""
        self.why_absent = ""
        self._jobs.cancel(_CHANNEL)

    def forget(self) -> None:
        self._phases, self.reading, self._looks, self._layers = None, None, {}, {}
        self.stop_loading()

    def follow_exam(self) -> None:
        phases, exam, is_aligned = self._phases, self._state.exam, self._state.use_alignment
        if not (phases and exam):
            return
        if self.reading and (self.reading.gland, self._is_aligned) == (exam.gland, is_aligned):
            return
        middle_mm = exam.reference.grid.centre_mm
        self.reading = Reading(phases.aligned() if is_aligned else phases, exam.gland, middle_mm)
        self._is_aligned, self._looks, self._layers = is_aligned, {}, {}
        self.changed.emit()

    def _keep(self, phases: Phases) -> None:
        self._phases, self.why_absent = phases, ""
        self.follow_exam()

    def _note(self, reason: str) -> None:
        if self.why_absent:
            self.why_absent = reason
            self.changed.emit()

    def _layer(self, reading: Reading, number: int, subtracted: bool) -> Layer:
        phases, timing, study = reading.phases, reading.timing, self._state.study

        def volume(number: int) -> Volume:
            return (
                phases.subtraction(number, reading.baseline)
                if subtracted
                else phases.volume(number)
            )

        if subtracted not in self._looks:
            look = layer_of(volume(len(phases) - 1), study, None, role=Role.DCE)
            window = contrast_window(timing.before, timing.peak, subtracted=subtracted)
            presets = {"Gland": window, **look.presets} if window else look.presets
            self._looks[subtracted] = replace(look, scale=(Role.DCE, subtracted), presets=presets)
        notes = tuple(
            Doubt(n.code, self._state.discreet(n)) for n in (*timing.doubts, *phases.notes)
        )
        # A phase that was moved back is resampled, and so no longer any of the scanner's images.
        stack = study.stack(phases.refs[number]) if study and not phases.moved_mm[number] else None
        return replace(
            self._looks[subtracted], volume=replace(volume(number), notes=notes), stack=stack
        )


def _load(study: Study, t2: Volume | None, progress: Progress) -> Phases:
    from lesionlens.engine.imaging.contrast.loading import load_phases
    from lesionlens.engine.imaging.contrast.registration import register_phases

    return register_phases(load_phases(study, progress), t2, progress)
