"""The one state of a window. Panes, docks and flows read it, set it, and never call each other."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, Signal

from lesionlens.engine.imaging.exam import Alignment, Exam
from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.imaging.study import Choices, Scan, Study, VolumeRef
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.findings import Findings, Ruler
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements, Summary
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.prediction import Extras, Prediction
from lesionlens.engine.redaction import redacted
from lesionlens.viewer.history import History
from lesionlens.viewer.observed import Observed, together

SERIES_MIME_TYPE = "application/x-lesionlens-series"
"""What the Studies dock drags to a pane: the JSON list [study key, series uid, volume number]."""


class Tool(Enum):
    PREDICT = "Predict"
    CURSOR = "Cursor"
    BRUSH = "Brush"
    ERASER = "Eraser"
    RULER = "Ruler"


@dataclass(frozen=True)
class Blinding:
    """A reader study's sitting: no identity, saved work, mask file or export, and nothing saved."""

    model: str | None = None
    """The name or folder of the one model that may run and be shown; None in an unaided arm."""


@dataclass(frozen=True, eq=False)
class Prior:
    study: Study
    exam: Exam


@dataclass(frozen=True, eq=False)
class Result:
    """What one model says of one lesion. With neither prediction nor error, it is on its way."""

    prediction: Prediction | None = None
    extras: Extras | None = None
    """The slower explanations and checks, which arrive after the prediction."""
    error: str = ""
    checking: bool = False
    """Whether the extras are on their way."""
    needs_mask: bool = True
    """Whether a change of the lesion's outline voids it."""


