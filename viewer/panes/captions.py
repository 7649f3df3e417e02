"""The words in a pane's corners."""

from lesionlens.engine.doubts import Code
from lesionlens.engine.imaging.roles.assignment import mismatch
from lesionlens.engine.imaging.windowing import format_unit, format_value
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.layers import OPEN_EXAM, PRIOR, Layer


def title(stage: PaneContext, layer: Layer) -> str:
    name = _discreet(stage, layer, layer.volume.label or layer.series_title, "Image")
    return f"Prior · {name}" if layer.space == PRIOR else name


def alignment(stage: PaneContext, layer: Layer) -> str:
    """How far registration has moved the layer, if it has."""
    found = stage.state.alignment
    if not (found and found.accepted and _is_registered(stage, layer)):
        return ""
    if not stage.state.use_alignment:
        return "Alignment off"
    return f"Aligned: {found.shift_mm:.1f} mm, {found.turn_degrees:.1f}°"


def identity(stage: PaneContext, layer: Layer) -> list[str]:
    """Whose images these are. A phantom always says so."""
    state, study = stage.state, layer.study
    if study.phantom if study else state.exam and state.exam.phantom:
        return ["PHANTOM"]
    if study is None or state.identity_hidden:
        return []
    patient = study.patient
    return list(dict.fromkeys(filter(None, (patient.name, patient.id, study.date))))


def window(stage: PaneContext, layer: Layer) -> str:
    levels, unit = stage.levels(layer), layer.volume.unit
    if layer.is_pet:
        return f"0 to {format_value(levels.high)} {unit}"
    return f"W {format_value(levels.width, unit)}  L {format_value(levels.level, unit)}"


def value(layer: Layer, number: float | None) -> str:
    unit = layer.volume.unit
    return "" if number is None else f"{format_value(number, unit)} {format_unit(unit)}".strip()


def remarks(layer: Layer) -> list[str]:
    """The notes that are no cause for concern."""
    return [note for note in layer.volume.notes if note.code == Code.ADC_UNIT]


def warnings(stage: PaneContext, layer: Layer, overlay: Layer | None = None) -> list[str]:
    """What to know before trusting the pane, the gravest first."""
    study, found = stage.state.study, stage.state.alignment
    shown = [each for each in (layer, overlay) if each]
    notes: list[str] = []
    if layer.space == PRIOR:
        notes += stage.prior.warnings
    elif layer.space != OPEN_EXAM:
        same = layer.study is study
        notes.append(f"Not linked: another {'frame of reference' if same else 'study'}.")
    elif overlay and study and overlay.stack and layer.stack:
        notes += mismatch(study, overlay.stack.ref, layer.stack.ref)
    for each in shown:
        if found and not found.accepted and _is_registered(stage, each):
            notes.append(found.note)
        kept = (note for note in each.volume.notes if note not in remarks(each))
        notes += [_discreet(stage, each, note, "a file") for note in kept]
    return list(dict.fromkeys(notes))


def _is_registered(stage: PaneContext, layer: Layer) -> bool:
    found = stage.state.alignment
    return found is not None and layer.space == OPEN_EXAM and layer.role in found.roles


def _discreet(stage: PaneContext, layer: Layer, text: str, stand_in: str) -> str:
    for name in layer.personal if stage.state.identity_hidden else ():
        text = text.replace(name, stand_in)
    return text
