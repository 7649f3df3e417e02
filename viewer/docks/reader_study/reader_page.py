"""The reader's page: start or resume, rate marks, and finish each case."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QFileDialog, QInputDialog, QListWidget, QWidget

from lesionlens.engine.errors import InputError
from lesionlens.engine.reader_study.schedule import steps, steps_left
from lesionlens.engine.reader_study.sitting import require_washed_out
from lesionlens.viewer.controllers.sitting import DOCK_TITLE, Sitting
from lesionlens.viewer.docks.forms import STRETCH, button, column, connect_all
from lesionlens.viewer.docks.reader_study.page import Page, side_by_side
from lesionlens.viewer.docks.reader_study.rating_bar import RatingBar, anywhere
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_NEXT_KEYS, _CLEAR_KEYS = ("Ctrl+Return", "Ctrl+Enter"), ("Ctrl+Shift+Return", "Ctrl+Shift+Enter")


class ReaderPage(Page):
    def __init__(self, state: State, sitting: Sitting) -> None:
        super().__init__(state)
        self.sitting = sitting
        sitting.setParent(self)
        self.heading, self.status = plain_label(tone="heading"), plain_label()
        self.task = plain_label(sitting.copy.plan.task)
        self.task.setHidden(not self.task.text())
        self.refusal = plain_label(tone="warning")
        self.start_button = button("Start", "", self._start)
        locate = button("Locate the images…", "If they are not where they were", self._locate)
        self._between = side_by_side(self.start_button, locate)
        self.marks = QListWidget()
        self.marks.setFixedHeight(84)
        self.marks.clicked.connect(self._go_to_mark)
        self.ratings = RatingBar(sitting.copy.plan.scale)
        self.ratings.chosen.connect(self._rate)
        self.next_button = button("Next", "Ctrl+Enter", self._next)
        self.clear_button = button("Case is clear", "Ctrl+Shift+Enter", self._declare_clear)
        self.stop_button = button("Stop for now", "Your marks are kept", sitting.stop)
        self._during = self._controls()
        self.lay_out(self.heading, self.task, self.status, self._between, self._during, STRETCH)
        sitting.changed.connect(self._draw)
        connect_all(self._draw_marks, state.findings_changed, state.selected_id_changed)
        self._draw()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The second half of a double click would finish the next reading unseen."""
        return event.type() == QEvent.Type.MouseButtonDblClick

    def _controls(self) -> QWidget:
        scale = self.sitting.copy.plan.scale
        for each, keys in ((self.next_button, _NEXT_KEYS), (self.clear_button, _CLEAR_KEYS)):
            each.installEventFilter(self)
            for key in keys:
                anywhere(key, each, each.click)
        hint = (
            f"Click the middle of each lesion, and rate it from {scale.lowest} (least confident) "
            f"to {scale.highest} (most confident): {self.ratings.keys}. Del removes a mark. "
            "Ctrl+Enter goes on; Ctrl+Shift+Enter declares the case clear. There is no way back."
        )
        finishing = side_by_side(self.clear_button, self.next_button)
        skip = button("Cannot read this case…", "", self._ask_why)
        leaving = side_by_side(skip, self.stop_button)
        controls, keys_hint = QWidget(), plain_label(hint, tone="muted")
        column(controls, self.marks, self.ratings, finishing, self.refusal, keys_hint, leaving)
        return controls

    def _draw(self) -> None:
        copy, step = self.sitting.copy, self.sitting.step
        self._between.setVisible(step is None)
        self._during.setVisible(step is not None)
        if step is None:
            self.heading.setText(" · ".join(filter(None, [copy.plan.title, copy.reader])))
            self._draw_progress()
            return
        self.heading.setText(f"{step.title} · {step.arm}")
        in_sequence, aided = copy.plan.design == "sequential", step.arm == "aided"
        locks = in_sequence and not aided
        self.next_button.setText("Lock marks, see model" if locks else "Next case")
        advice = "Click a place to see the model's answer." if aided else "The model is off."
        if in_sequence and aided:
            advice = (
                f"Your unaided marks are locked. {advice} You may now change, add or remove any."
            )
        self.status.setText(advice if self.sitting.is_shown else "The case is not open yet.")
        self._draw_marks()

    def _draw_progress(self) -> None:
        copy = self.sitting.copy
        left, total = steps_left(copy), len(steps(copy))
        text, may_start = f"{total - len(left)} of {total} readings are finished.", bool(left)
        try:
            if left:
                require_washed_out(copy, left[0])
            else:
                text += " Thank you. Give your copy back to the organiser."
        except InputError as error:
            text, may_start = f"{text} {error}", False
        self.status.setText(text)
        self.start_button.setText("Resume" if copy.readings else "Start")
        self.start_button.setEnabled(may_start)

    def _draw_marks(self) -> None:
        shown, selected = self.sitting.is_shown, self.state.selected
        lesions = self.state.findings.lesions if shown else ()
        self.marks.clear()
        for row, lesion in enumerate(lesions):
            rating = "not rated yet" if lesion.rating is None else f"rated {lesion.rating}"
            self.marks.addItem(f"{lesion.name}: {rating}")
            if lesion is selected:
                self.marks.setCurrentRow(row)
        self.ratings.setEnabled(shown and selected is not None)
        self.ratings.show_rating(selected.rating if selected else None)
        self.next_button.setEnabled(shown)
        self.clear_button.setEnabled(shown)
        self.refusal.hide()

    def _go_to_mark(self) -> None:
        self.state.go_to(self.state.findings.lesions[self.marks.currentRow()])

    def _start(self) -> None:
        with self.refusals():
            self.sitting.start()

    def _rate(self, rating: int) -> None:
        with self._refusals_beside_buttons():
            self.sitting.rate(rating)

    def _next(self) -> None:
        with self._refusals_beside_buttons():
            self.sitting.finish(clear=False)

    def _declare_clear(self) -> None:
        with self._refusals_beside_buttons():
            self.sitting.finish(clear=True)

    @contextmanager
    def _refusals_beside_buttons(self) -> Iterator[None]:
        """They stay until the marks change. A banner would move the images."""
        with self.refusals():
            try:
                yield
            except InputError as error:
                self.refusal.setText(str(error))
                self.refusal.show()
                self.state.dock_requested.emit(DOCK_TITLE)

    def _ask_why(self) -> None:
        question = "Why can it not be read? It will be left out for every reader."
        reason, accepted = QInputDialog.getText(self, "Cannot read this case", question)
        if accepted:
            with self.refusals():
                self.sitting.skip(reason)

    def _locate(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "The folder that holds the cases"):
            with self.refusals():
                self.sitting.use_images_in(Path(name))
