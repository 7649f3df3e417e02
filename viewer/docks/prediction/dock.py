"""Lays out the choice of model, the result, and what to read the result against."""

from PySide6.QtWidgets import QComboBox, QFileDialog, QHBoxLayout, QSizePolicy, QWidget

from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.wording import format_auc
from lesionlens.viewer.docks import look
from lesionlens.viewer.docks.answer import Absence, Answer, Answers
from lesionlens.viewer.docks.forms import STRETCH, column, ignore_wheel, scrolling_column
from lesionlens.viewer.docks.prediction.card_text import CardText, show_card
from lesionlens.viewer.docks.prediction.summary import ResultSummary, small_label
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.pictures import offer_pictures
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_OPEN_FOLDER = "Open a model folder…"


class PredictionDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state, self._card = state, CardText()
        self.panel = ModelPanel(state)
        self._card.setFont(look.font(0.9))
        scrolling_column(self, self.panel, self._card, STRETCH)
        offer_pictures(self, state, "prediction", caption=self.panel.caption)
        state.model_changed.connect(self._show_card)
        self._show_card()

    def _show_card(self) -> None:
        self._card.set_model(self._state.model)


class ModelPanel(QWidget):
    def __init__(self, state: State, *, brief: bool = False) -> None:
        """A `brief` one leaves out the other methods' results."""
        super().__init__()
        self._state = state
        self.answers = Answers(state, self)
        self._choice = QComboBox()
        self._choice.setAccessibleName("Model")
        self._choice.setPlaceholderText("Choose a model")
        self._choice.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        ignore_wheel(self._choice)
        self._about = look.link("About", self._show_card)
        self._message = plain_label()
        self._error = plain_label(tone="warning")
        self._summary = ResultSummary(self.answers.reveal, brief=brief)
        self._notes = plain_label()
        self._notes.setFont(look.font(0.9))
        self._context = small_label()
        self._train = look.link("Train a CT + PET model, such as for EGFR status…", self._to_train)
        self._ct_only = look.link("Run a CT model, which ignores the PET", lambda: self._choose(0))

        top = QHBoxLayout()
        top.addWidget(self._choice, 1)
        top.addWidget(self._about)
        said = (self._message, self._error, self._summary, self._notes, self._context)
        column(self, top, *said, self._train, self._ct_only, spacing=3)

        self._choice.activated.connect(self._choose)
        for signal in (state.models_changed, state.model_changed, state.exam_changed):
            signal.connect(self._list_models)
        self.answers.changed.connect(self._show)
        self._list_models()

    def _list_models(self) -> None:
        state = self._state
        self._choice.clear()
        self._choice.addItems([*map(self._title, state.models), _OPEN_FOLDER])
        chosen = (number for number, model in enumerate(state.models) if model is self._state.model)
        self._choice.setCurrentIndex(next(chosen, -1))
        self._choice.setEnabled(state.exam is not None and state.blinding is None)
        self._about.setEnabled(self._state.model is not None)
        self._show()

    def _title(self, model: Model) -> str:
        exam = self._state.exam
        remarks = {
            "ignores PET": exam is not None and model.ignores_pet(exam),
            "on request": model.card.on_request,
            "no better than chance": not model.card.validation.beats_chance,
        }
        said = ", ".join(remark for remark, holds in remarks.items() if holds)
        return f"{model.name} ({said})" if said else model.name

    def _choose(self, index: int) -> None:
        if index < len(self._state.models):
            self._state.model = self._state.models[index]
            return
        self._list_models()
        if folder := QFileDialog.getExistingDirectory(self, _OPEN_FOLDER.rstrip("…")):
            self._state.models_requested.emit(folder)

    def _show(self) -> None:
        state, current = self._state, self.answers.current
        absence = current if isinstance(current, Absence) and not current.is_pending else None
        notes: tuple[str, ...] = ()
        if isinstance(current, Answer):
            self._summary.show_answer(current)
            notes = current.prediction.notes
        elif current.is_pending:
            self._summary.show_pending(current.text)
        self._summary.setVisible(absence is None)
        for label, text in (
            (self._message, absence.text if absence and not absence.is_error else ""),
            (self._error, absence.text if absence and absence.is_error else ""),
            (self._notes, " ".join(notes)),
            (
                self._context,
                _context(self._state.model.card) if self._state.model and not absence else "",
            ),
        ):
            label.setText(text)
            label.setVisible(bool(text))
        lacks_pet_model = self._lacks_pet_model()
        self._train.setVisible(lacks_pet_model)
        self._ct_only.setVisible(
            lacks_pet_model and bool(state.models) and self._state.model is None
        )

    def _lacks_pet_model(self) -> bool:
        exam, state = self._state.exam, self._state
        if exam is None or exam.kind != "petct" or state.blinding:
            return False
        return all(model.ignores_pet(exam) for model in state.models)

    def _to_train(self) -> None:
        self._state.dock_requested.emit("Train")

    def _show_card(self) -> None:
        if model := self._state.model:
            show_card(model, self)

    def caption(self) -> str:
        current = self.answers.current
        return current.caption if isinstance(current, Answer) else ""


def _context(card: ClassifierCard) -> str:
    validation = card.validation
    optimistic = ", optimistic" if validation.optimistic else ""
    return (
        f"{format_auc(validation.auc, validation.ci)}{optimistic}. "
        f"Base rate {card.training.base_rate:.0%}. "
        f"{card.caution} Research use only."
    )
