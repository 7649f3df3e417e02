"""Biopsy targets of awkward shapes, and a reader of RTSTRUCT that shares no code with ours."""

import numpy as np
import pydicom
from matplotlib.path import Path
from scipy.spatial.transform import Rotation

from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.shapes import ball, distances_mm


def awkward_lesions(grid):
    """Around the middle of an image's grid, which needs 40 mm each way in its plane."""
    middle = np.array(grid.shape) // 2
    centre_mm = grid.to_patient(middle)
    away_mm = distances_mm(grid, centre_mm)
    sieve, speck = np.zeros((2, *grid.shape), dtype=bool)
    sieve[tuple(map(slice, middle, middle + np.array([2, 12, 15])))] = (
        np.random.default_rng(0).random((2, 12, 15)) < 0.7
    )
    speck[tuple(middle)] = True
    turned = Rotation.from_euler("xz", (20, 35), degrees=True).as_matrix()
    foreign = Grid.from_steps((9, 15, 15), (0, 0, 0), turned * [[3.6], [2], [2]])
    foreign = Grid.from_steps(foreign.shape, centre_mm - foreign.centre_mm, foreign.steps_mm)
    between_mm = grid.to_patient(middle + np.array([0.5, 0, 0]))
    thin = Grid.from_steps((1, 9, 9), between_mm, np.array(grid.axes))
    masks = {
        "hollow": Mask((away_mm < 12) & (away_mm > 6), grid),
        "hollow with a core": Mask((away_mm < 12) & (away_mm > 7) | (away_mm < 2), grid),
        "sieve": Mask(sieve, grid),
        "4 mm": ball(grid, centre_mm, 2),
        "one voxel": Mask(speck, grid),
        "on other voxels": ball(foreign, centre_mm, 4),
        "between two slices": Mask(np.ones(thin.shape, dtype=bool), thin),
    }
    return tuple(
        Lesion(point_mm=mask.centroid_mm, mask=mask.trimmed(), name=name)
        for name, mask in masks.items()
    )


def read_targets(path, image_paths):
    """By name: the volume in mL by the polygons' areas, and the centres of the pixels inside."""
    structures = pydicom.dcmread(path)
    images = {each.SOPInstanceUID: each for each in map(pydicom.dcmread, image_paths)}
    first = next(iter(images.values()))
    along, down = np.reshape(first.ImageOrientationPatient, (2, 3)).astype(float)
    axes = np.array([down, along, np.cross(along, down)])
    depths_mm = sorted(axes[2] @ each.ImagePositionPatient for each in images.values())
    pixels_mm = np.argwhere(np.ones((first.Rows, first.Columns))) * np.array(first.PixelSpacing)
    names = {roi.ROINumber: roi.ROIName for roi in structures.StructureSetROISequence}
    found = {}
    for roi in structures.ROIContourSequence:
        area_mm2, centres_mm = 0.0, []
        for contour in roi.ContourSequence:
            image = images[contour.ContourImageSequence[0].ReferencedSOPInstanceUID]
            origin_mm = np.array(image.ImagePositionPatient, dtype=float)
            y, x, off_plane = axes @ (np.reshape(contour.ContourData, (-1, 3)) - origin_mm).T
            assert np.abs(off_plane).max() < 0.01
            area_mm2 += abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
            inside = Path(np.column_stack([y, x])).contains_points(pixels_mm)
            centres_mm += list(origin_mm + pixels_mm[inside] @ axes[:2])
        volume_ml = area_mm2 * np.median(np.diff(depths_mm)) / 1000
        found[names[roi.ReferencedROINumber]] = volume_ml, np.array(centres_mm)
    return found
