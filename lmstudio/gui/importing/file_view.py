"""The start of a file as it is. A click on a column or a piece says what in it is text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QPoint, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QMenu

from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import literal
from lmstudio.gui.widgets.canvas import LEFT, Canvas, fill, outline, text_width, write
from lmstudio.text.advice import Offer
from lmstudio.text.formats.base import FileSample, TableSample
from lmstudio.text.pieces import PIECES, cut_into_pieces
from lmstudio.text.reading import ReadingSettings
from lmstudio.text.tables import cell_at
from lmstudio.text.words import is_right_to_left

_MOST_COLUMNS = 40


@dataclass(frozen=True)
class Clickable:
    #: The number of a column from 0, or the name of a piece.
    what: int | str
    #: Where its menu opens.
    corner: QPoint


class FileView(Canvas):
    """As large as its lines need, so put it in a scroll area."""

    #: The changes to the reading settings that the user chose.
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__("The start of the file")
        self.sample: FileSample | None = None
        self._settings = ReadingSettings()
        self._widths: list[float] = []
        self.menu = QMenu(self)
        self.clicked.connect(self._open_menu)

    def show_sample(self, sample: FileSample | None, settings: ReadingSettings) -> None:
        self.sample, self._settings = sample, settings
        self._measure()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._measure()

    def _measure(self) -> None:
        px, grid = theme.current().px, self.sample.grid if self.sample else None
        lines = len(grid.rows) + 1 if grid else len(self.sample.lines) if self.sample else 0
        self._widths = []
        if grid:
            for at in range(min(len(grid.headings), _MOST_COLUMNS)):
                cells = (text_width(cell_at(row, at)[:40]) for row in grid.rows)
                widest = max(text_width(_heading(grid, at), bold=True), *cells, 0)
                self._widths.append(min(widest + px(14), px(150)))
        self.setMinimumSize(round(sum(self._widths)), lines * px(22))
        if grid and self._widths:
            # The text takes the spare room, or all columns share it while none is the text.
            growing = [at for at in range(len(self._widths)) if grid.text_at in (at, None)]
            spare = max(self.width() - sum(self._widths), 0)
            for at in growing:
                self._widths[at] += spare / len(growing)

    def draw(self, painter: QPainter) -> None:
        if self.sample is None:
            return
        height = theme.current().px(22)
        if self.sample.grid:
            self._draw_grid(painter, self.sample.grid, height)
            return
        for number, line in enumerate(self.sample.lines):
            area = QRectF(1, number * height + 1, self.width() - 2, height - 2)
            if self.sample.has_pieces:
                self._draw_pieces(painter, area, line)
            else:
                write(painter, area, line.expandtabs(4))

    def _draw_grid(self, painter: QPainter, grid: TableSample, height: int) -> None:
        look, left = theme.current(), 0.0
        for at, width in enumerate(self._widths):
            top = QRectF(left, 0, width - 3, height - 2)
            is_taken = at in (grid.text_at, grid.label_at)
            fill(painter, top, look.color("highlight" if is_taken else "inset"))
            write(painter, top.adjusted(4, 0, -2, 0), _heading(grid, at), bold=True)
            whole = QRectF(left, 0, width - 3, height * (len(grid.rows) + 1))
            target = Clickable(at, top.bottomLeft().toPoint())
            self.mark(whole, f"Column {at + 1}: click to take it as the text or the labels", target)
            for number, cells in enumerate(grid.rows, 1):
                area = top.translated(0, number * height + 1).adjusted(4, 0, -2, 0)
                cell = cell_at(cells, at).replace("\n", " ")
                if at == grid.text_at and self.sample and self.sample.format != "conll":
                    self._draw_pieces(painter, area, cell)
                else:
                    is_shown = is_taken or grid.text_at is None
                    write(painter, area, cell, LEFT, "text" if is_shown else "muted")
            left += width

    def _draw_pieces(self, painter: QPainter, area: QRectF, line: str) -> None:
        stretches = cut_into_pieces(line, self._settings.pieces)
        stretches = [(text.replace("\t", "  "), name) for text, name in stretches]
        widths = [text_width(text) for text, _ in stretches]
        ending = stretches[-1][1] if stretches else ""
        if sum(widths) > area.width() and (ending == "end-id" or ending in self._settings.pieces):
            # The longest stretch gives way, so that the piece at the end can still be seen.
            longest = widths.index(max(widths))
            spare = area.width() - (sum(widths) - widths[longest])
            widths[longest] = max(spare, min(widths[longest], area.width() / 3))
        is_mirrored, used = is_right_to_left(line), 0.0
        for (text, name), width in zip(stretches, widths, strict=True):
            width = min(width, area.width() - used)
            if width <= 0:
                break
            left = area.right() - used - width if is_mirrored else area.left() + used
            self._draw_stretch(painter, QRectF(left, area.top(), width, area.height()), text, name)
            used += width

    def _draw_stretch(self, painter: QPainter, box: QRectF, text: str, name: str) -> None:
        look, is_dropped = theme.current(), name in self._settings.drop
        ink = box.adjusted(0, 1, -text_width(text[len(text.rstrip()) :]) / 2, -1)
        if name == self._settings.label_piece:
            fill(painter, ink, look.color("highlight"))
            outline(painter, ink, look.color("accent"), 1)
        elif is_dropped or (name and name not in ("first", "last")):
            fill(painter, ink, look.color("inset"))
            outline(painter, ink, look.color("border"), 1)
        write(painter, box, text, LEFT, "muted" if is_dropped else "text")
        if is_dropped:
            painter.setPen(QPen(look.color("muted"), look.line(1), Qt.PenStyle.SolidLine))
            middle = round(ink.center().y())
            painter.drawLine(round(ink.left()), middle, round(ink.right()), middle)
        if name:
            tip = f"{text.strip()}: click to say what the {PIECES[name].title} are"
            self.mark(box, tip, Clickable(name, box.bottomLeft().toPoint()))

    def _open_menu(self, clicked: Clickable) -> None:
        self.menu.clear()
        what = clicked.what
        for offer in self._for_column(what) if isinstance(what, int) else self._for_piece(what):
            self.menu.addAction(literal(offer.title), partial(self.chosen.emit, offer.changes))
        self.menu.popup(self.mapToGlobal(clicked.corner))

    def _for_column(self, at: int) -> Sequence[Offer]:
        assert self.sample and self.sample.grid
        grid, key = self.sample.grid, self.sample.grid.key(at)
        as_text = {"text_column": key} | ({"label_column": ""} if at == grid.label_at else {})
        offers = [Offer("Take this column as the text", as_text)]
        if at == grid.label_at:
            offers.append(Offer("Use no labels", {"label_column": "", "labels": "none"}))
        elif at != grid.text_at and self.sample.format != "conll":
            as_labels = {"label_column": key, "labels": "auto", "label_piece": "none"}
            offers.append(Offer("Take this column as the labels", as_labels))
        return offers

    def _for_piece(self, name: str) -> Sequence[Offer]:
        settings, title = self._settings, PIECES[name].title
        others = tuple(each for each in settings.drop if each != name)
        label = "none" if settings.label_piece == name else settings.label_piece
        offers = []
        if name not in settings.drop:
            changes = {"drop": (*others, name), "label_piece": label}
            offers.append(Offer(f"Drop the {title} from every line", changes))
        if PIECES[name].is_at_edge and name != settings.label_piece:
            offers.append(Offer(f"Make the {title} labels", {"drop": others, "label_piece": name}))
        if name in settings.pieces:
            offers.append(
                Offer(f"Keep the {title} as text", {"drop": others, "label_piece": label})
            )
        return offers


def _heading(grid: TableSample, at: int) -> str:
    name = grid.headings[at] or str(at + 1)
    role = {grid.text_at: "text", grid.label_at: "labels"}.get(at)
    return f"{name} → {role}" if role else name
