"""The hot regions of a whole PET: proposed in one action, then named, dismissed or reshaped."""

from functools import partial
from typing import get_args

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTreeWidgetItem, QWidget

from lesionlens.engine.imaging import Role
from lesionlens.engine.lesions.burden.reviewing import proposals
from lesionlens.engine.lesions.burden.totals import SITES, Site
from lesionlens.engine.lesions.burden.twins import is_on_ct, twin_id, without_twins
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline_settings import STANDARD_THRESHOLDS, Threshold
from lesionlens.engine.lesions.wording import format_volume
from lesionlens.viewer import theme
from lesionlens.viewer.controllers.staging import Staging
from lesionlens.viewer.docks.forms import FlatList, button, choice_box, column, connect_all, row
from lesionlens.viewer.docks.lesion_table import swatch
from lesionlens.viewer.docks.look import font
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State

_MOST_ROWS_SHOWN = 9
_ALONE = QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows


class RegionList(FlatList):
    """The kept lesions and the regions that wait. Several can be chosen at once."""

    def __init__(self, state: State) -> None:
        super().__init__("Region", "Site", "SUVmax", "mL")
        self._state, self._ids = state, list[str]()
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.currentItemChanged.connect(self._go_to)
        self.itemClicked.connect(self._go_to)
        connect_all(self._refresh, state.findings_changed, state.measurements_changed)
        state.selected_id_changed.connect(self._follow_selection)
        self._refresh()

    @property
    def chosen(self) -> list[Lesion]:
        rows = sorted(map(self.indexOfTopLevelItem, self.selectedItems()))
        return [each for row in rows if (each := self._state.findings.lesion(self._ids[row]))]

    def item_of(self, lesion_id: str | None) -> QTreeWidgetItem | None:
        """A twin on CT is in its lesion's row."""
        lesions = (self._state.findings.lesion(id_) for id_ in self._ids)
        rows = (
            n for n, each in enumerate(lesions) if each and lesion_id in (each.id, twin_id(each))
        )
        return self.topLevelItem(next(rows, -1))

    def _go_to(self, item: QTreeWidgetItem | None) -> None:
        if item and (
            lesion := self._state.findings.lesion(self._ids[self.indexOfTopLevelItem(item)])
        ):
            self._state.go_to(lesion)

    def _follow_selection(self) -> None:
        item = self.item_of(self._state.selected_id)
        if item is None or item is not self.currentItem():
            with QSignalBlocker(self):
                if item:
                    self.setCurrentItem(item, 0, _ALONE)
                else:
                    self.selectionModel().clear()
            self.itemSelectionChanged.emit()

    def _refresh(self) -> None:
        findings = self._state.findings
        listed = {each.id for each in (*without_twins(findings), *proposals(findings))}
        lesions = [each for each in findings.lesions if each.id in listed]
        if self._ids != (ids := [each.id for each in lesions]):
            self._ids, scrolled = ids, self.verticalScrollBar().value()
            with QSignalBlocker(self):
                self.clear()
                self.addTopLevelItems([QTreeWidgetItem() for _ in ids])
            self.verticalScrollBar().setValue(scrolled)
            self._follow_selection()
        for number, lesion in enumerate(lesions):
            if item := self.topLevelItem(number):
                self._fill(item, lesion)
        rows_px = min(len(lesions), _MOST_ROWS_SHOWN) * max(self.sizeHintForRow(0), 0)
        self.setFixedHeight(self.header().sizeHint().height() + rows_px + 2 * self.frameWidth())

    def _fill(self, item: QTreeWidgetItem, lesion: Lesion) -> None:
        measured = self._state.measurements.get(lesion.id)
        suv = measured.values.get(Role.SUV) if measured else None
        numbers = ["", ""] if measured else ["…", "…"]
        if measured and suv:
            numbers = [f"{suv.max:.1f}", format_volume(measured.mtv_ml or 0)]
        site = "To review" if lesion.overlay else SITES[lesion.site]
        for place, text in enumerate((lesion.name, site, *numbers)):
            is_doubtful = place == 3 and (lesion.warnings or lesion.is_organ_sized)
            plain = theme.MUTED if lesion.overlay else theme.TEXT
            item.setText(place, text)
            item.setForeground(place, QColor(theme.WARNING if is_doubtful else plain))
            item.setToolTip(place, theme.plain_tip("\n".join([lesion.rule, *lesion.warnings])))
            if place > 1:
                item.setTextAlignment(
                    place, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                )
        item.setIcon(0, swatch(lesion.colour))
        item.setFont(0, font(italic=lesion.overlay))


