"""The PI-RADS v2.1 form. The reader gives the scores; no model's output enters it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Generic, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QToolButton, QWidget

from lesionlens.engine.lesions.gland_volume import gland_volume
from lesionlens.engine.lesions.pirads import (
    Contrast,
    Level,
    PiradsScores,
    Score,
    Side,
    Zone,
    category,
)
from lesionlens.engine.lesions.side import why_not_on
from lesionlens.viewer import theme
from lesionlens.viewer.docks.forms import (
    NumberBox,
    Remark,
    row,
    scrolling_column,
    tight_form,
)
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_T = TypeVar("_T")
_SCORES: dict[Score, str] = {1: "1", 2: "2", 3: "3", 4: "4", 5: "5", "X": "X"}
_DIAMETERS = {"Width": "Left to right", "AP": "Front to back", "Length": "Base to apex"}
_CAME_FIRST = {
    None: "",
    "score": "Scored before any model was shown.",
    "model": "A model was shown before the score.",
}


class Choice(QWidget, Generic[_T]):
    """A row of buttons of which one or none is down. Pressing that one again clears the choice."""

    changed = Signal()

    def __init__(self, texts: Mapping[_T, str]) -> None:
        super().__init__()
        self.value: _T | None = None
        self.buttons = {value: QToolButton() for value in texts}
        for value, each in self.buttons.items():
            each.setText(texts[value])
            each.setCheckable(True)
            each.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            each.setToolTip("Missing or inadequate" if value == "X" else "")
            each.clicked.connect(self._pressed)
        self.setStyleSheet(f"QToolButton {{ padding: 1px; border: 1px solid {theme.BORDER}; }}")
        self.setLayout(layout := row(*self.buttons.values()))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)

    def show_value(self, shown: _T | None) -> None:
        self.value = shown
        for value, each in self.buttons.items():
            each.setChecked(value == shown)

    def _pressed(self) -> None:
        down = (value for value, each in self.buttons.items() if each.isChecked())
        self.show_value(next((value for value in down if value != self.value), None))
        self.changed.emit()


class PiradsDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self.heading = plain_label(tone="heading")
        self.reason = plain_label(tone="muted")
        self.reason.setMinimumHeight(2 * self.reason.fontMetrics().lineSpacing() + 2)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.zone: Choice[Zone] = Choice({"peripheral": "Peripheral", "transition": "Transition"})
        self.side: Choice[Side] = Choice({"right": "Right", "midline": "Midline", "left": "Left"})
        self.level: Choice[Level] = Choice({"base": "Base", "mid-gland": "Mid", "apex": "Apex"})
        self.t2, self.dwi = Choice(_SCORES), Choice(_SCORES)
        self.dce: Choice[Contrast] = Choice(
            {"negative": "Negative", "positive": "Positive", "X": "X"}
        )
        self.size_mm = NumberBox("As outlined")
        self.size_mm.setToolTip(
            "Your own largest diameter: on ADC in the peripheral zone, on T2 in the transition "
            "zone.\nIt counts in place of the outline's. From 15 mm, a 4 is a 5."
        )
        self.extension = QCheckBox("Extends beyond the gland")
        self.index = QCheckBox("Index lesion")
        self.order = plain_label(tone="muted")
        self.diameters = [NumberBox(name) for name in _DIAMETERS]
        self.psa = NumberBox(digits=5)
        self.gland = Remark()
        self._scoring, self._gland_form = QWidget(), QWidget()
        self._lay_out()

        for choice in (self.zone, self.side, self.level, self.t2, self.dwi, self.dce):
            choice.changed.connect(self._score)
        self.size_mm.entered.connect(self._score)
        self.extension.clicked.connect(self._score)
        self.index.clicked.connect(self._set_index)
        for box in (*self.diameters, self.psa):
            box.entered.connect(self._enter_gland)
        for signal in (
            state.exam_changed,
            state.findings_changed,
            state.selected_id_changed,
            state.measurements_changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _lay_out(self) -> None:
        form = tight_form(self._scoring)
        form.addRow("Zone", self.zone)
        form.addRow("Side", self.side)
        form.addRow("Level", self.level)
        form.addRow("T2", self.t2)
        form.addRow("DWI", self.dwi)
        form.addRow("Contrast", self.dce)
        form.addRow("Size, mm", self.size_mm)
        for part in (self.extension, self.index):
            form.addRow(part)
        for box, direction in zip(self.diameters, _DIAMETERS.values(), strict=True):
            box.setToolTip(f"{direction}, in millimetres")
        form = tight_form(self._gland_form)
        form.addRow("Gland, mm", row(*self.diameters))
        form.addRow("PSA, ng/mL", self.psa)
        form.addRow(self.gland)
        column = scrolling_column(self)
        # The texts that grow come after the buttons, so that no button moves under the mouse.
        for whole in (self.heading, self._scoring, self.reason, self._gland_form, self.order):
            column.addWidget(whole)
        column.addStretch()

    def _score(self) -> None:
        state, lesion = self._state, self._state.selected
        if lesion is None or state.exam is None or state.blinding:
            return
        is_new = self.side.value != (lesion.pirads and lesion.pirads.side)
        if is_new and (why := why_not_on(self.side.value, lesion, state.exam)):
            self._refresh()
            self.reason.setText(why)
            return
        scores = PiradsScores(
            zone=self.zone.value,
            side=self.side.value,
            level=self.level.value,
            t2=self.t2.value,
            dwi=self.dwi.value,
            dce=self.dce.value,
            extension=self.extension.isChecked(),
            diameter_mm=self.size_mm.value,
        )
        # Before the edit, which may bring a hidden model's result into view.
        if replace(lesion, pirads=scores).is_scored:
            state.note_first(lesion.id, "score")
        scored = replace((state.selected or lesion).kept(), pirads=scores)
        typing = ("size", lesion.id) if self.sender() is self.size_mm else None
        state.edit(state.findings.with_lesion(scored), "score lesion", gesture=typing)

    def _set_index(self, is_index: bool) -> None:
        if lesion := self._state.selected:
            findings = self._state.findings.with_lesion(lesion.kept())
            chosen = replace(findings, index_lesion_id=lesion.id if is_index else None)
            self._state.edit(chosen, "choose index lesion")

    def _enter_gland(self) -> None:
        width, depth, length = (box.value or 0.0 for box in self.diameters)
        entered = replace(
            self._state.findings,
            gland_mm=(width, depth, length),
            psa_ng_ml=self.psa.value,
        )
        self._state.edit(entered, "enter gland size or PSA", gesture=self.sender())

    def _refresh(self) -> None:
        exam, lesion = self._state.exam, self._state.selected
        is_prostate = exam is not None and exam.kind == "prostate" and not self._state.blinding
        self._scoring.setVisible(is_prostate)
        self._scoring.setEnabled(is_prostate and lesion is not None)
        self._gland_form.setVisible(is_prostate)
        self._gland_form.setEnabled(is_prostate)
        self._show_gland()
        scores = (lesion and lesion.pirads) or PiradsScores()
        self.zone.show_value(scores.zone)
        self.side.show_value(scores.side)
        self.level.show_value(scores.level)
        self.t2.show_value(scores.t2)
        self.dwi.show_value(scores.dwi)
        self.dce.show_value(scores.dce)
        self.size_mm.show_value(scores.diameter_mm)
        self.extension.setChecked(scores.extension)
        self.index.setChecked(bool(lesion and lesion.id == self._state.findings.index_lesion_id))
        self.order.setText(_CAME_FIRST[lesion.came_first] if lesion and lesion.is_scored else "")
        self.reason.setText("")
        if not is_prostate:
            self.heading.setText("PI-RADS is for prostate MRI.")
        elif lesion is None:
            self.heading.setText("Click a lesion to score it.")
        elif (measured := self._state.measurements.get(lesion.id)) is None:
            # The size can turn a 4 into a 5, so there is no category without it.
            self.heading.setText(f"{lesion.name}: …")
        else:
            scored = category(scores, measured.size_mm)
            self.heading.setText(f"{lesion.name}: {scored if scored.value else 'no category'}")
            at = (
                f" Suggested: {measured.location}." if measured.location and not scores.zone else ""
            )
            self.reason.setText(scored.reason + at)

    def _show_gland(self) -> None:
        findings = self._state.findings
        values = (*findings.gland_mm, findings.psa_ng_ml)
        for box, value in zip((*self.diameters, self.psa), values, strict=True):
            box.show_value(value)
        gland = gland_volume(exam, findings) if (exam := self._state.exam) else None
        parts = [f"Gland {gland.volume_ml:.1f} mL"] if gland else []
        parts += [gland.how] if gland and gland.how else []
        if gland and gland.psa_density is not None:
            parts.append(f"PSA density {gland.psa_density:.3f} ng/mL²")
        self.gland.say(findings.gland_problem or ", ".join(parts))
