"""The dock itself, and what a click on each kind of row does."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QMenu, QTreeWidgetItem, QWidget

from lesionlens.engine.imaging import PET_ROLES, ROLE_NAMES, Role, Study, VolumeRef
from lesionlens.viewer.docks.forms import Remark, column
from lesionlens.viewer.docks.studies.painting import chip_box
from lesionlens.viewer.docks.studies.rows import TreeRow, is_same
from lesionlens.viewer.docks.studies.tree import StudyTree, row_of
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State

_ROLES = {
    "MR": (Role.T2, Role.DWI, Role.ADC, Role.T2_SAG, Role.T2_COR, Role.DCE),
    "CT": (Role.CT,),
    "PT": (Role.SUV,),
}
"""What a DICOM series of each modality can be used as."""


class StudiesDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self.tree = StudyTree(state, jobs)
        self.warnings = Remark("warning")
        self.warnings.setMargin(4)
        column(self, self.tree, self.warnings, spacing=0, grows=self.tree)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.customContextMenuRequested.connect(self._offer_menu)
        self.tree.itemClicked.connect(self._click)
        self.tree.itemActivated.connect(self.activate)
        self.tree.currentItemChanged.connect(self._follow_row)
        self.tree.itemChanged.connect(self._show_warnings)

    def activate(self, item: QTreeWidgetItem) -> None:
        """A double click: show a series, open a study, add outlines, or else fold the row."""
        state, row = self._state, row_of(item)
        if row.study and row.ref:
            state.series_requested.emit(row.study.key, row.ref)
        elif row.mask and row.study and (is_same(row.study, state.study) or not row.study.series):
            state.masks_requested.emit(row.mask)
        elif row.study and row.study.series and not is_same(row.study, state.study):
            state.study_requested.emit(row.study)
        else:
            item.setExpanded(not item.isExpanded())

    def menu(self, row: TreeRow) -> QMenu:
        """What can be done with a row. It deletes itself once it has been shown."""
        state, study = self._state, row.study
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if study and row.ref:
            menu.addAction("Show", partial(state.series_requested.emit, study.key, row.ref))
        if study is None or state.blinding:
            return menu
        is_open = is_same(study, state.study)
        if row.ref:
            menu.addAction("Show its tags", partial(self._show_tags, study, row.ref))
            if is_open:
                self._add_roles(menu, study, row.ref)
        if row.mask and (is_open or not study.series):
            menu.addAction("Add its outlines", partial(state.masks_requested.emit, row.mask))
        if study.series and not is_open:
            menu.addSeparator()
            menu.addAction("Open this study", partial(state.study_requested.emit, study))
            if state.prior and is_same(study, state.prior.study):
                menu.addAction("Close the prior", partial(setattr, state, "prior", None))
            elif state.exam:
                menu.addAction("Open as the prior", partial(state.prior_requested.emit, study))
        if is_open and state.choices.roles:
            menu.addSeparator()
            menu.addAction("Recognise the roles again", self._forget_roles)
        return menu

    def _add_roles(self, menu: QMenu, study: Study, ref: VolumeRef) -> None:
        series, held = study.series_of(ref), study.role_of(ref)
        every = tuple(role for roles in _ROLES.values() for role in roles)
        menu.addSeparator()
        for role in _ROLES.get(series.modality, ()) if series.is_dicom else every:
            has_it = held in PET_ROLES if role in PET_ROLES else held == role
            name = "PET" if role in PET_ROLES else ROLE_NAMES[role]
            item = menu.addAction(f"Use as {name}", partial(self._assign, role, ref, has_it))
            item.setCheckable(True)
            item.setChecked(has_it)

    def _assign(self, role: Role, ref: VolumeRef, has_it: bool) -> None:
        """Choosing the role that a volume has takes it away."""
        self._state.choices = self._state.choices.with_role(role, None if has_it else ref)

    def _forget_roles(self) -> None:
        state = self._state
        choices = state.choices
        if choices.roles.keys() & PET_ROLES:
            choices = choices.with_role(Role.SUV, None)  # drops what was typed for that PET alone
        state.choices = replace(choices, roles={})

    def _show_tags(self, study: Study, ref: VolumeRef) -> None:
        self._state.inspected = study, ref
        self._state.dock_requested.emit("Tags")

    def _offer_menu(self, position: QPoint) -> None:
        if item := self.tree.itemAt(position):
            menu = self.menu(row_of(item))
            if menu.isEmpty():
                menu.deleteLater()
            else:
                menu.popup(self.tree.viewport().mapToGlobal(position))

    def _click(self, item: QTreeWidgetItem) -> None:
        position = self.tree.viewport().mapFromGlobal(QCursor.pos())
        chip = chip_box(row_of(item), self.tree.visualItemRect(item), self.tree.fontMetrics())
        if chip.contains(position):
            self._offer_menu(position)

    def _follow_row(self, item: QTreeWidgetItem | None) -> None:
        self._show_warnings()
        if item and (row := row_of(item)).study and row.ref:
            self._state.inspected = row.study, row.ref

    def _show_warnings(self) -> None:
        """A row has room for the start of one; the chosen row's are written out in full."""
        item = self.tree.currentItem()
        warnings = row_of(item).warnings if item else ()
        self.warnings.say(*(f"⚠ {warning}" for warning in warnings))
