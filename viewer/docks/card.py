"""The lesion card: the selected lesion's measurements, scores and model result in one place."""

from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from lesionlens.engine.exports.place import outlined_on
from lesionlens.engine.imaging import PET_ROLES
from lesionlens.engine.lesions.wording import measurements_in_brief
from lesionlens.viewer.docks import look
from lesionlens.viewer.docks.anatomy import AnatomyPanel
from lesionlens.viewer.docks.answer import Answer
from lesionlens.viewer.docks.explanation.bars import Bars
from lesionlens.viewer.docks.forms import (
    STRETCH,
    Remark,
    button,
    connect_all,
    row,
    scrolling_column,
)
from lesionlens.viewer.docks.lesion_table import swatch
from lesionlens.viewer.docks.pirads import PiradsDock
from lesionlens.viewer.docks.prediction.dock import ModelPanel
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.pictures import offer_pictures
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_STRONGEST_VIEWS = 6


class LesionCard(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self._anatomy, self._colour = QWidget(), QLabel()
        self.heading = plain_label(tone="heading")
        self.keep = button("Keep", "Keep it when you click elsewhere (Enter)", state.keep_selected)
        self.facts, self.warnings = Remark(), Remark("warning")
        self.form = PiradsDock(state, jobs)
        self.form.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.model = ModelPanel(state, brief=True)
        self.bars = Bars(least_rows=_STRONGEST_VIEWS)
        self._more = look.link("All reasons…", lambda: state.dock_requested.emit("Explanation"))

        self._anatomy.setLayout(anatomy := row(AnatomyPanel(state, self._anatomy)))
        anatomy.setContentsMargins(0, 0, 0, 0)
        top = row(self._colour, self.heading, self.keep)
        top.setStretch(1, 1)
        self.keep.setFixedWidth(52)
        lesion = (top, self.facts, self.warnings, self.form, self.model, self.bars, self._more)
        column = scrolling_column(self, self._anatomy, *lesion, STRETCH)
        column.setSpacing(3)
        column.setStretchFactor(self.bars, 1)

        offer_pictures(self, state, "lesion", caption=self.model.caption)
        connect_all(
            self._show_lesion,
            state.exam_changed,
            state.findings_changed,
            state.selected_id_changed,
            state.measurements_changed,
            state.suggestions_changed,
            state.edits_gland_changed,
        )
        self.model.answers.changed.connect(self._show_reasons)
        self._show_lesion()
        self._show_reasons()

    def _show_lesion(self) -> None:
        state, lesion = self._state, self._state.selected
        self._anatomy.setVisible(not lesion or state.suggestions is not None or state.edits_gland)
        self.form.setVisible(bool(lesion and state.exam and state.exam.kind == "prostate"))
        self._colour.setVisible(lesion is not None)
        self.keep.setVisible(lesion is not None and not lesion.is_kept)
        self.heading.setVisible(lesion is not None)
        if lesion is None:
            self.facts.say()
            self.warnings.say()
            return
        measured = state.measurements.get(lesion.id)
        suggested = f"{measured.location} (suggested)" if measured and measured.location else ""
        place = (lesion.pirads and lesion.pirads.location) or suggested
        self._colour.setPixmap(swatch(lesion.colour).pixmap(12, 12))
        self.heading.setText(f"{lesion.name} · {place}" if place else lesion.name)
        if measured and state.exam:
            on_pet = outlined_on(lesion, state.exam) in PET_ROLES
            self.facts.say(*measurements_in_brief(measured, on_pet=on_pet))
        else:
            self.facts.say("…", " ")
        self.warnings.say(*(measured or lesion).warnings)

    def _show_reasons(self) -> None:
        current = self.model.answers.current
        self.bars.set_answer(current if isinstance(current, Answer) else None)
        for part in (self.bars, self._more):
            part.setVisible(
                current.shows_numbers if isinstance(current, Answer) else current.is_pending
            )
