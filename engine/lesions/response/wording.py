"""A comparison in words and cells. The window, the report and the command line all use these."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lesionlens.engine.lesions.follow_up import NODES, PRECISE, Reading, Status
from lesionlens.engine.lesions.response import percist, recist
from lesionlens.engine.lesions.response.changes import Change
from lesionlens.engine.lesions.response.comparison import Comparison
from lesionlens.engine.lesions.wording import format_volume
from lesionlens.engine.words import counted

NONE = "–"


@dataclass(frozen=True)
class Row:
    """One quantity on both scans."""

    name: str
    prior: float | None
    current: float | None
    write: Callable[[float], str] = "{:.1f}".format
    is_ordinal: bool = False

    @property
    def percent(self) -> float | None:
        return (
            100 * (self.current / self.prior - 1)
            if self.prior and self.current is not None
            else None
        )

    @property
    def cells(self) -> tuple[str, str, str, str]:
        """Its name, the prior's value, the current one, and the change."""
        before, after = (NONE if v is None else self.write(v) for v in (self.prior, self.current))
        change = "" if self.percent is None else f"{self.percent:+z.0f}%".replace("+0%", "0%")
        if self.is_ordinal and self.prior and self.current:
            change = f"{self.current - self.prior:+.0f}" if self.current != self.prior else "same"
        return self.name, before, after, change.replace("-", "−")


def interval_line(comparison: Comparison, *, with_date: bool) -> str:
    days, date = comparison.interval_days, comparison.follow_up.prior_date
    of = f" of {date}" if date and with_date else ""
    apart = f", {counted(abs(days), 'day')} {'earlier' if days > 0 else 'later'}" if days else ""
    return f"Compared with the prior study{of}{apart}."


def verdicts(comparison: Comparison, *, only_reached: bool = False) -> Iterator[tuple[str, str]]:
    """For each scale that applies, its category and the reason."""
    if (metabolic := comparison.percist) and (metabolic.category or not only_reached):
        code = metabolic.category
        formula = f" Lean mass on both scans is by {metabolic.formula}." * bool(metabolic.formula)
        title = f"{code}, {percist.CATEGORIES[code]}" if code else "no category"
        yield f"PERCIST 1.0: {title}", metabolic.reason + formula
    if (anatomic := comparison.recist) and (anatomic.category or not only_reached):
        found = anatomic.category
        title = f"{found}, {recist.CATEGORIES[found]}" if found else "no category"
        yield f"RECIST 1.1: {title}", anatomic.reason
    if score := comparison.follow_up.precise:
        yield f"PRECISE {score}: {PRECISE[score]}", "This is the reader's score."


def lesion_title(comparison: Comparison, change: Change) -> str:
    is_target = comparison.recist and change.match.lesion_id in comparison.recist.targets
    notes = [change.status] * (change.status is not Status.FOLLOWED) + ["target"] * bool(is_target)
    return ", ".join([change.name, *notes])


def lesion_rows(comparison: Comparison, change: Change) -> list[Row]:
    """What is known of it on either scan. The first is what the plot shows."""

    def both(value: Callable[[Reading], float | None]) -> tuple[float | None, float | None]:
        before, after = (value(it) if it else None for it in (change.prior, change.current))
        return before, after

    volumes, rows = both(lambda it: it.volume_ml), []
    if change.status is Status.RESOLVED:
        volumes = volumes[0], 0.0
    if has_pet := comparison.kind == "petct":
        sul = comparison.percist and comparison.percist.sul_peaks_of(change)
        name = "SULpeak" if sul else "SUVbw peak"
        rows.append(Row(name, *(sul or change.suv_peaks), "{:.2f}".format))
    if comparison.recist:
        name = "CT short axis, mm" if change.organ == NODES else "CT long axis, mm"
        rows.append(Row(name, *recist.diameters_mm(change, has_pet=has_pet)))
    rows.append(Row("Volume, mL", *volumes, format_volume))
    if not (has_pet or comparison.recist):
        rows.append(Row("Diameter, mm", *both(lambda it: it.diameter_mm)))
    rows.append(Row("Mean ADC", *both(lambda it: it.adc), "{:.0f}".format))
    rows.append(Row("PI-RADS", *both(lambda it: it.category), "{:.0f}".format, is_ordinal=True))
    return _known(rows) if change.counts else []


def study_rows(comparison: Comparison) -> list[Row]:
    visits, rows = (comparison.prior, comparison.current), []
    if metabolic := comparison.percist:
        rows.append(Row("Hottest SULpeak", *metabolic.sul_peaks, "{:.2f}".format))
        rows.append(Row("Liver mean SUL", *metabolic.liver_means, "{:.2f}".format))
        before, after = (visit.pet.uptake_min if visit.pet else None for visit in visits)
        rows.append(Row("Uptake time, min", before, after, "{:.0f}".format))
    if comparison.recist and comparison.recist.sums_mm:
        rows.append(Row("Targets' sum, mm", *comparison.recist.sums_mm))
    rows.append(Row("Gland, mL", visits[0].gland_ml, visits[1].gland_ml))
    rows.append(Row("PSA, ng/mL", visits[0].psa_ng_ml, visits[1].psa_ng_ml, "{:g}".format))
    return _known(rows)


def groups(comparison: Comparison) -> list[tuple[str, list[Row]]]:
    """The whole table: each lesion's rows under its title, then the study's."""
    lesions = [
        (lesion_title(comparison, e), lesion_rows(comparison, e)) for e in comparison.changes
    ]
    whole = study_rows(comparison)
    return lesions + [("Whole study", whole)] * bool(whole)


def plotted(comparison: Comparison) -> tuple[str, list[tuple[Change, Row]]]:
    """The quantity that leads, and each lesion's row of it."""
    rows = [(e, found[0]) for e in comparison.changes if (found := lesion_rows(comparison, e))]
    if comparison.kind == "ct":
        return "CT diameter, mm", [each for each in rows if each[1].name != "Volume, mL"]
    name = rows[0][1].name if rows else ""
    return name, [each for each in rows if each[1].name == name]


def _known(rows: list[Row]) -> list[Row]:
    return [row for row in rows if (row.prior, row.current) != (None, None)]
