"""The fields of a search."""

from datetime import date, timedelta

from PySide6.QtCore import QDate
from PySide6.QtWidgets import QComboBox, QDateEdit, QGridLayout, QLabel, QLineEdit, QWidget

from lesionlens.engine.archive.query import Query
from lesionlens.viewer.settings import open_settings

_BETWEEN = "Between"
_DAYS_BACK = {"Any date": None, "Today": 0, "Since yesterday": 1, "7 days": 6, "30 days": 29}


class SearchForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.patient_id = QLineEdit(placeholderText="Exact, or with *")
        self.patient_name = QLineEdit(placeholderText="Family name first")
        self.accession = QLineEdit()
        self.description = QLineEdit(placeholderText="Any part")
        self.modality = QComboBox()
        self.modality.addItems(["Any", "MR", "PT", "CT"])
        self.period = QComboBox()
        self.period.addItems([*_DAYS_BACK, _BETWEEN])
        self.since, self.until = QDateEdit(QDate.currentDate()), QDateEdit(QDate.currentDate())
        for each in (self.since, self.until):
            each.setDisplayFormat("yyyy-MM-dd")
            each.setCalendarPopup(True)
        fields: dict[str, QWidget] = {
            "Patient &ID": self.patient_id,
            "&Name": self.patient_name,
            "A&ccession": self.accession,
            "&Description": self.description,
            "&Modality": self.modality,
            "Da&te": self.period,
            "From": self.since,
            "To": self.until,
        }
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for number, (text, field) in enumerate(fields.items()):
            label, (line, place) = QLabel(text), divmod(number, 4)
            label.setBuddy(field)
            grid.addWidget(label, line, 2 * place)
            grid.addWidget(field, line, 2 * place + 1)
            grid.setColumnStretch(2 * place + 1, 1)
        self.period.currentIndexChanged.connect(self._follow_period)
        stored = open_settings()
        for name, box in (("modality", self.modality), ("period", self.period)):
            box.setCurrentText(str(stored.value(f"search/{name}", "")))
        self.description.setText(str(stored.value("search/description", "")))
        self._follow_period()

    def remember(self) -> None:
        """What makes tomorrow's list, and nothing that names a patient."""
        stored = open_settings()
        stored.setValue("search/modality", self.modality.currentText())
        stored.setValue("search/period", self.period.currentText())
        stored.setValue("search/description", self.description.text())

    def query(self) -> Query:
        """Raises `InputError` for what no archive could be asked."""
        since = until = None
        if self.period.currentText() == _BETWEEN:
            since, until = (date(*each.date().getDate()) for each in (self.since, self.until))
        elif (days := _DAYS_BACK[self.period.currentText()]) is not None:
            since, until = date.today() - timedelta(days), date.today()
        return Query(
            patient_id=self.patient_id.text(),
            patient_name=self.patient_name.text(),
            accession=self.accession.text(),
            description=self.description.text(),
            modality=self.modality.currentText() if self.modality.currentIndex() else "",
            since=since,
            until=until,
        )

    def forget_patient(self) -> None:
        for field in (self.patient_id, self.patient_name, self.accession):
            field.setText("")  # unlike `clear`, it leaves nothing to undo

    def _follow_period(self) -> None:
        for each in (self.since, self.until):
            each.setEnabled(self.period.currentText() == _BETWEEN)
