"""The report's pictures: key images through a lesion, and a prediction's SHAP bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from lesionlens.engine.anatomy.gland import gland_medians
from lesionlens.engine.exports.case import Entry
from lesionlens.engine.exports.pages import GREY, INK, MM_PER_INCH
from lesionlens.engine.exports.technique import image_name
from lesionlens.engine.exports.viewing import Viewing
from lesionlens.engine.imaging import PET_ROLES, Exam, Grid, Role, as_point
from lesionlens.engine.imaging.roles import MRI_ROLES
from lesionlens.engine.imaging.windowing import (
    Windowing,
    format_unit,
    format_value,
    gland_window,
    presets_for,
)
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.models.classifier.wording import colour_of

_PIXELS = 320
_LUNG_HU = -500
_MIP_TOP_SUV = 8.0
_BODY_WIDTH_MM = 400.0
_PAPERS = {"black": "white", "white": "black"}
_TICK_POINTS = 5.8


def key_images(
    exam: Exam, entry: Entry, viewing: Viewing, width_mm: float, on_mip: Sequence[Entry] = ()
) -> Figure:
    """Up to three, which together show a lesion best. With `on_mip`, a projection is the first."""
    figure = Figure(figsize=(width_mm / MM_PER_INCH, 0.326 * width_mm / MM_PER_INCH))
    places = (figure.add_axes((0.001 + 0.337 * n, 0.003, 0.324, 0.994)) for n in range(3))
    roles = [role for role in (*MRI_ROLES, Role.CT, *PET_ROLES) if role in exam.volumes]
    images: list[tuple[Role, Role | None]] = [(role, None) for role in roles or exam.volumes]
    if exam.kind == "petct" and Role.CT in roles:
        images.append((Role.CT, roles[-1]))
    if on_mip:
        draw_mip(next(places), exam, on_mip)
        del images[1:2]  # the fused image shows the same section of the PET
    for (role, fused_role), axes in zip(images, places, strict=False):
        _draw_section(axes, exam, entry, viewing, role, fused_role)
    return figure


def _draw_section(
    axes: Axes, exam: Exam, entry: Entry, viewing: Viewing, role: Role, fused_role: Role | None
) -> None:
    """The axial section in which the lesion is widest, with the patient's right on the left."""
    grid = _section_grid(exam, entry, viewing)
    is_pet = role in PET_ROLES
    values, levels = _section(exam, entry, viewing, role, grid)
    axes.imshow(values, cmap="gray_r" if is_pet else "gray", vmin=levels.low, vmax=levels.high)
    shown = fused_role or role
    if fused_role:
        values, levels = _section(exam, entry, viewing, fused_role, grid)
        opacity = 0.75 * np.clip(2.5 * np.nan_to_num(values) / levels.high, 0, 1)
        axes.imshow(values, cmap="inferno", vmin=0, vmax=levels.high, alpha=opacity)
    else:
        inside = entry.mask.resampled(grid).data[0]
        axes.contour(inside, [0.5], colors=entry.lesion.colour, linewidths=0.7)

    volume = exam.volume(shown)
    name = "PET on CT" if fused_role else image_name(exam, shown)
    ink = "black" if is_pet else "white"
    _caption(axes, name, levels, volume.unit, ink)
    width_mm = _PIXELS * grid.spacing_mm[2]
    bar_mm = max(mm for mm in (1, 5, 10, 20, 50) if mm == 1 or mm < width_mm / 4)
    bar = bar_mm / width_mm
    axes.plot((0.95 - bar, 0.95), (0.045, 0.045), color=ink, lw=1.2, transform=axes.transAxes)
    _label(axes, 0.95, 0.085, f"{bar_mm} mm", ink)


