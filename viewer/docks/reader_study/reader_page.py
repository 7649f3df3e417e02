"""The reader's page: start or resume, read, and at the end save the file to send back."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from lesionlens.engine.errors import InputError
from lesionlens.engine.outputs import check_output
from lesionlens.engine.reader_study import packages
from lesionlens.engine.reader_study.copies import file_stem, save_return
from lesionlens.engine.reader_study.file_kinds import COPY_SUFFIX
from lesionlens.engine.reader_study.schedule import steps, steps_left
from lesionlens.engine.reader_study.sitting import require_washed_out
from lesionlens.viewer.controllers.sitting import Sitting
from lesionlens.viewer.docks.forms import STRETCH, Remark, button
from lesionlens.viewer.docks.reader_study.case_controls import CaseControls
from lesionlens.viewer.docks.reader_study.page import Page, side_by_side
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label


class ReaderPage(Page):
    def __init__(self, state: State, sitting: Sitting) -> None:
        super().__init__(state)
        self.sitting = sitting
        sitting.setParent(self)
        self.heading, self.status = plain_label(tone="heading"), plain_label()
        self.task, self.clinical = Remark(), Remark("heading")
        self.start_button = button("Start", "", self.start)
        self._locate = button("Locate the images…", "If they have moved", self._ask_images)
        self._starting = side_by_side(self.start_button, self._locate)
        self.send_button = button("Save the file to send back…", "", self._ask_return)
        tip = "Your marks are kept, and the zip brings the images back"
        self.remove_button = button("Remove the images from this computer", tip, self._remove)
        self.controls = CaseControls(state, sitting)
        between = self._starting, self.send_button, self.remove_button
        self.lay_out(
            self.heading, self.task, self.clinical, self.status, *between, self.controls, STRETCH
        )
        self.task.say(sitting.copy.plan.task)
        sitting.changed.connect(self._draw)
        self._draw()

    def start(self) -> None:
        if self.start_button.isEnabled():
            with self.refusals():
                self.sitting.start()

    def save_return(self, path: Path, *, overwrite: bool = False) -> None:
        with self.refusals():
            check_output(path, None, [self.sitting.path], overwrite=overwrite)
            save_return(self.sitting.copy, path)
            self.state.notice.emit(f"Send {path.name} to the organiser.")

    def _draw(self) -> None:
        copy, step = self.sitting.copy, self.sitting.step
        self.controls.setVisible(step is not None)
        self.clinical.say(
            *(
                f"{name[:1].upper()}{name[1:]}: {text}"
                for name, text in self.sitting.clinical.items()
            )
        )
        if step is None:
            self.heading.setText(" · ".join(filter(None, [copy.plan.title, copy.reader])))
            self._draw_progress()
            return
        for part in (self._starting, self.send_button, self.remove_button):
            part.hide()
        self.heading.setText(f"{step.title} · {step.arm}")
        advice = "The model is off."
        if step.arm == "aided":
            advice = "Click a place to see the model's answer."
            if copy.plan.design == "sequential":
                advice = "With the model: change, add or remove marks."
        self.status.setText(advice if self.sitting.is_shown else "The case is not open yet.")

    def _draw_progress(self) -> None:
        copy = self.sitting.copy
        left, total = steps_left(copy), len(steps(copy))
        text, may_start = f"{total - len(left)} of {total} readings are finished.", bool(left)
        try:
            if left:
                require_washed_out(copy, left[0])
            else:
                text += " Thank you. If you read elsewhere, send the organiser your marks."
        except InputError as error:
            text, may_start = f"{text} {error}", False
        self.status.setText(text)
        self.start_button.setText("Resume" if copy.readings else "Start")
        self.start_button.setEnabled(may_start)
        self._starting.setVisible(bool(left))
        self._locate.setVisible(copy.package is None)
        self.send_button.setVisible(bool(copy.readings))
        self.remove_button.setVisible(not left and packages.holds_images(self.sitting.path))

    def _ask_images(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "The folder that holds the cases"):
            with self.refusals():
                self.sitting.use_images_in(Path(name))

    def _ask_return(self) -> None:
        suggested = Path.home() / f"marks of {file_stem(self.sitting.copy.reader)}{COPY_SUFFIX}"
        title, kinds = "Save the file to send back", f"*{COPY_SUFFIX}"
        if name := QFileDialog.getSaveFileName(self, title, str(suggested), kinds)[0]:
            path = Path(name.removesuffix(COPY_SUFFIX) + COPY_SUFFIX)
            # The dialog has asked about replacing the name as it was typed, and no other.
            self.save_return(path, overwrite=path == Path(name))

    def _remove(self) -> None:
        with self.refusals():
            packages.remove_images(self.sitting.path)
            self.state.notice.emit("The images are removed. Delete the zip too.")
        self._draw()
