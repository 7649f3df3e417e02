"""The selected lesion's PI-RADS v2.1 form. The reader gives the scores; no model's enters it."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QSizePolicy, QWidget

from lesionlens.engine.errors import InputError
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.overall import category_of, index_lesion_id
from lesionlens.engine.lesions.pirads import Contrast, Level, PiradsScores, Score, Side, Zone
from lesionlens.engine.lesions.rulers import length_across_mm
from lesionlens.engine.lesions.sectors import without_contradiction
from lesionlens.viewer import theme
from lesionlens.viewer.controllers import scoring
from lesionlens.viewer.docks.choice import SUGGESTED, Choice
from lesionlens.viewer.docks.forms import STRETCH, NumberBox, button, column, connect_all, row
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_SCORES: dict[Score, str] = {1: "1", 2: "2", 3: "3", 4: "4", 5: "5", "X": "X"}
_X = "Missing or inadequate"
_ACCEPTED_SIZE = f"QLineEdit {{ placeholder-text-color: {theme.TEXT}; }}"
_SUGGESTED_SIZE = f"QLineEdit {{ {SUGGESTED} placeholder-text-color: {theme.ACCENT}; }}"
_CAME_FIRST = {
    None: "",
    "score": "Scored before any model was shown.",
    "model": "A model was shown before the score.",
}


class PiradsDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self.heading = plain_label(tone="heading", wrap=False)
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.reason = plain_label(tone="muted")
        self.reason.setMinimumHeight(2 * self.reason.fontMetrics().lineSpacing())
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.zone: Choice[Zone] = Choice(
            {"peripheral": "PZ", "transition": "TZ"},
            {"peripheral": "Peripheral zone: DWI leads", "transition": "Transition zone: T2 leads"},
        )
        self.side: Choice[Side] = Choice({"right": "Right", "midline": "Midline", "left": "Left"})
        self.level: Choice[Level] = Choice({"base": "Base", "mid-gland": "Mid", "apex": "Apex"})
        self.t2: Choice[Score] = Choice(_SCORES, {"X": _X})
        self.dwi: Choice[Score] = Choice(_SCORES, {"X": _X})
        self.dce: Choice[Contrast] = Choice(
            {"negative": "Negative", "positive": "Positive", "X": "X"}, {"X": _X}
        )
        self.size_mm = NumberBox()
        self.size_mm.setAccessibleName("Size in millimetres")
        self.size_mm.setToolTip(
            "The outline's largest axial diameter, until you give your own: on ADC in the "
            "peripheral zone,\non T2 in the transition zone. From 15 mm, a 4 is a 5."
        )
        self.ruler = button("Ruler", "Take the size from a ruler across it", self._take_ruler)
        self.accept = button(
            "Accept",
            "Accept the suggested side, level, zone, sectors and size (Y)",
            lambda: scoring.accept_suggestions(state),
        )
        self.extension = QCheckBox("Extends beyond the gland")
        self.index = QCheckBox("Index")
        self.index.setToolTip("The index lesion. Unless you choose, PI-RADS' rule does.")
        self._form = QWidget()
        self._lay_out()

        choices = self.zone, self.side, self.level, self.t2, self.dwi, self.dce
        connect_all(self._score, *(each.changed for each in choices))
        connect_all(self._score, self.size_mm.entered, self.extension.clicked)
        self.index.clicked.connect(self._set_index)
        connect_all(
            self._refresh,
            state.exam_changed,
            state.findings_changed,
            state.selected_id_changed,
            state.measurements_changed,
        )
        self._refresh()

    def _lay_out(self) -> None:
        place = row(self.side, self.level)
        place.setSpacing(8)
        place.setStretch(0, 7)
        place.setStretch(1, 5)
        size = row(self.zone, self.size_mm, plain_label("mm", wrap=False), self.ruler, self.accept)
        self.zone.setMinimumWidth(70)
        sequences: dict[str, QWidget] = {"T2": self.t2, "DWI": self.dwi, "DCE": self.dce}
        scores = QGridLayout()
        scores.setVerticalSpacing(2)
        scores.setColumnStretch(1, 1)
        for line, (name, each) in enumerate(sequences.items()):
            scores.addWidget(plain_label(name, wrap=False), line, 0)
            scores.addWidget(each, line, 1)
        column(self._form, place, size, scores, row(self.extension, self.index), spacing=3)
        # The text that grows comes after the buttons, so that no button moves under the mouse.
        column(
            self, self.heading, self._form, self.reason, STRETCH, margins=(4, 2, 4, 0), spacing=3
        )

    def _score(self) -> None:
        if (lesion := self._state.selected) is None:
            return
        scores = replace(
            lesion.pirads or PiradsScores(),
            zone=self.zone.value,
            side=self.side.value,
            level=self.level.value,
            t2=self.t2.value,
            dwi=self.dwi.value,
            dce=self.dce.value,
            extension=self.extension.isChecked(),
            diameter_mm=self.size_mm.value,
        )
        typing = ("size", lesion.id) if self.sender() is self.size_mm else None
        scores = without_contradiction(scores)
        if why := scoring.score(self._state, scores, "score lesion", gesture=typing):
            self._refresh()
            self.reason.setText(why)

    def _take_ruler(self) -> None:
        state, chosen = self._state, self._state.selected_ruler
        if lesion := state.selected:
            rulers = (*state.findings.rulers, chosen) if chosen else state.findings.rulers
            try:
                self.size_mm.show_value(length_across_mm(lesion, rulers))
            except InputError as error:
                self.reason.setText(str(error))
            else:
                self._score()

    def _set_index(self, is_index: bool) -> None:
        if lesion := self._state.selected:
            findings = self._state.findings.with_lesion(lesion.kept())
            chosen = replace(findings, index_lesion_id=lesion.id if is_index else None)
            self._state.edit(chosen, "choose index lesion")

    def _refresh(self) -> None:
        state, lesion = self._state, self._state.selected
        pending = scoring.pending_suggestions(state)
        scores, suggested = (lesion and lesion.pirads) or PiradsScores(), pending or PiradsScores()
        self._form.setVisible(scoring.is_prostate(state))
        self._form.setEnabled(scoring.may_score(state) and lesion is not None)
        self.zone.show_value(scores.zone, suggested.zone)
        self.side.show_value(scores.side, suggested.side)
        self.level.show_value(scores.level, suggested.level)
        self.t2.show_value(scores.t2)
        self.dwi.show_value(scores.dwi)
        self.dce.show_value(scores.dce)
        self._show_size(lesion, is_suggested=pending is not None and scores.diameter_mm is None)
        self.accept.setEnabled(pending is not None)
        self.extension.setChecked(scores.extension)
        index_id = index_lesion_id(state.findings, state.measurements)
        self.index.setChecked(lesion is not None and lesion.id == index_id)
        self.heading.setToolTip(
            _CAME_FIRST[lesion.came_first] if lesion and lesion.is_scored else ""
        )
        heading, reason = self._verdict(lesion)
        if suggested.zone and not scores.zone:
            reason = "The dashed entries are suggestions. Accept them (Y), or choose your own."
        self.heading.setText(heading)
        self.reason.setText(reason)

    def _show_size(self, lesion: Lesion | None, *, is_suggested: bool) -> None:
        """An accepted size is still the outline's, and follows it."""
        measured = self._state.measurements.get(lesion.id) if lesion else None
        outline_mm = measured and measured.size_mm
        self.size_mm.show_value(lesion.pirads.diameter_mm if lesion and lesion.pirads else None)
        self.size_mm.setPlaceholderText(f"{outline_mm:.1f}" if outline_mm else "")
        style = _SUGGESTED_SIZE if is_suggested and outline_mm else _ACCEPTED_SIZE
        if style != self.size_mm.styleSheet():
            self.size_mm.setStyleSheet(style)

    def _verdict(self, lesion: Lesion | None) -> tuple[str, str]:
        state = self._state
        if not scoring.is_prostate(state):
            return "PI-RADS is for prostate MRI.", ""
        if lesion is None:
            is_signed = state.findings.signature is not None
            return "The report is signed." if is_signed else "Click a lesion to score it.", ""
        if lesion.id not in state.measurements:
            return "PI-RADS …", ""
        scored = category_of(lesion, state.measurements)
        return str(scored), scored.reason
