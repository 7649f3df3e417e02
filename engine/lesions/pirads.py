"""PI-RADS v2.1 (Turkbey et al., Eur Urol 2019;76:340): the category from a reader's scores."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Zone: TypeAlias = Literal["peripheral", "transition"]
Side: TypeAlias = Literal["right", "left", "midline"]
Level: TypeAlias = Literal["base", "mid-gland", "apex"]
Score: TypeAlias = Literal[1, 2, 3, 4, 5, "X"]
"""X is the guideline's mark for a sequence that is missing or inadequate."""
Contrast: TypeAlias = Literal["negative", "positive", "X"]

LARGE_MM = 15.0
_SMALLEST_MM = 3.0
_MEANINGS = {1: "very low", 2: "low", 3: "intermediate", 4: "high", 5: "very high"}


@dataclass(frozen=True, kw_only=True)
class PiradsScores:
    """What the reader entered for one lesion. None is a field not yet filled in."""

    zone: Zone | None = None
    side: Side | None = None
    level: Level | None = None
    sectors: tuple[str, ...] = ()
    """The regions of the sector map, by name: "right mid PZpl"."""
    t2: Score | None = None
    dwi: Score | None = None
    dce: Contrast | None = None
    extension: bool = False
    """Definite extension beyond the gland, or invasive behaviour."""
    diameter_mm: float | None = None
    """The largest diameter as the reader measured it. It counts in place of the outline's."""

    @property
    def location(self) -> str:
        """Such as "left mid-gland, peripheral zone"; empty if none of it was entered."""
        place = " ".join(part for part in (self.side, self.level) if part)
        return ", ".join(part for part in (place, self.zone and f"{self.zone} zone") if part)


@dataclass(frozen=True)
class Category:
    value: int | None
    """1 to 5, or None where the scores give no category."""
    reason: str
    """The rule that gave the value, or what is lacking."""

    def __str__(self) -> str:
        if self.value is None:
            return "No PI-RADS category"
        return f"PI-RADS {self.value} ({_MEANINGS[self.value]})"


def category(scores: PiradsScores, diameter_mm: float | None = None) -> Category:
    """The assessment category. `diameter_mm` is the outline's largest axial one, if known."""
    if scores.zone is None:
        return Category(None, "Choose the zone.")
    if scores.dwi == "X" and scores.dce == "X":
        return Category(None, "Without adequate DWI and contrast, only staging is possible.")
    led_by_dwi = scores.zone == "peripheral" and scores.dwi != "X"
    name, lead = ("DWI", scores.dwi) if led_by_dwi else ("T2", scores.t2)
    if lead is None:
        return Category(None, f"Score {name}.")
    if lead == "X":
        return Category(None, "The category rests on T2 here, which is missing or inadequate.")

    if is_in_centimetres(scores.diameter_mm, diameter_mm):
        return Category(None, f"Is {scores.diameter_mm:g} in centimetres? Give the size in mm.")
    five = _why_five(scores, diameter_mm)
    if lead == 4 and five:
        return Category(5, f"{name} 4 counts as 5: {five}.")
    if lead == 4 and scores.diameter_mm:
        return Category(4, f"{name} 4 decides: the reader measured {scores.diameter_mm:.1f} mm.")
    if lead == 3 and (led_by_dwi or scores.dwi == "X"):
        return _by_contrast(name, scores.dce)
    if lead in (2, 3) and not led_by_dwi and scores.dwi != "X":
        return _by_diffusion(lead, scores.dwi, five)
    where = "without adequate DWI" if scores.dwi == "X" else f"in the {scores.zone} zone"
    return Category(lead, f"{name} {lead} decides {where}.")


def is_in_centimetres(typed_mm: float | None, outline_mm: float | None) -> bool:
    """Whether a size is below what MRI can show, or about a tenth of its outline's."""
    return bool(typed_mm and typed_mm < max(_SMALLEST_MM, (outline_mm or 0) / 8))


def _why_five(scores: PiradsScores, diameter_mm: float | None) -> str:
    if scores.extension:
        return "it extends beyond the gland"
    size_mm = scores.diameter_mm or diameter_mm
    # Judged as printed, so that a lesion shown as 15.0 mm is never called smaller.
    if size_mm is not None and round(size_mm, 1) >= LARGE_MM:
        return f"{'it' if scores.diameter_mm else 'its outline'} measures {size_mm:.1f} mm"
    return ""


def _by_contrast(name: str, dce: Contrast | None) -> Category:
    if dce is None:
        return Category(None, f"Score contrast: it decides between 3 and 4 when {name} is 3.")
    if dce == "positive":
        return Category(4, f"{name} 3, raised by positive contrast.")
    return Category(3, f"{name} 3, with {'no adequate' if dce == 'X' else 'negative'} contrast.")


def _by_diffusion(t2: int, dwi: int | None, five: str) -> Category:
    if dwi is None:
        return Category(None, f"Score DWI: it can raise T2 {t2} in the transition zone.")
    if t2 == 3 and dwi == 4 and five:
        return Category(4, f"T2 3, raised by DWI 4, which counts as 5: {five}.")
    if dwi >= t2 + 2:
        return Category(t2 + 1, f"T2 {t2}, raised by DWI {dwi}.")
    return Category(t2, f"T2 {t2} decides in the transition zone.")
