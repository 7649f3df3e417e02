"""What a reader works a case with: the marks, their ratings, and the ways to finish."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QInputDialog, QListView, QListWidget

from lesionlens.engine.errors import InputError
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.viewer.controllers.sitting import DOCK_TITLE, Sitting
from lesionlens.viewer.docks.forms import Remark, button, column, connect_all
from lesionlens.viewer.docks.reader_study.page import Page, side_by_side
from lesionlens.viewer.docks.reader_study.rating_bar import RatingBar, anywhere
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_NEXT_KEYS, _CLEAR_KEYS = ("Ctrl+Return", "Ctrl+Enter"), ("Ctrl+Shift+Return", "Ctrl+Shift+Enter")
_SUGGESTIONS = (
    "Nothing is suggested. That does not exclude a lesion.",
    "Places to look, not findings (keys , and .)",
)


class CaseControls(Page):
    def __init__(self, state: State, sitting: Sitting) -> None:
        super().__init__(state)
        self._sitting, plan = sitting, sitting.copy.plan
        line_px = self.fontMetrics().lineSpacing()
        self._about_suggestions, self.suggestions = Remark("muted"), QListWidget()
        self.suggestions.setFlow(QListView.Flow.LeftToRight)
        self.suggestions.setWrapping(True)
        self.suggestions.setSpacing(2)
        self.suggestions.setFixedHeight(line_px + 12)
        self.suggestions.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.suggestions.clicked.connect(self._go_to_suggestion)
        self.marks = QListWidget()
        self.marks.setFixedHeight(3 * line_px + 8)
        self.marks.clicked.connect(self._go_to_mark)
        self.ratings = RatingBar(plan.scale, "Alt", "Alt+R")
        self.ratings.chosen.connect(self._rate)
        meaning = "PI-RADS" if plan.scale.pirads else "Confidence"
        parts = [
            plain_label(f"{meaning} of the mark ({self.ratings.keys})", tone="muted"),
            self.ratings,
        ]
        self.case_score = plan.case_scale and RatingBar(plan.case_scale, "Ctrl", "Alt+C")
        if self.case_score:
            self.case_score.chosen.connect(self._score_case)
            title = f"The case as a whole ({self.case_score.keys})"
            parts += [plain_label(title, tone="muted"), self.case_score]
        self.refusal = Remark("warning")
        self.next_button = button("Next", "Ctrl+Enter", self._next)
        self.clear_button = button("Case is clear", "Ctrl+Shift+Enter", self._declare_clear)
        self.stop_button = button("Stop for now", "Your marks are kept", sitting.stop)
        for each, keys in ((self.next_button, _NEXT_KEYS), (self.clear_button, _CLEAR_KEYS)):
            each.installEventFilter(self)
            for key in keys:
                anywhere(key, each, each.click)
        hint = (
            f"Click the middle of each lesion and rate it; {plan.scale.highest} is the most "
            "suspicious. Del removes a mark. Ctrl+Enter goes on, and there is no way back."
        )
        column(
            self,
            self._about_suggestions,
            self.suggestions,
            self.marks,
            *parts,
            self.refusal,
            side_by_side(self.clear_button, self.next_button),
            side_by_side(button("Cannot read it…", "", self._ask_why), self.stop_button),
            plain_label(hint, tone="muted"),
            spacing=4,
        )
        changes = state.findings_changed, state.selected_id_changed, sitting.changed
        connect_all(self._draw, *changes)
        state.results_changed.connect(self._list_marks)
        state.suggestions_changed.connect(self._list_suggestions)
        self._draw()
        self._list_suggestions()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The second half of a double click would finish the next reading unseen."""
        return event.type() == QEvent.Type.MouseButtonDblClick

    def _draw(self) -> None:
        sitting, selected = self._sitting, self.state.selected
        shown, step = sitting.is_shown, sitting.step
        locks = step and step.arm == "unaided" and sitting.copy.plan.design == "sequential"
        self.next_button.setText("Lock, then see model" if locks else "Next case")
        self._list_marks()
        self.ratings.setEnabled(shown and selected is not None)
        self.ratings.show_rating(selected.rating if selected else None)
        if self.case_score:
            self.case_score.setEnabled(shown)
            self.case_score.show_rating(sitting.case_score)
        self.next_button.setEnabled(shown)
        self.clear_button.setEnabled(shown)
        self.refusal.say()

    def _list_marks(self) -> None:
        self.marks.clear()
        for row, lesion in enumerate(self.state.findings.lesions if self._sitting.is_shown else ()):
            self.marks.addItem(self._described(lesion))
            if lesion.id == self.state.selected_id:
                self.marks.setCurrentRow(row)

    def _described(self, lesion: Lesion) -> str:
        kind = "PI-RADS" if self._sitting.copy.plan.scale.pirads else "rated"
        rating = "not rated yet" if lesion.rating is None else f"{kind} {lesion.rating}"
        model = self.state.model
        result = self.state.results.get((lesion.id, model.name)) if model else None
        said = result and result.prediction
        return f"{lesion.name}: {rating}" + (
            f" · model: {said.band or 'no answer'}" if said else ""
        )

    def _list_suggestions(self) -> None:
        found = self.state.suggestions
        self._about_suggestions.say("" if found is None else _SUGGESTIONS[bool(found)])
        self.suggestions.clear()
        self.suggestions.addItems([f"S{number + 1}" for number in range(len(found or ()))])
        self.suggestions.setVisible(bool(found))

    def _go_to_suggestion(self) -> None:
        if found := self.state.suggestions:
            self.state.cursor_mm = found[self.suggestions.currentRow()].point_mm
            self.state.click_requested.emit(self.state.cursor_mm)

    def _go_to_mark(self) -> None:
        self.state.go_to(self.state.findings.lesions[self.marks.currentRow()])

    def _rate(self, rating: int) -> None:
        with self._refusals_beside_buttons():
            self._sitting.rate(rating)

    def _score_case(self, score: int) -> None:
        with self._refusals_beside_buttons():
            self._sitting.score_case(score)

    def _next(self) -> None:
        with self._refusals_beside_buttons():
            self._sitting.finish(clear=False)

    def _declare_clear(self) -> None:
        with self._refusals_beside_buttons():
            self._sitting.finish(clear=True)

    @contextmanager
    def _refusals_beside_buttons(self) -> Iterator[None]:
        """They stay until the marks change. A banner would move the images."""
        with self.refusals():
            try:
                yield
            except InputError as error:
                self.refusal.say(str(error))
                self.state.dock_requested.emit(DOCK_TITLE)

    def _ask_why(self) -> None:
        question = "Why can it not be read? It will be left out for every reader."
        reason, accepted = QInputDialog.getText(self, "Cannot read this case", question)
        if accepted:
            with self.refusals():
                self._sitting.skip(reason)
