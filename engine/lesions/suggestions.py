"""The words that go with the candidates of `find`."""

from lesionlens.engine.imaging import PET_ROLES, Exam
from lesionlens.engine.imaging.windowing import format_value
from lesionlens.engine.lesions.finding import Candidate

CAUTION = (
    "Nothing stands out. That does not exclude a lesion.",
    "These are places to look, not findings, and a lesion may be missing from them.",
)
"""Without candidates, and with some."""


def caption(exam: Exam, candidate: Candidate) -> str:
    for role in PET_ROLES:
        if pet := exam.volumes.get(role):
            return f"max {format_value(candidate.score, pet.unit)} {pet.unit}"
    return f"{candidate.location}, rank score {candidate.score:.2f}"
