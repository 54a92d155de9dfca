"""A drop-down list whose choices change, and whose choice is kept as an option."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtWidgets import QComboBox

from lmstudio.workspace.options import Option
from lmstudio.workspace.selection import Selection


class OptionChooser(QComboBox):
    def __init__(self, selection: Selection, key: str, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._selection, self._option = selection, Option[str | None](key, str | None, None)
        self._titles: list[tuple[str, str]] = []
        self.activated.connect(lambda index: self.choose(self.itemData(index)))

    @property
    def wanted(self) -> str | None:
        """What the user last chose, whether or not it is on offer."""
        return self._selection.option(self._option)

    def choose(self, value: str | None) -> None:
        """None goes back to the default."""
        self._selection.set_option(self._option, value)

    def offer(self, titles: Mapping[str, str], default: str) -> str:
        """List these titles, by value. Returns the chosen value, or `default` if it is not here."""
        if self._titles != (listed := list(titles.items())):
            self._titles = listed
            self.clear()
            for value, title in listed:
                self.addItem(title if len(title) <= 50 else title[:49] + "…", value)
        wanted = self.wanted
        chosen = wanted if wanted is not None and wanted in titles else default
        self.setCurrentIndex(self.findData(chosen))
        return chosen
