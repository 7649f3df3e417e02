"""The form in which the organiser writes the plan and names the readers."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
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
from lesionlens.engine.reader_study.setup import locked_model, usual_clinical
from lesionlens.engine.reader_study.study import ReaderStudy
from lesionlens.viewer.docks.forms import button, choice_box, column, ignore_wheel
from lesionlens.viewer.docks.reader_study.column_choice import ColumnChoice
from lesionlens.viewer.docks.reader_study.page import Page, side_by_side
from lesionlens.viewer.state import State

_READERS_HINT = "One name a line. With experience: Ann=12"
_PERCENT = Scale(lowest=0, highest=100)


class PlanForm(Page):
    edited = Signal()

    def __init__(self, state: State, study: ReaderStudy) -> None:
        super().__init__(state)
        plan = study.plan
        self._chosen = plan.model
        self.title = QLineEdit(plan.title)
        self.task = QLineEdit(plan.task, placeholderText="What readers should mark")
        levels = study.experience
        entries = (f"{name}={levels[name]}" if name in levels else name for name in study.readers)
        self.readers = QPlainTextEdit("\n".join(entries), placeholderText=_READERS_HINT)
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
        self._add_richer_fields(study)
        self._lay_out()

        for ticked in (self.pirads, self.suggestions):
            ticked.toggled.connect(self.edited)
        for columns in (self.clinical, self.subgroups):
            columns.edited.connect(self.edited)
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
        self.pirads.toggled.connect(self._follow_design)
        self._follow_design()

    @property
    def plan(self) -> StudyPlan:
        scale = Scale(lowest=self.lowest.value(), highest=self.highest.value())
        scale = Scale(pirads=True) if self.pirads.isChecked() else scale
        return StudyPlan(
            title=self.title.text().strip(),
            task=self.task.text().strip(),
            design=self.design.currentData(),
            washout_days=self.washout.value(),
            fom=self.fom.currentData(),
            margin=self.margin.value() or None,
            scale=scale,
            positive_from=self.positive_from.value(),
            hit_rule=HitRule(within_mm=self.within.value(), of=self.of.currentData()),
            model=self._model(),
            seed=self.seed.value(),
            case_scale={"same": scale, "percent": _PERCENT}.get(self.case_score.currentData()),
            clinical=self.clinical.chosen,
            clinical_arms=self.clinical_arms.currentData(),
            suggestions=self.suggestions.isChecked(),
            subgroups=self.subgroups.chosen,
        )

    @property
    def reader_names(self) -> list[str]:
        return self.readers.toPlainText().splitlines()

    def use_model(self, folder: Path) -> None:
        with self.refusals():
            model = find_model(folder)
            self.model.addItem(model.name, model.folder.resolve().as_posix())
            self.model.setCurrentIndex(self.model.count() - 1)

    def offer_columns(self, study: ReaderStudy) -> None:
        """Those of the cases as they are now."""
        new = (name for name in usual_clinical(study) if name not in self.clinical.offered)
        self.clinical.offer(study.columns, {*self.clinical.chosen, *new})
        self.subgroups.offer(study.columns, self.subgroups.chosen)
        self.edited.emit()

    def _add_richer_fields(self, study: ReaderStudy) -> None:
        plan = study.plan
        self.pirads, self.suggestions = QCheckBox("PI-RADS"), QCheckBox("Show suggestions")
        self.pirads.setChecked(plan.scale.pirads)
        self.suggestions.setChecked(plan.suggestions)
        kind = (
            ""
            if plan.case_scale is None
            else "same"
            if plan.case_scale == plan.scale
            else "percent"
        )
        self.case_score = choice_box(
            {"": "None", "same": "As for marks", "percent": "0 to 100"}, kind
        )
        self.clinical = ColumnChoice("The table's columns that readers see with each case")
        self.clinical.offer(study.columns, plan.clinical)
        arms = {"all": "in every arm", "aided": "aided only"}
        self.clinical_arms = choice_box(arms, plan.clinical_arms)
        self.subgroups = ColumnChoice("The table's columns by which the report splits the cases")
        self.subgroups.offer(study.columns, plan.subgroups)

    def _model(self) -> LockedModel | None:
        """Hashing reads the weights, so it is done once for each choice and not for each key."""
        folder = self.model.currentData()
        if folder and not (self._chosen and self._chosen.folder == folder):
            self._chosen = locked_model(find_model(Path(folder)))
        return self._chosen

    def _lay_out(self) -> None:
        self._form = form = QFormLayout(verticalSpacing=4)
        form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        self._model_row = side_by_side(self.model, button("Folder…", "", self._choose_model))
        for label, field in {
            "Title": self.title,
            "Task": self.task,
            "Readers": self.readers,
            "Arms": self.design,
            "Washout": self.washout,
            "Model": self._model_row,
            "Aided arm": self.suggestions,
            "Clinical": side_by_side(self.clinical, self.clinical_arms),
            "Figure of merit": self.fom,
            "Margin": self.margin,
            "Rating scale": side_by_side(self.lowest, self.highest, self.pirads),
            "Case score": self.case_score,
            "A case is called": self.positive_from,
            "A mark hits": side_by_side(self.within, self.of),
            "Subgroups": self.subgroups,
            "Order seed": self.seed,
        }.items():
            form.addRow(label, field)
        column(self, form)

    def _follow_design(self) -> None:
        design = self.design.currentData()
        self._form.setRowVisible(self.washout, design == "counterbalanced")
        for field in (self._model_row, self.suggestions, self.margin):
            self._form.setRowVisible(field, design != "unaided")
        self.clinical_arms.setVisible(design != "unaided")
        for end in (self.lowest, self.highest):
            end.setHidden(self.pirads.isChecked())

    def _choose_model(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Choose a model folder"):
            self.use_model(Path(name))
