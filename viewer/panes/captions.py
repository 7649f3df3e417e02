"""The words in a pane's corners."""

import math

from lesionlens.engine.doubts import Code
from lesionlens.engine.imaging import Role
from lesionlens.engine.imaging.roles.assignment import mismatch
from lesionlens.engine.imaging.windowing import format_unit, format_value
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.layers import OPEN_EXAM, PRIOR, Layer


def title(layer: Layer) -> str:
    name = layer.volume.label or layer.series_title
    return f"Prior · {name}" if layer.space == PRIOR else name


def alignment(context: PaneContext, layer: Layer) -> str:
    """How far registration has moved the layer, if it has."""
    found = context.alignment_of(layer)
    if not (found and found.accepted):
        return ""
    if not context.state.use_alignment:
        return "Alignment off"
    return f"Aligned: {found.shift_mm:.1f} mm, {found.turn_degrees:.1f}°"


def identity(context: PaneContext, layer: Layer) -> list[str]:
    """Whose images these are. A phantom always says so."""
    state, study = context.state, layer.study
    if study.phantom if study else state.exam and state.exam.phantom:
        return ["PHANTOM"]
    if study is None:
        return []
    patient = study.patient
    return list(dict.fromkeys(filter(None, (patient.name, patient.id, study.date))))


def window(context: PaneContext, layer: Layer) -> str:
    windowing, unit = context.windowing(layer), layer.volume.unit
    if layer.is_pet:
        return f"0 to {format_value(windowing.high)} {unit}"
    return f"W {format_value(windowing.width, unit)}  L {format_value(windowing.level, unit)}"


def value(layer: Layer, number: float | None) -> str:
    if number is None or math.isnan(number):
        return ""
    unit = layer.volume.unit
    return f"{format_value(number, unit)} {format_unit(unit)}".strip()


def remarks(layer: Layer) -> list[str]:
    """The notes that are no cause for concern."""
    return [note for note in layer.volume.notes if note.code == Code.ADC_UNIT]


def warnings(context: PaneContext, layer: Layer, overlay: Layer | None = None) -> list[str]:
    """What to know before trusting the pane, the gravest first."""
    study = context.state.study
    shown = [each for each in (layer, overlay) if each]
    notes: list[str] = []
    if layer.space == PRIOR:
        notes += context.prior.warnings
    elif layer.space != OPEN_EXAM:
        same = layer.study is study
        notes.append(f"Not linked: another {'frame of reference' if same else 'study'}.")
    elif overlay and study and overlay.stack and layer.stack:
        notes += mismatch(study, overlay.stack.ref, layer.stack.ref)
    elif layer.role == Role.DCE and study and {Role.T2, Role.DCE} <= study.roles.keys():
        notes += mismatch(study, study.roles[Role.DCE], study.roles[Role.T2])
    for each in shown:
        if (found := context.alignment_of(each)) and not found.accepted:
            notes.append(found.note)
        notes += (note for note in each.volume.notes if note not in remarks(each))
    return list(dict.fromkeys(notes))
