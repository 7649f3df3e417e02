"""The choice of encoder, pool, k and m. The first two are remembered."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QInputDialog, QSizePolicy, QWidget

from lesionlens.engine.descriptors.codes import DEFAULT_K, DEFAULT_M
from lesionlens.engine.descriptors.weights import DEFAULT_CLIP
from lesionlens.viewer.docks.descriptors.describing import Options
from lesionlens.viewer.docks.forms import (
    button,
    connect_all,
    count_box,
    ignore_wheel,
    row,
    tight_form,
)
from lesionlens.viewer.settings import open_settings
from lesionlens.viewer.theme import plain_label

_CLIPS = {DEFAULT_CLIP: "BiomedCLIP", "openai": "OpenAI ViT-B/16"}
_POOLS = {"": "By the exam", "prostate": "Prostate findings", "lung-nodule": "Lung nodule types"}


class _Choice(QComboBox):
    """Named choices, and those that the user adds by a path or a hub name."""

    def __init__(self, setting: str, named: dict[str, str]) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        ignore_wheel(self)
        for value, text in named.items():
            self.addItem(text, value)
        self.choose(str(open_settings().value(setting, "")))
        self.currentIndexChanged.connect(
            lambda: open_settings().setValue(setting, self.currentData())
        )

    def choose(self, value: str) -> None:
        """An empty value, which is a cancelled dialog, changes nothing."""
        if value:
            if self.findData(value) < 0:
                self.addItem(Path(value).name, value)
            self.setCurrentIndex(self.findData(value))


class Controls(QWidget):
    changed = Signal()
    edit_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.clip = _Choice("descriptors/clip", _CLIPS)
        self.pool = _Choice("descriptors/pool", _POOLS)
        self.k = count_box(DEFAULT_K, 1, 200, "How many of the likeliest classes are compared")
        self.m = count_box(DEFAULT_M, 1, 200, "How many descriptors of each class make its score")
        folder = button("Folder…", "Use an open_clip model on this computer", self._ask_folder)
        name = button("Hub name…", "Use an open_clip model of the Hugging Face hub", self._ask_name)
        file = button("File…", "Use a pool of your own, or one in CuPL’s layout", self._ask_file)
        edit = button("Edit…", "Open the pool in your text editor", self.edit_requested.emit)
        form = tight_form(self)
        form.addRow("Encoder", row(self.clip, folder, name))
        form.addRow("Pool", row(self.pool, file, edit))
        form.addRow("Classes, k", row(self.k, plain_label(" Descriptors, m", wrap=False), self.m))
        connect_all(self.changed, self.clip.currentIndexChanged, self.pool.currentIndexChanged)
        connect_all(self.changed, self.k.valueChanged, self.m.valueChanged)

    @property
    def options(self) -> Options:
        return Options(
            self.clip.currentData(), self.pool.currentData(), self.k.value(), self.m.value()
        )

    def _ask_folder(self) -> None:
        self.clip.choose(QFileDialog.getExistingDirectory(self, "An open_clip model’s folder"))

    def _ask_name(self) -> None:
        name, _ = QInputDialog.getText(self, "Encoder", "Its name on the hub, as owner/name:")
        self.clip.choose(name.strip())

    def _ask_file(self) -> None:
        self.pool.choose(QFileDialog.getOpenFileName(self, "A pool", filter="JSON (*.json)")[0])
