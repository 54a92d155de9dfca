"""The picture of a model, in whichever layout suits it."""

from __future__ import annotations

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from lmstudio.analysis.networks.diagram import Diagram
from lmstudio.gui.widgets.diagram_canvas import DiagramCanvas
from lmstudio.gui.widgets.layered_diagram import LayeredDiagram
from lmstudio.gui.widgets.unrolled_diagram import UnrolledDiagram


class NetworkDiagram(QStackedWidget):
    #: As from a `DiagramCanvas`.
    clicked = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__()
        self._layered, self._unrolled = LayeredDiagram(name), UnrolledDiagram(name)
        self.canvas: DiagramCanvas = self._layered
        for canvas in (self._layered, self._unrolled):
            canvas.clicked.connect(self.clicked)
            self.addWidget(canvas)

    def show_diagram(self, diagram: Diagram, color: int) -> None:
        self.canvas = self._unrolled if diagram.unrolls else self._layered
        self.canvas.show_diagram(diagram, color)
        self.setCurrentWidget(self.canvas)
