"""The form in which the organiser writes the plan and names the readers."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
)

from lesionlens.engine.models.catalog import find_model, installed_models
from lesionlens.engine.mrmc.figures_of_merit import FOMS
from lesionlens.engine.reader_study.plan import DESIGN_NAMES, HitRule, LockedModel, Scale, StudyPlan
from lesionlens.engine.reader_study.setup import locked_model
from lesionlens.engine.reader_study.study import ReaderStudy
from lesionlens.viewer.docks.forms import button, choice_box, column, ignore_wheel
from lesionlens.viewer.docks.reader_study.page import Page, side_by_side
from lesionlens.viewer.state import State


class PlanForm(Page):
    edited = Signal()

    def __init__(self, state: State, study: ReaderStudy) -> None:
        super().__init__(state)
        plan = study.plan
        self._chosen = plan.model
        self.title = QLineEdit(plan.title)
        self.task = QLineEdit(plan.task, placeholderText="What readers should mark")
        self.readers = QPlainTextEdit("\n".join(study.readers), placeholderText="One name a line")
        self.readers.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 8)
        self.readers.setTabChangesFocus(True)
        self.design = choice_box(DESIGN_NAMES, plan.design)
        self.washout = QSpinBox(maximum=3650, value=plan.washout_days, suffix=" days")
        models = {model.name: model.folder.resolve().as_posix() for model in installed_models()}
        if plan.model:
            models[plan.model.name] = plan.model.folder
        names = {folder: name for name, folder in models.items()}
        self.model = choice_box(names, plan.model.folder if plan.model else "")
        self.model.setPlaceholderText("Choose a model")
        self.fom = choice_box({fom: fom for fom in FOMS if fom != "Wilcoxon"}, plan.fom)
        self.margin = QDoubleSpinBox(decimals=3, maximum=0.5, singleStep=0.01)
        self.margin.setSpecialValueText("None")
        self.margin.setToolTip("Of non-inferiority. With none, only a difference is tested")
        self.margin.setValue(plan.margin or 0)
        self.lowest = QSpinBox(maximum=1, value=plan.scale.lowest)
        self.highest = QSpinBox(minimum=2, maximum=100, value=plan.scale.highest, prefix="to ")
        self.positive_from = QSpinBox(maximum=100, value=plan.positive_from, prefix="from rating ")
        self.within = QDoubleSpinBox(decimals=1, maximum=100, prefix="within ", suffix=" mm")
        self.within.setValue(plan.hit_rule.within_mm)
        self.of = choice_box({"edge": "of the edge", "centre": "of the centre"}, plan.hit_rule.of)
        self.seed = QSpinBox(maximum=999_999, value=plan.seed)
        self._lay_out()

        for text in (self.title, self.task, self.readers):
            text.textChanged.connect(self.edited)
        for choice in self.findChildren(QComboBox):
            choice.currentIndexChanged.connect(self.edited)
        numbers: list[QSpinBox | QDoubleSpinBox] = [self.margin, self.within]
        numbers += self.findChildren(QSpinBox)
        for number in numbers:
            number.valueChanged.connect(self.edited)
            ignore_wheel(number)
        self.design.currentIndexChanged.connect(self._follow_design)
        self._follow_design()

    @property
    def plan(self) -> StudyPlan:
        return StudyPlan(
            title=self.title.text().strip(),
            task=self.task.text().strip(),
            design=self.design.currentData(),
            washout_days=self.washout.value(),
            fom=self.fom.currentData(),
            margin=self.margin.value() or None,
            scale=Scale(lowest=self.lowest.value(), highest=self.highest.value()),
            positive_from=self.positive_from.value(),
            hit_rule=HitRule(within_mm=self.within.value(), of=self.of.currentData()),
            model=self._model(),
            seed=self.seed.value(),
        )

    @property
    def reader_names(self) -> list[str]:
        return self.readers.toPlainText().splitlines()

    def use_model(self, folder: Path) -> None:
        with self.refusals():
            model = find_model(folder)
            self.model.addItem(model.name, model.folder.resolve().as_posix())
            self.model.setCurrentIndex(self.model.count() - 1)

    def _model(self) -> LockedModel | None:
        """Hashing reads the weights, so it is done once for each choice and not for each key."""
        folder = self.model.currentData()
        if folder and not (self._chosen and self._chosen.folder == folder):
            self._chosen = locked_model(find_model(Path(folder)))
        return self._chosen

    def _lay_out(self) -> None:
        self._form = form = QFormLayout()
        self._model_row = side_by_side(self.model, button("Folder…", "", self._choose_model))
        for label, field in {
            "Title": self.title,
            "Task": self.task,
            "Readers": self.readers,
            "Arms": self.design,
            "Washout": self.washout,
            "Model": self._model_row,
            "Figure of merit": self.fom,
            "Margin": self.margin,
            "Rating scale": side_by_side(self.lowest, self.highest),
            "A case is called": self.positive_from,
            "A mark hits": side_by_side(self.within, self.of),
            "Order seed": self.seed,
        }.items():
            form.addRow(label, field)
        column(self, form)

    def _follow_design(self) -> None:
        design = self.design.currentData()
        self._form.setRowVisible(self.washout, design == "counterbalanced")
        for field in (self._model_row, self.margin):
            self._form.setRowVisible(field, design != "unaided")

    def _choose_model(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Choose a model folder"):
            self.use_model(Path(name))
