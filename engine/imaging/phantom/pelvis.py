"""The anatomy of a male pelvis."""

from enum import IntEnum

import numpy as np

from lesionlens.engine.imaging.geometry import as_point
from lesionlens.engine.imaging.phantom.canvas import Canvas


class PelvisPart(IntEnum):
    AIR = 0
    FAT = 1
    MUSCLE = 2
    CORTEX = 3
    MARROW = 4
    VESSEL = 5
    WALL = 6
    FLUID = 7
    CAPSULE = 8
    PERIPHERAL = 9
    TRANSITION = 10
    NODULE = 11
    LESION = 12


def paint_pelvis(body: Canvas, seed: int) -> None:
    _paint_walls(body)
    _paint_veins(body, seed)
    _paint_organs(body, seed)


def _paint_walls(body: Canvas) -> None:
    """Fat, muscles, the bones of the pelvis, and the femoral vessels."""
    muscle, fat = PelvisPart.MUSCLE, PelvisPart.FAT
    body.blob(fat, (0, 10, 0), (185, 112, 900))
    body.blob(muscle, (70, 92, 0), (60, 21, 120), turn_degrees=-9, paired=True)  # gluteus
    body.blob(muscle, (98, 52, -5), (27, 14, 80), turn_degrees=-15, paired=True)  # gemelli
    body.blob(muscle, (104, -44, 0), (20, 17, 150), paired=True)  # iliopsoas
    body.blob(muscle, (48, -60, -22), (26, 10, 50), turn_degrees=26, paired=True)  # pectineus
    body.blob(muscle, (13, -75, -4), (14, 6, 26), turn_degrees=8, paired=True)  # pyramidalis
    body.blob(muscle, (62, -8, -75), (46, 50, 45), paired=True)  # adductors
    body.blob(muscle, (13, -71, 55), (15, 6.5, 75), paired=True)  # rectus abdominis
    body.blob(muscle, (46, 9, -4), (12.5, 42, 46), turn_degrees=-9, paired=True)  # obturator
    body.tube(muscle, [(52, 44, -4), (66, 61, -4), (84, 58, -4)], 5, paired=True)
    for label, rim_mm in ((PelvisPart.CORTEX, 0.0), (PelvisPart.MARROW, 1.5)):
        ramus = [(11, -55, -8), (28, -51, -3), (52, -35, 2), (66, -24, 6)]
        body.tube(label, ramus, 9.5 - rim_mm, paired=True)
        body.tube(label, [(9, -55, -4), (8, -40, -42)], 9 - rim_mm, paired=True)
        body.blob(label, (76, 37, -8), (16 - rim_mm, 19 - rim_mm, 52), paired=True)  # ischium
        body.blob(label, (82, 0, 16), (20 - rim_mm, 33 - rim_mm, 44), paired=True)  # acetabulum
        body.tube(label, [(0, 76, 14), (0, 84, 45), (0, 78, 95)], 7 - rim_mm)  # coccyx, sacrum
    for label, radius_mm in (
        (PelvisPart.CORTEX, 27),
        (PelvisPart.WALL, 25.5),
        (PelvisPart.CORTEX, 23.5),
    ):
        body.blob(label, (94, -1, 5), (radius_mm,) * 3, paired=True)
    body.blob(PelvisPart.MARROW, (94, -1, 5), (22, 22, 22), paired=True)  # femoral head
    body.blob(PelvisPart.WALL, (0, -53, -16), (2.2, 12, 30))  # symphysis
    for x_mm, y_mm, radius_mm in ((68, -70, 5.5), (80, -71, 4.2)):
        body.blob(
            PelvisPart.WALL, (x_mm, y_mm, 0), (radius_mm + 1, radius_mm + 1, 400), paired=True
        )
        body.blob(PelvisPart.VESSEL, (x_mm, y_mm, 0), (radius_mm, radius_mm, 400), paired=True)
    sling = [(29, -14), (29.5, 6), (25, 27), (16, 47), (5, 61), (1, 68)]
    for z_mm in range(-36, 13, 4):  # the levator ani is a funnel that narrows toward the anus
        path = [(x * (1 + z_mm / 110), y, z_mm) for x, y in sling]
        body.tube(muscle, path, 2.7, paired=True, over=[fat])


