"""Keeps every lesion's result up to date with the chosen model, the selected lesion's first."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from lesionlens import engine
from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging import Exam
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.models import catalog
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.progress import Progress
from lesionlens.viewer.controllers import gland
from lesionlens.viewer.jobs import Job, Jobs, Priority
from lesionlens.viewer.session import Basis, Result
from lesionlens.viewer.state import State

if TYPE_CHECKING:
    from lesionlens.engine.models.predictor import Predictor

# A CUDA graph belongs to the thread that recorded it, so all inference stays on one.
_LANE = "model"
_MOST_LOADED_MODELS = 3


@dataclass(frozen=True)
class _Request:
    """Two requests are equal when they would give the same answer."""

    exam: Exam
    model: Model
    basis: Basis
    prediction: Prediction | None
    """Given when the request is for that prediction's extras."""
    lesion: Lesion = field(compare=False)


class Predicting(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._request: _Request | None = None
        self._predictors: dict[str, Predictor] = {}  # changed on the model's lane only
        self._device_notice = ""
        self._loaded_at = 0.0
        self._has_read_cards = False
        state.previews_changed.connect(self._read_cards)
        state.loaded.connect(self._list_models)
        state.blinding_changed.connect(self._list_models)
        state.models_requested.connect(self._list_models)
        state.model_changed.connect(self._warm_up)
        for signal in (
            state.model_changed,
            state.findings_changed,
            state.selected_id_changed,
            state.score_first_changed,
        ):
            signal.connect(self._update)

    def _read_cards(self) -> None:
        """After the first image, and on a worker: parsing them would stall the exam's arrival."""
        if self._state.previews and not self._has_read_cards:
            self._has_read_cards = True
            self._jobs.submit(
                Job(
                    channel="cards",
                    lane=_LANE,
                    work=lambda _: catalog.installed_models(),
                    done=_ignore,
                    failed=_ignore,
                    priority=Priority.LATER,
                )
            )

    def _list_models(self, wanted: str = "") -> None:
        state = self._state
        exam, blinding = state.session.exam, state.blinding
        models = catalog.models_for(exam) if exam and not blinding else []
        chosen = catalog.default_model(exam) if exam and not blinding else None
        if blinding:
            wanted = blinding.model or ""
            state.session.revise(state.choices)
            state.keep_results({})
            state.heat_maps = {}
        elif not wanted and state.model and exam:
            wanted = str(state.model.folder)
        if wanted and exam:
            try:
                chosen = catalog.find_model(wanted)
            except ModelError as error:
                state.problem.emit(str(error))
        if chosen:
            models = [chosen if each.name == chosen.name else each for each in models]
            models += [] if chosen in models else [chosen]
        state.models = tuple(models)
        state.model = chosen
        self._update()

    def _warm_up(self) -> None:
        """Load the model while the user is still looking for the lesion."""
        exam, model = self._state.session.exam, self._state.model
        if exam and model:
            self._jobs.submit(
                Job(
                    channel="warm up",
                    lane=_LANE,
                    work=partial(self._prepare, exam, model),
                    done=_ignore,
                    failed=_ignore,  # the first prediction fails alike, and says so
                    priority=Priority.LATER,
                )
            )

    def _update(self) -> None:
        request = self._next_request()
        if request == self._request:
            return
        self._request = request
        if request is None:
            self._jobs.cancel("predict")
            return
        if self._result(request.lesion, request.model) is None:
            self._store(request, Result())
        self._jobs.submit(
            Job(
                channel="predict",
                lane=_LANE,
                work=partial(self._answer, request),
                done=partial(self._answered, request, time.perf_counter()),
                failed=partial(self._failed, request),
                priority=Priority.LATER if request.prediction else Priority.CLICK,
            )
        )

    def _next_request(self) -> _Request | None:
        state = self._state
        exam, model = state.session.exam, state.model
        if exam is None or model is None:
            return None
        if self._jobs.is_running(gland.CHANNEL):
            return None
        needs_mask = model.card.reads_outline
        for lesion in sorted(state.findings.lesions, key=lambda each: each is not state.selected):
            result = self._result(lesion, model) or Result()
            waits = not state.model_visible(lesion) or (needs_mask and lesion.mask is None)
            # A saved result has no extras; it is made anew when the user turns to its lesion.
            saved = result.prediction and not result.checking and lesion is not state.selected
            if not (waits or saved or result.extras or result.error):
                basis = state.session.basis(lesion, model.name, with_mask=needs_mask)
                prediction = result.prediction if result.checking else None
                return _Request(exam, model, basis, prediction, lesion)
        return None

    def _result(self, lesion: Lesion, model: Model) -> Result | None:
        result = self._state.session.results.get((lesion.id, model.name))
        if result and result.prediction and result.prediction.model_hash != model.content_hash:
            return None
        return result

    def _store(self, request: _Request, result: Result) -> None:
        self._state.keep_results({request.basis: result})

    def _answered(self, request: _Request, started: float, answer: tuple[Result, str]) -> None:
        result, notice = answer
        self._store(request, result)
        if result.prediction and request.prediction is None:
            # A click that came while the model loaded says nothing of the model's speed.
            milliseconds = 1000 * (time.perf_counter() - max(started, self._loaded_at))
            self._state.speed = f"{result.prediction.device} · {milliseconds:.0f} ms"
            self._note_first(request.lesion.id)
        if notice != self._device_notice:
            self._device_notice = notice
            self._state.notice.emit(notice)
        self._update()

    def _note_first(self, lesion_id: str) -> None:
        """After the bars are painted, since it redraws all that shows the findings."""
        self._jobs.submit(
            Job(
                channel=f"first {lesion_id}",
                lane="first",
                work=_ignore,
                done=lambda _: self._state.note_first(lesion_id, "model"),
                priority=Priority.LATER,
            )
        )

    def _failed(self, request: _Request, message: str) -> None:
        self._store(request, Result(error=message))
        self._update()

    # What follows runs on the model's lane.

    def _predictor(self, model: Model) -> Predictor:
        predictor = self._predictors.pop(model.content_hash, None)
        if predictor is None:
            predictor = engine.load_model(model)
            self._loaded_at = time.perf_counter()
        self._predictors[model.content_hash] = predictor
        for least_recent in list(self._predictors)[:-_MOST_LOADED_MODELS]:
            del self._predictors[least_recent]
        return predictor

    def _prepare(self, exam: Exam, model: Model, progress: Progress) -> None:
        from lesionlens.engine.assessment import prepare

        prepare(self._predictor(model), exam)

    def _answer(self, request: _Request, progress: Progress) -> tuple[Result, str]:
        from lesionlens.engine.assessment import assess, examine

        predictor = self._predictor(request.model)
        if request.prediction is None:
            prediction = assess(predictor, request.exam, request.lesion)
            return Result(prediction, checking=True), predictor.notice
        extras = examine(predictor, request.exam, request.lesion, request.prediction, progress)
        completed = request.prediction.completed(extras)
        return Result(completed, extras), predictor.notice


def _ignore(_: object) -> None:
    pass