def draw_mip(axes: Axes, exam: Exam, entries: Sequence[Entry]) -> None:
    """The whole PET from the front, with each lesion's number."""
    role = Role.SUV if Role.SUV in exam.volumes else Role.PET
    volume = exam.aligned(role)
    grid, depth = volume.grid, int(np.abs(volume.grid.axes)[:, 1].argmax())
    projection = np.fmax.reduce(volume.data, axis=depth)
    plane = np.moveaxis(np.indices(projection.shape), 0, -1)
    x_mm, _, z_mm = grid.to_patient(np.insert(plane, depth, grid.shape[depth] // 2, axis=-1)).T
    top = _MIP_TOP_SUV * exam.suv_per_bw if role == Role.SUV else np.nanpercentile(projection, 99.5)
    axes.pcolormesh(x_mm, z_mm, projection.T, cmap="gray_r", vmin=0, vmax=top, shading="gouraud")
    half_mm = 0.56 * max(np.ptp(z_mm), min(np.ptp(x_mm), _BODY_WIDTH_MM))
    axes.set_xlim(x_mm.mean() - half_mm, x_mm.mean() + half_mm)
    axes.set_ylim(z_mm.mean() - half_mm, z_mm.mean() + half_mm)
    for entry in entries:
        x, _, z = entry.measurements.centroid_mm
        axes.annotate(
            entry.lesion.tag, (x, z), (np.copysign(20, x - x_mm.mean()), 8),
            textcoords="offset points", ha="center", fontsize=7, fontweight="bold",
            arrowprops={"arrowstyle": "->", "color": entry.lesion.colour, "shrinkB": 4},
        )  # fmt: skip
    _caption(axes, "PET projection", Windowing(0, float(top)), volume.unit, "black")


def shap_bars(
    prediction: Prediction, name: str, severe: Sequence[str], size_mm: tuple[float, float]
) -> Figure:
    """One class's SHAP value for each view, the largest at the top. Severe views are hollow."""
    figure = Figure(figsize=tuple(np.divide(size_mm, MM_PER_INCH)), layout="constrained")
    axes = figure.add_subplot()
    values = np.array(prediction.shap[name])
    order = np.argsort(np.abs(values))
    views = [prediction.views[index] for index in order]
    colours = [colour_of(value, prediction.classes, name) for value in values[order]]
    fills = ["white" if view in severe else c for view, c in zip(views, colours, strict=True)]
    axes.barh(range(len(views)), values[order], 0.66, color=fills, edgecolor=colours, lw=0.6)
    axes.set_yticks(range(len(views)), views, parse_math=False)
    reach = 1.08 * max(abs(value) for each in prediction.shap.values() for value in each) or 1
    axes.set(xlim=(-reach, reach), ylim=(-0.7, len(views) - 0.3))
    axes.axvline(0, color=GREY, lw=0.5)
    axes.locator_params(axis="x", nbins=5)
    axes.tick_params(labelsize=_TICK_POINTS, colors=INK, length=0, pad=2)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set(linewidth=0.4, color=GREY)
    return figure


def _caption(axes: Axes, name: str, levels: Windowing, unit: str, ink: str) -> None:
    ends = " to ".join(format_value(end, unit) for end in (levels.low, levels.high))
    _label(axes, 0.025, 0.945, name, ink)
    _label(axes, 0.025, 0.5, "R", ink)
    _label(axes, 0.975, 0.5, "L", ink)
    _label(axes, 0.025, 0.03, f"{ends} {format_unit(unit)}", ink)
    axes.set(xticks=[], yticks=[], facecolor=_PAPERS[ink])
    axes.spines[:].set(linewidth=0.3, color=GREY)


def _label(axes: Axes, x: float, y: float, text: str, ink: str) -> None:
    axes.text(
        x, y, text, color=ink, ha="left" if x < 0.5 else "right", transform=axes.transAxes,
        fontsize=6, parse_math=False,
        bbox={"fc": _PAPERS[ink], "ec": "none", "alpha": 0.55, "pad": 1},
    )  # fmt: skip


def _section_grid(exam: Exam, entry: Entry, viewing: Viewing) -> Grid:
    """In the outline's own most nearly axial plane, so that it is cut along its voxels."""
    axes = np.array(entry.mask.grid.axes, dtype=float)
    across = int(np.abs(axes[:, 2]).argmax())
    in_plane = np.delete(axes, across, axis=0)
    down, right = in_plane[np.argsort(np.abs(in_plane[:, 0]))]
    steps = np.array([axes[across], down * np.sign(down[1]), right * np.sign(right[0])])
    diameter_mm = entry.measurements.diameter_mm
    usual_mm = max(90 if exam.kind == "prostate" else 180, 2 * diameter_mm)
    width_mm = max(viewing.width_mm or usual_mm, 1.2 * diameter_mm)
    centre_mm = np.mean(entry.measurements.diameter_ends_mm, axis=0)
    # The reader's middle, or else the gland's, holds if all of the lesion is then in view.
    if wanted_mm := viewing.centre_mm or (exam.gland and exam.gland.grid.centre_mm):
        off_mm = steps[1:] @ (wanted_mm - centre_mm)
        if np.abs(off_mm).max() < (width_mm - diameter_mm) / 2:
            centre_mm += off_mm @ steps[1:]
    steps *= width_mm / _PIXELS
    origin_mm = centre_mm - (_PIXELS - 1) / 2 * (steps[1] + steps[2])
    return Grid.from_steps((1, _PIXELS, _PIXELS), as_point(origin_mm), steps)


def _section(
    exam: Exam, entry: Entry, viewing: Viewing, role: Role, grid: Grid
) -> tuple[NDArray[np.float32], Windowing]:
    volume = exam.aligned(role)
    values = volume.resampled(grid, outside=np.nan).data[0]
    if window := viewing.windows.get(role) or gland_window(role, gland_medians(exam).get(role, 0)):
        return values, window
    presets = presets_for(volume, from_zero=role in PET_ROLES)
    uptake = entry.measurements.values.get(role)
    if role in PET_ROLES and uptake:
        tops = sorted(levels.high for levels in presets.values())
        return values, Windowing(
            0, next((top for top in tops if top >= 0.7 * uptake.max), tops[-1])
        )
    if role == Role.DWI and np.any(values > 0):  # what is brightest may lie far from the gland
        return values, Windowing(0, 1.1 * float(np.nanmax(values)))
    near = values[_PIXELS // 3 : -_PIXELS // 3, _PIXELS // 3 : -_PIXELS // 3]
    if volume.unit == "HU" and np.mean(near < _LUNG_HU) > 0.4:
        return values, presets["Lung"]
    return values, next(iter(presets.values()))
