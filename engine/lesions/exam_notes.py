"""What to know about an exam's images before trusting any number from them."""

from lesionlens.engine.imaging import Exam, Role


def exam_notes(exam: Exam) -> list[str]:
    notes = [f"{each.label}: {note}" for each in exam.volumes.values() for note in each.notes]
    no_suv = exam.missing.get(Role.SUV, "") if Role.PET in exam.volumes else ""
    if no_suv and not any(no_suv in note for note in notes):
        notes.append(no_suv)
    if exam.alignment and exam.alignment.note:
        notes.append(exam.alignment.note)
    return [*notes, *exam.gland_doubts]
