"""Gives a prostate exam its gland: the network's, or the one that a reader drew."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from lesionlens import resources
from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import ModelError
from lesionlens.engine.folders import cache_folder
from lesionlens.engine.imaging.exam import Exam, GlandSource
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.shapes import touches_edge
from lesionlens.engine.models.segmenter import mask_cache
from lesionlens.engine.models.segmenter.card import SegmenterCard
from lesionlens.engine.progress import Progress, silent

GLAND_FOLDER = Path(resources.__file__).parent / "models" / "prostate-gland"
_PLAUSIBLE_ML = (6.0, 500.0)
_USUAL_ML = (12.0, 250.0)
_LEAST_FIELD_MM = 60.0
_LEAST_FULLNESS = 0.3
"""Of its bounding box. An ellipsoid fills 0.52."""
_DRAW = "Draw the gland to get its volume, and each lesion's location."


@cache
def gland_card() -> SegmenterCard:
    return SegmenterCard.model_validate_json((GLAND_FOLDER / "card.json").read_bytes())


def with_gland(exam: Exam, progress: Progress = silent) -> Exam:
    """The exam with its gland, or with the reason why it has none.

    An exam without a prostate T2, or that was already tried, comes back as it is. The network
    takes seconds on an image's first visit; after that its mask comes from the cache.
    """
    if exam.gland_source or exam.kind != "prostate" or Role.T2 not in exam.volumes:
        return exam
    t2 = exam.volume(Role.T2)
    if exam.phantom:
        from lesionlens.engine.imaging.phantom.gland import phantom_gland

        return _given(exam, phantom_gland(), "phantom")
    if np.median(np.multiply(t2.grid.shape, t2.grid.spacing_mm)) < _LEAST_FIELD_MM:
        return _without(exam, "network", "The T2 is too small to hold a prostate.")
    try:
        mask = _outlined(t2, progress).trimmed()
    except ModelError as error:
        return _without(exam, "network", f"The gland could not be outlined. {error}")
    except MemoryError:
        return _without(exam, "network", "There was too little memory to outline the gland.")
    if mask.is_empty:
        return _without(exam, "network", "No prostate was found on the T2.")
    fullness = np.count_nonzero(mask.data) / mask.data.size
    if not _PLAUSIBLE_ML[0] <= mask.volume_ml <= _PLAUSIBLE_ML[1] or fullness < _LEAST_FULLNESS:
        found = f"What was found on the T2 ({mask.volume_ml:.0f} mL) is no plausible prostate."
        return _without(exam, "network", found)
    return _given(exam, mask, "network")


def with_drawn_gland(exam: Exam, mask: Mask | None) -> Exam:
    """The exam with a reader's gland in place of its own. None, or an empty mask, removes it."""
    if mask is None:
        return _without(exam, "reader", "The gland was removed.")
    return _given(exam, mask, "reader")


def _outlined(t2: Volume, progress: Progress) -> Mask:
    entry = mask_cache.entry_for(cache_folder() / "glands", gland_card(), t2)
    if (mask := mask_cache.recall(entry, t2)) is None:
        from lesionlens.engine.models.segmenter.segmenting import segment

        mask = segment(gland_card(), GLAND_FOLDER, t2, progress).resampled(t2.grid)
        mask_cache.remember(entry, mask)
    return mask


def _without(exam: Exam, source: GlandSource, why: str) -> Exam:
    doubt = Doubt(Code.NO_GLAND, f"{why} {_DRAW}")
    return replace(exam, gland=None, gland_doubts=(doubt,), gland_source=source)


def _given(exam: Exam, mask: Mask, source: GlandSource) -> Exam:
    image = exam.reference
    gland = mask.resampled(image.grid).trimmed()
    if gland.is_empty:
        return _without(exam, source, "The gland's outline holds no voxel of the images.")
    doubts = tuple(Doubt(*each) for each in _doubts(gland, image, source))
    return replace(exam, gland=gland, gland_doubts=doubts, gland_source=source)


def _doubts(gland: Mask, image: Volume, source: GlandSource) -> list[tuple[Code, str]]:
    doubts = []
    # The network tapers a gland that is cut off, so that its last slice looks like a natural end.
    if touches_edge(gland, image.grid):
        cut = "The gland reaches the images' edge, so its volume and levels may be wrong."
        doubts.append((Code.GLAND_CUT_OFF, cut))
    elif source == "reader" and _is_unfinished(gland):
        part = "The gland's outline is unfinished or in pieces, so it gives no volume."
        doubts.append((Code.GLAND_CUT_OFF, part))
    if not _USUAL_ML[0] <= gland.volume_ml <= _USUAL_ML[1]:
        odd = f"A gland of {gland.volume_ml:.0f} mL is unusual. Check its outline."
        doubts.append((Code.GLAND, odd))
    if image.gaps and image.has_gap_near(gland.positions_mm, 0):
        gap = "Slices are missing within the gland, so its outline is partly made up."
        doubts.append((Code.MISSING_SLICES, gap))
    return doubts


def _is_unfinished(gland: Mask) -> bool:
    """A skipped slice would go unseen in the volume, and raise the PSA density."""
    has_gap = not all(gland.data.any(axis=plane).all() for plane in ((1, 2), (0, 2), (0, 1)))
    return has_gap or gland.volume_ml < _PLAUSIBLE_ML[0]
