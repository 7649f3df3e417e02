"""Shows the form or the run, beside a model's report."""

from PySide6.QtWidgets import QWidget

from lesionlens.engine.edition import is_full, why_absent
from lesionlens.viewer.docks.forms import STRETCH, Remark, column, row, scrolling_column
from lesionlens.viewer.docks.train.model_actions import ModelActions
from lesionlens.viewer.docks.train.request import TrainRequest, recall
from lesionlens.viewer.docks.train.run_page import RunPage
from lesionlens.viewer.docks.train.setup_page import TrainSetupPage
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State

_FORM_PX = 400
_PRESET_FOR = {"petct": "egfr", "prostate": "prostate-aggressiveness"}


class TrainDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self._preset_was_chosen = False
        self.models = ModelActions(state, jobs)
        self.setup = TrainSetupPage(state, jobs)
        self.run = RunPage(state, jobs, self.models)
        side = QWidget()
        side.setFixedWidth(_FORM_PX)
        absent = Remark("warning")
        scrolling_column(side, absent, self.setup, self.run, STRETCH, self.models)
        absent.say(why_absent("Training"))
        column(self, row(side, self.models.report))
        self.setup.start_requested.connect(self._start)
        self.setup.form.preset.activated.connect(self._keep_preset)
        self.run.left.connect(self._return_to_form)
        state.exam_changed.connect(self._follow_exam)
        if last := recall():
            self.run.show_run(last)
        self._turn_to(self.run if last else self.setup)
        self._follow_exam()

    def shut_down(self) -> None:
        self.setup.stop()
        self.setup.child.shut_down()
        self.run.child.shut_down()

    def _start(self, request: TrainRequest) -> None:
        self.models.outcome.say()
        self.run.start(request)
        self._turn_to(self.run)

    def _return_to_form(self) -> None:
        if not self.setup.form.has_cohort and not self.run.run.outcome:
            self.setup.form.fill(self.run.run.request)
        self._turn_to(self.setup)

    def _keep_preset(self) -> None:
        self._preset_was_chosen = True

    def _follow_exam(self) -> None:
        exam, form = self._state.exam, self.setup.form
        if exam and not self._preset_was_chosen and not form.has_cohort:
            form.choose_preset(_PRESET_FOR.get(exam.kind, "custom"))

    def _turn_to(self, page: QWidget) -> None:
        for each in (self.setup, self.run):
            each.setVisible(each is page and is_full())
