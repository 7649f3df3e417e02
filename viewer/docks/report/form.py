"""A draft's fields. Each change is a step that can be undone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QWidget

from lesionlens.engine.exports import text
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.lesions.overall import extension_of
from lesionlens.engine.lesions.report import SPREAD_NAMES, Quality, Spread
from lesionlens.engine.lesions.rulers import with_gland_diameter
from lesionlens.viewer.controllers import scoring
from lesionlens.viewer.docks.choice import Choice
from lesionlens.viewer.docks.forms import NumberBox, Remark, button, column, row, tight_form
from lesionlens.viewer.state import State

_DIAMETERS = {"Width": "Left to right", "AP": "Front to back", "Length": "Base to apex"}
_SPREADS: dict[Spread, str] = {"absent": "No", "equivocal": "Equivocal", "present": "Yes"}
_SPREAD_LABELS = dict(zip(SPREAD_NAMES, ("Extension", "Vesicles", "Nodes", "Bones"), strict=True))
_NEGATIVE_TIP = "No suspicious lesion, and the rest normal (F{})"


class TextBox(QPlainTextEdit):
    def __init__(self, hint: str, lines: int) -> None:
        super().__init__(placeholderText=hint, tabChangesFocus=True)
        self.setAccessibleName(hint)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 12)

    def show_text(self, shown: str) -> None:
        if self.toPlainText() != shown:
            with QSignalBlocker(self):
                self.setPlainText(shown)


class ReportForm(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.negative: Choice[int] = Choice(
            {1: "PI-RADS 1", 2: "PI-RADS 2"}, {n: _NEGATIVE_TIP.format(6 + n) for n in (1, 2)}
        )
        self.texts = {
            "indication": TextBox("Why the exam was made", 2),
            "technique": TextBox("Artefacts, preparation", 1),
            "other": TextBox("Other findings", 2),
        }
        self.impression = TextBox("Impression", 5)
        self.psa = NumberBox("ng/mL", digits=5)
        self.diameters = [NumberBox(name) for name in _DIAMETERS]
        self.ruler = button(
            "Ruler", "Take one from the last ruler. Its direction tells which.", self._take_ruler
        )
        self.gland = Remark()
        self.quality: Choice[Quality] = Choice(
            {"adequate": "Adequate", "limited": "Limited", "inadequate": "Inadequate"}
        )
        self.spread: dict[str, Choice[Spread]] = {name: Choice(_SPREADS) for name in SPREAD_NAMES}
        self.rest_normal = button(
            "The rest is normal",
            "Adequate images and no spread, wherever you have stated nothing else (Shift+Y)",
            partial(scoring.call_rest_normal, state),
        )
        self.switches = {
            "with_model": QCheckBox("Model's section"),
            "with_rulers": QCheckBox("Rulers"),
        }
        self._lay_out()

        self.negative.changed.connect(self._call_negative)
        self.impression.textChanged.connect(self._write_impression)
        for name, box in self.texts.items():
            box.textChanged.connect(partial(self._type, name))
        choices: dict[str, Choice[Any]] = {"quality": self.quality, **self.spread}
        for name, choice in choices.items():
            choice.changed.connect(partial(self._choose, name, choice))
        for name, switch in self.switches.items():
            switch.setToolTip("Whether the report includes this")
            switch.clicked.connect(lambda is_on, name=name: self._enter(name, is_on))
        for number in (*self.diameters, self.psa):
            number.entered.connect(self._enter_numbers)

    def _lay_out(self) -> None:
        self._form = form = tight_form(self)
        gland = QWidget()
        # A form does not give a wrapped text the height that it needs; a column does.
        column(gland, row(*self.diameters, self.ruler), self.gland, spacing=3)
        for box, direction in zip(self.diameters, _DIAMETERS.values(), strict=True):
            box.setToolTip(f"{direction}, in millimetres. Three count in place of the outline.")
        form.addRow("Negative", self.negative)
        form.addRow("Indication", self.texts["indication"])
        form.addRow("PSA", self.psa)
        form.addRow("Gland", gland)
        form.addRow("Quality", self.quality)
        for name, choice in self.spread.items():
            choice.setToolTip(SPREAD_NAMES[name])
            form.addRow(_SPREAD_LABELS[name], choice)
        form.addRow("", self.rest_normal)
        form.addRow("Technique", self.texts["technique"])
        form.addRow("Other", self.texts["other"])
        form.addRow(self.impression)
        form.addRow(row(*self.switches.values()))
        self._of_prostate = self.negative, self.psa, gland, *self.spread.values(), self.rest_normal

    def show_case(self, case: ExportedCase) -> None:
        findings, report = case.findings, case.findings.report
        for part in self._of_prostate:
            self._form.setRowVisible(part, case.exam.kind == "prostate")
        self.negative.show_value(report.negative)
        self.quality.show_value(report.quality)
        stated: dict[str, Any] = vars(report) | {"extension": extension_of(findings)}
        for name, choice in self.spread.items():
            choice.show_value(stated[name])
        for name, switch in self.switches.items():
            switch.setChecked(stated[name])
        self.rest_normal.setEnabled(report != report.otherwise_normal())
        typed = {box: stated[name] for name, box in self.texts.items()}
        for box, words in (typed | {self.impression: findings.impression}).items():
            # What names a hidden patient is shown without that, and so cannot be edited.
            shown = (
                words
                if box.hasFocus() and not box.isReadOnly()
                else case.censored(words, typed=True)
            )
            box.setReadOnly(shown != words)
            box.show_text(shown)
        if case.measured:
            self.impression.setPlaceholderText(f"Impression. Without one: {text.summary_of(case)}")
        values = (*findings.gland_mm, findings.psa_ng_ml)
        for number_box, value in zip((*self.diameters, self.psa), values, strict=True):
            number_box.show_value(value)
        self.gland.say(*_gland_lines(case))

    def _enter(self, name: str, value: Any, gesture: object = None) -> None:
        findings = self._state.findings
        report = replace(findings.report, **{name: value})
        self._state.edit(replace(findings, report=report), "edit the report", gesture=gesture)

    def _type(self, name: str) -> None:
        self._enter(name, self.texts[name].toPlainText(), gesture=name)

    def _choose(self, name: str, choice: Choice[Any]) -> None:
        self._enter(name, choice.value)
        if (
            name == "extension"
            and extension_of(self._state.findings) != self._state.findings.report.extension
        ):
            self._state.notice.emit("A lesion is ticked as extending beyond the gland.")

    def _call_negative(self) -> None:
        if (value := self.negative.value) is None:
            self._enter("negative", None)
        else:
            scoring.call_negative(self._state, 1 if value == 1 else 2)
            self.negative.show_value(self._state.findings.report.negative)

    def _write_impression(self) -> None:
        findings = replace(self._state.findings, impression=self.impression.toPlainText())
        self._state.edit(findings, "write impression", gesture="impression")

    def _enter_numbers(self) -> None:
        width, depth, length = (box.value or 0.0 for box in self.diameters)
        entered = replace(
            self._state.findings, gland_mm=(width, depth, length), psa_ng_ml=self.psa.value
        )
        self._state.edit(entered, "enter gland size or PSA", gesture=self.sender())

    def _take_ruler(self) -> None:
        state = self._state
        if ruler := state.selected_ruler or next(reversed(state.findings.rulers), None):
            state.edit(with_gland_diameter(state.findings, ruler), "enter gland size")
        else:
            state.notice.emit("Press R, and draw a ruler across the gland first.")


def _gland_lines(case: ExportedCase) -> Iterator[str]:
    if gland := case.gland:
        yield ", ".join(filter(None, (f"{gland.volume_ml:.1f} mL", gland.how)))
        if gland.psa_density:
            yield f"PSA density {gland.psa_density:.3f} ng/mL²"
    yield case.findings.gland_problem
    if not case.findings.gland_ml:
        yield from case.exam.gland_doubts
