"""Panels drawn with no window around them, as the sections of a report."""

from __future__ import annotations

import gc
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QLabel

from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.analysis.table_text import MOST_ROWS
from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.export import print_layout
from lmstudio.gui.export.caption import caption_of
from lmstudio.gui.export.figure import at_once, png_of
from lmstudio.gui.export.panel_copy import PanelCopy
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.canvas import Canvas
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.lessons.own import playable
from lmstudio.lessons.player import Player
from lmstudio.progress import Progress
from lmstudio.workspace import layouts
from lmstudio.workspace.document import WorkDocument
from lmstudio.workspace.export import report_page, script
from lmstudio.workspace.export.report_page import ReportedPanel, ReportedStep
from lmstudio.workspace.plugins import take_over
from lmstudio.workspace.selection import Selection
from lmstudio.workspace.workspace import Workspace

_WIDTH, _SCALE = 900, 2
#: Characters. More would fill pages, word by word.
_LONGEST_SENTENCE = 400
#: Words in a table that are not from a text.
_OWN_WORDS = {"training", "validation", "estimate", "exact"}


def draw_report(saved: Path, names: Sequence[str], progress: Progress) -> str:
    """The page for a saved workspace, with its picks, or else these panels and its lessons."""
    if not QFontDatabase.families():
        raise InputError("No font is installed. On Debian or Ubuntu: apt install fonts-dejavu-core")
    # The cycle collector must not destroy Qt objects on a worker, and this process is short-lived.
    gc.disable()
    theme.apply(print_layout.THEME)
    workspace = Workspace()
    try:
        document = WorkDocument(workspace)
        document.open(saved)
        workspace.jobs.wait()
        if workspace.notice:
            raise InputError(workspace.notice)
        if any(model.placeholder for model in workspace.plan.models):
            take_over(workspace, saved.with_name("plugins.json"))
            workspace.jobs.wait()
        if document.picks:
            return report_page.page_of_picks(workspace, document.picks)
        titles = list(document.lessons)
        share = 1 / (1 + len(titles))
        panels = list(_draw_panels(workspace, names, progress.part(0, share)))
        lessons = {}
        for number, title in enumerate(titles, 1):
            progress.report(number * share)
            lessons[title] = list(_draw_lesson(document, title))
        return report_page.page(workspace, panels, lessons)
    finally:
        workspace.close()


def _draw_lesson(document: WorkDocument, title: str) -> Iterator[ReportedStep]:
    workspace, player = document.workspace, Player(document)
    try:
        lesson = playable(document.lessons, title)
    except InputError as error:
        yield ReportedStep("", [str(error)], [])
        return
    player.start(lesson)
    workspace.jobs.wait()
    for index, step in enumerate(lesson.steps):
        player.go(index)
        tiles = layouts.tiles(layouts.current_tree(workspace.selection))
        names = [tile.current for tile in tiles if tile.current != "lessons"]
        panels = list(_draw_panels(workspace, names, Progress()))
        yield ReportedStep(step.title, [step.text, step.ask, step.answer], panels)
    player.leave()
    workspace.jobs.wait()


def _draw_panels(
    workspace: Workspace, names: Sequence[str], progress: Progress
) -> Iterator[ReportedPanel]:
    """Those that have something to show."""
    workspace.selection.set(conceal=False)
    _shorten_the_sentence(workspace.selection)
    workspace.jobs.wait()
    for index, name in enumerate(names):
        progress.report(index / len(names))
        copy = PanelCopy(name, workspace)
        copy.size = print_layout.USUAL.expandedTo(QSize(_WIDTH, 0))
        copy.panel.quotes_training_text = False
        try:
            list(copy.fill())
            if not copy.panel.hint_text:
                yield _as_tables(copy.panel) or _as_picture(copy)
        finally:
            copy.close()


def _shorten_the_sentence(selection: Selection) -> None:
    focus = selection.focus
    if len(focus.sentence) > _LONGEST_SENTENCE:
        start = textwrap.wrap(focus.sentence[: 2 * _LONGEST_SENTENCE], _LONGEST_SENTENCE)
        sentence = "".join(start[:1])
        selection.select_sentence(sentence, min(focus.position, len(sentence) // 2))


def _as_tables(panel: Panel) -> ReportedPanel | None:
    """A panel of nothing but short tables and words needs no picture."""
    content = panel.content
    views = [view for view in content.findChildren(TableView) if view.isVisible()]
    has_drawing = any(canvas.isVisible() for canvas in content.findChildren(Canvas))
    if has_drawing or not views or any(map(print_layout.is_long, views)):
        return None
    # A label that does not wrap is the name of a control.
    labels = [label for label in content.findChildren(QLabel) if label.wordWrap()]
    remarks = [print_layout.without_invitations(x.text()) for x in labels if x.isVisible()]
    subtitle = print_layout.without_invitations(panel.subtitle)
    tables = [view.table for view in views if len(view.table.rows)]
    return ReportedPanel(panel.title, subtitle, tables, remarks, " · ".join(caption_of(panel)))


def _as_picture(copy: PanelCopy) -> ReportedPanel:
    list(copy.lay_out(trim=False))
    figure, panel = copy.figure, copy.panel
    assert figure is not None
    tables = [table for table in panel.tables() if _is_harmless(table, panel)]
    png = png_of(at_once(figure.image(_SCALE)))
    return ReportedPanel(figure.title, figure.subtitle, tables, png=png)


def _is_harmless(table: Table, panel: Panel) -> bool:
    """The table behind a figure may list far more of a private text than the figure shows."""
    workspace = panel.workspace
    if script.is_public(workspace):
        return True
    known = {entry.name for entry in workspace.shown} | _OWN_WORDS

    def is_figure(column: Column, cell: Cell) -> bool:
        return column.numeric and (cell.value is not None or not any(map(str.isalpha, cell.text)))

    return all(
        is_figure(column, cell) or cell.text in known
        for row in table.rows[:MOST_ROWS]
        for column, cell in zip(table.columns, row, strict=False)
    )
