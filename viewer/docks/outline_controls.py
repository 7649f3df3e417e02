"""The slider, rule and bounding box that redo the selected lesion's one-click outline."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QSlider, QWidget

from lesionlens.engine.imaging import Role
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline_settings import (
    STANDARD_THRESHOLDS,
    OutlineSettings,
    Threshold,
)
from lesionlens.viewer.controllers.outlining import LANE, outline_work
from lesionlens.viewer.docks.forms import NumberBox, ignore_wheel, row, tight_form
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_CHANNEL = "outline again"
_STEPS = 20
_FIRST_BOX_MM = 30.0


class OutlineControls(QWidget):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget) -> None:
        super().__init__(parent)  # or showing itself would open a window
        self._state, self._jobs = state, jobs
        self._drag: object = None
        self._thresholds: list[Threshold | None] = []
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(-_STEPS, _STEPS)
        self.slider.setPageStep(2)
        self.slider.setTickInterval(_STEPS)
        self.slider.setTickPosition(QSlider.TickPosition.TicksBelow)
        self.slider.setToolTip("Shrink or grow the outline. The middle is the rule as it stands.")
        self.rule = QComboBox(placeholderText="By the slider")
        self.rule.setMinimumWidth(90)
        self.rule.setToolTip("Where the outline ends")
        self.boxed = QCheckBox("Box")
        self.boxed.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.boxed.setToolTip("Keep the outline inside a cube around the click")
        self.box = NumberBox("mm")
        self.box.setFixedWidth(44)
        self.box.setToolTip("The cube's side: 10 mm or more")
        ignore_wheel(self.slider)
        ignore_wheel(self.rule)
        less, more = (plain_label(text, tone="muted", wrap=False) for text in ("Shrink", "Grow"))
        form = tight_form(self)
        form.addRow(row(less, self.slider, more))
        limits = row(self.rule, self.boxed, self.box)
        limits.addStretch()
        form.addRow(limits)

        self.slider.sliderPressed.connect(self._begin_drag)
        self.slider.valueChanged.connect(self._resize)
        self.rule.activated.connect(self._choose_rule)
        self.boxed.clicked.connect(self._switch_box)
        self.box.entered.connect(self._enter_box)
        for signal in (state.findings_changed, state.selected_id_changed, state.exam_changed):
            signal.connect(self._refresh)
        self._refresh()

    def _begin_drag(self) -> None:
        self._drag = object()

    def _resize(self, position: int) -> None:
        if settings := self._settings():
            gesture = self._drag if self.slider.isSliderDown() else None
            self._redo(replace(settings, grow=position / _STEPS), gesture)

    def _choose_rule(self, index: int) -> None:
        if settings := self._settings():
            chosen = self._thresholds[index]
            threshold = chosen or settings.threshold
            self._redo(replace(settings, threshold=threshold, on_ct=chosen is None, grow=0.0))

    def _switch_box(self, boxed: bool) -> None:
        self.box.show_value(_FIRST_BOX_MM if boxed else None)
        self._enter_box()

    def _enter_box(self) -> None:
        box_mm = self.box.value
        # A single digit is only the beginning of a number.
        if (settings := self._settings()) and (box_mm is None or box_mm >= 10):
            self._redo(replace(settings, box_mm=box_mm))

    def _settings(self) -> OutlineSettings | None:
        lesion = self._state.selected
        return lesion.settings if lesion else None

    def _redo(self, settings: OutlineSettings, gesture: object = None) -> None:
        exam, lesion = self._state.exam, self._state.selected
        if exam and lesion:
            self._jobs.submit(
                Job(
                    channel=_CHANNEL,
                    lane=LANE,
                    work=partial(outline_work, exam, lesion, settings, self._state.findings),
                    done=partial(self._redone, lesion, gesture),
                    failed=self._failed,
                )
            )

    def _redone(self, asked: Lesion, gesture: object, outlined: Lesion) -> None:
        findings = self._state.findings
        lesion = findings.lesion(asked.id)
        # The brush or an undo may have come in between.
        if lesion and lesion.settings is asked.settings:
            changed = findings.with_lesion(lesion.with_outline_of(outlined))
            self._state.edit(changed, "change outline", gesture=gesture)
        self._refresh()

    def _failed(self, message: str) -> None:
        self._state.problem.emit(message)
        self._refresh()

    def _refresh(self) -> None:
        exam, settings = self._state.exam, self._settings()
        self.setHidden(exam is None or settings is None)
        if exam is None or settings is None or self._jobs.is_running(_CHANNEL):
            return
        usable = (t for t in STANDARD_THRESHOLDS if t.kind == "percent" or Role.SUV in exam.volumes)
        self._thresholds = list(dict.fromkeys([*usable, settings.threshold]))
        self._thresholds += [None] * (Role.CT in exam.volumes or settings.on_ct)
        if not self.slider.isSliderDown():
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(settings.grow * _STEPS))
        self.boxed.setChecked(settings.box_mm is not None)
        self.box.show_value(settings.box_mm)
        names = [str(each or "Outline on CT") for each in self._thresholds]
        if names != [self.rule.itemText(index) for index in range(self.rule.count())]:
            self.rule.clear()
            self.rule.addItems(names)
        chosen = None if settings.on_ct else settings.threshold
        # The slider moves a PET threshold, so the list's one would no longer be true.
        self.rule.setCurrentIndex(
            -1 if chosen and settings.grow else self._thresholds.index(chosen)
        )
        self.rule.setVisible(exam.kind == "petct")
