"""What the Prediction and Explanation docks have to show at a moment, or why there is nothing."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.prediction import Extras, Prediction
from lesionlens.engine.models.classifier.wording import why_no_model
from lesionlens.viewer.state import State


@dataclass(frozen=True)
class Answer:
    lesion: Lesion
    card: ClassifierCard
    prediction: Prediction
    extras: Extras | None
    checking: bool
    shows_numbers: bool
    """False while a withheld result's number has not been asked for."""

    @property
    def caption(self) -> str:
        """What must go with any picture of it."""
        prediction = self.prediction
        return f"{self.lesion.name}, {prediction.model}. {prediction.headline}"


@dataclass(frozen=True)
class Absence:
    text: str
    is_error: bool = False
    is_pending: bool = False
    """An answer is on its way, so the dock keeps its shape for it."""


class Answers(QObject):
    """Follows the state, and holds what to show in `current`."""

    changed = Signal()

    def __init__(self, state: State, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self._revealed: tuple[object, ...] | None = None
        self.current = self._find()
        for signal in (
            state.study_changed,
            state.exam_changed,
            state.findings_changed,
            state.selected_id_changed,
            state.results_changed,
            state.models_changed,
            state.model_changed,
        ):
            signal.connect(self._refresh)

    def reveal(self) -> None:
        """Show this one withheld number. Another click or model asks again."""
        if isinstance(self.current, Answer):
            self._revealed = _identity(self.current.lesion, self.current.prediction)
            self._refresh()

    def _refresh(self) -> None:
        if (found := self._find()) != self.current:
            self.current = found
            self.changed.emit()

    def _find(self) -> Answer | Absence:
        state = self._state
        lesion, model, result = state.selected, state.model, state.result
        if state.blinding and state.blinding.model is None:
            return Absence("The model is off in this arm.")
        if state.exam is None:
            return Absence("Loading the study…" if state.study else "Open a study to begin.")
        if model is None:
            return Absence(why_no_model(state.exam, state.models))
        if lesion is None:
            return Absence("Click a lesion to get a prediction.")
        if lesion.overlay:
            return Absence(f"{lesion.name} is an overlay. Keep it as a lesion for a prediction.")
        if not state.model_visible(lesion):
            return Absence("Score this lesion first. The model waits for that.")
        if result and result.error:
            return Absence(result.error, is_error=True)
        prediction = result.prediction if result else None
        # A saved prediction may come from an earlier model of the same name.
        if not result or not prediction or prediction.model_hash != model.content_hash:
            return Absence(f"{lesion.name} · predicting…", is_pending=True)
        shows_numbers = prediction.reliable or self._revealed == _identity(lesion, prediction)
        return Answer(lesion, model.card, prediction, result.extras, result.checking, shows_numbers)


def _identity(lesion: Lesion, prediction: Prediction) -> tuple[object, ...]:
    return lesion.id, prediction.model_hash, prediction.view_log_odds
