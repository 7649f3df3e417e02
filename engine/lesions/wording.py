"""Measurements as a reader sees them, with no more digits than they deserve."""

from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.volume import is_suv
from lesionlens.engine.imaging.windowing import format_unit
from lesionlens.engine.lesions.measurements import Measurements, Statistics

_SHORT_NAMES = {
    Role.SUV: "SUV",
    Role.PET: "PET",
    Role.ADC: "ADC",
    Role.CT: "CT",
    Role.T2: "T2",
    Role.DWI: "DWI",
}
_MARKER = "A marker, with no size. If you see a lesion, draw it."


def format_volume(volume_ml: float) -> str:
    """Without the unit."""
    return f"{volume_ml:.{3 if volume_ml < 0.1 else 2 if volume_ml < 100 else 0}f}"


def format_value(value: float, statistics: Statistics) -> str:
    """One of a region's values, with the same decimals as its others."""
    largest = max(abs(statistics.min), abs(statistics.max))
    if is_suv(statistics.unit):
        text = f"{value:.2f}"
    elif statistics.unit == "HU" or largest >= 100:
        text = str(round(value))
    else:
        text = f"{value:.1f}" if largest >= 10 else f"{value:.3g}"
    return text.replace("-", "−")


def measurement_lines(measured: Measurements) -> list[tuple[str, str]]:
    """(name, text) for the size, the location, each image's values and the rule."""
    size = f"{measured.diameter_mm:.1f} mm axial, {format_volume(measured.volume_ml)} mL"
    lines = [("Size", "none: a marker only" if measured.is_marker else size)]
    if measured.location:
        lines.append(("Location", f"{measured.location} (suggested)"))
    for role in sorted(measured.values, key=[*_SHORT_NAMES, *measured.values].index):
        each = measured.values[role]
        name = each.unit if role == Role.SUV and each.unit else _SHORT_NAMES.get(role, "Image")
        text = _statistics_text(each, "" if name == each.unit else each.unit)
        if role in measured.gland_medians:
            text += f"; gland median {format_value(measured.gland_medians[role], each)}"
        lines.append((name, text))
        if role == Role.SUV and measured.mtv_ml is not None:
            lines.append(("MTV", f"{format_volume(measured.mtv_ml)} mL, TLG {measured.tlg:.1f}"))
    return [*lines, ("Outline", measured.rule)]


def measurements_in_brief(measured: Measurements, *, on_pet: bool) -> tuple[str, str]:
    """Its size, and what its images read: the medians, and on PET the maximum."""
    across = f"{measured.diameter_mm:.1f} mm{' of uptake' * on_pet}"
    size = f"{across} · {format_volume(measured.volume_ml)} mL"
    parts = []
    for role, name in _SHORT_NAMES.items():
        each, usual = measured.values.get(role), measured.gland_medians.get(role)
        if each is None:
            continue
        if role in (Role.SUV, Role.PET):
            parts.append(f"max {format_value(each.max, each)} {format_unit(each.unit)}")
        elif role == Role.CT:
            parts.append(f"median {format_value(each.median, each)} {each.unit}")
        elif role == Role.ADC:
            gland = f" (gland {format_value(usual, each)})" if usual else ""
            parts.append(f"median ADC {format_value(each.median, each)}{gland}")
        elif usual:
            parts.append(f"{name} {each.median / usual:.1f}×")
    if measured.mtv_ml is not None:
        size += f" · TLG {measured.tlg:.1f}"
    size = _MARKER if measured.is_marker else f"{size} · {measured.rule}"
    return size, " · ".join(parts)


def _statistics_text(each: Statistics, unit: str) -> str:
    low, median, mean, high, sd = (
        format_value(value, each) for value in (each.min, each.median, each.mean, each.max, each.sd)
    )
    unit = f" {format_unit(unit)}" if unit else ""
    if each.peak is None:
        return f"mean {mean} ± {sd}{unit}, median {median}, range {low} to {high}"
    peak = format_value(each.peak, each)
    return f"max {high}{unit}, peak {peak}, mean {mean}, median {median}, min {low}"
