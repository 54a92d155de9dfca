"""Panels drawn with no window around them, as the sections of a report."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QLabel

from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.export.figure import png_of
from lmstudio.gui.export.print_layout import USUAL, figure_of
from lmstudio.gui.panel import Panel
from lmstudio.gui.panels import make_panel
from lmstudio.gui.widgets.canvas import Canvas
from lmstudio.workspace.export.report_page import Section
from lmstudio.workspace.workspace import Workspace

_WIDTH, _SCALE = 900, 2


def draw_sections(workspace: Workspace, names: Sequence[str]) -> Iterator[Section | None]:
    """None for a panel with nothing to show."""
    if not QFontDatabase.families():
        raise InputError("No font is installed. On Debian or Ubuntu: apt install fonts-dejavu-core")
    # The cycle collector must not destroy Qt objects on a worker, and this process is short-lived.
    gc.disable()
    theme.apply(theme.Theme())
    workspace.jobs.wait()
    for name in names:
        panel = make_panel(name, workspace)
        panel.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        panel.resize(_WIDTH, USUAL.height())
        panel.show()
        # An answer may lead to another question.
        for _ in range(3):
            QApplication.processEvents()
            panel.refresh_now()
            workspace.jobs.wait()
        QApplication.processEvents()
        yield None if panel.hint_text else _section(panel)
        panel.hide()


def _section(panel: Panel) -> Section:
    tables = [table for table in panel.tables() if len(table.rows)]
    if tables and not any(canvas.isVisible() for canvas in panel.content.findChildren(Canvas)):
        labels = panel.content.findChildren(QLabel)
        remarks = [label.text() for label in labels if label.isVisible() and label.text()]
        return Section(panel.title, panel.subtitle, tables, remarks)
    with figure_of(panel) as figure:
        png = png_of(figure.image(_SCALE))
        return Section(panel.title, panel.subtitle, tables, png=png, width=figure.size.width())
