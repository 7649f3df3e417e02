"""Curves, figures of merit and differences, of any file of ratings or of a study run here."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QHeaderView,
    QLayout,
    QMenu,
    QPushButton,
    QSplitter,
    QTabWidget,
    QTreeWidgetItem,
    QWidget,
)

from lesionlens.engine.mrmc import wording
from lesionlens.engine.mrmc.curves import kinds_for
from lesionlens.engine.mrmc.figure import FIGURE_SUFFIXES, FigureStyle, save_figure
from lesionlens.engine.mrmc.writing import check_target, write_ratings
from lesionlens.engine.outputs import Output, check_output
from lesionlens.engine.progress import Progress
from lesionlens.engine.reader_study.file_kinds import SUFFIX
from lesionlens.viewer.docks.curves.analyses_tab import AnalysesTab
from lesionlens.viewer.docks.curves.content import (
    Content,
    View,
    content_of,
    example,
    read_content,
    suggestions_content,
)
from lesionlens.viewer.docks.curves.figure_tab import FigureTab
from lesionlens.viewer.docks.curves.mistakes import Review
from lesionlens.viewer.docks.curves.plots import CurvePlot, ForestPlot
from lesionlens.viewer.docks.curves.power_tab import PowerTab
from lesionlens.viewer.docks.forms import (
    STRETCH,
    TABLE_PATTERNS,
    FlatList,
    Remark,
    button,
    column,
    connect_all,
    row,
    scrolling,
)
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.pictures import offer_pictures
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_CHANNEL = "curves"
_OPENS = f"Ratings and reader studies ({TABLE_PATTERNS} *.imrmc *{SUFFIX});;All files (*)"
_EXPORTS = {
    "Figure as PDF (*.pdf)": ".pdf",
    "Figure as SVG (*.svg)": ".svg",
    "Figure as TIFF (*.tif *.tiff)": ".tif",
    "Figure as PNG (*.png)": ".png",
    "Ratings as a JAFROC workbook (*.xlsx)": ".xlsx",
    "Ratings as a folder of tidy CSV files (*)": "",
}
_MOST_TABLE_ROWS = 14
_NARROW_PX = 700
_CASE_SCORES = "ROC of case scores"


class CurvesDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state, self._jobs = state, jobs
        self.content: Content | None = None
        self.kind = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.each_reader = QCheckBox("Each reader")
        self.each_reader.setChecked(True)
        self._name, self._notes = plain_label(tone="heading", wrap=False), Remark("warning")
        self._name.setMinimumWidth(1)
        self.conclusion = plain_label()
        self.conclusion.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.curves, self.forest = CurvePlot(), ForestPlot()
        self.table = FlatList()
        self._review, self.tabs, self._bar = Review(state), QTabWidget(), QWidget()
        self.mistakes = self._review.mistakes
        self.analyses, self.power, self.figure = AnalysesTab(), PowerTab(jobs), FigureTab()
        self._in_sitting = plain_label("Results are hidden during a sitting.", tone="muted")
        self._in_sitting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._body = self._lay_out()
        for plot, name in ((self.curves.plot, "curves"), (self.forest, "forest plot")):
            offer_pictures(plot, state, name, caption=self._notes.text)
        choices = self.kind.activated, self.analyses.edited, self.figure.labels_edited
        connect_all(self._follow_choices, *choices)
        self.figure.export_requested.connect(self._choose_target)
        state.hide_identity_changed.connect(self._draw_notes)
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
                style=self.figure.figure_style(readers=self.each_reader.isChecked()),
                unnamed=self._state.identity_hidden,
                overwrite=overwrite,
            )
            done = self._state.notice.emit
            self._jobs.submit(Job(channel=f"export {path}", lane=_CHANNEL, work=work, done=done))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Beside a case's images there is room for the tabs alone."""
        self.mistakes.is_beside_images = is_narrow = self.width() < _NARROW_PX
        for part in (self.curves, self._bar):
            part.setHidden(is_narrow)

    def minimumSizeHint(self) -> QSize:
        return self.tabs.minimumSizeHint()

    def _lay_out(self) -> QWidget:
        opener = QPushButton("Open")
        opener.setMenu(menu := QMenu(opener))
        menu.addAction("Ratings or a reader study…", self._choose_source)
        menu.addAction("A cohort, to score the suggestions on…", self._choose_cohort)
        bar = row(opener, self.kind, self.each_reader, self._name)
        bar.setStretchFactor(self._name, 1)
        bar.addWidget(button("Export…", "The figure or the ratings", self._choose_target))
        column(self._bar, bar)
        result = QWidget()
        parts = self.conclusion, self._notes, self.table, self.forest, STRETCH
        column(result, *parts, margins=(6, 6, 6, 0))
        for tab, title in (
            (scrolling(result), "Result"),
            (self.analyses, "Analyses"),
            (self._review, "Mistakes"),
            (scrolling(self.power), "Power"),
            (scrolling(self.figure), "Figure"),
        ):
            self.tabs.addTab(tab, title)
        halves = QSplitter(childrenCollapsible=False)
        for half in (self.curves, self.tabs):
            halves.addWidget(half)
        halves.setSizes([460, 540])
        body = QWidget()
        column(body, self._bar, halves, grows=halves)
        outer = column(self, self._in_sitting, body, margins=(6, 6, 6, 2))
        outer.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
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

    def _follow_choices(self) -> None:
        if self.content:
            view = View(
                kind=self.kind.currentData(),
                of_case_scores=self.kind.currentText() == _CASE_SCORES,
                threshold=self.analyses.threshold.value(),
                column=self.analyses.split.currentData(),
                labels=self.figure.labels,
            )
            self._compute(partial(content_of, self.content.source, view))

    def _compute(self, work: Callable[[Progress], Content], *, title: str = "") -> None:
        job = Job(channel=_CHANNEL, work=work, done=self._show, failed=self._refused, title=title)
        self._jobs.submit(job)

    def _refused(self, message: str) -> None:
        self._state.problem.emit(message)
        if self.content is None and self._body.isHidden():
            self._compute(example)

    def _show(self, content: Content) -> None:
        self.content, ratings, results = content, content.source.ratings, content.source.results
        self.kind.clear()
        for kind in kinds_for(ratings):
            self.kind.addItem(kind, kind)
        if results and results.case_scores and ratings.truth.normal_count:
            self.kind.addItem(_CASE_SCORES, "ROC")
        self.kind.setCurrentText(_CASE_SCORES if content.view.of_case_scores else content.view.kind)
        self._name.setText(content.source.name)
        self._draw_notes()
        self.conclusion.setText(content.conclusion)
        self._draw_curves()
        self._draw_table(content)
        self.forest.draw(content.forest)
        self.mistakes.show_results(results)
        self.tabs.setTabVisible(self.tabs.indexOf(self._review), results is not None)
        self.analyses.show_content(content)
        self.power.show_content(content)
        machine = results and results.machine
        self.figure.offer_arms([*ratings.modalities, *(machine.modalities if machine else ())])
        self._body.show()
        if content.view.labels != self.figure.labels:  # new ratings come with their own names
            self._follow_choices()

    def _draw_notes(self) -> None:
        notes = self.content.source.ratings.notes if self.content else ()
        self._notes.say(*map(self._state.discreet, notes))

    def _draw_curves(self) -> None:
        if self.content:
            self.curves.draw(self.content, readers=self.each_reader.isChecked())

    def _draw_table(self, content: Content) -> None:
        header, *rows = wording.fom_table(content.analysis, content.view.labels)
        self.table.clear()
        self.table.setColumnCount(len(header))
        self.table.setHeaderLabels(header)
        self.table.addTopLevelItems([QTreeWidgetItem(cells) for cells in rows])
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
            has_suffix = Path(name).suffix.lower() in (*FIGURE_SUFFIXES, ".xlsx")
            # The dialog has asked about replacing a file of the name as typed, and no other.
            path = Path(name if has_suffix else name + _EXPORTS.get(kind, ""))
            self.export(path, overwrite=has_suffix)


def _export(
    content: Content,
    path: Path,
    progress: Progress,
    *,
    style: FigureStyle,
    unnamed: bool,
    overwrite: bool,
) -> str:
    source = content.source
    if path.suffix.lower() in FIGURE_SUFFIXES:
        check_output(path, Output.FIGURE, overwrite=overwrite)
        chart = content.chart
        save_figure(replace(chart, notes=chart.notes[:1]) if unnamed else chart, path, style)
    else:
        ratings = source.unnamed_ratings if unnamed else source.ratings
        check_target(ratings, path, source.path, overwrite=overwrite)
        write_ratings(ratings, path)
    return f"Wrote {path}."
