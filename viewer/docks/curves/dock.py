"""Curves, figures of merit and differences, of any file of ratings or of a study run here."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QHeaderView,
    QMenu,
    QPushButton,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from lesionlens.engine.mrmc import wording
from lesionlens.engine.mrmc.curves import kinds_for
from lesionlens.engine.mrmc.figure import FIGURE_SUFFIXES, save_figure
from lesionlens.engine.mrmc.writing import check_target, write_ratings
from lesionlens.engine.outputs import Output, check_output
from lesionlens.engine.progress import Progress
from lesionlens.engine.reader_study.study_file import SUFFIX
from lesionlens.viewer.docks.curves.content import (
    Content,
    content_of,
    example,
    read_content,
    suggestions_content,
)
from lesionlens.viewer.docks.curves.mistakes import MistakeList
from lesionlens.viewer.docks.curves.plots import CurvePlot, ForestPlot
from lesionlens.viewer.docks.forms import TABLE_PATTERNS, FlatList, Remark, scrolling
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.pictures import offer_pictures
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_CHANNEL = "curves"
_OPENS = f"Ratings and reader studies ({TABLE_PATTERNS} *.imrmc *{SUFFIX});;All files (*)"
_EXPORTS = {
    **{f"Figure as {suffix[1:].upper()} (*{suffix})": suffix for suffix in FIGURE_SUFFIXES},
    "Ratings as a JAFROC workbook (*.xlsx)": ".xlsx",
    "Ratings as a folder of tidy CSV files (*)": "",
}
_MOST_TABLE_ROWS = 14


class CurvesDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state, self._jobs = state, jobs
        self.content: Content | None = None
        self.kind = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.each_reader = QCheckBox("Each reader")
        self.each_reader.setChecked(True)
        self._name, self._notes = plain_label(tone="heading"), Remark("warning")
        self.conclusion = plain_label()
        self.conclusion.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.curves, self.forest = CurvePlot(), ForestPlot()
        self.table = FlatList()
        self.mistakes = MistakeList(state)
        self._in_sitting = plain_label("Results are hidden during a sitting.", tone="muted")
        self._in_sitting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._body = self._lay_out()
        for plot, name in ((self.curves.plot, "curves"), (self.forest, "forest plot")):
            offer_pictures(plot, state, name, caption=self._notes.text)
        self.kind.activated.connect(self._follow_kind)
        self.each_reader.toggled.connect(self._draw_curves)
        state.ratings_requested.connect(self.open)
        state.blinding_changed.connect(self._follow_blinding)
        state.handed_over.connect(self._follow_blinding)
        self._follow_blinding()

    def open(self, path: Path) -> None:
        if self._state.blinding is None:
            self._compute(partial(read_content, path), title="Reading the ratings")

    def export(self, path: Path, *, overwrite: bool = False) -> None:
        """The figure, or by the suffix the ratings: a workbook, or with none a folder."""
        if self.content and self._state.blinding is None:
            work = partial(
                _export,
                self.content,
                path,
                readers=self.each_reader.isChecked(),
                unnamed=self._state.identity_hidden,
                overwrite=overwrite,
            )
            done = self._state.notice.emit
            self._jobs.submit(Job(channel=f"export {path}", lane=_CHANNEL, work=work, done=done))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The plot and its operating point stay in view together, and the plot about square."""
        self.curves.setFixedHeight(max(min(self.height() - 70, self.width()), 260))

    def _lay_out(self) -> QWidget:
        opener, exporter = QPushButton("Open"), QPushButton("Export…")
        opener.setMenu(menu := QMenu(opener))
        menu.addAction("Ratings or a reader study…", self._choose_source)
        menu.addAction("A cohort, to score the suggestions on…", self._choose_cohort)
        exporter.clicked.connect(self._choose_target)
        bar = QHBoxLayout()
        for control in (opener, self.kind, self.each_reader, exporter):
            bar.addWidget(control)
        bar.insertStretch(3)
        sheet = QWidget()
        column = QVBoxLayout(sheet)
        column.setContentsMargins(0, 0, 4, 0)
        for part in (
            self._name,
            self.curves,
            self._notes,
            self.conclusion,
            self.table,
            self.forest,
            self.mistakes,
        ):
            column.addWidget(part)
        column.addStretch()
        body = QWidget()
        inner = QVBoxLayout(body)
        inner.setContentsMargins(0, 0, 0, 0)
        inner.addLayout(bar)
        inner.addWidget(scrolling(sheet, sideways=True))
        outer = QVBoxLayout(self)
        outer.setContentsMargins(6, 6, 2, 0)
        outer.addWidget(self._in_sitting)
        outer.addWidget(body)
        return body

    def _follow_blinding(self) -> None:
        """Results give away the truth, so a reader's arrival forgets them for good."""
        blinded = self._state.blinding is not None
        self._in_sitting.setVisible(blinded)
        self._jobs.cancel(_CHANNEL)
        self.content = None
        self.mistakes.show_results(None)
        self._body.hide()
        if not blinded:
            self._compute(example)

    def _follow_kind(self) -> None:
        if self.content:
            self._compute(partial(content_of, self.content.source, self.kind.currentData()))

    def _compute(self, work: Callable[[Progress], Content], *, title: str = "") -> None:
        job = Job(channel=_CHANNEL, work=work, done=self._show, failed=self._refused, title=title)
        self._jobs.submit(job)

    def _refused(self, message: str) -> None:
        self._state.problem.emit(message)
        if self.content is None and self._body.isHidden():
            self._compute(example)

    def _show(self, content: Content) -> None:
        self.content, ratings = content, content.source.ratings
        self.kind.clear()
        for kind in kinds_for(ratings):
            self.kind.addItem(kind, kind)
        self.kind.setCurrentText(content.kind)
        self._name.setText(content.source.name)
        self._notes.say(*ratings.notes)
        self.conclusion.setText(content.conclusion)
        self._draw_curves()
        self._draw_table(content)
        self.forest.draw(content.forest)
        self.mistakes.show_results(content.source.results)
        self.mistakes.setVisible(content.source.results is not None)
        self._body.show()

    def _draw_curves(self) -> None:
        if self.content:
            self.curves.draw(self.content, readers=self.each_reader.isChecked())

    def _draw_table(self, content: Content) -> None:
        header, *rows = wording.fom_table(content.analysis)
        self.table.clear()
        self.table.setColumnCount(len(header))
        self.table.setHeaderLabels(header)
        self.table.addTopLevelItems([QTreeWidgetItem(row) for row in rows])
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        body_px = self.table.sizeHintForRow(0) * min(len(rows), _MOST_TABLE_ROWS)
        self.table.setFixedHeight(self.table.header().sizeHint().height() + body_px + 6)

    def score_suggestions(self, cohort: Path) -> None:
        self._compute(partial(suggestions_content, cohort), title="Suggesting lesions")

    def _choose_cohort(self) -> None:
        tables = "Cohort tables (*.csv *.tsv *.txt *.xlsx)"
        if name := QFileDialog.getOpenFileName(self, "Score the suggestions on", "", tables)[0]:
            self.score_suggestions(Path(name))

    def _choose_source(self) -> None:
        title = "Open ratings (for a tidy folder, its marks.csv)"
        if name := QFileDialog.getOpenFileName(self, title, "", _OPENS)[0]:
            self.open(Path(name))

    def _choose_target(self) -> None:
        name, kind = QFileDialog.getSaveFileName(self, "Export", "", ";;".join(_EXPORTS))
        if name:
            has_suffix = Path(name).suffix.lower() in filter(None, _EXPORTS.values())
            # The dialog has asked about replacing a file of the name as typed, and no other.
            path = Path(name if has_suffix else name + _EXPORTS.get(kind, ""))
            self.export(path, overwrite=has_suffix)


def _export(
    content: Content,
    path: Path,
    progress: Progress,
    *,
    readers: bool,
    unnamed: bool,
    overwrite: bool,
) -> str:
    source = content.source
    if path.suffix.lower() in FIGURE_SUFFIXES:
        check_output(path, Output.FIGURE, overwrite=overwrite)
        save_figure(content.analysis, content.kind, path, readers=readers)
    else:
        ratings = source.unnamed_ratings if unnamed else source.ratings
        check_target(ratings, path, source.path, overwrite=overwrite)
        write_ratings(ratings, path)
    return f"Wrote {path}."
