"""The dialog that searches an archive, and makes the worklist of what it finds."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from lesionlens.engine.archive.copies import ArchivedStudy
from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.query import ListedStudy, Matches, Query
from lesionlens.engine.errors import InputError
from lesionlens.engine.progress import Progress
from lesionlens.viewer import theme
from lesionlens.viewer.archive.node_chooser import NodeChooser
from lesionlens.viewer.archive.search_form import SearchForm
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State

_CHANNEL = "archive search"
_COLUMNS = {
    "Date": 125, "Name": 160, "Patient ID": 120, "Born": 85, "Accession": 135, "Modality": 65,
    "Objects": 60, "Description": 0,
}  # fmt: skip
"""With their widths in pixels."""
_SOURCE = Qt.ItemDataRole.UserRole


class SearchDialog(QDialog):
    list_chosen = Signal(list, int)
    """`ArchivedStudy`s in the order shown, and the place among them of the one to open."""
    prior_chosen = Signal(ArchivedStudy)

    def __init__(self, state: State, jobs: Jobs, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Open from an archive")
        self.resize(1040, 560)
        self._state, self._jobs = state, jobs
        self._found: list[ArchivedStudy] = []
        self.chooser, self.form = NodeChooser("archive"), SearchForm()
        self.table = QTreeWidget()
        self.message = theme.plain_label()
        self.search_button, self.read_button, self.prior_button = (
            QPushButton(text, autoDefault=False) for text in ("Search", "", "Open as the prior")
        )
        self._lay_out()
        self.search_button.clicked.connect(self._search_or_stop)
        self.read_button.clicked.connect(self._read)
        self.prior_button.clicked.connect(self._open_prior)
        self.table.itemDoubleClicked.connect(self._read)
        self.table.itemSelectionChanged.connect(self._show_buttons)
        self.chooser.changed.connect(self._forget_matches)
        self.finished.connect(lambda: jobs.cancel(_CHANNEL))
        state.hide_identity_changed.connect(self._forget_patients)
        for signal in (state.handed_over, state.blinding_changed):
            signal.connect(self._forget_patients)
            signal.connect(self.reject)

    def open(self) -> None:
        self.chooser.refresh()
        self._show_buttons()
        super().open()
        self.form.patient_id.setFocus()
        self.form.patient_id.selectAll()

    def _lay_out(self) -> None:
        table, close = self.table, QPushButton("Close", autoDefault=False)
        close.clicked.connect(self.reject)
        table.setHeaderLabels(list(_COLUMNS))
        table.setRootIsDecorated(False)
        table.setUniformRowHeights(True)
        table.setAlternatingRowColors(True)
        table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        table.header().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        for number, width_px in enumerate(_COLUMNS.values()):
            table.setColumnWidth(number, width_px)
        asking, ending = QHBoxLayout(), QHBoxLayout()
        asking.addWidget(self.form, 1)
        asking.addWidget(self.search_button, alignment=Qt.AlignmentFlag.AlignBottom)
        for each in (self.message, self.prior_button, close, self.read_button):
            ending.addWidget(each, stretch=each is self.message)
        layout = QVBoxLayout(self)
        layout.addWidget(self.chooser)
        layout.addLayout(asking)
        layout.addWidget(table, 1)
        layout.addLayout(ending)
        # Enter searches from a field, and reads from the table.
        self.search_button.setDefault(True)
        table.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            is_in_table = event.type() == QEvent.Type.FocusIn and self._found
            (self.read_button if is_in_table else self.search_button).setDefault(True)
        return False

    def _search_or_stop(self) -> None:
        if self._jobs.is_running(_CHANNEL):
            self._jobs.cancel(_CHANNEL)
            return
        try:
            node, query = self.chooser.take(), self.form.query()
        except InputError as error:
            self._say(str(error), is_warning=True)
            return
        self.form.remember()
        self._forget_matches()
        self._say("Searching…")
        self.search_button.setText("Stop")
        self._jobs.submit(
            Job(
                channel=_CHANNEL,
                work=partial(_find, node, query),
                done=partial(self._show, node),
                failed=partial(self._say, is_warning=True),
                cancelled=partial(self._say, ""),
            )
        )

    def _say(self, text: str, *, is_warning: bool = False) -> None:
        self.search_button.setText("Search")
        self.message.setText(text)
        self.message.setStyleSheet(f"color: {theme.WARNING if is_warning else theme.MUTED}")

    def _show(self, node: Node, matches: Matches) -> None:
        self._found = [ArchivedStudy(node, study) for study in matches.studies]
        items = []
        for place, study in enumerate(matches.studies):
            hidden = ["", f"Case {place + 1}", "", "", "", "/".join(study.modalities)]
            items.append(QTreeWidgetItem(hidden if self._state.identity_hidden else _cells(study)))
            items[-1].setData(
                list(_COLUMNS).index("Objects"), Qt.ItemDataRole.DisplayRole, study.instances
            )
            items[-1].setData(0, _SOURCE, place)
        self.table.setSortingEnabled(False)  # or equal dates would lose the order that they have
        self.table.addTopLevelItems(items)
        self.table.setSortingEnabled(True)
        count = {0: "No study matches.", 1: "1 study."}.get(len(items), f"{len(items):,} studies.")
        self._say(" ".join([count, *matches.warnings]), is_warning=bool(matches.warnings))
        self._show_buttons()
        if items:
            self.table.setFocus()

    def _show_buttons(self) -> None:
        chosen = len(self.table.selectedItems())
        self.read_button.setText(f"Read these {chosen:,}" if chosen > 1 else "Read the list")
        self.read_button.setEnabled(bool(self._found))
        self.prior_button.setEnabled(chosen == 1 and self._state.exam is not None)

    def _read(self) -> None:
        """Several chosen studies are the list; a single one is where the whole list opens."""
        rows = range(self.table.topLevelItemCount())
        items = list(filter(None, map(self.table.topLevelItem, rows)))
        chosen = [item for item in items if item.isSelected()]
        items = chosen if len(chosen) > 1 else items
        self.accept()
        studies = [self._found[item.data(0, _SOURCE)] for item in items]
        self.list_chosen.emit(studies, items.index(chosen[0]) if chosen else 0)

    def _open_prior(self) -> None:
        self.accept()
        self.prior_chosen.emit(self._found[self.table.selectedItems()[0].data(0, _SOURCE)])

    def _forget_matches(self) -> None:
        self._jobs.cancel(_CHANNEL)
        self._found = []
        self.table.clear()
        self._say("")
        self._show_buttons()

    def _forget_patients(self) -> None:
        self.form.forget_patient()
        self._forget_matches()


def _cells(study: ListedStudy) -> list[str]:
    minutes, patient = int(study.time_s // 60), study.patient
    time = f" {minutes // 60:02}:{minutes % 60:02}" if study.date and study.time_s else ""
    who = (patient.name, patient.id, patient.birth_date)
    return [
        study.date + time,
        *who,
        study.accession,
        "/".join(study.modalities),
        "",
        study.description,
    ]


def _find(node: Node, query: Query, progress: Progress) -> Matches:
    from lesionlens.engine.archive.client import find

    return find(node, query, progress)
