"""The dock itself: which series and slice, the search, and the lines."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHeaderView, QLineEdit, QSpinBox, QTreeWidgetItem, QWidget

from lesionlens.engine.imaging import Study
from lesionlens.engine.imaging.study import Stack
from lesionlens.viewer.docks.forms import FlatList, Remark, choice_box, column, connect_all, row
from lesionlens.viewer.docks.tags.header import Line, header_lines
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_tip

_CHANNEL = "tags"
_HIDDEN = "hidden"
_ROOMY_PX = 400
"""In a narrower dock, a tag's number is only in its tooltip."""


class TagsDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state, self._jobs = state, jobs
        self._study: Study | None = None
        self._stacks: list[Stack] = []
        self._lines: list[Line] = []
        self._is_stale = True
        self.series = choice_box({})
        self.series.setAccessibleName("Series")
        self.slice = QSpinBox(minimum=1, prefix="Image ")
        self.slice.setKeyboardTracking(False)
        self.search = QLineEdit(placeholderText="Search names, numbers and values")
        self.search.setClearButtonEnabled(True)
        self.message = Remark("muted")
        self.table = FlatList("Name", "Value", "Tag")
        self.table.setAlternatingRowColors(True)
        self.table.setIndentation(8)
        self.table.header().setStretchLastSection(False)  # it keeps its width as columns hide
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        choice = row(self.series, self.slice)
        choice.setStretch(0, 1)
        parts = (choice, self.search, self.message, self.table)
        column(self, *parts, margins=(4, 4, 4, 0), spacing=4, grows=self.table)
        self.series.activated.connect(self._choose_series)
        self.slice.valueChanged.connect(self._read)
        self.search.textChanged.connect(self._list)
        connect_all(self._follow, state.study_changed, state.inspected_changed)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._follow()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.table.setColumnHidden(2, self.width() < _ROOMY_PX)

    def _follow(self) -> None:
        state = self._state
        self._show([])
        self._is_stale = not self.isVisible()
        study, ref = state.inspected or (state.study, None)
        self._study = study = None if state.blinding or self._is_stale else study
        self._stacks = [stack for stack in study.stacks if stack.frames] if study else []
        self.series.clear()
        for control in (self.series, self.slice, self.search):
            control.setEnabled(bool(self._stacks))
        if study is None or not self._stacks:
            self._jobs.cancel(_CHANNEL)
            self.message.say("Open a study.")
            return
        for stack in self._stacks:
            title = study.series_of(stack.ref).title
            self.series.addItem(f"{title} {stack.label}")
        stack = study.stack(ref or next(iter(study.roles.values()), self._stacks[0].ref))
        while not stack.frames:  # a computed volume has no header, so its source's stands for it
            stack = study.stack(stack.computed_from[0])
        self.series.setCurrentIndex([each.ref for each in self._stacks].index(stack.ref))
        with QSignalBlocker(self.slice):
            self.slice.setMaximum(len(stack.frames))
            self.slice.setValue(len(stack.frames) // 2 + 1)
        self._read()

    def _choose_series(self, place: int) -> None:
        if self._study:
            self._state.inspected = self._study, self._stacks[place].ref

    def _read(self) -> None:
        stack = self._stacks[self.series.currentIndex()]
        frame = stack.frames[self.slice.value() - 1]
        job = Job(
            channel=_CHANNEL,
            work=lambda _: header_lines(stack, frame),
            done=self._show,
            failed=self._refuse,
        )
        self._jobs.submit(job)

    def _refuse(self, reason: str) -> None:
        self._show([])
        self.message.say(reason)

    def _show(self, lines: list[Line]) -> None:
        self._lines = lines
        self._list()

    def _list(self) -> None:
        lines = [*map(_hidden, self._lines)] if self._state.identity_hidden else self._lines
        tops: list[QTreeWidgetItem] = []
        path: list[QTreeWidgetItem] = []
        for line in _found(lines, self.search.text().casefold().split()):
            path[line.depth :] = [_item(line)]
            if line.depth:
                path[-2].addChild(path[-1])
            else:
                tops.append(path[-1])
        scrolled = self.table.verticalScrollBar().value()
        self.table.clear()
        self.table.addTopLevelItems(tops)
        self.table.expandAll()
        self.table.verticalScrollBar().setValue(scrolled)
        self.message.say("Nothing in this header matches." if self._lines and not tops else "")


def _hidden(line: Line) -> Line:
    return replace(line, value=_HIDDEN) if line.personal and line.value else line


def _found(lines: list[Line], words: list[str]) -> list[Line]:
    """The lines that hold every word, with the sequences around them and the lines within them."""
    kept: set[int] = set()
    matched: set[int] = set()
    path: list[int] = []
    for number, line in enumerate(lines):
        path[line.depth :] = [number]
        parts = (line.name, line.keyword, line.tag, line.tag.replace(",", ""), line.value)
        text = " ".join(parts).casefold()
        if all(word in text for word in words):
            matched.add(number)
        if not matched.isdisjoint(path):
            kept.update(path)
    return [lines[number] for number in sorted(kept)]


def _item(line: Line) -> QTreeWidgetItem:
    item = QTreeWidgetItem([line.name, line.value, line.tag])
    tip = plain_tip(f"{line.tag} {line.name}\n{line.value}".strip())
    for place in range(3):
        item.setToolTip(place, tip)
    if line.personal and line.value == _HIDDEN:
        item.setForeground(1, Qt.GlobalColor.gray)
    return item
