"""What a window publishes of its session. Panes, docks and controllers meet only here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from PySide6.QtCore import QObject, Signal, SignalInstance

from lesionlens.engine.imaging import Choices, Exam, Point, Role, Scan, Study, Volume, VolumeRef
from lesionlens.engine.imaging.exam import Alignment
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.lesions.findings import Findings, Ruler
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements, Summary
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.redaction import redacted
from lesionlens.viewer.history import History
from lesionlens.viewer.observed import Observed
from lesionlens.viewer.session import Basis, Prior, Result, Session
from lesionlens.viewer.veil import Veil
from lesionlens.viewer.worklist import Worklist

if TYPE_CHECKING:
    from lesionlens.engine.lesions.finding import Candidate
    from lesionlens.engine.lesions.response.comparison import Comparison

SERIES_MIME_TYPE = "application/x-lesionlens-series"
"""What the Studies dock drags to a pane: the JSON list [study key, series uid, volume number]."""


_T = TypeVar("_T")


class Tool(Enum):
    PREDICT = "Predict"
    CURSOR = "Cursor"
    BRUSH = "Brush"
    ERASER = "Eraser"
    RULER = "Ruler"
    DIAMETER = "Diameter"


@dataclass(frozen=True)
class Blinding:
    """A reader study's sitting: no identity, saved work, mask file or export, and nothing saved."""

    model: str | None = None
    """The name or folder of the one model that may run and be shown; None in an unaided arm."""


class _Published(Observed[_T]):
    """It is kept in the session, and read through the veil."""

    def __init__(self) -> None:
        pass

    def __get__(self, state: Any, owner: object = None) -> _T:
        value: _T = state.veil.published(self.name) if state.veil else self.stored(state)
        return value

    def stored(self, state: Any) -> _T:
        value: _T = getattr(state.session, self.name)
        return value

    def store(self, state: Any, value: _T) -> None:
        setattr(state.session, self.name, value)


