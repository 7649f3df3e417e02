"""The anatomy of a chest."""

from enum import IntEnum

import numpy as np

from lesionlens.engine.imaging.geometry import Floats
from lesionlens.engine.imaging.phantom.canvas import Canvas


class ThoraxPart(IntEnum):
    AIR = 0
    FAT = 1
    MUSCLE = 2
    LUNG = 3
    BLOOD = 4
    MYOCARDIUM = 5
    LIVER = 6
    SPLEEN = 7
    BONE = 8
    MARROW = 9
    VESSEL = 10
    NODULE = 11


def paint_thorax(chest: Canvas, random: np.random.Generator, *, branchings: int) -> None:
    _paint_wall(chest)
    _paint_organs(chest)
    for side in (-1, 1):
        for aim in ((1, -0.5, 1.2), (1, -0.9, -0.3), (1, 0.5, 0.3), (0.8, 0.8, -1.1)):
            hilum_mm, heading = np.array((side * 38.0, 6, 22)), np.multiply(aim, (side, 1, 1))
            _paint_vessels(chest, random, hilum_mm, heading, branchings=branchings)


def _paint_wall(chest: Canvas) -> None:
    """Fat, muscle, ribs, spine, shoulder blades, and the lungs that they enclose."""
    chest.blob(ThoraxPart.FAT, (0, 0, 0), (168, 118, 600), power=2.5)
    chest.blob(ThoraxPart.MUSCLE, (0, 2, 0), (152, 105, 500), power=2.5)
    chest.blob(ThoraxPart.FAT, (0, -8, -10), (60, 76, 150), power=2.5)
    chest.blob(ThoraxPart.LUNG, (66, 4, -45), (64, 84, 165), power=2.4, paired=True)
    angles = np.radians(np.linspace(12, 150, 10))
    for z_mm in range(-85, 130, 26):
        height_mm = z_mm - 14 * angles
        scale = (1 - np.abs((height_mm + 45) / 190) ** 2.6) ** 0.4
        x_mm = (12 + 125 * scale) * np.sin(angles) ** 0.72
        y_mm = 3 + 94 * scale * np.sign(np.cos(angles)) * np.abs(np.cos(angles)) ** 0.72
        rib = np.stack([x_mm, y_mm, height_mm], axis=1)
        chest.tube(ThoraxPart.BONE, rib, 4.6, paired=True, over=[ThoraxPart.MUSCLE, ThoraxPart.FAT])
    chest.blob(ThoraxPart.BONE, (112, 80, 75), (34, 3, 62), turn_degrees=-38, paired=True)
    chest.blob(ThoraxPart.BONE, (0, -93, 25), (15, 6, 85), power=3)
    chest.blob(ThoraxPart.MARROW, (0, -93, 25), (12.5, 3.5, 82), power=3)
    chest.blob(ThoraxPart.MUSCLE, (0, 66, 0), (23, 36, 900))
    for z_mm in range(-130, 140, 26):
        chest.blob(ThoraxPart.BONE, (0, 50, z_mm), (18, 16, 11), power=2.8)
        chest.blob(ThoraxPart.MARROW, (0, 50, z_mm), (16, 14, 9.5), power=2.8)
        arch = [(10, 62, z_mm), (12, 75, z_mm), (0, 83, z_mm - 3), (0, 97, z_mm - 12)]
        chest.tube(ThoraxPart.BONE, arch, 3.8, paired=True)


def _paint_organs(chest: Canvas) -> None:
    """Mediastinum, heart, great vessels, airways, and the organs under the diaphragm."""
    chest.blob(ThoraxPart.FAT, (0, -12, 20), (31, 62, 190), over=[ThoraxPart.LUNG])
    chest.blob(ThoraxPart.FAT, (0, 0, -150), (135, 88, 66), power=2.6, over=[ThoraxPart.LUNG])
    chest.blob(ThoraxPart.LIVER, (-48, -2, -122), (80, 78, 62), power=2.3)
    chest.blob(ThoraxPart.SPLEEN, (88, 34, -122), (28, 44, 42), turn_degrees=30)
    chest.blob(
        ThoraxPart.FAT, (16, -30, -34), (62, 47, 48), turn_degrees=-30, over=[ThoraxPart.LUNG]
    )
    chest.blob(ThoraxPart.BLOOD, (14, -28, -32), (57, 42, 44), turn_degrees=-30)
    chest.blob(ThoraxPart.MYOCARDIUM, (38, -36, -42), (36, 27, 28), turn_degrees=-42)
    chest.blob(ThoraxPart.BLOOD, (31, -30, -40), (33, 17, 18), turn_degrees=-42)
    arch = [(-6, -34, -5), (-8, -34, 48), (4, -14, 72), (20, 16, 66), (25, 30, 30), (14, 22, -140)]
    chest.tube(ThoraxPart.BLOOD, arch, 13.5)
    chest.tube(ThoraxPart.BLOOD, [(-27, -18, -10), (-25, -20, 125)], 8)  # superior vena cava
    chest.tube(ThoraxPart.BLOOD, [(20, -42, 0), (18, -14, 28), (42, 6, 22)], 10)
    chest.tube(ThoraxPart.BLOOD, [(18, -14, 28), (-18, -6, 22), (-42, 6, 22)], 8.5)
    for label, rim_mm in ((ThoraxPart.MUSCLE, 0.0), (ThoraxPart.AIR, 2.0)):
        chest.tube(label, [(-4, -6, 140), (-4, 8, 46)], 10 - rim_mm)
        chest.tube(label, [(0, 8, 46), (24, 13, 30), (46, 18, 14)], 7 - rim_mm, paired=True)


def _paint_vessels(
    chest: Canvas,
    random: np.random.Generator,
    start_mm: Floats,
    heading: Floats,
    *,
    branchings: int,
    radius_mm: float = 3.8,
) -> None:
    heading = heading / np.linalg.norm(heading)
    end_mm = start_mm + heading * (12 + 4.5 * radius_mm)
    chest.tube(ThoraxPart.VESSEL, [start_mm, end_mm], radius_mm, over=[ThoraxPart.LUNG])
    fork = np.cross(heading, random.standard_normal(3))
    for side in (-0.65, 0.65) if branchings else ():
        onward = heading + side * fork / np.linalg.norm(fork)
        _paint_vessels(
            chest, random, end_mm, onward, branchings=branchings - 1, radius_mm=0.72 * radius_mm
        )
