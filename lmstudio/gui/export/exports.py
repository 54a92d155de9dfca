"""Taking results away: a panel's figure and tables, the report, and the script."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QCursor, QImage
from PySide6.QtWidgets import QApplication, QMenu, QToolTip

from lmstudio.analysis.table import Table
from lmstudio.analysis.table_text import as_latex, as_markdown, write_csv
from lmstudio.atomic import replacing
from lmstudio.gui.export.drawing import KINDS, Drawing, Drawn
from lmstudio.gui.export.figure import png_of
from lmstudio.gui.importing.file_actions import choose_file
from lmstudio.gui.panel import Panel
from lmstudio.gui.panel_area import PanelArea
from lmstudio.gui.saving.saved_work import SavedWork
from lmstudio.gui.widgets.basics import literal, tooltip
from lmstudio.progress import Progress
from lmstudio.workspace.export import script
from lmstudio.workspace.export.report import write_report
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.workspace import WRITING, Workspace


class Exports:
    def __init__(self, workspace: Workspace, area: PanelArea, saved: SavedWork) -> None:
        self._workspace, self._area, self._saved = workspace, area, saved
        #: The panels that have been on screen with the user's own work, and not only in lessons.
        self._looked_at: dict[str, None] = {}
        self._drawings: list[Drawing] = []
        area.menu_opening.connect(self._fill)
        saved.drawing = lambda: self.drawing

    @property
    def drawing(self) -> bool:
        return not all(drawing.done for drawing in self._drawings)

    def follow(self) -> None:
        self._drawings = [drawing for drawing in self._drawings if not drawing.done]
        if self._saved.document.on_screen:
            self._looked_at |= dict.fromkeys(tile.current for tile in self._area.tiles)

    def close(self) -> None:
        for drawing in self._drawings:
            drawing.stop()

    def copy_figure(self, panel: Panel, kind: str) -> None:
        if self._has_figure(panel):
            self._draw(panel, kind, partial(_copy_figure, kind))

    def save_figure(self, panel: Panel, kind: str) -> None:
        def draw(path: Path) -> None:
            self._draw(panel, kind, lambda drawn: self._write(partial(_write_figure, drawn), path))

        if self._has_figure(panel):
            self._choose(panel.title, kind, draw)

    def copy_table(self, table: Table, how: Callable[[Table], str]) -> None:
        work, tell = partial(_written, how, table), self._workspace.tell
        self._workspace.jobs.submit("clipboard", "quick", work, _copy, tell)

    def save_report(self) -> None:
        """With the usual panels, and every other that has been looked at."""
        if not self._workspace.shown:
            self._workspace.tell("A report needs a model that is ready.")
            return
        panels = [name for name in self._looked_at if name != "lessons"]
        # What is on screen, even where that is a lesson and not the user's own work.
        work = replace(storage.snapshot(self._workspace), lessons=self._saved.document.lessons)
        self._save("Report", "HTML", partial(write_report, work, panels))

    def copy_python(self) -> None:
        workspace, document = self._workspace, self._saved.document
        in_file = document.path and not document.modified and document.on_screen
        if not workspace.shown:
            workspace.tell("A script needs a model that is ready.")
        elif script.needs_file(workspace) and not in_file:
            workspace.tell(
                "The script reads your own texts and ARPA models from the workspace's file. "
                "Save it (File > Save), then copy again."
            )
        else:
            _copy(script.as_python(workspace, document.path))

    def _fill(self, menu: QMenu, panel: Panel) -> None:
        shows = not panel.hint_text and panel.name != "lessons"
        for title, do, dots in (
            ("Copy figure as", self.copy_figure, ""),
            ("Save figure as", self.save_figure, "…"),
        ):
            kinds = menu.addMenu(title)
            kinds.setEnabled(shows)
            for kind in KINDS:
                kinds.addAction(kind + dots, partial(do, panel, kind))
        tables = panel.tables() if shows else []
        for number, table in enumerate(tables, 1):
            name = table.title or f"{panel.title} {number}"
            ways = menu.addMenu(literal(f"Table: {name[:60]}") if len(tables) > 1 else "Table")
            csv = partial(self._save, table.title or panel.title, "CSV", partial(write_csv, table))
            ways.addAction("Save as CSV…", csv)
            ways.addAction("Copy as Markdown", partial(self.copy_table, table, as_markdown))
            ways.addAction("Copy as LaTeX", partial(self.copy_table, table, as_latex))

    def _has_figure(self, panel: Panel) -> bool:
        if panel.hint_text or not panel.isVisible():
            self._workspace.tell(f"“{panel.title}” has nothing to show yet.")
            return False
        return True

    def _draw(self, panel: Panel, kind: str, then: Callable[[Drawn], object]) -> None:
        self._drawings.append(Drawing(panel, kind, then))

    def _save(self, title: str, kind: str, write: Callable[[Path, Progress], None]) -> None:
        self._choose(title, kind, partial(self._write, write))

    def _choose(self, title: str, kind: str, then: Callable[[Path], object]) -> None:
        stem = "-".join(re.findall(r"\w+", title.lower().replace("'", "")))[:60] or "table"
        name, kinds = f"{stem}.{kind.lower()}", f"{kind} files (*.{kind.lower()})"
        choose_file(self._area.window(), f"Save as {kind}", kinds, then, name, self._saved.folder)

    def _write(self, write: Callable[[Path, Progress], None], path: Path) -> None:
        self._saved.folder = path.parent
        work, done = partial(write, path), lambda _: say(f"Saved {path.name}")
        self._workspace.jobs.add(WRITING, "files", work, done, self._workspace.tell)


def say(words: str) -> None:
    """Confirm something for a moment, beside the pointer."""
    QToolTip.showText(QCursor.pos(), tooltip(words), msecShowTime=2000)


def _copy(text: str) -> None:
    QApplication.clipboard().setText(text)
    say("Copied")


def _copy_figure(kind: str, drawn: Drawn) -> None:
    data = QMimeData()
    if isinstance(drawn, QImage):
        data.setImageData(drawn)
    else:
        data.setData("image/svg+xml" if kind == "SVG" else "application/pdf", drawn)
        if kind == "SVG":
            data.setText(drawn.decode())
    QApplication.clipboard().setMimeData(data)
    say(f"Copied as {kind}")


def _written(how: Callable[[Table], str], table: Table, progress: Progress) -> str:
    return how(table)


def _write_figure(drawn: Drawn, path: Path, progress: Progress) -> None:
    with replacing(path) as file:
        file.write(png_of(drawn) if isinstance(drawn, QImage) else drawn)
