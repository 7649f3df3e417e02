"""The series of a multiparametric prostate MRI, taken of the painted pelvis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lesionlens.engine.imaging.geometry import Grid, as_point
from lesionlens.engine.imaging.phantom.canvas import (
    Canvas,
    Image,
    PhantomLesion,
    blurred,
    centred_grid,
)
from lesionlens.engine.imaging.phantom.files import StudyFiles
from lesionlens.engine.imaging.phantom.pelvis import PelvisPart, paint_pelvis

DESCRIPTION = "Prostate MRI phantom (generated, no patient)"
DIFFUSION_SHIFT_MM = (1.5, -2.0, 0.0)

_CENTRE_MM = (0.0, 8.0, 0.0)
_SAGITTAL = ((-1.0, 0.0, 0.0), (0.0, 0.0, -1.0), (0.0, 1.0, 0.0))
_CORONAL = ((0.0, 1.0, 0.0), (0.0, 0.0, -1.0), (1.0, 0.0, 0.0))
_ADC_BACKGROUND = 0.64
"""The share of an ADC map that a scanner blanks for want of signal, as in PROSTATEx."""
_PHASE_SECONDS = (0, 15, 30, 45, 90, 150)
_MR_TAGS = {
    "BodyPartExamined": "PROSTATE",
    "PatientPosition": "FFS",
    "MagneticFieldStrength": 3,
    "ImageType": ["ORIGINAL", "PRIMARY", "OTHER"],
    "SequenceVariant": "SK",
    "ScanOptions": "",
    "MRAcquisitionType": "2D",
    "EchoTrainLength": "",
}


@dataclass(frozen=True)
class _Tissue:
    t2: float
    mottle: float
    """The spread of its texture, as a share of its signal."""
    b0: float
    """Diffusion-weighted signal at b = 0, with fat suppressed."""
    adc: float
    t1: float
    enhancement: float
    wash_in_seconds: float = 60.0


_TISSUES = {
    PelvisPart.AIR: _Tissue(8, 0.0, 0, 0, 0, 0),
    PelvisPart.FAT: _Tissue(480, 0.06, 20, 1100, 60, 10),
    PelvisPart.MUSCLE: _Tissue(88, 0.14, 62, 1300, 150, 30),
    PelvisPart.CORTEX: _Tissue(24, 0.1, 8, 500, 30, 0),
    PelvisPart.MARROW: _Tissue(255, 0.17, 36, 400, 70, 15),
    PelvisPart.VESSEL: _Tissue(35, 0.2, 55, 1700, 160, 520, 3),
    PelvisPart.WALL: _Tissue(150, 0.18, 75, 1250, 150, 110),
    PelvisPart.FLUID: _Tissue(680, 0.02, 330, 2700, 90, 0),
    PelvisPart.CAPSULE: _Tissue(150, 0.12, 105, 1300, 150, 90),
    PelvisPart.PERIPHERAL: _Tissue(430, 0.18, 205, 1750, 160, 110),
    PelvisPart.TRANSITION: _Tissue(290, 0.24, 135, 1350, 160, 190, 30),
    PelvisPart.NODULE: _Tissue(400, 0.25, 165, 1550, 160, 210, 25),
    PelvisPart.LESION: _Tissue(235, 0.14, 115, 700, 160, 340, 6),
}
_SEPTA = {
    PelvisPart.MUSCLE: 120,
    PelvisPart.FAT: -150,
    PelvisPart.MARROW: -40,
    PelvisPart.PERIPHERAL: -130,
}


def place_lesion(seed: int, diameter_mm: float | None) -> PhantomLesion:
    """In the back of the peripheral zone, on either side."""
    random = np.random.default_rng(seed)
    angle = np.radians(random.uniform(22, 52)) * (1 if seed % 2 else -1)
    centre_mm = (19 * np.sin(angle), 1 + 15 * np.cos(angle), 3.0 * random.integers(-1, 2))
    return PhantomLesion(as_point(np.round(centre_mm, 1)), diameter_mm or 13.0)


def write_series(
    files: StudyFiles, lesions: Sequence[PhantomLesion], adc: float, *, seed: int, small: bool
) -> None:
    # A lesion that restricts diffusion less is also less dark on T2.
    lesion = replace(_TISSUES[PelvisPart.LESION], adc=adc, t2=235 + 0.2 * (adc - 700))
    scanner = _Scanner(
        files, [*{**_TISSUES, PelvisPart.LESION: lesion}.values()], lesions, seed, small=small
    )
    if small:
        scanner.t2(4, "T2 axial", centred_grid((11, 192, 192), (3, 1, 1), _CENTRE_MM))
        scanner.diffusion(slices=11)
        return
    shape, spacing_mm = (17, 240, 240), (3.5, 0.75, 0.75)
    scanner.t2(3, "T2 sagittal", centred_grid(shape, spacing_mm, _CENTRE_MM, _SAGITTAL))
    scanner.t2(4, "T2 axial", centred_grid((19, 384, 384), (3, 0.5, 0.5), _CENTRE_MM))
    scanner.t2(5, "T2 coronal", centred_grid(shape, spacing_mm, _CENTRE_MM, _CORONAL))
    scanner.diffusion(slices=19)
    scanner.contrast(centred_grid((13, 128, 128), (4, 1.5, 1.5), _CENTRE_MM))


@dataclass(frozen=True)
class _Scanner:
    files: StudyFiles
    tissues: Sequence[_Tissue]
    lesions: Sequence[PhantomLesion]
    seed: int
    small: bool

    def t2(self, number: int, description: str, grid: Grid) -> None:
        body = self._paint(grid)
        image = body.values([tissue.t2 for tissue in self.tissues]) * self._mottle(body)
        # Fat runs between the fibres of muscle, and dark septa and small vessels through fat.
        septa = np.maximum(1 - 6 * np.abs(body.texture((6.5, 5, 14))), 0)
        septa *= np.clip(body.texture((4, 4, 9)) + 0.35, 0, 1.5)
        image += septa * body.values([_SEPTA.get(part, 0) for part in PelvisPart])
        image *= 1 + 0.07 * body.texture((45, 35, 90))  # the coil is not equally sensitive
        sigma = 0.45 / grid.spacing_mm[1]
        image = self._noisy(blurred(image, (0, sigma, sigma)), 24, number)
        tags = _sequence("SE", repetition_ms=5600, echo_ms=104, window=760)
        self.files.write("MR", number, description, grid, [(image, tags)])

    def diffusion(self, *, slices: int) -> None:
        grid = centred_grid((slices, 128, 84), (3, 2, 2), _CENTRE_MM)
        centre_mm = np.subtract(_CENTRE_MM, DIFFUSION_SHIFT_MM)
        body = self._paint(centred_grid((slices, 256, 168), (3, 1, 1), centre_mm))
        b0 = body.values([tissue.b0 for tissue in self.tissues])
        b0 *= 1 + 0.12 * body.texture((9, 7, 20))
        adc = body.values([tissue.adc for tissue in self.tissues]) * self._mottle(body) ** 0.4

        def acquire(b: int) -> Image:
            signal = (b0 * np.exp(adc * (-b / 1e6))).reshape(slices, 128, 2, 84, 2)
            return self._noisy(signal.sum(axis=2).sum(axis=3) / 4, 1.0, b) + np.float32(0.1)

        low, high = acquire(50), acquire(800)
        kept = low > np.quantile(low, _ADC_BACKGROUND)
        fitted = np.maximum(np.log(low / high) * (1e6 / 750), 0) * kept
        calculated = high * np.exp(fitted * (-600 / 1e6)) * kept

        def tags(kind: str, window: float, b: int | None = None) -> dict[str, object]:
            return (
                _sequence("EP", repetition_ms=2700, echo_ms=63, window=window)
                | {"ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", kind]}
                | ({} if b is None else {"DiffusionBValue": b})
            )

        if not self.small:
            traces = ((50, low), (400, acquire(400)), (800, high))
            volumes = [(image, tags("TRACEW", 320 - b / 4, b)) for b, image in traces]
            self.files.write("MR", 6, "DWI b50 b400 b800", grid, volumes)
        self.files.write("MR", 7, "DWI ADC", grid, [(fitted, tags("ADC", 2400))])
        high_b = [(calculated, tags("TRACEW", 56, 1400))]
        self.files.write("MR", 8, "DWI b1400 calculated", grid, high_b)

    def contrast(self, grid: Grid) -> None:
        body = self._paint(grid)
        mottle = self._mottle(body) ** 0.4
        volumes = []
        for phase, seconds in enumerate(_PHASE_SECONDS, start=1):
            since = max(seconds - 15, 0)
            # What enhances early also washes out.
            signal = [
                tissue.t1
                + tissue.enhancement
                * -np.expm1(-since / tissue.wash_in_seconds)
                * np.exp(-since / (50 * tissue.wash_in_seconds))
                for tissue in self.tissues
            ]
            image = self._noisy(blurred(body.values(signal) * mottle, (0, 0.6, 0.6)), 6, phase)
            tags = _sequence("GR", repetition_ms=4, echo_ms=1.5, window=560) | {
                "ContrastBolusAgent": "Gadolinium",
                "AcquisitionNumber": phase,
                "AcquisitionTime": f"11{10 + seconds // 60}{seconds % 60:02d}",
                "TemporalPositionIdentifier": phase,
                "NumberOfTemporalPositions": len(_PHASE_SECONDS),
            }
            volumes.append((image, tags))
        self.files.write("MR", 9, "T1 DCE dynamic", grid, volumes)

    def _paint(self, grid: Grid) -> Canvas:
        body = Canvas(grid, self.seed)
        paint_pelvis(body, self.seed)
        for lesion in self.lesions:
            radius_mm = lesion.diameter_mm / 2
            # Longer along the capsule than across it, as such lesions grow.
            body.blob(
                PelvisPart.LESION,
                lesion.centre_mm,
                (radius_mm, 0.72 * radius_mm, radius_mm),
                turn_degrees=-2.6 * lesion.centre_mm[0],
                exact=True,
            )
        return body

    def _mottle(self, body: Canvas) -> Image:
        texture = 0.75 * body.texture((1.7, 1.7, 3)) + 0.6 * body.texture((4.5, 4.5, 5))
        mottle: Image = 1 + texture * body.values([tissue.mottle for tissue in self.tissues])
        return np.maximum(mottle, np.float32(0.2))

    def _noisy(self, image: Image, spread: float, draw: int) -> Image:
        noise = np.random.default_rng((self.seed, draw)).standard_normal(image.shape, np.float32)
        return np.abs(image + np.float32(spread) * noise)


def _sequence(
    kind: str, *, repetition_ms: float, echo_ms: float, window: float
) -> dict[str, object]:
    return _MR_TAGS | {
        "ScanningSequence": kind,
        "RepetitionTime": repetition_ms,
        "EchoTime": echo_ms,
        "WindowCenter": window / 2,
        "WindowWidth": window,
    }
