"""How the figure is to look in a paper."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from lesionlens.engine.mrmc.figure import COLUMN_WIDTHS_MM, DPIS, WIDTHS_MM, FigureStyle
from lesionlens.engine.mrmc.labels import Labels
from lesionlens.viewer.docks.forms import STRETCH, button, choice_box, column, row, tight_form
from lesionlens.viewer.theme import plain_label

_HINT = (
    "Text is 8 pt at this width. A PDF embeds its fonts as TrueType; the resolution is that of a "
    "TIFF or PNG. The sentences of the result keep the data's own names."
)


class FigureTab(QWidget):
    labels_edited = Signal()
    export_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.arm_names: dict[str, QLineEdit] = {}
        arms = QWidget()
        self._arms = tight_form(arms)
        self.anonymous = QCheckBox("Number the readers in place of their names")
        self.anonymous.toggled.connect(self.labels_edited)
        self.with_forest = QCheckBox("With the forest plot")
        self.with_forest.setChecked(True)
        usual_mm = FigureStyle.width_mm
        self.columns = choice_box({mm: name for name, mm in COLUMN_WIDTHS_MM.items()}, usual_mm)
        self.width_mm = QSpinBox(minimum=WIDTHS_MM[0], maximum=WIDTHS_MM[1], suffix=" mm")
        self.width_mm.setValue(round(usual_mm))
        self.columns.activated.connect(self._follow_columns)
        self.dpi = QSpinBox(minimum=DPIS[0], maximum=DPIS[1], singleStep=100, suffix=" dpi")
        self.dpi.setValue(FigureStyle.dpi)
        form = QFormLayout()
        form.addRow("Width", row(self.columns, self.width_mm))
        form.addRow("Resolution", self.dpi)
        export = button("Export the figure…", "", self.export_requested.emit)
        hint = plain_label(_HINT, tone="muted")
        parts = arms, self.anonymous, self.with_forest, form, hint, export, STRETCH
        column(self, *parts, margins=(6, 6, 6, 0))

    @property
    def labels(self) -> Labels:
        names = {arm: box.text().strip() for arm, box in self.arm_names.items()}
        return Labels(
            {arm: name for arm, name in names.items() if name}, self.anonymous.isChecked()
        )

    def figure_style(self, *, readers: bool) -> FigureStyle:
        return FigureStyle(
            labels=self.labels,
            width_mm=self.width_mm.value(),
            dpi=self.dpi.value(),
            readers=readers,
            forest=self.with_forest.isChecked(),
        )

    def offer_arms(self, arms: Sequence[str]) -> None:
        """Names that were typed for the same arms stay."""
        if list(arms) == list(self.arm_names):
            return
        while self._arms.rowCount():
            self._arms.removeRow(0)
        self.arm_names = {arm: QLineEdit(placeholderText="Its name in the figure") for arm in arms}
        for arm, box in self.arm_names.items():
            self._arms.addRow(plain_label(arm, wrap=False), box)
            box.textEdited.connect(self.labels_edited)

    def _follow_columns(self) -> None:
        self.width_mm.setValue(round(self.columns.currentData()))
