"""The work on a prostate that every click shares."""

from lesionlens.engine.anatomy.gland import gland_medians, gland_size
from lesionlens.engine.anatomy.location import sector_numbers
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.lesions.outline.spots import spots_of


def prepare(exam: Exam) -> None:
    """Do it now, so that the first click need not. It is kept for this very `Exam` object."""
    if exam.gland is not None:
        for work in (gland_size, gland_medians, sector_numbers, spots_of):
            work(exam)
