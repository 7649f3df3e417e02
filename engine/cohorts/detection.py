"""The suggestions of `find` on a cohort, as the ratings of a free-response study."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from lesionlens.engine.anatomy.gland import frame_of
from lesionlens.engine.cohorts.cohort import Row
from lesionlens.engine.cohorts.labels import read_labels
from lesionlens.engine.cohorts.opening import RowOpener
from lesionlens.engine.cohorts.plan import CohortOptions
from lesionlens.engine.cohorts.source import read_rows
from lesionlens.engine.errors import InputError, LesionLensError
from lesionlens.engine.imaging import PET_ROLES, Exam, Role, Volume, as_point
from lesionlens.engine.lesions.finding import Candidate, find
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.mrmc.ratings import Ratings, Truth, of_one_reader
from lesionlens.engine.progress import Progress, silent

HIT_MM = 10.0
MODALITIES = ("Suggestions", "One image's peaks")
_MOST_PLAIN_PEAKS = 10
_RULE = (
    f"A suggestion finds a lesion within {HIT_MM:g} mm of its point, or inside its mask. The "
    "baseline is the lowest smoothed ADC in the gland, or the hottest PET."
)


def suggestion_ratings(options: CohortOptions, progress: Progress = silent) -> Ratings:
    """A case is a study. Its lesions are its positive rows, or all rows where none has a label."""
    rows = read_rows(options.source, progress=progress)
    targets, studies, notes = _targets(rows, options), defaultdict(list), [_RULE]
    for row in rows:
        studies[row.patient, repr(row.images) if not row.problem else ""].append(row)
    broken = {row.patient: row for row in rows if row.problem or row not in targets}

    opener, cases, counts = RowOpener(), list[str](), list[int]()
    hits, misses = [], []
    for done, ((patient, _), own) in enumerate(studies.items()):
        progress("Suggesting lesions", done, len(studies))
        try:
            if bad := broken.get(patient):
                raise InputError(bad.problem or "Whether it is a lesion is not known.")
            opened = [opener.open(row) for row in own]
            found = find(opened[0][0]), _plain_peaks(opened[0][0])
        except (LesionLensError, OSError) as error:
            notes.append(f"Left out, {broken.get(patient, own[0]).place}: {error}")
            continue
        truth = [
            (row, lesion) for row, (_, lesion) in zip(own, opened, strict=True) if targets[row]
        ]
        for modality, candidates in enumerate(found):
            for candidate in candidates:
                away = [_distance_mm(candidate, *each) for each in truth]
                if min(away, default=math.inf) > HIT_MM:
                    misses.append((modality, len(cases), candidate.score))
                else:
                    hits.append((modality, sum(counts) + int(np.argmin(away)), candidate.score))
        cases.append(f"{patient} ({own[0].place})" if patient in cases else patient)
        counts.append(len(truth))
    if not sum(counts):
        raise InputError("\n".join(["No study with a lesion can be used.", *notes[1:10]]))

    return of_one_reader(MODALITIES, Truth.of_counts(cases, counts), hits, misses, notes)


def _targets(rows: Sequence[Row], options: CohortOptions) -> dict[Row, bool]:
    """Whether each row is to be found. One whose label cannot tell is absent."""
    if not options.positive and len({row.label.casefold() for row in rows}) == 1:
        return dict.fromkeys(rows, True)
    indices = read_labels([row.label for row in rows], positive=options.positive).indices
    return {row: indices[row.label] == 1 for row in rows if indices.get(row.label) in (0, 1)}


def _distance_mm(candidate: Candidate, row: Row, lesion: Lesion) -> float:
    """An outline from one click is no truth."""
    is_drawn = row.mask or row.lesion or not row.point_mm
    if is_drawn and lesion.mask and lesion.mask.contains(candidate.point_mm):
        return 0.0
    return math.dist(candidate.point_mm, row.point_mm or lesion.point_mm)


def _plain_peaks(exam: Exam) -> list[Candidate]:
    from skimage.feature import peak_local_max

    if pet := next((role for role in PET_ROLES if role in exam.volumes), None):
        image = exam.aligned(pet)
    else:
        frame = frame_of(exam)
        adc = frame.sampled(exam.aligned(Role.ADC))
        usable = frame.inside & (adc > 0)
        smooth = ndimage.gaussian_filter(np.where(usable, adc, np.median(adc[usable])), 2)
        image = Volume(np.where(usable, 4000 - smooth, 0).astype(np.float32), frame.grid)
    apart = max(round(HIT_MM / max(image.grid.spacing_mm)), 1)
    peaks = peak_local_max(image.data, apart, exclude_border=False, num_peaks=_MOST_PLAIN_PEAKS)
    return [Candidate(as_point(image.grid.to_patient(at)), float(image.data[*at])) for at in peaks]
