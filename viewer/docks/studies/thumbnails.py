"""Small pictures of series, made off the GUI thread and only for the rows that come into view."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QPainter

from lesionlens.engine.imaging import Study, Volume, VolumeRef
from lesionlens.engine.imaging.study import Content
from lesionlens.engine.imaging.windowing import presets_for
from lesionlens.engine.progress import Progress
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.panes.picture import Coat, Picture, placement
from lesionlens.viewer.panes.projection import Facing, Viewport, fitting_mm_per_px
from lesionlens.viewer.panes.sections import cut_volume, plane_at
from lesionlens.viewer.panes.shading import GREY, INVERTED_GREY, shade
from lesionlens.viewer.state import State

_CHANNEL = "thumbnails"
_SIDE_PX = 72
_DRAWN_PX = 3 * _SIDE_PX
"""Painting only interpolates, so a picture is drawn large and then averaged down."""


class Thumbnails(QObject):
    changed = Signal()

    def __init__(self, state: State, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._made: dict[VolumeRef, QImage | None] = {}
        self._wanted: dict[VolumeRef, Study] = {}
        self._starter = QTimer(self, singleShot=True, interval=0)
        self._starter.timeout.connect(self._make_next)
        state.scan_changed.connect(self._forget)
        jobs.activity_changed.connect(self._starter.start)

    def get(self, study: Study, ref: VolumeRef) -> QImage | None:
        """None until it has been made, and for a series that cannot be read."""
        if ref not in self._made and ref not in self._wanted:
            self._wanted[ref] = study
            self._starter.start()
        return self._made.get(ref)

    def _make_next(self) -> None:
        # Whatever the status bar reports, the user is waiting for, so it goes first.
        if not self._wanted or self._jobs.activity or self._jobs.is_running(_CHANNEL):
            return
        ref, study = next(iter(self._wanted.items()))
        exam, role = self._state.exam, study.role_of(ref)
        loaded = exam.volumes.get(role) if exam and role and study is self._state.study else None
        work, keep = partial(_thumbnail, study, ref, loaded), partial(self._keep, ref)
        self._jobs.submit(Job(channel=_CHANNEL, work=work, done=keep, failed=lambda _: keep(None)))

    def _keep(self, ref: VolumeRef, image: QImage | None) -> None:
        del self._wanted[ref]
        self._made[ref] = image
        self._starter.start()
        self.changed.emit()

    def _forget(self) -> None:
        self._jobs.cancel(_CHANNEL)
        self._made, self._wanted = {}, {}


def _thumbnail(study: Study, ref: VolumeRef, loaded: Volume | None, _: Progress) -> QImage:
    from lesionlens.engine.imaging.loading import load_middle_slice

    volume, stack = loaded or load_middle_slice(study, ref), study.stack(ref)
    grid, size_px, is_pet = volume.grid, (_DRAWN_PX, _DRAWN_PX), stack.content == Content.PET
    facing = Facing.of(grid)
    plane = plane_at(grid, facing, grid.centre_mm)
    picture = Picture(size_px, Qt.GlobalColor.white if is_pet else Qt.GlobalColor.black)
    if section := cut_volume(volume, plane):
        windowing = next(iter(presets_for(section, from_zero=is_pet).values()))
        palette = INVERTED_GREY if is_pet or stack.inverted else GREY
        image = shade(section.data[0], windowing, palette)
        mm_per_px = fitting_mm_per_px(grid, facing, size_px)
        viewport = Viewport(plane, grid.centre_mm, mm_per_px, size_px)
        picture = replace(picture, coats=(Coat(image, placement(section.grid, viewport)),))
    large = QImage(*size_px, QImage.Format.Format_RGB32)
    with QPainter(large) as painter:
        picture.draw(painter)
    return large.scaledToWidth(_SIDE_PX, Qt.TransformationMode.SmoothTransformation)
