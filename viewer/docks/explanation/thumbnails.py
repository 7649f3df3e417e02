"""A patch's channels as small pictures."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from lesionlens.engine.imaging import Role
from lesionlens.engine.models.classifier.prediction import Extras
from lesionlens.engine.models.classifier.recipe import PatchRecipe
from lesionlens.engine.models.classifier.wording import AWAY, TOWARD
from lesionlens.viewer import theme

_HEAT_OPACITY = 0.7


def thumbnail(
    extras: Extras, recipe: PatchRecipe, role: Role, view: int = 0, *, with_heat: bool = False
) -> QImage:
    """A role's first channel as one view sees it, in the untouched patch's window."""
    channels = [number for number, each in enumerate(recipe.channels) if each.role == role]
    untouched = extras.view_patches[0, channels[0]]
    low, width = untouched.min(), max(float(np.ptp(untouched)), 1e-6)
    grey = 255 * ((extras.view_patches[view, channels[0]] - low) / width).clip(0, 1)
    pixels = np.repeat(grey[..., None], 3, axis=-1)
    if with_heat:
        scale = recipe.channels[channels[0]].pixel_mm
        alike = [number for number in channels if recipe.channels[number].pixel_mm == scale]
        heat = extras.heat[alike].sum(axis=0)[..., None] / max(np.abs(extras.heat).max(), 1e-9)
        colour = np.where(heat >= 0, _rgb(TOWARD), _rgb(AWAY))
        pixels += (colour - pixels) * _HEAT_OPACITY * np.abs(heat).clip(max=1)
    rgb = np.ascontiguousarray(pixels, dtype=np.uint8)
    size = len(rgb)
    return QImage(rgb.data, size, size, 3 * size, QImage.Format.Format_RGB888).copy()


def draw_thumbnail(painter: QPainter, box: QRectF, image: QImage | None) -> None:
    """An empty frame stands in for a picture that has yet to arrive."""
    painter.fillRect(box, QColor(theme.BACKGROUND))
    if image is not None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(box, image)


def _rgb(colour: str) -> NDArray[np.float32]:
    parsed = QColor(colour)
    return np.array([parsed.red(), parsed.green(), parsed.blue()], dtype=np.float32)
