"""A drop-down list of models."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from lmstudio.gui import theme
from lmstudio.gui.widgets.markers import marker_icon
from lmstudio.workspace.entries import ModelEntry


class ModelChooser(QComboBox):
    #: The id of the model that the user picked.
    chosen = Signal(int)

    def __init__(self, name: str = "Model") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._listed: object = None
        self.activated.connect(lambda index: self.chosen.emit(self.itemData(index)))

    def offer(self, entries: Sequence[ModelEntry], wanted: int | None) -> ModelEntry | None:
        """List these models. Returns the one now shown: `wanted` if it is there, else the first."""
        if self._listed != (
            listed := ([(e.id, e.name, e.color) for e in entries], theme.current())
        ):
            self._listed = listed
            self.clear()
            for entry in entries:
                self.addItem(marker_icon(entry.color), entry.name, entry.id)
        if not entries:
            return None
        self.setCurrentIndex(max(self.findData(wanted), 0))
        return entries[self.currentIndex()]
