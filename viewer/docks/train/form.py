"""The choices of a run: the cohort, the preset, and the options that few will need."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QMenu,
    QPushButton,
    QSpinBox,
    QToolButton,
    QWidget,
)

from lesionlens.engine.cohorts.presets import PRESETS, Preset
from lesionlens.engine.models.classifier.recipe import RECIPES
from lesionlens.engine.progress import Progress
from lesionlens.engine.training.settings import Settings
from lesionlens.viewer.docks.forms import TABLE_PATTERNS, button, choice_box, count_box, tight_form
from lesionlens.viewer.docks.train.request import TrainRequest
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.theme import plain_tip

_SHEETS = f"Tables ({TABLE_PATTERNS})"
_TABLES = f"Cohort tables ({TABLE_PATTERNS} *.npz)"
_MOST = 100_000
_LABELLED = "The lesions labelled in the viewer"
_METHODS = {"": "The preset's", "classtta": "ClassTTA", "byol": "BYOL, then ClassTTA"}
_SCHEDULES = {
    "": "The one that fits this computer",
    "short": "Short: minutes on a CPU",
    "article": "The articles': needs a GPU",
}
_Field = QComboBox | QLineEdit | QSpinBox
"""Holds the text of one command-line option."""


class Form(QWidget):
    edited = Signal()
    """Not for the name, which changes nothing that a check finds."""
    refused = Signal(str)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self._cohort: str | None = None
        self._sheet = ""
        self._identity_hidden = False
        self.preset = choice_box({preset.name: preset.title for preset in PRESETS.values()})
        self.source = QPushButton()
        self.source.setMinimumWidth(40)
        sources = QMenu(self.source)
        sources.addAction("A table with a row for each lesion…", self._choose_table)
        sources.addAction("A folder of patients, and a label sheet…", self._choose_folder)
        sources.addAction(_LABELLED, self.use_labelled)
        self.source.setMenu(sources)
        self.sheet = button("", "", self._choose_sheet)
        self.name = QLineEdit()
        self.id_column, self.label_column = choice_box({}), choice_box({})
        self.fields: dict[str, _Field] = {
            "preset": self.preset,
            "id-column": self.id_column,
            "label-column": self.label_column,
        }
        self.imagenet = QCheckBox("Start from ImageNet weights (a download)")
        self.others = _text("Any others of lesionlens train: --repeats 3")
        self.options = self._options()
        self.more = QToolButton()
        self.more.setText("Options")
        self.more.setCheckable(True)
        self.more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._rows = tight_form(self)
        self._rows.addRow("Preset", self.preset)
        self._rows.addRow("Cohort", self.source)
        self._rows.addRow("Label sheet", self.sheet)
        self._rows.addRow("Patient id", self.id_column)
        self._rows.addRow("Label", self.label_column)
        self._rows.addRow("Model's name", self.name)
        self._rows.addRow(self.more)
        self._rows.addRow(self.options)
        for box in (*self.fields.values(), self.others):
            changed = box.currentIndexChanged if isinstance(box, QComboBox) else box.textChanged
            changed.connect(self.edited)
        self.imagenet.toggled.connect(self.edited)
        self.preset.currentIndexChanged.connect(self._show)
        self.more.toggled.connect(self._show)
        self._show()

    @property
    def request(self) -> TrainRequest | None:
        """None until the cohort is fully described."""
        options = {name: _value_of(field) for name, field in self.fields.items()}
        has_columns = options["id-column"] and options["label-column"]
        if self._cohort is None or (self._sheet and not has_columns):
            return None
        options |= {"labels": self._sheet, "start": "imagenet" * self.imagenet.isChecked()}
        return TrainRequest(
            name=self.name.text().strip() or self.name.placeholderText(),
            cohort=self._cohort,
            options={name: value for name, value in options.items() if value},
            others=self.others.text(),
        )

    @property
    def has_cohort(self) -> bool:
        return self._cohort is not None

    def choose_preset(self, name: str) -> None:
        _set_value(self.preset, name)

    def use_table(self, path: Path) -> None:
        self._use(str(path.absolute()), "")

    def use_labelled(self) -> None:
        self._use("", "")

    def use_folder(self, folder: Path, sheet: Path) -> None:
        self._use(str(folder.absolute()), str(sheet.absolute()))
        self._read_headers()

    def fill(self, request: TrainRequest) -> None:
        self._use(request.cohort, request.options.get("labels", ""))
        options = {"preset": "custom", **request.options}
        for name, field in self.fields.items():
            _set_value(field, options.get(name, ""))
        self.imagenet.setChecked("start" in request.options)
        self.name.setText(request.name)
        self.others.setText(request.others)
        if self._sheet:
            self._read_headers(options["id-column"], options["label-column"])

    def hide_identity(self, hidden: bool) -> None:
        self._identity_hidden = hidden
        self._show()

    @property
    def chosen_preset(self) -> Preset:
        return PRESETS[self.preset.currentData()]

    def _options(self) -> QWidget:
        recipes = {"": "Those that suit the images", **{name: name for name in RECIPES}}
        options = QWidget()
        rows = tight_form(options)
        for name, title, field in (
            ("positive", "Positive labels", _text("Where they are not obvious: T3; T4")),
            ("classes", "Classes", _text("With the Custom preset, positive last: A,B,C")),
            ("method", "Method", choice_box(_METHODS)),
            ("baseline", "Clinical columns", _text("Baselines to compare with: age; smoking")),
            ("schedule", "Schedule", choice_box(_SCHEDULES)),
            ("backbone", "Backbone", _text("The schedule's, or a timm name")),
            ("recipe", "Patches", choice_box(recipes)),
            ("channels", "Only these roles", _text("For an ablation: ct")),
            ("folds", "Folds", count_box(Settings.folds, 2, _MOST)),
            ("epochs", "Epochs", _epochs()),
            ("pretrain-epochs", "BYOL epochs", _epochs()),
        ):
            self.fields[name] = field
            rows.addRow(title, field)
        rows.addRow("Other options", self.others)
        rows.addRow(self.imagenet)
        return options

    def _use(self, cohort: str, sheet: str) -> None:
        self._jobs.cancel("label sheet")
        self._cohort, self._sheet = cohort, sheet
        self.id_column.clear()
        self.label_column.clear()
        self._show()
        self.edited.emit()

    def _read_headers(self, *chosen: str) -> None:
        job = Job(
            channel="label sheet",
            work=partial(_headers, Path(self._sheet), self.chosen_preset),
            done=lambda found: self._list_headers(found[0], chosen or found[1]),
            failed=self.refused.emit,
        )
        self._jobs.submit(job)

    def _list_headers(self, headers: list[str], chosen: tuple[str, ...]) -> None:
        for box, header in zip((self.id_column, self.label_column), chosen, strict=True):
            box.setPlaceholderText("Choose a column")
            for each in headers:
                box.addItem(each, each)
            _set_value(box, header)

    def _show(self) -> None:
        for shown, path, empty in (
            (self.source, self._cohort, _LABELLED if self.has_cohort else "Choose…"),
            (self.sheet, self._sheet, ""),
        ):
            hidden = self._identity_hidden  # a folder may be named after a patient
            name = ("Chosen" if hidden else Path(path).name) if path else empty
            shown.setText(name.replace("&", "&&"))
            shown.setToolTip("" if hidden else plain_tip(path or ""))
        for field in (self.sheet, self.id_column, self.label_column):
            self._rows.setRowVisible(field, bool(self._sheet))
        self.name.setPlaceholderText(f"our-{self.chosen_preset.name}")
        is_open = self.more.isChecked()
        self.more.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)
        self.options.setVisible(is_open)

    def _choose_table(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Choose the cohort table", "", _TABLES)[0]:
            self.use_table(Path(name))

    def _choose_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Choose the folder of patients"):
            self._choose_sheet_for(name)

    def _choose_sheet(self) -> None:
        self._choose_sheet_for(self._cohort or "")

    def _choose_sheet_for(self, folder: str) -> None:
        if name := QFileDialog.getOpenFileName(self, "Choose the label sheet", folder, _SHEETS)[0]:
            self.use_folder(Path(folder), Path(name))


def _text(placeholder: str) -> QLineEdit:
    return QLineEdit(placeholderText=placeholder)


def _epochs() -> QSpinBox:
    box = count_box(0, 0, _MOST)
    box.setSpecialValueText("The schedule's")
    return box


def _value_of(field: _Field) -> str:
    if isinstance(field, QComboBox):
        return field.currentData() or ""
    return field.text().strip() if isinstance(field, QLineEdit) else str(field.value() or "")


def _set_value(field: _Field, value: str) -> None:
    if isinstance(field, QComboBox):
        field.setCurrentIndex(field.findData(value))
    elif isinstance(field, QLineEdit):
        field.setText(value)
    elif value or not field.minimum():
        field.setValue(int(value or 0))


def _headers(path: Path, preset: Preset, progress: Progress) -> tuple[list[str], tuple[str, str]]:
    """All of a sheet's, and those that seem to be the id's and the label's."""
    from lesionlens.engine.cohorts.label_sheet import likely_columns
    from lesionlens.engine.tables import read_table

    table = read_table(path)
    return list(table.columns), likely_columns(table, preset.label_headers)
