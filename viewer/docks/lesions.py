"""The Lesions dock: the table, and the selected lesion in full."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QGridLayout,
    QLabel,
    QLineEdit,
    QMenu,
    QVBoxLayout,
    QWidget,
)

from lesionlens.engine.lesions.lesion import LESION_COLOURS, Lesion
from lesionlens.engine.lesions.pirads import category
from lesionlens.engine.lesions.wording import measurement_lines
from lesionlens.viewer.docks.anatomy import AnatomyPanel
from lesionlens.viewer.docks.forms import (
    Remark,
    button,
    row,
    scrolling_column,
)
from lesionlens.viewer.docks.lesion_table import LesionTable, swatch
from lesionlens.viewer.docks.outline_controls import OutlineControls
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.session import Result
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_OVERLAY = "An overlay: it is in no total and no report. Keep makes it a lesion."
_COLOUR_NAMES = ("Orange", "Sky blue", "Green", "Yellow", "Pink", "Vermilion", "Blue")


class LesionsDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self.hint = plain_label(tone="muted")
        self.anatomy = AnatomyPanel(state, self)
        self.table = LesionTable(state)
        self.warnings = Remark("warning")
        self.controls = OutlineControls(state, jobs, self)
        self.facts = Facts()
        self.keep = button("Keep", "Keep it when you click elsewhere (Enter)", state.keep_selected)
        self.delete = button("Delete", "Delete this lesion (Del)", state.delete_lesion)
        self.rename = button("Rename", "Or double-click its row", self.table.rename)
        self.colour = button("Colour", "Change its colour", self._offer_colours)
        self.colours = QMenu(self)
        for colour, name in zip(LESION_COLOURS, _COLOUR_NAMES, strict=True):
            self.colours.addAction(swatch(colour), name).setData(colour)
        self.pathology = QLineEdit(placeholderText="Pathology label, for training")

        self._selection = QWidget()
        parts = QVBoxLayout(self._selection)
        parts.setContentsMargins(0, 0, 0, 0)
        parts.setSpacing(3)
        parts.addLayout(row(self.keep, self.rename, self.colour, self.delete))
        # Warnings come and go while the slider is held, so they lie below it.
        for part in (self.controls, self.warnings, self.facts, self.pathology):
            parts.addWidget(part)
        column = scrolling_column(self)
        for whole in (
            self.anatomy,
            self.hint,
            self.table,
            self._selection,
        ):
            column.addWidget(whole)
        column.addStretch()

        self.colours.triggered.connect(self._recolour)
        self.pathology.textEdited.connect(self._label)
        for signal in (
            state.exam_changed,
            state.findings_changed,
            state.selected_id_changed,
            state.measurements_changed,
            state.results_changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _offer_colours(self) -> None:
        self.colours.popup(self.colour.mapToGlobal(self.colour.rect().bottomLeft()))

    def _recolour(self, action: QAction) -> None:
        if lesion := self._state.selected:
            changed = replace(lesion, colour=action.data())
            self._state.edit(self._state.findings.with_lesion(changed), "change colour")

    def _label(self, text: str) -> None:
        if lesion := self._state.selected:
            labelled = replace(lesion.kept(), pathology=text)
            findings = self._state.findings.with_lesion(labelled)
            self._state.edit(findings, "label pathology", gesture=("pathology", lesion.id))

    def _refresh(self) -> None:
        state, lesion, findings = self._state, self._state.selected, self._state.findings
        verb = "mark" if state.blinding else "outline"
        begin = f"Click a lesion in the images to {verb} it."
        self.hint.setText(begin if state.exam else "No study is open.")
        self.hint.setHidden(bool(findings.lesions))
        self.table.setVisible(bool(findings.lesions))
        self._selection.setVisible(lesion is not None)
        if lesion is None:
            return
        measured = state.measurements.get(lesion.id)
        is_draft = findings.signature is None
        self.keep.setEnabled(is_draft and not lesion.is_kept)
        for part in (self.rename, self.colour, self.delete):
            part.setEnabled(is_draft or not lesion.is_kept)
        self.keep.setText("Kept" if lesion.is_kept else "Keep")
        self.warnings.say(_OVERLAY * lesion.overlay, *(measured or lesion).warnings)
        self.pathology.setVisible(not state.blinding)
        if self.pathology.text() != lesion.pathology:
            self.pathology.setText(lesion.pathology)
        self.facts.setHidden(state.blinding is not None and lesion.mask is None)
        if measured is None:
            self.facts.show_pending()
            return
        lines = measurement_lines(measured)
        if lesion.pirads and (scored := category(lesion.pirads, measured.size_mm)).value:
            lines.append(("Score", str(scored)))
        self.facts.show_lines([*lines, *self._model_lines(lesion)])

    def _model_lines(self, lesion: Lesion) -> list[tuple[str, str]]:
        return [
            ("Model", f"{model}: {_in_brief(result)}")
            for (lesion_id, model), result in self._state.results.items()
            if lesion_id == lesion.id
        ]


class Facts(QWidget):
    """Lines of a name and a text that can be copied."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[str, str]] = []
        # A form does not give a wrapped text the height that it needs; a grid does.
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(3)
        self._grid.setColumnStretch(1, 1)
        self._labels: list[tuple[QLabel, QLabel]] = []

    def show_pending(self) -> None:
        """Take the old numbers away but keep their room, so that nothing jumps."""
        self.setMinimumHeight(self.height() if self.lines else 0)
        self._fill([(name, "…") for name, _ in self.lines])

    def show_lines(self, lines: list[tuple[str, str]]) -> None:
        self.setMinimumHeight(0)
        self._fill(lines)

    def _fill(self, lines: list[tuple[str, str]]) -> None:
        self.lines = lines
        while len(self._labels) < len(lines):
            name, text = plain_label(tone="muted", wrap=False), plain_label()
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            name.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._grid.addWidget(name, len(self._labels), 0)
            self._grid.addWidget(text, len(self._labels), 1)
            self._labels.append((name, text))
        for number, (name, text) in enumerate(self._labels):
            for label in (name, text):
                label.setVisible(number < len(lines))
            if number < len(lines):
                name.setText(lines[number][0])
                text.setText(_breaking_at_commas(lines[number][1]))


def _breaking_at_commas(text: str) -> str:
    """So that no line ends between a short value and its name."""
    parts = text.split(", ")
    return ", ".join(part.replace(" ", "\u00a0") if len(part) < 28 else part for part in parts)


def _in_brief(result: Result) -> str:
    prediction = result.prediction
    if prediction is None:
        return result.error or "…"
    if not prediction.reliable:
        return f"no verdict. {prediction.reasons[0]}"
    return f"{prediction.title}, {prediction.positive_probability:.2f}"
