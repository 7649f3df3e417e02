"""The flows that make and measure lesions, on a state of their own."""

from PySide6.QtCore import Qt

from lesionlens.viewer.controllers.mask_import import MaskImport
from lesionlens.viewer.controllers.measuring import Measuring
from lesionlens.viewer.controllers.outlining import Outlining


def start_flows(state, jobs):
    """Returns the list in which the state's problems gather."""
    for flow in (Outlining, Measuring, MaskImport):
        flow(state, jobs).setParent(state)
    problems = []
    state.problem.connect(problems.append)
    return problems


def type_into(qtbot, field, text):
    field.selectAll()
    qtbot.keyClick(field, Qt.Key.Key_Backspace)
    qtbot.keyClicks(field, text)
    qtbot.keyClick(field, Qt.Key.Key_Return)