class Regions(QWidget):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget) -> None:
        super().__init__(parent)
        self._state, self.staging = state, Staging(state, jobs, self)
        self.rule = choice_box({n: str(each) for n, each in enumerate(STANDARD_THRESHOLDS)})
        self.rule.setCurrentIndex(STANDARD_THRESHOLDS.index(Threshold()))
        self.propose = button(
            "Propose regions", "Outline all hot uptake by this rule", self._propose
        )
        self.list = RegionList(state)
        self.sites = {
            site: button(SITES[site], "Keep the chosen regions as this", partial(self._name, site))
            for site in get_args(Site)
        }
        self.dismiss = button("Dismiss", "Physiological uptake, or no tumour", self._dismiss)
        self.merge = button("Merge", "Make one lesion of the chosen regions", self._merge)
        self.split = button("Split", "Part it along its deepest valley", self._split)
        self.to_ct = button("", "For a CT model, and for a RECIST diameter", self._carry)
        self.keep_rest = button("Keep the rest", "All that are still to review", self._keep_rest)
        self.dismiss_rest = button("", "All that are still to review", self._dismiss_rest)
        self._review = QWidget()
        column(
            self._review,
            self.list,
            row(*self.sites.values(), self.dismiss),
            row(self.merge, self.split, self.to_ct),
            row(self.keep_rest, self.dismiss_rest),
            spacing=3,
        )
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        column(self, row(self.rule, self.propose), self._review, spacing=3)
        connect_all(
            self._refresh,
            state.exam_changed,
            state.findings_changed,
            self.list.itemSelectionChanged,
        )
        self._refresh()

    def _propose(self) -> None:
        self.staging.propose(STANDARD_THRESHOLDS[self.rule.currentIndex()])

    def _name(self, site: Site, checked: bool = False) -> None:
        self.staging.keep(self.list.chosen, site)

    def _dismiss(self) -> None:
        self.staging.dismiss(self.list.chosen)

    def _merge(self) -> None:
        self.staging.merge(self.list.chosen)

    def _split(self) -> None:
        self.staging.split(self.list.chosen[0])

    def _carry(self) -> None:
        lesion = self.list.chosen[0]
        if twin := self._state.findings.lesion(twin_id(lesion)):
            self.staging.accept(twin)
        else:
            self.staging.carry(lesion)

    def _keep_rest(self) -> None:
        self.staging.keep(proposals(self._state.findings))

    def _dismiss_rest(self) -> None:
        self.staging.dismiss(proposals(self._state.findings))

    def _refresh(self) -> None:
        state, chosen = self._state, self.list.chosen
        exam, waiting = state.exam, proposals(state.findings)
        self.setVisible(exam is not None and Role.SUV in exam.volumes and not state.blinding)
        self._review.setVisible(self.list.topLevelItemCount() > 0)
        for each in (*self.sites.values(), self.dismiss):
            each.setEnabled(bool(chosen))
        self.merge.setEnabled(len(chosen) > 1)
        self.split.setEnabled(len(chosen) == 1)
        twin = state.findings.lesion(twin_id(chosen[0])) if chosen else None
        may_carry = exam and len(chosen) == 1 and Role.CT in exam.volumes
        is_done = bool(exam and chosen and is_on_ct(exam, twin or chosen[0]))
        self.to_ct.setEnabled(bool(may_carry) and not is_done)
        self.to_ct.setText("On CT" if is_done else "Accept on CT" if twin else "Carry to CT")
        self.dismiss_rest.setText(f"Dismiss the rest ({len(waiting)})")
        for each in (self.keep_rest, self.dismiss_rest):
            each.setVisible(bool(waiting))
