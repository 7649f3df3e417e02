"""One outline's features on one image, computed by MIRP.

MIRP's own `extract_features` logs to standard output and cannot leave a feature out, so this
drives its images and features directly. Its version is pinned, and the tests hold the results
to the IBSI's reference values.
"""

import math
import threading
import warnings
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging import Mask, Point, Role, Volume
from lesionlens.engine.models.classifier.patches.planes import upright
from lesionlens.engine.radiomics.processing import BINS, Processing

LEAST_VOXELS = 8
MOST_VOXELS = 1_000_000
# It holds the 1 mL sphere of the intensity peaks. A whole number of voxels would end on a voxel's
# edge, and leave the crop, and with it the new grid, to rounding errors.
_MARGIN_MM = 9.99
# MIRP only estimates these from random samples, and that takes longer than all the others.
_LEFT_OUT = ("morph_moran_i", "morph_geary_c")
_ONE_AT_A_TIME = threading.Lock()  # MIRP keeps the matrices of one image in global caches


def library() -> str:
    return f"MIRP {version('mirp')}"


def features(volume: Volume, role: Role, mask: Mask, processing: Processing) -> dict[str, float]:
    """By the IBSI's tags, in millimetres and the image's unit. NaN where one is undefined."""
    near = volume.cropped(volume.grid.box_around(mask.trimmed().grid.corners_mm, _MARGIN_MM))
    if not near.data.size:
        raise InputError("The outline lies outside the image.")
    near = upright(near)
    imaged = np.isfinite(near.data) & (near.data != volume.padding)
    inside = mask.resampled(near.grid).data & imaged
    voxels = inside.sum() * near.grid.voxel_ml * 1000 / processing.voxel_mm**3
    if voxels > MOST_VOXELS:
        raise LimitError(
            f"The outline has over {MOST_VOXELS:,} voxels of {processing.voxel_mm:g} mm. Use "
            "larger ones (--voxel-mm)."
        )
    _require_enough(inside)
    values = np.where(imaged, near.data, near.data[imaged].min()).astype(np.float64)
    rims = [_rim(inside, axis, mm, processing) for axis, mm in enumerate(near.grid.spacing_mm)]
    values, inside = np.pad(values, rims, mode="edge"), np.pad(inside, rims)
    # MIRP warns of what it then gives as NaN, and of lesions that fill one bin.
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        image, region = _prepared(values, inside, near.grid.spacing_mm, role, processing)
        return _computed(image, region, processing)


def _rim(
    inside: NDArray[np.bool_], axis: int, spacing_mm: float, processing: Processing
) -> tuple[int, int]:
    """The voxels to add before and after an axis, so that resampling keeps the outline's size."""
    if spacing_mm == processing.voxel_mm:
        return 0, 0
    # MIRP ends a mask at its outermost voxels' centres, and would lose their outer halves.
    before, after = (int(inside.take(end, axis).any()) for end in (0, -1))
    # The new grid is centred on the array. An even side would put its points midway between
    # voxels of half its size, where every tie swells the outline.
    is_even = (before + inside.shape[axis] + after) % 2 == 0
    return before, after + int(is_even and spacing_mm < processing.voxel_mm)


def _require_enough(inside: NDArray[np.bool_]) -> None:
    if inside.sum() < LEAST_VOXELS:
        raise InputError(f"The outline holds fewer than {LEAST_VOXELS} voxels.")


def _prepared(
    values: NDArray[np.float64],
    inside: NDArray[np.bool_],
    spacing_mm: Point,
    role: Role,
    processing: Processing,
) -> tuple[Any, Any]:
    """MIRP's image and mask, resampled and resegmented."""
    from mirp._images.ct_image import CTImage
    from mirp._images.generic_image import GenericImage
    from mirp._images.pet_image import PETImage
    from mirp._masks.base_mask import BaseMask

    geometry = {
        "image_origin": (0.0, 0.0, 0.0),
        "image_orientation": np.eye(3),
        "image_spacing": spacing_mm,
        "image_dimensions": values.shape,
        "separate_slices": False,
    }
    kind = {Role.CT: CTImage, Role.SUV: PETImage}.get(role, GenericImage)
    image = kind(image_data=values, **geometry)
    region = BaseMask("lesion", image_data=inside, **geometry)
    trilinear = {"spline_order": 1, "anti_aliasing": False, "anti_aliasing_smoothing_beta": 1.0}
    image.interpolate(interpolate=True, new_spacing=(processing.voxel_mm,) * 3, **trilinear)
    region.register(image, **trilinear)
    _require_enough(region.roi.get_voxel_grid())
    if processing.bin_width:
        region.resegmentise_mask(image, ["range"], (processing.lowest, math.nan))
    else:
        region.resegmentise_mask(image)
    _require_enough(region.roi_intensity.get_voxel_grid())
    return image, region


def _computed(image: Any, region: Any, processing: Processing) -> dict[str, float]:
    from mirp._features.feature_generator import generate_features
    from mirp.settings.feature_parameters import FeatureExtractionSettingsClass

    settings = FeatureExtractionSettingsClass(
        base_feature_families="all",
        base_discretisation_method="fixed_bin_size" if processing.bin_width else "fixed_bin_number",
        base_discretisation_bin_width=processing.bin_width,
        base_discretisation_n_bins=BINS,
    )
    wanted = [
        feature
        for feature in generate_features(settings)
        if feature.is_ibsi_compliant(image) and feature.abbr_name not in _LEFT_OUT
    ]
    try:
        for feature in wanted:
            feature.compute(image=image, mask=region)
    finally:
        for feature in wanted:
            feature.clear_cache()
    values = {feature.abbr_name: float(feature.value) for feature in wanted}
    return {name: value if math.isfinite(value) else math.nan for name, value in values.items()}