class State(QObject):
    """Each `Observed` attribute can be assigned, and then emits the signal that follows it."""

    # What is open. While a study loads, `exam` is None and `previews` grows.
    scan = Observed[Scan | None](None)
    scan_changed = Signal()
    study = Observed[Study | None](None)
    study_changed = Signal()
    choices = Observed(Choices())
    choices_changed = Signal()
    previews = Observed[Mapping[Role, Volume]]({})
    previews_changed = Signal()
    exam = Observed[Exam | None](None)
    exam_changed = Signal()
    alignment = Observed[Alignment | None](None)
    alignment_changed = Signal()
    use_alignment = Observed(True)
    use_alignment_changed = Signal()
    prior = Observed[Prior | None](None)
    prior_changed = Signal()

    # Where the user is.
    cursor_mm = Observed[Point | None](None)
    cursor_mm_changed = Signal()
    selected_id = Observed[str | None](None)
    selected_id_changed = Signal()
    selected_ruler_id = Observed[str | None](None)
    """The ruler last drawn or clicked, until a lesion is. It is then the one that Del deletes."""
    selected_ruler_id_changed = Signal()
    inspected = Observed[tuple[Study, VolumeRef] | None](None)
    """The volume whose tags the Tags dock shows."""
    inspected_changed = Signal()
    tool = Observed(Tool.PREDICT)
    tool_changed = Signal()

    # What the user made (changed only by `edit`, `restore`, undo and redo), and what follows.
    findings_changed = Signal()
    measurements = Observed[Mapping[str, Measurements]]({})
    measurements_changed = Signal()
    summary = Observed[Summary | None](None)
    summary_changed = Signal()
    results = Observed[Mapping[tuple[str, str], Result]]({})
    """By (lesion id, model name). Show them only where `model_visible` allows."""
    results_changed = Signal()

    # Models. Assigning `model` switches to it; it is None where none suits the exam.
    models = Observed[tuple[Model, ...]](())
    models_changed = Signal()
    model = Observed[Model | None](None)
    model_changed = Signal()
    speed = Observed("")
    """Where the last prediction ran, and how long it took."""
    speed_changed = Signal()
    heat_maps = Observed[Mapping[Role, Volume]]({})
    """By role, from 0 to 1: what the Explanation dock wants laid on the images."""
    heat_maps_changed = Signal()

    # What may be shown.
    hide_identity = Observed(False)
    hide_identity_changed = Signal()
    score_first = Observed(False)
    score_first_changed = Signal()
    blinding = Observed[Blinding | None](None)
    blinding_changed = Signal()
    save_error = Observed("")
    save_error_changed = Signal()

    # Requests, which a flow or the window answers.
    open_requested = Signal(Path, str)
    """A path, and the key of the study to show, or an empty text for the likeliest."""
    study_requested = Signal(Study)
    prior_requested = Signal(Study)
    series_requested = Signal(str, object)
    """A study's key and a `VolumeRef`, to show in a pane."""
    masks_requested = Signal(Path)
    click_requested = Signal(object)
    """A `Point` to outline and predict at."""
    models_requested = Signal(str)
    """List the installed models again, and switch to the one with this name or folder, if any."""
    ratings_requested = Signal(Path)
    reader_study_requested = Signal(Path)
    handed_over = Signal()
    """A reader takes the seat: all that the organiser had on screen must go."""
    dock_requested = Signal(str)
    """A dock's title."""
    notice = Signal(str)
    """A passing remark for the status bar."""
    problem = Signal(str)
    """A refusal, which stays in view until it is dismissed or another study opens."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.history = History(Findings())
        self.choices_changed.connect(self._apply_choices)
        for signal in (self.selected_id_changed, self.click_requested):
            signal.connect(self._let_go_of_ruler)

    @property
    def findings(self) -> Findings:
        return self.history.current

    @property
    def selected(self) -> Lesion | None:
        return self.findings.lesion(self.selected_id) if self.selected_id else None

    @property
    def selected_ruler(self) -> Ruler | None:
        return next((r for r in self.findings.rulers if r.id == self.selected_ruler_id), None)

    @property
    def result(self) -> Result | None:
        """What the chosen model says of the selected lesion, if that may be shown."""
        lesion = self.selected
        if lesion is None or self.model is None or not self.model_visible(lesion):
            return None
        return self.results.get((lesion.id, self.model.name))

    @property
    def identity_hidden(self) -> bool:
        return self.hide_identity or self.blinding is not None

    def discreet(self, text: str) -> str:
        """The program's own words as they may be shown: they often name a file or a folder."""
        return redacted(text, self.study) if self.identity_hidden else text

    def model_visible(self, lesion: Lesion) -> bool:
        if lesion.overlay:
            return False
        if self.blinding:
            return self.blinding.model is not None
        waits_for_score = self.score_first and self.exam and self.exam.kind == "prostate"
        return not waits_for_score or lesion.is_scored

    def begin(self, study: Study | None) -> None:
        """Forget all about the last study, and announce the next, which has yet to load."""
        # First, so that whoever saves changes does not take the clearing below for the user's.
        self.study = None
        self.exam = self.prior = self.alignment = self.cursor_mm = self.inspected = None
        self.previews = self.heat_maps = {}
        self.choices = Choices()
        self.use_alignment = True
        self.restore(Findings())
        self.study = study

    def show(self, exam: Exam) -> None:
        """Show the loaded exam. What was computed from an earlier one no longer holds."""
        if self.exam is not None:
            self.measurements = {}
            self.summary = None
            self.results = {}
        self.exam = exam
        self.previews = {}
        if self.cursor_mm is None:
            self.cursor_mm = exam.reference.grid.centre_mm

    def go_to(self, lesion: Lesion) -> None:
        self.selected_id, self.selected_ruler_id = lesion.id, None
        self.cursor_mm = lesion.point_mm

    def edit(self, findings: Findings, what: str, *, gesture: object = None) -> None:
        """Change the findings in a step that can be undone.

        Edits in a row with the same `gesture` (one brush stroke, one drag of a slider) are one
        step. `what` completes "Undo ...".
        """
        before = self.findings
        self.history.push(findings, what, gesture=gesture)
        self._follow(before)

    def restore(self, findings: Findings) -> None:
        """Set findings that the user did not just make, and forget the steps to undo."""
        before = self.findings
        self.history = History(findings)
        self._follow(before)

    def amend(self, change: Callable[[Findings], Findings]) -> None:
        """Make a change that is no step of the user's, so that no undo takes it back."""
        before = self.findings
        self.history.rewrite(change)
        self._follow(before)

    def undo(self) -> None:
        before = self.findings
        self.history.undo()
        self._follow(before)

    def redo(self) -> None:
        before = self.findings
        self.history.redo()
        self._follow(before)

    def keep_selected(self) -> None:
        if (lesion := self.selected) and not lesion.is_kept:
            self.edit(self.findings.with_lesion(lesion.kept()), "keep lesion")

    def delete_selected(self) -> None:
        if ruler := self.selected_ruler:
            self.edit(self.findings.without(ruler.id), "delete ruler")
        else:
            self.delete_lesion()

    def delete_lesion(self) -> None:
        if lesion := self.selected:
            self.edit(self.findings.without(lesion.id), "delete lesion")

    def note_first(self, lesion_id: str, first: Literal["score", "model"]) -> None:
        """Record whether the reader's score or the model came first."""

        def noted(findings: Findings) -> Findings:
            lesion = findings.lesion(lesion_id)
            if lesion is None or lesion.came_first:
                return findings
            return findings.with_lesion(replace(lesion, came_first=first))

        if noted(self.findings) is not self.findings:
            self.amend(noted)

    def _let_go_of_ruler(self) -> None:
        self.selected_ruler_id = None

    def _apply_choices(self) -> None:
        # It is still the same study, so this goes past the attribute and its signal.
        self._study = self.study and choose(self.study, self.choices)

    def _follow(self, before: Findings) -> None:
        """Drop every number whose lesion has moved or changed shape, before anyone redraws."""
        pairs = [(before.lesion(lesion.id), lesion) for lesion in self.findings.lesions]
        in_place = [(old, new) for old, new in pairs if old and old.point_mm == new.point_mm]
        same_point = {new.id for _, new in in_place}
        same_mask = {new.id for old, new in in_place if old.mask is new.mask}
        with together(self):
            if len(same_mask) != max(len(pairs), len(before.lesions)):
                self.summary = None
            self.measurements = {
                lesion_id: each
                for lesion_id, each in self.measurements.items()
                if lesion_id in same_mask
            }
            self.results = {
                key: result
                for key, result in self.results.items()
                if key[0] in (same_mask if result.needs_mask else same_point)
            }
            if self.selected is None:
                added = (new.id for old, new in pairs if old is None and not new.overlay)
                self.selected_id = next(added, None)
        self.findings_changed.emit()
