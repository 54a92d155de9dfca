"""A second panel, off the screen and in the theme for print, from which a figure is drawn.

The work comes in short steps, so that the window stays alive between them.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

from PySide6.QtCore import QCoreApplication, QEvent, QRect, QSize, Qt
from PySide6.QtWidgets import QAbstractScrollArea

from lmstudio.gui import theme
from lmstudio.gui.export import print_layout
from lmstudio.gui.export.caption import caption_of
from lmstudio.gui.export.figure import Figure
from lmstudio.gui.export.figure_style import FigureStyle
from lmstudio.gui.panel import Panel
from lmstudio.gui.panels import make_panel
from lmstudio.gui.widgets.cover import Cover
from lmstudio.gui.widgets.model_chooser import ModelChooser
from lmstudio.gui.widgets.plot import Plot
from lmstudio.workspace.jobs import Jobs
from lmstudio.workspace.workspace import Workspace

#: An answer may lead to another question. A network in training would do so for ever.
_ROUNDS = 3
_CUT = "There is more than fits in this figure."


class PanelCopy:
    """Take each step inside `drawing`, and `close` it afterwards."""

    def __init__(self, name: str, workspace: Workspace, original: Panel | None = None) -> None:
        """It shows what the user has opened or revealed in `original`."""
        self._original = original
        # With workers of its own, its answers arrive only when it asks for them.
        self._jobs = Jobs()
        with _printing():
            self.panel = make_panel(name, workspace)
        self.panel.detach(self._jobs, original)
        self.panel.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self.panel.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.size = print_layout.USUAL
        if original:
            self.size = self.size.expandedTo(original.content.size() / theme.current().zoom)
        #: Set by `lay_out`.
        self.figure: Figure | None = None

    @contextlib.contextmanager
    def drawing(self) -> Iterator[None]:
        """Outside this, the copy is not painted, since the theme is the window's."""
        self.panel.setUpdatesEnabled(True)
        try:
            with _printing():
                yield
        finally:
            self.panel.setUpdatesEnabled(False)

    def fill(self) -> Iterator[None]:
        """Ask the panel's questions, and show the answers."""
        panel = self.panel
        print_layout.restyle(panel)
        panel.resize(self.size)
        panel.show()
        for _ in range(_ROUNDS):
            yield
            self._take_view()
            panel.refresh_now()
            while self._jobs.busy:
                yield
                self._jobs.drain(timeout=0.005)
        self._take_view()

    def lay_out(self, style: FigureStyle | None = None, trim: bool = True) -> Iterator[None]:
        """Make `figure`. Without `trim`, it keeps its whole width."""
        panel, style = self.panel, style or FigureStyle()
        subtitle = print_layout.without_invitations(panel.subtitle)
        figure = Figure(
            panel.content,
            QRect(),
            panel.title if style.title is None else style.title,
            subtitle if style.subtitle is None else style.subtitle,
            " · ".join(caption_of(panel)) if style.caption is None else style.caption,
            style,
        )
        self._style_axes(style)
        size = figure.room if style.centimetres else self.size
        if not panel.findChildren(Plot):
            size = size.expandedTo(QSize(print_layout.COLUMN * len(panel.depicted), 0))
        is_cut = yield from print_layout.set_out(panel, size)
        if is_cut:
            figure = replace(figure, caption=" · ".join(filter(None, [figure.caption, _CUT])))
        area = yield from print_layout.inked_area(panel.content)
        if not trim:
            area.setLeft(0)
            area.setWidth(panel.content.width())
        self.figure = replace(figure, area=area)

    def close(self) -> None:
        self._jobs.close()
        self.panel.hide()
        self.panel.deleteLater()

    def _style_axes(self, style: FigureStyle) -> None:
        for place, plot in enumerate(self.panel.findChildren(Plot)):
            if axes := style.axes.get(place):
                plot.titles = axes.titles
                plot.box.set_zoom(axes.ranges)

    def _take_view(self) -> None:
        original, panel = self._original, self.panel
        if original is None:
            return
        for path in original.view_state:
            holder, _, name = path.rpartition(".")
            value = copy.copy(attrgetter(path)(original))
            setattr(attrgetter(holder)(panel) if holder else panel, name, value)
        covers = original.findChildren(Cover), panel.findChildren(Cover)
        for old_cover, new_cover in zip(*covers, strict=False):
            new_cover.imitate(old_cover)
        plots = original.findChildren(Plot), panel.findChildren(Plot)
        for old_plot, new_plot in zip(*plots, strict=False):
            new_plot.box.set_zoom(old_plot.box.zoom)
        choosers = original.findChildren(ModelChooser), panel.findChildren(ModelChooser)
        for old_chooser, new_chooser in zip(*choosers, strict=False):
            new_chooser.setCurrentIndex(old_chooser.currentIndex())
        areas = original.findChildren(QAbstractScrollArea), panel.findChildren(QAbstractScrollArea)
        for old_area, new_area in zip(*areas, strict=False):
            new_area.verticalScrollBar().setValue(old_area.verticalScrollBar().value())


@contextlib.contextmanager
def _printing() -> Iterator[None]:
    """Whatever is built or drawn in here gets the theme for print. No event may be handled."""
    # The window's own widgets must not be among those that are laid out meanwhile.
    QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    with theme.used(print_layout.THEME):
        yield