def _paint_organs(body: Canvas, seed: int) -> None:
    """Rectum, bladder, seminal vesicles, and the gland with its zones."""
    random = np.random.default_rng(seed)
    rectum = [(0, 32, -60), (0, 35, -20), (0, 35, 5), (0, 46, 35), (3, 50, 80)]
    for label, radius_mm in (
        (PelvisPart.MUSCLE, 12),
        (PelvisPart.TRANSITION, 9.2),
        (PelvisPart.WALL, 6.5),
    ):
        body.tube(label, np.add(rectum, (3.5, -1, 0)), radius_mm, paired=True)
    body.tube(PelvisPart.AIR, [(-5, 32, -3), (4, 33, 2), (0, 46, 35), (3, 50, 80)], 3)
    body.blob(PelvisPart.WALL, (0, -20, 43), (39, 35, 27))
    body.blob(PelvisPart.FLUID, (0, -20, 44), (35, 31, 22.5))
    for _ in range(14):
        centre_mm = as_point(random.uniform((5, 16, 21), (24, 23, 33)))
        body.blob(PelvisPart.WALL, centre_mm, (4.6, 4.6, 4.6), paired=True)
        body.blob(PelvisPart.PERIPHERAL, centre_mm, (3.4, 3.4, 3.4), paired=True)
    for x_mm, y_mm in random.uniform((-24, -36), (24, -22), (9, 2)).tolist():  # detrusor apron
        body.blob(PelvisPart.WALL, (x_mm, y_mm, -5), (2.0, 1.2, 30), over=[PelvisPart.FAT])
    for x_mm, y_mm in random.uniform((15, 15), (24, 25), (4, 2)).tolist():  # nerve bundles
        body.blob(
            PelvisPart.WALL, (x_mm, y_mm, 0), (1.1, 1.1, 30), paired=True, over=[PelvisPart.FAT]
        )
    body.tube(PelvisPart.WALL, [(0, -2, -18), (0, -5, -42)], 5)  # sphincter
    for label, rim_mm in ((PelvisPart.CAPSULE, 0.0), (PelvisPart.PERIPHERAL, 1.0)):
        body.blob(label, (0, -1, 0), (23.5 - rim_mm, 21 - rim_mm, 22))
        body.blob(label, (8, 5, 0), (17 - rim_mm, 15.5 - rim_mm, 19), paired=True)
    body.blob(PelvisPart.CAPSULE, (0, -6, 3), (18.5, 15.5, 19), power=2.3)
    body.blob(PelvisPart.TRANSITION, (0, -6, 3), (17.3, 14.3, 18), power=2.3)
    inner = [PelvisPart.TRANSITION, PelvisPart.NODULE]
    for _ in range(22):
        centre_mm = as_point(random.uniform((-14, -13, -11), (14, 5, 16)))
        radius_mm = random.uniform(2.2, 4.6)
        body.blob(PelvisPart.CAPSULE, centre_mm, (radius_mm + 0.5,) * 3, over=[PelvisPart.NODULE])
        body.blob(PelvisPart.NODULE, centre_mm, (radius_mm,) * 3, over=inner)
    body.blob(
        PelvisPart.CAPSULE, (0, -19, 2), (9, 3.6, 17), over=[*inner, PelvisPart.PERIPHERAL]
    )  # fibromuscular stroma
    body.tube(PelvisPart.PERIPHERAL, [(0, -10, 22), (0, -2, -2), (0, -4, -40)], 1.5)  # urethra


def _paint_veins(body: Canvas, seed: int) -> None:
    """The plexus that winds around the front of the gland, and small vessels through the fat."""
    random = np.random.default_rng((seed, 1))
    for _ in range(26):
        angles = random.uniform(-1.7, 1.7) + np.cumsum(random.normal(0, 0.16, 4))
        away_mm = random.uniform(26, 31) + random.normal(0, 1.5, 4)
        z_mm = random.uniform(-12, 12) + np.array([-14, -4, 4, 14])
        path = np.stack([0.9 * away_mm * np.sin(angles), -away_mm * np.cos(angles), z_mm], axis=1)
        radius_mm = random.uniform(1.3, 2.2)
        body.tube(PelvisPart.WALL, path, radius_mm, over=[PelvisPart.FAT])
        body.tube(PelvisPart.PERIPHERAL, path, radius_mm - 0.7, over=[PelvisPart.WALL])
    for start_mm in random.uniform((-60, -45, -22), (60, 80, 6), (40, 3)):
        path = start_mm + np.cumsum(random.normal((0, 0, 7), (3, 3, 2), (4, 3)), axis=0)
        body.tube(PelvisPart.WALL, path, random.uniform(0.5, 1.0), over=[PelvisPart.FAT])
