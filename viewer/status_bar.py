"""The bottom line: the values at the cursor, what is running, and what the program is for."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar, QToolButton

from lesionlens.engine.imaging import Exam, Point, Role, Volume, format_point
from lesionlens.engine.imaging.windowing import format_unit, format_value
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label, plain_tip

_READ_ROLES = {
    Role.T2: "T2", Role.DWI: "DWI", Role.ADC: "ADC", Role.CT: "CT", Role.SUV: "", Role.PET: "PET",
    Role.IMAGE: "Value",
}  # fmt: skip
_NOTICE_MS = 8000


def readout(exam: Exam, point_mm: Point) -> str:
    """The position, and the value there of each main image as it is shown."""
    values = (
        _value_text(name, exam.aligned(role), point_mm)
        for role, name in _READ_ROLES.items()
        if role in exam.volumes
    )
    return " · ".join([format_point(point_mm), *values])


def _value_text(name: str, volume: Volume, point_mm: Point) -> str:
    value = volume.value_at(point_mm)
    if value is None:
        return f"{name or volume.unit} –"
    number = format_value(value, volume.unit)
    if not name:
        return f"{volume.unit} {number}"
    return f"{name} {number} {format_unit(volume.unit)}".rstrip()


class StatusBar(QStatusBar):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state, self._jobs = state, jobs
        self.readout = plain_label(wrap=False)
        self.notice = plain_label(tone="warning", wrap=False)
        self._activity = plain_label(tone="muted", wrap=False)
        self._purpose = plain_label(tone="muted", wrap=False)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedSize(120, 10)
        self.cancel = QToolButton()
        self.cancel.setText("Cancel")
        self._notice_timer = QTimer(self, singleShot=True, interval=_NOTICE_MS)

        # Text of any length must neither widen the window nor make it lay itself out again.
        for label in (self.readout, self.notice):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self.addWidget(label, 1)
        for widget in (self._activity, self._bar, self.cancel, self._purpose):
            self.addPermanentWidget(widget)
        self.setSizeGripEnabled(False)
        self.setFixedHeight(self.cancel.sizeHint().height() + 4)
        self.notice.hide()

        state.cursor_mm_changed.connect(self._show_values)
        state.exam_changed.connect(self._show_values)
        state.speed_changed.connect(self._show_purpose)
        state.blinding_changed.connect(self._show_purpose)
        state.notice.connect(self._show_notice)
        for signal in (state.study_changed, state.handed_over):
            signal.connect(self.notice.hide)
        jobs.activity_changed.connect(self._show_activity)
        self.cancel.clicked.connect(self._cancel)
        self._notice_timer.timeout.connect(self.notice.hide)
        self._show_purpose()
        self._show_activity()

    def _show_values(self) -> None:
        exam, cursor_mm = self._state.exam, self._state.cursor_mm
        self.readout.setText(readout(exam, cursor_mm) if exam and cursor_mm else "")

    def _show_purpose(self) -> None:
        speed = "" if self._state.blinding else self._state.speed
        self._purpose.setText(" · ".join(filter(None, [speed, "Research use only "])))

    def _show_notice(self, text: str) -> None:
        text = self._state.discreet(text)
        self.notice.setText(text)
        self.notice.setToolTip(plain_tip(text))
        self.notice.show()
        self._notice_timer.start()

    def _show_activity(self) -> None:
        activity = self._jobs.activity
        for widget in (self._activity, self._bar, self.cancel):
            widget.setVisible(activity is not None)
        if activity:
            self._activity.setText(activity.text)
            self._bar.setRange(0, activity.total)
            self._bar.setValue(activity.done)

    def _cancel(self) -> None:
        if activity := self._jobs.activity:
            self._jobs.cancel(activity.channel)
