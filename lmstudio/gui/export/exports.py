"""Taking results away: a panel's figure and tables, the report, and the script."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QUrl
from PySide6.QtGui import QCursor, QImage
from PySide6.QtWidgets import QApplication, QMenu, QToolTip, QWidget

from lmstudio.analysis.table import Table
from lmstudio.analysis.table_text import as_latex, as_markdown, write_csv
from lmstudio.atomic import replacing
from lmstudio.gui.export.drawing import KINDS, Drawing, Encoder
from lmstudio.gui.export.figure_style import CM_PER_INCH, FigureStyle
from lmstudio.gui.importing.file_actions import choose_file
from lmstudio.gui.panel import Panel
from lmstudio.gui.panel_area import PanelArea
from lmstudio.gui.saving.saved_work import SavedWork
from lmstudio.gui.widgets.basics import literal, tooltip
from lmstudio.progress import Progress
from lmstudio.workspace.export import script
from lmstudio.workspace.export.report import write_report
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.schema import PickedFigure
from lmstudio.workspace.workspace import WRITING, Workspace


@dataclass(frozen=True)
class _FileToPaste:
    content: bytes
    path: Path
    #: Private to the user. It is removed at the next copy, or when the window closes.
    folder: tempfile.TemporaryDirectory[str]


class Exports:
    def __init__(self, workspace: Workspace, area: PanelArea, saved: SavedWork) -> None:
        self._workspace, self._area, self._saved = workspace, area, saved
        #: The panels that have been on screen with the user's own work, and not only in lessons.
        self._looked_at: dict[str, None] = {}
        self._copied: _FileToPaste | None = None
        self._drawings: list[Drawing] = []
        area.menu_opening.connect(self._fill)
        saved.drawing = lambda: self.drawing

    @property
    def drawing(self) -> bool:
        return any(drawing.busy for drawing in self._drawings)

    def follow(self) -> None:
        self._drawings = [drawing for drawing in self._drawings if not drawing.closed]
        if self._saved.document.on_screen:
            self._looked_at |= dict.fromkeys(tile.current for tile in self._area.tiles)

    def close(self) -> None:
        for drawing in self._drawings:
            drawing.close()
        if self._copied:
            self._copied.folder.cleanup()

    def export_figure(self, panel: Panel) -> None:
        from lmstudio.gui.export.figure_dialog import FigureDialog

        if self._has_figure(panel):
            dialog = FigureDialog(self._area.window(), panel, self._draw)
            dialog.save_wanted.connect(partial(self._save_figure, dialog))
            dialog.report_wanted.connect(self._pick)
            dialog.copy_wanted.connect(_copy)
            dialog.open()

    def copy_figure(self, panel: Panel, kind: str) -> None:
        def encoded(encode: Encoder) -> None:
            work, done = partial(_file_to_paste, encode, kind), partial(self._copy_file, kind)
            self._workspace.jobs.submit("clipboard", "files", work, done, self._workspace.tell)

        if self._has_figure(panel):
            drawing = self._draw(panel, FigureStyle())
            if kind == "PNG":
                drawing.image(_copy_image)
            else:
                drawing.file(kind, encoded)
            drawing.finish()

    def _copy_file(self, kind: str, copied: _FileToPaste) -> None:
        data = QMimeData()
        data.setData("image/svg+xml" if kind == "SVG" else "application/pdf", copied.content)
        # On Windows and a Mac, only Qt programs know those two names. All of them take a file.
        data.setUrls([QUrl.fromLocalFile(copied.path)])
        if kind == "SVG":
            data.setText(copied.content.decode())
        QApplication.clipboard().setMimeData(data)
        if self._copied:
            self._copied.folder.cleanup()
        self._copied = copied
        say(f"Copied as {kind}")

    def add_to_report(self, panel: Panel) -> None:
        if self._has_figure(panel):
            drawing = self._draw(panel, FigureStyle(draws_caption=False))
            self._pick(drawing)
            drawing.finish()

    def edit_report(self) -> None:
        from lmstudio.gui.export.report_dialog import ReportDialog

        document = self._saved.document
        window = self._area.window()
        ReportDialog(window, document.picks, document.set_picks, self.save_report).open()

    def copy_table(self, table: Table, how: Callable[[Table], str]) -> None:
        work, tell = partial(_written, how, table), self._workspace.tell
        self._workspace.jobs.submit("clipboard", "quick", work, _copy, tell)

    def save_report(self) -> None:
        """With the picks, or else the usual panels and every other that has been looked at."""
        document = self._saved.document
        if not (self._workspace.shown or document.picks):
            self._workspace.tell("A report needs a model that is ready.")
            return
        panels = [name for name in self._looked_at if name != "lessons"]
        # What is on screen, even where that is a lesson and not the user's own work.
        work = replace(
            storage.snapshot(self._workspace), lessons=document.lessons, picks=document.picks
        )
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
        menu.addAction("Export figure…", partial(self.export_figure, panel)).setEnabled(shows)
        kinds = menu.addMenu("Copy figure as")
        kinds.setEnabled(shows)
        for kind in KINDS:
            kinds.addAction(kind, partial(self.copy_figure, panel, kind))
        menu.addAction("Add to report", partial(self.add_to_report, panel)).setEnabled(shows)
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

    def _draw(self, panel: Panel, style: FigureStyle) -> Drawing:
        self._drawings.append(drawing := Drawing(panel, style))
        return drawing

    def _save_figure(self, dialog: QWidget, drawing: Drawing, kind: str) -> None:
        def draw(path: Path) -> None:
            drawing.file(kind, lambda encode: self._write(partial(_write_figure, encode), path))

        self._choose(dialog, drawing.figure.title or "figure", kind, draw)

    def _pick(self, drawing: Drawing) -> None:
        document, workspace = self._saved.document, self._workspace

        def drawn(encode: Encoder) -> None:
            figure = drawing.figure
            picked = partial(
                PickedFigure,
                title=figure.title or drawing.copy.panel.title,
                centimetres=figure.inches.width() * CM_PER_INCH,
                text="" if figure.style.draws_caption else figure.caption,
            )

            def keep(png: bytes) -> None:
                document.set_picks((*document.picks, picked(png=png)))
                say("Added. See File > Report contents.")

            workspace.jobs.add(WRITING, "files", partial(_encoded, encode), keep, workspace.tell)

        drawing.file("PNG", drawn)

    def _save(self, title: str, kind: str, write: Callable[[Path, Progress], None]) -> None:
        self._choose(self._area.window(), title, kind, partial(self._write, write))

    def _choose(
        self, parent: QWidget, title: str, kind: str, then: Callable[[Path], object]
    ) -> None:
        stem = "-".join(re.findall(r"\w+", title.lower().replace("'", "")))[:60] or "table"
        name, kinds = f"{stem}.{kind.lower()}", f"{kind} files (*.{kind.lower()})"
        choose_file(parent, f"Save as {kind}", kinds, then, name, self._saved.folder)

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


def _copy_image(image: QImage) -> None:
    QApplication.clipboard().setImage(image)
    say("Copied as PNG")


def _file_to_paste(encode: Encoder, kind: str, progress: Progress) -> _FileToPaste:
    content = encode()
    folder = tempfile.TemporaryDirectory(prefix="lmstudio-", ignore_cleanup_errors=True)
    path = Path(folder.name, f"figure.{kind.lower()}")
    with replacing(path) as file:
        file.write(content)
    return _FileToPaste(content, path, folder)


def _encoded(encode: Encoder, progress: Progress) -> bytes:
    return encode()


def _written(how: Callable[[Table], str], table: Table, progress: Progress) -> str:
    return how(table)


def _write_figure(encode: Encoder, path: Path, progress: Progress) -> None:
    with replacing(path) as file:
        file.write(encode())
