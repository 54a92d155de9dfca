"""Taking results away: a panel's figure and tables, the report, and the script."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QCursor, QImage
from PySide6.QtWidgets import QApplication, QMenu, QToolTip

from lmstudio.analysis.table import Table
from lmstudio.analysis.table_text import as_latex, as_markdown, write_csv
from lmstudio.atomic import replacing
from lmstudio.gui.export.figure import Figure, png_of
from lmstudio.gui.export.print_layout import figure_of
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

_DRAWN: dict[str, Callable[[Figure], QImage | bytes]] = {
    "PNG": Figure.image,
    "SVG": Figure.svg,
    "PDF": Figure.pdf,
}


class Exports:
    def __init__(self, workspace: Workspace, area: PanelArea, saved: SavedWork) -> None:
        self._workspace, self._area, self._saved = workspace, area, saved
        area.menu_opening.connect(self._fill)

    def copy_figure(self, panel: Panel, kind: str) -> None:
        if (drawn := self._draw(panel, kind)) is None:
            return
        data = QMimeData()
        if isinstance(drawn, QImage):
            data.setImageData(drawn)
        else:
            data.setData("image/svg+xml" if kind == "SVG" else "application/pdf", drawn)
            if kind == "SVG":
                data.setText(drawn.decode())
        QApplication.clipboard().setMimeData(data)
        say(f"Copied as {kind}")

    def save_figure(self, panel: Panel, kind: str) -> None:
        if (drawn := self._draw(panel, kind)) is not None:
            self._save(panel.title, kind, partial(_write_figure, drawn))

    def copy_table(self, table: Table, how: Callable[[Table], str]) -> None:
        work, tell = partial(_written, how, table), self._workspace.tell
        self._workspace.jobs.submit("clipboard", "quick", work, _copy, tell)

    def save_report(self) -> None:
        """With the usual panels, and every other that has been looked at."""
        if not self._workspace.shown:
            self._workspace.tell("A report needs a model that is ready.")
            return
        panels = [name for name in self._area.panels if name != "lessons"]
        # What is on screen, even where that is a lesson and not the user's own work.
        work = storage.snapshot(self._workspace)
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
        shows = not panel.hint_text
        for title, do in (
            ("Copy figure as", self.copy_figure),
            ("Save figure as", self.save_figure),
        ):
            kinds = menu.addMenu(title)
            kinds.setEnabled(shows)
            for kind in _DRAWN:
                kinds.addAction(kind + "…" * (do == self.save_figure), partial(do, panel, kind))
        tables = [table for table in panel.tables() if len(table.rows)] if shows else []
        for number, table in enumerate(tables, 1):
            name = table.title or f"{panel.title} {number}"
            ways = menu.addMenu(literal(f"Table: {name[:60]}") if len(tables) > 1 else "Table")
            csv = partial(self._save, table.title or panel.title, "CSV", partial(write_csv, table))
            ways.addAction("Save as CSV…", csv)
            ways.addAction("Copy as Markdown", partial(self.copy_table, table, as_markdown))
            ways.addAction("Copy as LaTeX", partial(self.copy_table, table, as_latex))

    def _draw(self, panel: Panel, kind: str) -> QImage | bytes | None:
        if panel.hint_text or not panel.isVisible():
            self._workspace.tell(f"“{panel.title}” has nothing to show yet.")
            return None
        with figure_of(panel) as figure:
            return _DRAWN[kind](figure)

    def _save(self, title: str, kind: str, write: Callable[[Path, Progress], None]) -> None:
        workspace, saved, suffix = self._workspace, self._saved, kind.lower()

        def save(path: Path) -> None:
            saved.folder = path.parent
            work, done = partial(write, path), lambda _: say(f"Saved {path.name}")
            workspace.jobs.add(WRITING, "files", work, done, workspace.tell)

        name = "-".join(re.findall(r"\w+", title.lower().replace("'", "")))[:60] or "table"
        kinds = f"{kind} files (*.{suffix})"
        choose_file(
            self._area.window(), f"Save as {kind}", kinds, save, f"{name}.{suffix}", saved.folder
        )


def say(words: str) -> None:
    """Confirm something for a moment, beside the pointer."""
    QToolTip.showText(QCursor.pos(), tooltip(words), msecShowTime=2000)


def _copy(text: str) -> None:
    QApplication.clipboard().setText(text)
    say("Copied")


def _written(how: Callable[[Table], str], table: Table, progress: Progress) -> str:
    return how(table)


def _write_figure(drawn: QImage | bytes, path: Path, progress: Progress) -> None:
    with replacing(path) as file:
        file.write(png_of(drawn) if isinstance(drawn, QImage) else drawn)