class State(QObject):
    """Each `Observed` attribute can be assigned, and then emits the signal that follows it.

    What is read here may be shown: a hidden identity and a blinded result are left out. Only
    controllers read `session`.
    """

    # What is open. While a study loads, `exam` is None and `previews` grows.
    scan = _Published[Scan | None]()
    scan_changed = Signal()
    study = _Published[Study | None]()
    study_changed = Signal()
    choices = Observed(Choices())
    choices_changed = Signal()
    previews = _Published[Mapping[Role, Volume]]()
    previews_changed = Signal()
    exam = _Published[Exam | None]()
    exam_changed = Signal()
    alignment = Observed[Alignment | None](None)
    alignment_changed = Signal()
    use_alignment = Observed(True)
    use_alignment_changed = Signal()
    prior = _Published[Prior | None]()
    prior_changed = Signal()
    opened = Signal()
    loaded = Signal()
    """The session has another study, or another exam. A change of the veil emits neither."""

    # Where the user is.
    cursor_mm = Observed[Point | None](None)
    cursor_mm_changed = Signal()
    prior_cursor_mm = Observed[Point | None](None)
    prior_cursor_mm_changed = Signal()
    selected_id = Observed[str | None](None)
    selected_id_changed = Signal()
    selected_ruler_id = Observed[str | None](None)
    """The ruler last drawn or clicked, until a lesion is. It is then the one that Del deletes."""
    selected_ruler_id_changed = Signal()
    inspected = _Published[tuple[Study, VolumeRef] | None]()
    """The volume whose tags the Tags dock shows."""
    inspected_changed = Signal()
    tool = Observed(Tool.PREDICT)
    tool_changed = Signal()
    edits_gland = Observed(False)
    """Whether the brush and the eraser act on the gland."""
    edits_gland_changed = Signal()
    suggestions: "Observed[tuple[Candidate, ...] | None]" = Observed(None)
    """None until they are asked for."""
    suggestions_changed = Signal()
    references = Observed[tuple[Lesion, ...]](())
    """Drawn on the images, and never saved: a reader study's truth and marks, under review."""
    references_changed = Signal()

    # What the user made (changed only by `edit`, `restore`, undo and redo), and what follows.
    findings_changed = Signal()
    measurements_changed = Signal()
    summary_changed = Signal()
    comparison: "Observed[Comparison | None]" = Observed(None)
    """With the follow-up's prior; None while it is made anew."""
    comparison_changed = Signal()
    prior_lesions = Observed[tuple[Lesion, ...]](())
    prior_lesions_changed = Signal()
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

    # Requests, which a controller or the window answers.
    open_requested = Signal(Path, str)
    """A path, and the key of the study to show, or an empty text for the likeliest."""
    study_requested = Signal(Study)
    prior_requested = Signal(Study)
    series_requested = Signal(str, object)
    """A study's key and a `VolumeRef`, to show in a pane."""
    masks_requested = Signal(Path)
    click_requested = Signal(object)
    """A `Point` to outline and predict at."""
    line_requested = Signal(Ruler)
    """To turn into the lesion whose long diameter it is."""
    suggestions_requested = Signal()
    sign_requested = Signal()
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
        self.session = Session()
        self.worklist = Worklist(self)
        self.veil: Veil | None = None
        self._announced: dict[str, object] = {}
        self.choices_changed.connect(self._apply_choices)
        for signal in (self.selected_id_changed, self.click_requested):
            signal.connect(self._let_go_of_ruler)
        for signal in (self.hide_identity_changed, self.blinding_changed):
            signal.connect(self._draw_veil)
        self.tool_changed.connect(self._follow_tool)
        self.score_first_changed.connect(self.results_changed)
        self._announce()

    @property
    def history(self) -> History[Findings]:
        return self.session.history

    @property
    def findings(self) -> Findings:
        return self.session.findings

    @property
    def measurements(self) -> Mapping[str, Measurements]:
        return self.session.measurements

    @property
    def summary(self) -> Summary | None:
        return self.session.summary

    @property
    def results(self) -> Mapping[tuple[str, str], Result]:
        """By (lesion id, model name)."""
        shown = {lesion.id for lesion in self.findings.lesions if self.model_visible(lesion)}
        return {
            key: replace(each, error=self.discreet(each.error))
            if each.error and self.veil
            else each
            for key, each in self.session.results.items()
            if key[0] in shown
        }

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
        return self.results.get((lesion.id, self.model.name)) if lesion and self.model else None

    @property
    def identity_hidden(self) -> bool:
        """For a dock that reads files of its own."""
        return self.veil is not None

    def discreet(self, text: str, study: Study | None = None) -> str:
        """The program's own words as they may be shown: they often name a file or a folder."""
        return redacted(text, self.unveiled(study or self.study)) if self.veil else text

    def unveiled(self, study: Study | None) -> Study | None:
        """The session's own value for a published study."""
        session = self.session
        known = (
            session.study,
            session.prior and session.prior.study,
            *(session.scan or Scan(())).studies,
        )
        same = (each for each in known if each and study and each.long_key == study.long_key)
        return next(same, study) if self.veil else study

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
        self._set("study", None, self.opened)
        self._set("exam", None, self.loaded)
        self.prior = self.alignment = self.cursor_mm = self.inspected = self.suggestions = None
        self.edits_gland, self.references = False, ()
        self.previews = self.heat_maps = {}
        self.choices = Choices()
        self.use_alignment = True
        self.session.revise(self.choices)
        self.restore(Findings())
        self._set("study", study, self.opened)

    def show(self, exam: Exam) -> None:
        """Show the loaded exam. Only saved results, of the same choices, outlast its arrival."""
        if self.session.exam is not None or self.session.revision_choices != self.choices:
            self.session.revise(self.choices)
            self._announce()
        self._set("exam", exam, self.loaded)
        self.previews = {}
        if self.cursor_mm is None:
            self.cursor_mm = exam.reference.grid.centre_mm

    def show_gland(self, exam: Exam, *, edited: bool) -> None:
        """Show the same images with another gland."""
        if edited:
            self.session.revise(self.session.revision_choices)
        self.session.exam = exam
        self._announce()
        self.loaded.emit()
        self.exam_changed.emit()

    def keep_results(self, results: Mapping[Basis, Result]) -> None:
        self.session.keep_results(results)
        self._announce()

    def keep_measurements(
        self, measured: Mapping[Basis, Measurements], basis: object, summary: Summary
    ) -> None:
        self.session.keep_measurements(measured)
        self.session.keep_summary(basis, summary)
        self._announce()

    def go_to(self, lesion: Lesion) -> None:
        self.selected_id, self.selected_ruler_id = lesion.id, None
        self.cursor_mm = lesion.point_mm

    def edit(self, findings: Findings, what: str, *, gesture: object = None) -> None:
        """Change the findings in a step that can be undone.

        Edits in a row with the same `gesture` (one brush stroke, one drag of a slider) are one
        step. `what` completes "Undo ...".
        """
        before = self.findings
        if why := before.why_locked(findings):
            self.problem.emit(why)
        else:
            self.history.push(findings, what, gesture=gesture)
        self._follow(before)

    def restore(self, findings: Findings) -> None:
        """Set findings that the user did not just make, and forget the steps to undo."""
        before = self.findings
        self.session.history = History(findings)
        self._follow(before)

    def amend(self, change: Callable[[Findings], Findings]) -> None:
        """Make a change that is no step of the user's, so that no undo takes it back."""
        before = self.findings
        if not (before.signature and before.why_locked(change(before))):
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

    def _follow_tool(self) -> None:
        self.edits_gland &= self.tool in (Tool.BRUSH, Tool.ERASER)

    def _let_go_of_ruler(self) -> None:
        self.selected_ruler_id = None

    def _apply_choices(self) -> None:
        # It is still the same study, so this goes past the attribute and its signal.
        session = self.session
        session.study = session.study and choose(session.study, self.choices)

    def _set(self, name: str, value: object, to_controllers: SignalInstance) -> None:
        if getattr(self.session, name) is not value:
            setattr(self.session, name, value)
            to_controllers.emit()
            getattr(self, f"{name}_changed").emit()

    def _draw_veil(self) -> None:
        """Whatever shows the session is told that all of it has changed."""
        in_sitting = self.blinding is not None
        hides = in_sitting or self.hide_identity
        self.veil = Veil(self.session, in_sitting=in_sitting) if hides else None
        for name in ("scan", "study", "previews", "exam", "prior", "inspected", "results"):
            getattr(self, f"{name}_changed").emit()

    def _follow(self, before: Findings) -> None:
        self.session.drop_stale()
        if self.selected is None:
            lesions = self.findings.lesions
            added = (each.id for each in lesions if not (before.lesion(each.id) or each.overlay))
            self.selected_id = next(added, None)
        self._announce()
        self.findings_changed.emit()

    def _announce(self) -> None:
        """Stale numbers go before anyone redraws."""
        self.session.drop_stale()
        for name in ("summary", "measurements", "results"):
            if (value := getattr(self.session, name)) != self._announced.get(name):
                self._announced[name] = value
                getattr(self, f"{name}_changed").emit()
