"""Lays out the three pages about the views, between the evidence and the images that they share."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from lesionlens.engine.models.classifier.aggregation import view_scores
from lesionlens.viewer.docks import look
from lesionlens.viewer.docks.answer import Absence, Answer, Answers
from lesionlens.viewer.docks.explanation.bars import Bars
from lesionlens.viewer.docks.explanation.channels import Channels
from lesionlens.viewer.docks.explanation.gallery import Gallery
from lesionlens.viewer.docks.explanation.swarm import Swarm
from lesionlens.viewer.docks.forms import scrolling
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.pictures import offer_pictures
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label, plain_tip

# By tab: the line under the page, and the tab's tooltip.
_PAGES = {
    "SHAP": (
        "What each altered copy adds to a score. Hollow: severe.",
        "What each augmented view adds to each class's score, from the cohort's mean",
    ),
    "Views": (
        "Raw network outputs. A result with views off is not validated.",
        "The patch as each view sees it, with the network's own output",
    ),
    "Cohort": (
        "White: this lesion. Dots: held-out training lesions.",
        "This lesion's SHAP values among those of the model's training cohort",
    ),
}
_INVITATION = "The reasons for a prediction appear here."


class ExplanationDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self._answers = Answers(state, self)
        self._pointed: tuple[int, int] | None = None
        self.bars, self.gallery, self.swarm = Bars(), Gallery(), Swarm()
        self.channels = Channels()
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.heat = QCheckBox("Heat maps")
        self.heat.setToolTip("Lay on each image where covering it changes the result most")
        self._withheld = plain_label("No verdict.", tone="warning")
        self._reveal = look.link("Show the numbers anyway", self._answers.reveal)
        self._line = plain_label(tone="muted", wrap=False)
        self._line.setFont(look.font(0.85))
        self._line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._invitation = plain_label(_INVITATION, tone="muted")
        self._invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.support = plain_label()
        self._pages = QStackedWidget()
        self._body = QWidget()
        self._lay_out()

        offer_pictures(self, state, "explanation", caption=self._caption)
        self.tabs.currentChanged.connect(self._turn_page)
        self.heat.toggled.connect(self._show_images)
        for source in (self.bars, self.gallery.tiles, self.swarm):
            source.pointed.connect(self._point_at)
        state.measurements_changed.connect(self._show_images)
        self._answers.changed.connect(self._show)
        self._show()

    @property
    def _answer(self) -> Answer | None:
        current = self._answers.current
        return current if isinstance(current, Answer) else None

    def _lay_out(self) -> None:
        pages = (self.bars, self.gallery, self.swarm)
        for page, (title, (_, tip)) in zip(pages, _PAGES.items(), strict=True):
            self._pages.addWidget(scrolling(page))
            self.tabs.setTabToolTip(self.tabs.addTab(title), tip)
        for control in (self.tabs, self.heat):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        top, caution = QHBoxLayout(), QHBoxLayout()
        top.addWidget(self.tabs, 1)
        top.addWidget(self.heat)
        caution.addWidget(self._withheld, 1)
        caution.addWidget(self._reveal)
        column = QVBoxLayout(self._body)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addWidget(self.support)
        column.addLayout(top)
        column.addLayout(caution)
        column.addWidget(self._pages, 1)
        column.addWidget(self._line)
        column.addWidget(self.channels)
        outer = QVBoxLayout(self)
        outer.setContentsMargins(6, 2, 6, 4)
        outer.addWidget(self._invitation)
        outer.addWidget(self._body)

    def _show(self) -> None:
        current, answer = self._answers.current, self._answer
        is_empty = isinstance(current, Absence) and not current.is_pending
        self._invitation.setVisible(is_empty)
        self._body.setVisible(not is_empty)
        self._withheld.setVisible(answer is not None and not answer.prediction.reliable)
        self._reveal.setVisible(answer is not None and not answer.shows_numbers)
        for page in (self.bars, self.gallery, self.swarm):
            page.set_answer(answer)
        self.support.setText(" ".join(answer.prediction.support) if answer else "")
        self._point_at(self._pointed)
        self._show_images()

    def _show_images(self) -> None:
        answer, with_heat = self._answer, self.heat.isChecked()
        measured = self._state.measurements.get(answer.lesion.id) if answer else None
        self.channels.set_answer(answer, measured.values if measured else {}, with_heat=with_heat)
        self.channels.setToolTip(plain_tip(_channels_tip(answer)) if answer else "")
        extras = answer.extras if answer and with_heat else None
        self._state.heat_maps = extras.heat_maps if extras else {}

    def _turn_page(self, index: int) -> None:
        self._pages.setCurrentIndex(index)
        self._point_at(None)

    def _point_at(self, pointed: tuple[int, int] | None) -> None:
        answer, self._pointed = self._answer, pointed
        self.channels.set_view(pointed[0] if pointed else None)
        if answer and pointed:
            self._line.setText(_view_line(answer, *pointed))
        else:
            self._line.setText(_PAGES[self.tabs.tabText(self.tabs.currentIndex())][0])

    def _caption(self) -> str:
        return self._answer.caption if self._answer else ""


def _view_line(answer: Answer, index: int, side: int) -> str:
    view, aggregation = answer.card.views[index], answer.card.aggregation
    score = view_scores(answer.prediction.view_logits[index], aggregation.space)[side]
    return (
        f"{view.name} ({'severe' if view.severe else 'mild'}): "
        f"score {look.figure(score) if answer.shows_numbers else 'withheld'}, "
        f"weight {aggregation.weights[index][side]:.3f} for “{answer.card.classes[side]}”"
    )


def _channels_tip(answer: Answer) -> str:
    return (
        f"What each image adds to the score of “{answer.card.classes[-1]}”, against "
        f"{'the cohort' if answer.card.channel_means else 'the mean training patch'}: its Shapley "
        "value.\nBelow it is the value measured in the outline."
    )
