"""Drawing a panel's figure a step at a time, between the window's events."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QImage

from lmstudio.gui.export.figure import Figure, Steps, png_of
from lmstudio.gui.export.figure_style import FigureStyle
from lmstudio.gui.export.panel_copy import PanelCopy
from lmstudio.gui.export.portable_svg import portable
from lmstudio.gui.panel import Panel

KINDS = "PNG", "SVG", "PDF"
#: Gives a file's bytes. It may be slow, so it is called on a worker.
Encoder = Callable[[], bytes]


class Drawing:
    """One figure, laid out once. Every picture that is asked of it shows the same moment.

    The requests are met in order. None is if the panel has nothing to show.
    """

    def __init__(self, panel: Panel, style: FigureStyle) -> None:
        self._workspace = panel.workspace
        self.copy = PanelCopy(panel.name, panel.workspace, panel)
        self._queue: deque[tuple[Steps[object], Callable[..., object]]] = deque()
        self.closed = self._closing = False
        self._timer = QTimer(self.copy.panel, interval=0)
        self._timer.timeout.connect(self._step)
        self._add(self._lay_out(style), self._check)

    @property
    def busy(self) -> bool:
        return bool(self._queue)

    @property
    def figure(self) -> Figure:
        """Once a request has been met."""
        assert self.copy.figure is not None
        return self.copy.figure

    def image(self, then: Callable[[QImage], object], scale: float | None = None) -> None:
        self._add(self._image(scale), then)

    def file(self, kind: str, then: Callable[[Encoder], object]) -> None:
        self._add(self._file(kind), then)

    def finish(self) -> None:
        """Close it once the requests are met."""
        self._closing = True
        if not self.busy:
            self.close()

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._timer.stop()
            while self._queue:
                self._queue.pop()[0].close()
            self.copy.close()

    def _add(self, steps: Steps[object], then: Callable[..., object]) -> None:
        if not self.closed:
            self._queue.append((steps, then))
            self._timer.start()

    def _lay_out(self, style: FigureStyle) -> Steps[None]:
        yield from self.copy.fill()
        if not self.copy.panel.hint_text:
            yield from self.copy.lay_out(style)

    def _check(self, _: None) -> None:
        if self.copy.figure is None:
            panel = self.copy.panel
            self._workspace.tell(f"“{panel.title}” cannot be drawn. {panel.hint_text}")
            self.close()

    def _image(self, scale: float | None) -> Steps[QImage]:
        return (yield from self.figure.image(scale))

    def _file(self, kind: str) -> Steps[Encoder]:
        figure = self.figure
        if kind == "PNG":
            return partial(png_of, (yield from figure.image()))
        if kind == "SVG":
            inches = figure.inches.width(), figure.inches.height()
            return partial(portable, (yield from figure.svg()), inches)
        return partial(bytes, (yield from figure.pdf()))

    def _step(self) -> None:
        steps, then = self._queue[0]
        try:
            with self.copy.drawing():
                next(steps)
        except StopIteration as end:
            self._queue.popleft()
            then(end.value)
        except Exception:
            self.close()
            raise
        if not (self.busy or self.closed):
            self._timer.stop()
            if self._closing:
                self.close()
