"""How many readers and cases a study needs: from the open ratings, or from assumptions."""

from dataclasses import replace
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QSpinBox, QTreeWidgetItem, QWidget

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc import wording
from lesionlens.engine.mrmc.jackknife import Jackknife
from lesionlens.engine.mrmc.power import MOST_CASES, Assumptions, PlannedStudy, power
from lesionlens.engine.progress import Progress
from lesionlens.viewer.docks.curves.content import Content
from lesionlens.viewer.docks.forms import FlatList, Remark, choice_box, column, tight_form
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.theme import plain_label

_CHANNEL = "power"
_PANELS = (4, 6, 8, 12, 16, 24)
_ASSUMED = {
    "fom": ("Expected area", 0.5, 0.99, "Under the ROC curve. For an AFROC it is approximate"),
    "diseased_share": ("Share of diseased cases", 0.01, 0.99, ""),
    "r1": ("Correlation of arms, r1", 0, 0.95, "Of one reader's two areas, over samples of cases"),
    "r2_minus_r3": ("Shared by readers, r2 − r3", 0, 0.5, "It is high if all follow the model"),
    "gain_sd": ("SD of readers' gains", 0, 0.3, "How much the true difference varies by reader"),
}


class PowerTab(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self._pilot: Jackknife | None = None
        self.basis = choice_box({False: "Stated assumptions", True: "These ratings, as a pilot"})
        self.readers = QSpinBox(minimum=2, maximum=100, value=8)
        self.cases = QSpinBox(minimum=2, maximum=MOST_CASES, value=150, singleStep=10)
        self.effect = _share_box(0.05, 0.001, 0.5)
        self.target = _share_box(PlannedStudy.target_power, 0.5, 0.99)
        self.assumed, assumptions = dict[str, QDoubleSpinBox](), QWidget()
        self._assumptions, form = assumptions, tight_form(assumptions)
        for name, (title, least, most, tip) in _ASSUMED.items():
            self.assumed[name] = box = _share_box(getattr(Assumptions, name), least, most)
            box.setToolTip(tip)
            form.addRow(title, box)
        plan = QFormLayout(verticalSpacing=3)
        for title, field in {
            "From": self.basis,
            "Readers": self.readers,
            "Cases": self.cases,
            "Difference to detect": self.effect,
            "Power wanted": self.target,
        }.items():
            plan.addRow(title, field)
        self.answer, self._refusal = plain_label(), Remark("warning")
        self.needs = FlatList("Readers", "Cases needed")
        parts = plan, assumptions, self.answer, self._refusal, self.needs
        column(self, *parts, margins=(6, 6, 6, 0), grows=self.needs)
        self.basis.currentIndexChanged.connect(self._compute)
        numbers: list[QSpinBox | QDoubleSpinBox] = [self.readers, self.cases, self.effect]
        for number in (*numbers, self.target, *self.assumed.values()):
            number.setKeyboardTracking(False)
            number.valueChanged.connect(self._compute)

    def show_content(self, content: Content) -> None:
        pilot = content.analysis.jackknife
        is_pilot = bool(content.source.path and pilot and min(pilot.values.shape) > 1)
        was_pilot, self._pilot = self._pilot is not None, pilot if is_pilot else None
        self.basis.setEnabled(is_pilot)
        if is_pilot != was_pilot:
            self.basis.setCurrentIndex(is_pilot)
        self._compute()

    def showEvent(self, event: QShowEvent) -> None:
        self._compute()

    def _compute(self) -> None:
        pilot = self._pilot if self.basis.currentData() else None
        self._assumptions.setVisible(pilot is None)
        self._jobs.cancel(_CHANNEL)
        self._show(("", []))
        if not self.isVisible():
            return
        plan = PlannedStudy(
            readers=self.readers.value(),
            cases=self.cases.value(),
            effect_size=self.effect.value(),
            target_power=self.target.value(),
        )
        try:
            basis = pilot or Assumptions(**{k: box.value() for k, box in self.assumed.items()})
        except InputError as error:
            self._refusal.say(str(error))
            return
        work = partial(_answer, basis, plan)
        self._jobs.submit(
            Job(channel=_CHANNEL, work=work, done=self._show, failed=self._refusal.say)
        )

    def _show(self, answer: tuple[str, list[list[str]]]) -> None:
        self._refusal.say()
        self.answer.setText(answer[0])
        self.needs.clear()
        self.needs.addTopLevelItems([QTreeWidgetItem(row) for row in answer[1]])


def _share_box(value: float, least: float, most: float) -> QDoubleSpinBox:
    return QDoubleSpinBox(decimals=3, minimum=least, maximum=most, singleStep=0.01, value=value)


def _answer(
    basis: Jackknife | Assumptions, plan: PlannedStudy, progress: Progress
) -> tuple[str, list[list[str]]]:
    rows = []
    for readers in _PANELS:
        progress("Working out the power", 0, 0)
        needed = power(basis, replace(plan, readers=readers)).cases_for_target
        rows.append([str(readers), f"{needed:,}" if needed else "out of reach"])
    return wording.sample_size(plan, power(basis, plan), "RRRC"), rows
