"""Drawing a panel's figure a step at a time, between the window's events."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from PySide6.QtCore import QTimer
from PySide6.QtGui import QImage

from lmstudio.gui.export.figure import Figure
from lmstudio.gui.export.panel_copy import PanelCopy
from lmstudio.gui.panel import Panel

Drawn = QImage | bytes
KINDS: dict[str, Callable[[Figure], Drawn]] = {
    "PNG": Figure.image,
    "SVG": Figure.svg,
    "PDF": Figure.pdf,
}


class Drawing:
    def __init__(self, panel: Panel, kind: str, then: Callable[[Drawn], object]) -> None:
        self._workspace, self._then = panel.workspace, then
        self._copy = PanelCopy(panel.name, panel.workspace, panel)
        self._steps = self._draw(kind)
        self._drawn: Drawn | None = None
        self.done = False
        self._timer = QTimer(self._copy.panel, interval=0)
        self._timer.timeout.connect(self._step)
        self._timer.start()

    def stop(self) -> None:
        if not self.done:
            self.done = True
            self._timer.stop()
            self._copy.close()

    def _draw(self, kind: str) -> Iterator[None]:
        yield from self._copy.fill()
        if not self._copy.panel.hint_text:
            yield from self._copy.lay_out()
            yield
            assert self._copy.figure is not None
            self._drawn = KINDS[kind](self._copy.figure)

    def _step(self) -> None:
        try:
            with self._copy.drawing():
                next(self._steps)
        except StopIteration:
            title, hint = self._copy.panel.title, self._copy.panel.hint_text
            self.stop()
            if self._drawn is None:
                self._workspace.tell(f"“{title}” cannot be drawn. {hint}")
            else:
                self._then(self._drawn)
        except Exception:
            self.stop()
            raise
