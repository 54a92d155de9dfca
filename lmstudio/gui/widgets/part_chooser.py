"""Goes between a diagram and the numbers of its parts."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from lmstudio.gui.widgets.basics import button, row

DIAGRAM = ""


class PartChooser(QWidget):
    def __init__(self) -> None:
        super().__init__()
        #: Holds the part's point, for `Panel.option`. Which points there are depends on the model.
        self.field = QLineEdit(self)
        self.field.hide()
        self.back = button("← Diagram", lambda: self.choose(DIAGRAM), "link")
        self.box = QComboBox()
        self.box.setAccessibleName("Part of the network")
        self.box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.box.activated.connect(lambda index: self.choose(self.box.itemData(index)))
        self._titles: Mapping[str, str] = {}
        self.setLayout(row(self.box, self.back))

    @property
    def part(self) -> str:
        return self.field.text()

    def choose(self, part: str) -> None:
        self.field.setText(part)

    def offer(self, titles: Mapping[str, str]) -> str:
        """Returns the part to show, which is the diagram unless the chosen one is among these."""
        if titles != self._titles:
            self._titles = titles
            self.box.clear()
            for part, title in {DIAGRAM: "diagram", **titles}.items():
                self.box.addItem(title, part)
        part = self.part if self.part in titles else DIAGRAM
        self.box.setCurrentIndex(self.box.findData(part))
        self.back.setVisible(part != DIAGRAM)
        return part
