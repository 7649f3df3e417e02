"""One lesion's result: a band with its figures, or the reasons in its place."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.viewer import theme
from lesionlens.viewer.docks import look
from lesionlens.viewer.docks.answer import Answer
from lesionlens.viewer.docks.prediction.gauge import Gauge, band_colour
from lesionlens.viewer.theme import plain_label, plain_tip

_METHOD_STYLE = f"background: {theme.RAISED}; border-radius: 3px; padding: 2px;"


class ResultSummary(QWidget):
    def __init__(self, reveal: Callable[[], object], *, brief: bool) -> None:
        super().__init__()
        self._brief = brief
        self._headline = plain_label()
        self._headline.setFont(look.font(1.2, bold=True))
        self._of_what = small_label()
        self._of_what.setWordWrap(False)
        self._number = plain_label(wrap=False)
        self._number.setFont(look.font(1.7, bold=True))
        self._tally = plain_label()
        self._reasons = plain_label(tone="warning")
        self._reveal = look.link("Show the number anyway", reveal)
        self._gauge = Gauge()
        self._methods: list[QLabel] = []
        self._method_row = QHBoxLayout()
        self._movement = small_label()
        self._figures = QWidget()

        top = QHBoxLayout()
        top.addWidget(self._headline, 1)
        top.addWidget(self._of_what)
        top.addWidget(self._number)
        figures = _column(self._figures)
        figures.addWidget(self._gauge)
        figures.addLayout(self._method_row)
        figures.addWidget(self._movement)
        self._movement.setHidden(brief)
        column = _column(self)
        column.addLayout(top)
        column.addWidget(self._tally)
        column.addWidget(self._reasons)
        column.addWidget(self._reveal)
        column.addWidget(self._figures)

    def show_answer(self, answer: Answer) -> None:
        prediction = answer.prediction
        title = prediction.title + ", checking…" * (self._brief and answer.checking)
        self._headline.setText(
            title.capitalize() if self._brief else f"{answer.lesion.name} · {title}"
        )
        self._tally.setText(prediction.tally)
        self._tally.setVisible(prediction.reliable)
        self._reasons.setText(" ".join(prediction.reasons))
        self._reasons.setVisible(not prediction.reliable)
        self._reveal.setVisible(not answer.shows_numbers)
        self._figures.setVisible(answer.shows_numbers)
        self._show_figures(prediction if answer.shows_numbers else None, checking=answer.checking)

    def show_pending(self, headline: str) -> None:
        """Without the last lesion's numbers, but in the same shape, so that nothing jumps."""
        self._headline.setText(headline)
        self._tally.setText(" ")
        self._reasons.hide()
        self._reveal.hide()
        self._show_figures(None, checking=False)

    def _show_figures(self, prediction: Prediction | None, *, checking: bool) -> None:
        self._gauge.set_prediction(prediction)
        if prediction is None:
            for label in (self._of_what, self._number, self._movement, *self._methods):
                label.setText(" ")
            return
        name = self.fontMetrics().elidedText(
            prediction.classes[-1], Qt.TextElideMode.ElideRight, 110
        )
        self._of_what.setText(f"P({name})")
        self._number.setText(f"{prediction.positive_probability:.2f}")
        self._number.setToolTip(plain_tip(f"The probability of {prediction.standing.predicts}"))
        palette = self._number.palette()
        palette.setColor(QPalette.ColorRole.WindowText, QColor(band_colour(prediction.band)))
        self._number.setPalette(palette)
        self._movement.setText(prediction.movement + (" · checking…" if checking else ""))
        if not self._brief:
            self._show_methods([f"{name} {p:.2f}" for name, p in prediction.methods.items()])

    def _show_methods(self, texts: list[str]) -> None:
        while len(self._methods) < len(texts):
            label = plain_label(wrap=False)
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            label.setStyleSheet(_METHOD_STYLE)
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._method_row.addWidget(label, 1)
            self._methods.append(label)
        for number, label in enumerate(self._methods, 1):
            label.setVisible(number <= len(texts))
            label.setText(texts[number - 1] if number <= len(texts) else "")
            label.setFont(look.font(bold=number == len(texts)))


def small_label() -> QLabel:
    label = plain_label(tone="muted")
    label.setFont(look.font(0.9))
    return label


def _column(widget: QWidget) -> QVBoxLayout:
    column = QVBoxLayout(widget)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(3)
    return column
