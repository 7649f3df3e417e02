"""What is measured on the whole PET: the reference spheres and the total tumour burden."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from lesionlens.engine.imaging import Role
from lesionlens.engine.lesions.burden.totals import spread
from lesionlens.engine.lesions.burden.twins import without_twins
from lesionlens.engine.lesions.findings import SPHERE_DIAMETERS_MM, Organ
from lesionlens.engine.lesions.lesion import ORGAN_ML
from lesionlens.engine.lesions.wording import format_volume
from lesionlens.viewer.docks.forms import Remark, button, connect_all, row, tight_form
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_PLACES: dict[Organ, str] = {
    "liver": "the right lobe of the liver",
    "blood pool": "the descending aorta",
}


class Uptake(QWidget):
    def __init__(self, state: State, find_liver: Callable[[], object], parent: QWidget) -> None:
        super().__init__(parent)
        self._state = state
        self.total = plain_label(tone="heading")
        self.total.setToolTip("Over the kept lesions. A voxel that several share counts once.")
        self.spread = Remark()
        self.spread.setToolTip("Dmax: between the centres of the two kept lesions furthest apart")
        self.suggest = button("Suggest", "Put the sphere deep in the liver", find_liver)
        self.doubt = plain_label(tone="warning")
        self.readings = {organ: plain_label(wrap=False) for organ in _PLACES}
        self.place_buttons, self.remove_buttons = {}, {}
        form = tight_form(self)
        form.addRow(self.total)
        form.addRow(self.spread)
        form.addRow(self.doubt)
        for organ, place in _PLACES.items():
            size_mm = SPHERE_DIAMETERS_MM[organ]
            tip = f"Put the cursor in {place}, then place a {size_mm:g} mm sphere."
            add = button(organ.capitalize(), tip, partial(_place, state, organ))
            remove = button("×", "Remove this sphere", partial(_remove, state, organ))
            remove.setFixedWidth(24)
            self.place_buttons[organ], self.remove_buttons[organ] = add, remove
            suggest = [self.suggest] * (organ == "liver")
            form.addRow(add, row(self.readings[organ], *suggest, remove))
        connect_all(
            self._refresh, state.exam_changed, state.findings_changed, state.summary_changed
        )
        self._refresh()

    def _refresh(self) -> None:
        exam, summary, findings = self._state.exam, self._state.summary, self._state.findings
        self.setVisible(exam is not None and Role.SUV in exam.volumes)
        kept = without_twins(findings)
        apart = spread(kept)
        self.spread.say(
            f"Largest distance between lesions {apart.distance_mm:.0f} mm" if apart else ""
        )
        if not findings.kept:
            self.total.setText("Total MTV: no lesion is kept yet")
        elif summary is None or summary.total_mtv_ml is None:
            self.total.setText("Total MTV …")
        else:
            self.total.setText(
                f"Total MTV {format_volume(summary.total_mtv_ml)} mL, TLG {summary.total_tlg:.1f} "
                f"({len(kept)} kept)"
            )
        organs = sum(lesion.is_organ_sized for lesion in findings.kept)
        self.doubt.setText(f"Of these, {organs} over {ORGAN_ML:g} mL. Delete what is no tumour.")
        self.doubt.setVisible(organs > 0)
        spheres = {sphere.organ: sphere for sphere in findings.spheres}
        is_aid = self._state.blinding is not None
        self.suggest.setVisible("liver" not in spheres and not is_aid)
        for organ, reading in self.readings.items():
            self.remove_buttons[organ].setVisible(organ in spheres)
            reading.setToolTip("")
            if organ not in spheres:
                reading.setText("at the cursor")
            elif summary is None:
                reading.setText("…")
            elif each := summary.spheres.get(spheres[organ].id):
                reading.setText(f"{each.unit} {each.mean:.2f} ± {each.sd:.2f}")
                reading.setToolTip(f"Mean ± standard deviation. The maximum is {each.max:.2f}.")
            else:
                reading.setText("outside the PET")


def _place(state: State, organ: Organ, checked: bool = False) -> None:
    if state.cursor_mm is None:
        return
    findings = state.findings.with_sphere(organ, state.cursor_mm)
    # The click that put the cursor in the organ was not meant to mark a lesion.
    for lesion in findings.lesions:
        if lesion.provisional and lesion.point_mm == state.cursor_mm:
            findings = findings.without(lesion.id)
    state.edit(findings, f"place {organ} sphere")


def _remove(state: State, organ: Organ, checked: bool = False) -> None:
    for sphere in state.findings.spheres:
        if sphere.organ == organ:
            state.edit(state.findings.without(sphere.id), f"remove {organ} sphere")
