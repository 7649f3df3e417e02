"""What a prostate exam's lesions add up to, and whether its report is ready to be signed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Exam
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements
from lesionlens.engine.lesions.pirads import Category, PiradsScores, category
from lesionlens.engine.lesions.report import Spread
from lesionlens.engine.lesions.sector_map import VESICLES
from lesionlens.engine.lesions.side import why_not_on

_Measured = Mapping[str, Measurements]
_SUSPICIOUS = 3


def category_of(lesion: Lesion, measured: _Measured) -> Category:
    if lesion.id not in measured:
        return Category(None, "It is still being measured.")  # its size can turn a 4 into a 5
    return category(lesion.pirads or PiradsScores(), measured[lesion.id].size_mm)


def rank(lesion: Lesion, measured: _Measured) -> tuple[int, bool, float]:
    """PI-RADS' order: by category, then extension beyond the gland, then size."""
    scores = lesion.pirads or PiradsScores()
    outline_mm = measured[lesion.id].size_mm if lesion.id in measured else None
    value = category_of(lesion, measured).value
    return value or 0, scores.extension, scores.diameter_mm or outline_mm or 0.0


def index_lesion_id(findings: Findings, measured: _Measured) -> str | None:
    """The reader's choice; or else the first in PI-RADS' order, if that is suspicious."""
    if findings.index_lesion_id:
        return findings.index_lesion_id
    first = max(findings.kept, key=lambda each: rank(each, measured), default=None)
    return first.id if first and rank(first, measured)[0] >= _SUSPICIOUS else None


def overall_category(findings: Findings, measured: _Measured) -> Category:
    """The highest. There is none while a lesion without a category could raise it."""
    values = [category_of(each, measured).value or 0 for each in findings.kept]
    highest = max([*values, findings.report.negative or 0])
    if 0 in values and highest < 5:
        return Category(None, f"{findings.kept[values.index(0)].name} has no category.")
    return Category(highest, "") if highest else Category(None, "The reader has given none.")


def extension_of(findings: Findings) -> Spread | None:
    """What one lesion does holds for the exam."""
    return "present" if _any_extends(findings) else findings.report.extension


def as_negative(findings: Findings, value: Literal[1, 2], measured: _Measured) -> Findings:
    """With nothing suspicious, and normal wherever the reader has stated nothing else."""
    for lesion in findings.kept:
        if (category_of(lesion, measured).value or _SUSPICIOUS) >= _SUSPICIOUS:
            raise InputError(
                f"The exam is not negative while it has {lesion.name}. "
                "Delete that lesion, or score it 1 or 2."
            )
    for lesion in findings.lesions:
        findings = findings.without(lesion.id) if lesion.provisional else findings
    return replace(findings, report=replace(findings.report.otherwise_normal(), negative=value))


def why_unfinished(exam: Exam, findings: Findings, measured: _Measured) -> str:
    """Empty if the report can be signed: it concludes something, and does not contradict itself."""
    report, is_prostate = findings.report, exam.kind == "prostate"
    if not (findings.kept or findings.impression.strip() or report.negative):
        negative = ", call the exam negative," * is_prostate
        return f"The report says nothing yet. Mark a lesion{negative} or write an impression."
    if not is_prostate:
        return ""
    for lesion in findings.kept:
        scores, scored = lesion.pirads or PiradsScores(), category_of(lesion, measured)
        cannot_have_one = scores.t2 == "X" or scores.dwi == scores.dce == "X"
        if not (scored.value or (cannot_have_one and lesion.is_scored)):
            return f"{lesion.name} has no PI-RADS category. {scored.reason}"
        if why := why_not_on(scores.side, lesion, exam):
            return f"{lesion.name}: {why}"
        if report.seminal_vesicles == "absent" and set(scores.sectors) & {*VESICLES.values()}:
            return f"{lesion.name} is in a seminal vesicle on the map, but those are called free."
    if why := _why_outdated(findings, measured):
        return why
    if report.negative and not findings.kept and report.quality == "inadequate":
        return (
            "Inadequate images cannot show that an exam is negative. Write an impression instead."
        )
    if report.extension == "present" and not _any_extends(findings):
        return (
            "Extension is present, so tick it for the lesion that extends: it may raise a 4 to 5."
        )
    return findings.gland_problem


def _any_extends(findings: Findings) -> bool:
    return any(each.pirads and each.pirads.extension for each in findings.kept)


def _why_outdated(findings: Findings, measured: _Measured) -> str:
    """An impression often begins as the summary, whose categories then no longer follow."""
    held = {findings.report.negative, *(category_of(e, measured).value for e in findings.kept)}
    for gone in (str(Category(value, "")) for value in range(1, 6) if value not in held):
        if gone in findings.impression:
            return f"The impression says “{gone}”, which no lesion has now. Reword it."
    return ""
