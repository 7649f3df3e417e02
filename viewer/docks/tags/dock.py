"""The dock itself: which series and slice, the search, and the lines."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QLineEdit,
    QSpinBox,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from lesionlens.engine.imaging import Study, VolumeRef
from lesionlens.engine.imaging.study import Frame, Stack
from lesionlens.engine.progress import Progress
from lesionlens.viewer.docks.forms import (
    FlatList,
    Remark,
    choice_box,
    row,
)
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
        self.table = FlatList()
        self.table.setAlternatingRowColors(True)
        self.table.setIndentation(8)
        self.table.setHeaderLabels(["Name", "Value", "Tag"])
        self.table.header().setStretchLastSection(False)  # it keeps its width as columns hide
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        choice = row(self.series, self.slice)
        choice.setStretch(0, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 4, 4, 0)
        column.setSpacing(4)
        column.addLayout(choice)
        column.addWidget(self.search)
        column.addWidget(self.message)
        column.addWidget(self.table, 1)
        self.series.activated.connect(self._choose_series)
        self.slice.valueChanged.connect(self._read)
        self.search.textChanged.connect(self._list)
        for signal in (state.study_changed, state.inspected_changed):
            signal.connect(self._follow)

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
        stack = self._with_files(
            study, ref or next(iter(study.roles.values()), self._stacks[0].ref)
        )
        self.series.setCurrentIndex([each.ref for each in self._stacks].index(stack.ref))
        with QSignalBlocker(self.slice):
            self.slice.setMaximum(len(stack.frames))
            self.slice.setValue(len(stack.frames) // 2 + 1)
        self._read()

    def _with_files(self, study: Study, ref: VolumeRef) -> Stack:
        """A computed volume has no header, so that of its source stands for it."""
        stack = study.stack(ref)
        return stack if stack.frames else self._with_files(study, stack.computed_from[0])

    def _choose_series(self, place: int) -> None:
        if self._study:
            self._state.inspected = self._study, self._stacks[place].ref

    def _read(self) -> None:
        stack = self._stacks[self.series.currentIndex()]
        work = partial(_read, stack, stack.frames[self.slice.value() - 1])
        self._jobs.submit(Job(channel=_CHANNEL, work=work, done=self._show, failed=self._refuse))

    def _refuse(self, reason: str) -> None:
        self._show([])
        self.message.say(reason)

    def _show(self, lines: list[Line]) -> None:
        self._lines = lines
        self._list()

    def _list(self) -> None:
        hide = self._state.identity_hidden
        tops: list[QTreeWidgetItem] = []
        path: list[QTreeWidgetItem] = []
        for line in _found(self._lines, self.search.text().casefold().split(), hide=hide):
            path[line.depth :] = [_item(line, hide=hide)]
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


def _read(stack: Stack, frame: Frame, _: Progress) -> list[Line]:
    return header_lines(stack, frame)


def _value(line: Line, *, hide: bool) -> str:
    return _HIDDEN if hide and line.personal and line.value else line.value


def _found(lines: list[Line], words: list[str], *, hide: bool) -> list[Line]:
    """The lines that hold every word, with the sequences around them and the lines within them."""
    kept: set[int] = set()
    matched: set[int] = set()
    path: list[int] = []
    for number, line in enumerate(lines):
        path[line.depth :] = [number]
        if _matches(line, words, hide=hide):
            matched.add(number)
        if not matched.isdisjoint(path):
            kept.update(path)
    return [lines[number] for number in sorted(kept)]


def _matches(line: Line, words: list[str], *, hide: bool) -> bool:
    parts = (line.name, line.keyword, line.tag, line.tag.replace(",", ""), _value(line, hide=hide))
    text = " ".join(parts).casefold()
    return all(word in text for word in words)


def _item(line: Line, *, hide: bool) -> QTreeWidgetItem:
    value = _value(line, hide=hide)
    item = QTreeWidgetItem([line.name, value, line.tag])
    tip = plain_tip(f"{line.tag} {line.name}\n{value}".strip())
    for column in range(3):
        item.setToolTip(column, tip)
    if value != line.value:
        item.setForeground(1, Qt.GlobalColor.gray)
    return item
