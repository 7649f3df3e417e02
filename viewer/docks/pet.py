"""The PET dock: the total burden, the kind of SUV, and corrections to what that is made from."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QWidget

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.pet.header import SUV_KINDS, SuvInputs
from lesionlens.engine.imaging.pet.suv import Suv, is_quantitative, suv_of_study
from lesionlens.viewer import theme
from lesionlens.viewer.docks.forms import (
    STRETCH,
    Remark,
    button,
    choice_box,
    connect_all,
    scrolling_column,
    tight_form,
)
from lesionlens.viewer.docks.regions import Regions
from lesionlens.viewer.docks.uptake import Uptake
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label, plain_tip

_SEXES = {None: "Not stated", "F": "Female", "M": "Male", "O": "Other"}


@dataclass(frozen=True)
class _Number:
    """A field whose bounds are wide for a patient, and catch a value typed in another unit."""

    name: str
    unit: str
    least: float
    most: float
    scale: float = 1.0
    """The stored value over the shown one."""

    @property
    def label(self) -> str:
        return f"{self.name}, {self.unit}"

    def write(self, value: float, _: bool) -> str:
        return f"{value / self.scale:g}"

    def read(self, text: str, _: SuvInputs) -> float:
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}\D*", text):
            raise InputError(f"{text} could mean two things. Type it without the comma.")
        bare = text.lower().removesuffix(self.unit.lower())
        try:
            value = float(bare.replace(",", "."))
        except ValueError:
            value = None
        if value is None or not self.least <= value <= self.most:
            bounds = f"from {self.least:g} to {self.most:g}"
            raise InputError(f"Type the {self.name.lower()} in {self.unit}, {bounds}.")
        return value * self.scale


@dataclass(frozen=True)
class _Moment:
    """A field for a date and time. A time alone is taken within twelve hours of the scan."""

    label: str

    def write(self, value: datetime, hide_date: bool) -> str:
        return f"{value:%H:%M:%S}" if hide_date else f"{value:%Y-%m-%d %H:%M:%S}"

    def read(self, text: str, inputs: SuvInputs) -> datetime:
        *day, clock = text.split()
        near = inputs.scan_start or inputs.injected
        try:
            parts = [int(part) for part in clock.replace(".", ":").split(":")]
            hour, minute, second = parts if len(parts) == 3 else (*parts, 0)
            typed = time(hour, minute, second)
            if day or near is None:
                return datetime.combine(datetime.strptime(" ".join(day), "%Y-%m-%d"), typed)
        except (ValueError, OverflowError):
            raise InputError("Type a time as 2024-05-31 14:05, or as 14:05:30.") from None
        return _nearest(typed, near)


_FIELDS: dict[str, _Number | _Moment] = {
    "weight_kg": _Number("Weight", "kg", 0.01, 500),
    "height_cm": _Number("Height", "cm", 20, 260),
    "dose_mbq": _Number("Dose", "MBq", 0.1, 9999),
    "injected": _Moment("Injection"),
    "scan_start": _Moment("Scan start"),
    "half_life_s": _Number("Half-life", "min", 0.5, 10_000, scale=60),
}


class PetDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self.regions = Regions(state, jobs, self)
        self.uptake = Uptake(state, self.regions.staging.find_liver, self)
        self.about = plain_label()
        self.problem = Remark("warning")
        self.notes = Remark("muted")
        self.kind, self.sex = choice_box(SUV_KINDS), choice_box(_SEXES)
        self.fields = {key: QLineEdit(placeholderText="missing") for key in _FIELDS}
        self.revert = button("Use the header’s values", "Forget all corrections", self._revert)
        self._inputs = QWidget()
        form = tight_form(self._inputs)
        form.addRow("SUV by", self.kind)
        for key, field in self.fields.items():
            form.addRow(_FIELDS[key].label, field)
            field.editingFinished.connect(partial(self._correct, key))
            field.returnPressed.connect(field.clearFocus, Qt.ConnectionType.QueuedConnection)
        form.insertRow(3, "Sex", self.sex)
        scrolling_column(
            self,
            self.regions,
            self.uptake,
            self.about,
            self.problem,
            self._inputs,
            self.revert,
            self.notes,
            STRETCH,
        )
        self.kind.activated.connect(self._choose_kind)
        self.sex.activated.connect(self._choose_sex)
        connect_all(self._show, state.study_changed, state.choices_changed)
        self._show()

    @property
    def _suv(self) -> Suv | None:
        return suv_of_study(self._state.study) if self._state.study else None

    def _show(self) -> None:
        state, suv = self._state, self._suv
        study = state.study
        header = study.series_of(study.pet_ref).pet if study and study.pet_ref else None
        correctable = bool(suv and header and is_quantitative(header) and not state.blinding)
        self._inputs.setVisible(correctable)
        self.revert.setVisible(correctable and state.choices.suv.edits != SuvInputs())
        self.problem.say(f"No SUV. {suv.problem}" if suv and suv.problem else "")
        self.notes.say(*suv.notes if suv and not state.blinding else ())
        if suv is None or header is None:
            has_pet = study is not None and study.pet_ref is not None
            unknown = "This PET is not DICOM, so its tracer, dose and times are not known."
            self.about.setText(unknown if has_pet else "No PET is open.")
            return
        uptake = "not known" if suv.uptake_min is None else f"{suv.uptake_min:.0f} min"
        self.about.setText(
            f"Tracer: {header.tracer or 'not stated'}\nUptake time: {uptake}\n"
            f"Reconstruction: {header.reconstruction or 'not stated'}"
        )
        self._show_inputs(suv)

    def _show_inputs(self, suv: Suv) -> None:
        hidden = self._state.identity_hidden
        self.kind.setCurrentIndex(list(SUV_KINDS).index(self._state.choices.suv.kind))
        self.sex.setCurrentIndex(list(_SEXES).index(suv.inputs.sex))
        _mark(self.sex, _SEXES[suv.header_inputs.sex], suv.inputs.sex != suv.header_inputs.sex)
        for key, field in self.fields.items():
            used, stated = getattr(suv.inputs, key), getattr(suv.header_inputs, key)
            write: Callable[[Any, bool], str] = _FIELDS[key].write
            field.setText("" if used is None else write(used, hidden))
            _mark(field, "nothing" if stated is None else write(stated, hidden), used != stated)

    def _correct(self, key: str) -> None:
        """An emptied field goes back to the header's value."""
        field, suv = self.fields[key], self._suv
        # What is shown is rounded, so merely leaving a field must not count as a correction.
        if suv is None or not field.isModified():
            return
        field.setModified(False)
        text = field.text().strip()
        try:
            self._edit(suv, key, _FIELDS[key].read(text, suv.inputs) if text else None)
        except InputError as error:
            self._show()
            self.problem.say(f"Not changed. {error}")

    def _choose_sex(self, place: int) -> None:
        if suv := self._suv:
            self._edit(suv, "sex", list(_SEXES)[place])

    def _edit(self, suv: Suv, key: str, value: Any) -> None:
        edit = None if value == getattr(suv.header_inputs, key) else value
        self._settle(edits=replace(self._state.choices.suv.edits, **{key: edit}))

    def _choose_kind(self, place: int) -> None:
        self._settle(kind=list(SUV_KINDS)[place])

    def _revert(self) -> None:
        self._settle(edits=SuvInputs())

    def _settle(self, **changes: Any) -> None:
        choices = self._state.choices
        self._state.choices = replace(choices, suv=replace(choices.suv, **changes))
        self._show()


def _nearest(clock: time, moment: datetime) -> datetime:
    """The moment with this time of day that is closest to another, across midnight if need be."""
    same_day = datetime.combine(moment, clock)
    return same_day + timedelta(days=round((moment - same_day) / timedelta(days=1)))


def _mark(control: QWidget, stated: str, edited: bool) -> None:
    control.setStyleSheet(f"color: {theme.WARNING}" if edited else "")
    control.setToolTip(plain_tip(f"Edited. The header says: {stated}" if edited else ""))
