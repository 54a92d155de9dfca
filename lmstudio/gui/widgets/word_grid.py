"""Sentences as a grid: a column for each token, a row for each model, coloured by surprise."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QPen, QResizeEvent

from lmstudio.analysis.alignment import AlignedSentence, Segmentation
from lmstudio.analysis.notation import Notation, number, odds, probability, visible
from lmstudio.analysis.score import SentenceScore, perplexity_of
from lmstudio.gui import terms, theme
from lmstudio.gui.widgets.canvas import (
    CENTRE,
    MOVES,
    RIGHT,
    Canvas,
    fill,
    outline,
    text_width,
    write,
)
from lmstudio.gui.widgets.cards import fitted_name
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL
from lmstudio.gui.widgets.markers import paint_marker
from lmstudio.gui.widgets.word_layout import GridLine, column_widths, wrap
from lmstudio.text.words import is_right_to_left
from lmstudio.workspace.model_rows import ModelRow

_HEADER, _GAP = 19, 8


@dataclass(frozen=True)
class Place:
    sentence: int
    row: int
    #: None for the sentence's total.
    token: int | None


class WordGrid(Canvas):
    """As tall as it needs, so put it in a scroll area. A click or an arrow key gives a `Place`."""

    #: An arrow key's new place. Unlike a click, it reveals nothing.
    walked = Signal(object)

    def __init__(self) -> None:
        super().__init__("Probability of each token")
        self.model_rows: Sequence[ModelRow] = ()
        self.sentences: Sequence[AlignedSentence] = ()
        self.notation = Notation()
        self.selected: Place | None = None
        self._bands: list[tuple[float, GridLine]] = []
        self._names = self._row = self._size = 0.0

    def show_sentences(
        self,
        model_rows: Sequence[ModelRow],
        sentences: Sequence[AlignedSentence],
        notation: Notation,
    ) -> None:
        before, old_rows, old_sentences = self._frame(), self.model_rows, self.sentences
        self.model_rows, self.sentences, self.notation = model_rows, sentences, notation
        self._place()
        if self._frame() != before or len(self._bands) != 1:
            self.update()
            return
        # A slider changes one row, and painting the others too would take most of its time.
        for row, model_row in enumerate(model_rows):
            is_same = sentences[0].scores[row] is old_sentences[0].scores[row]
            if not is_same or model_row != old_rows[row]:
                self.update(self._line_of(row).toAlignedRect())

    def _frame(self) -> object:
        """All that is drawn outside the models' rows, and all that decides where those go."""
        words = [
            (sentence.segmentations, [score.unknown.tolist() for score in sentence.scores])
            for sentence in self.sentences
        ]
        sizes = self._names, self._row, self._size, self.enlargement
        return words, self._bands, sizes, self.notation

    def _line_of(self, row: int) -> QRectF:
        """Where a row is, in a sentence that takes one band."""
        with self.enlarged():
            header = theme.current().px(_HEADER)
        segmentations = self.sentences[0].segmentations
        headers = 1 + segmentations.index(self.sentences[0].segmentation_of(row))
        above = [each for segmentation in segmentations for each in segmentation.rows].index(row)
        return QRectF(0, headers * header + above * self._row, self.width(), self._row)

    def paintEvent(self, event: QPaintEvent) -> None:
        earlier = self.marks
        super().paintEvent(event)
        if self._paints_a_part:
            self.marks = list({mark.area.getRect(): mark for mark in earlier + self.marks}.values())

    @property
    def _paints_a_part(self) -> bool:
        """If so, `draw` passes over the rows outside that part, and they keep their marks."""
        is_all = QRectF(self.exposed).contains(self._on_screen())
        return len(self._bands) == 1 and not (is_all or theme.current().printing)

    def area_of(self, place: Place) -> QRectF:
        """The band that holds a place or, if that is too tall to see, its row under a header."""
        with self.enlarged():
            return self._area_of(place)

    def _area_of(self, place: Place) -> QRectF:
        sentence, header = self.sentences[place.sentence], theme.current().px(_HEADER)
        segmentation = sentence.segmentation_of(place.row)
        if place.token is None:
            top = self._top_of_totals(place.sentence)
        else:
            columns = segmentation.columns[place.token]
            tops = (t for t, b in self._bands if b.sentence == place.sentence and b.extent(columns))
            top = next(tops, 0)
        if self._band_height(sentence) <= (self.parentWidget() or self).height():
            return QRectF(0, top, self.width(), self._band_height(sentence))
        rows = [row for each in sentence.segmentations for row in each.rows]
        top += header * sentence.segmentations.index(segmentation) + self._row * rows.index(
            place.row
        )
        return QRectF(0, top, self.width(), header + self._row)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place()

    def _on_screen(self) -> QRectF:
        seen = QRectF(self.visibleRegion().boundingRect())
        return QRectF(self.rect()) if theme.current().printing or seen.isEmpty() else seen

    def _top_of_totals(self, sentence: int) -> float:
        """A sentence's totals stand beside the first of its bands that is best in view."""
        seen, height = self._on_screen(), self._band_height(self.sentences[sentence])
        tops = [top for top, band in self._bands if band.sentence == sentence]
        return max(tops, key=lambda top: seen.intersected(QRectF(0, top, 9e3, height)).height())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if self.selected and key in MOVES:
            self.walked.emit(self._neighbour(self.selected, *MOVES[key]))
        elif self.selected and key in (Qt.Key.Key_Return, Qt.Key.Key_Space):
            self.clicked.emit(self.selected)
        else:
            event.ignore()

    def _neighbour(self, place: Place, across: int, down: int) -> Place:
        sentence = self.sentences[place.sentence]
        if down:
            rows = [row for segmentation in sentence.segmentations for row in segmentation.rows]
            row = rows[(rows.index(place.row) + down) % len(rows)]
            if place.token is None:
                return Place(place.sentence, row, None)
            last = sentence.segmentation_of(place.row).columns[place.token][1]
            ends = [end for _, end in sentence.segmentation_of(row).columns]
            return Place(place.sentence, row, min(sum(e < last for e in ends), len(ends) - 1))
        across *= -1 if is_right_to_left(sentence.text) else 1
        spans = sentence.segmentation_of(place.row).spans
        tokens = [*(i for i, (start, end) in enumerate(spans) if start < end), None]
        index = (tokens.index(place.token) if place.token in tokens else 0) + across
        if 0 <= index < len(tokens):
            return Place(place.sentence, place.row, tokens[index])
        if 0 <= place.sentence + across < len(self.sentences):
            return Place(place.sentence + across, place.row, 0 if across > 0 else None)
        return place

    def _shown_token(self, segmentation: Segmentation, index: int) -> str:
        has_end = self.model_rows[segmentation.rows[0]].model.ends_excerpts
        is_end = has_end and index == len(segmentation.tokens) - 1
        return self.notation.end if is_end else visible(segmentation.tokens[index])

    def _band_height(self, sentence: AlignedSentence) -> float:
        return theme.current().px(_HEADER) * len(sentence.segmentations) + self._row * len(
            self.model_rows
        )

    def _place(self) -> None:
        if not self.sentences:
            return
        seen = (self.parentWidget() or self).height()
        for self.enlargement in theme.current().enlargements:
            with self.enlarged():
                height = self._lay_out()
                names_fit = self._names >= self._widest_name()
            if height <= seen and names_fit and len(self._bands) == len(self.sentences):
                break
        self.setMinimumHeight(height)

    def _widest_name(self) -> float:
        widest = max(text_width(model_row.name, self._size) for model_row in self.model_rows)
        return widest + theme.current().px(22)

    def _lay_out(self) -> int:
        """Wrap the sentences into bands, and return the height that they take."""
        look, px, parent = theme.current(), theme.current().px, self.parentWidget()
        roomy = len(self.sentences) == 1 and self.width() > px(1000)
        self._size = 13 if roomy else 11
        least = text_width("0.0088", self._size - 1) + px(6)

        def needed(token: str) -> float:
            return max(text_width(token, self._size + 1, bold=True) + px(2), least)

        widths = [column_widths(sentence, needed) for sentence in self.sentences]
        free, wanted = self.width() - 2 * _figure_width(), self._widest_name()
        # Names give up some room if that keeps the sentence on one line.
        spare = free - max(map(sum, widths))
        self._names = min(max(wanted, px(120)), spare if spare >= px(100) else self.width() * 0.22)
        if look.presenting:
            self._names = min(max(wanted, px(100)), self.width() / 3)
        room = max(free - self._names, least)
        bands = [
            band
            for index, sentence in enumerate(self.sentences)
            for band in wrap(index, sentence, widths[index], room, 2 if len(widths) == 1 else 1)
        ]
        headers = sum(px(_HEADER) * len(self.sentences[b.sentence].segmentations) for b in bands)
        height = (parent.height() if parent else 0) - headers - px(_GAP) * (len(bands) - 1)
        tallest = px(90 if look.presenting else 56)
        self._row = min(max(height // max(len(bands) * len(self.model_rows), 1), px(16)), tallest)
        y = self._page_height()
        self._bands = []
        for band in bands:
            self._bands.append((y, band))
            y += self._band_height(self.sentences[band.sentence]) + px(_GAP)
        return max(math.floor(y) - px(_GAP), 0)

    def _page_height(self) -> float:
        if not self._has_page_totals:
            return 0
        return theme.current().px(_HEADER + _GAP) + self._row * len(self.model_rows)

    @property
    def _has_page_totals(self) -> bool:
        """In a hall, two sentences are there to be compared, and their sum would distract."""
        return len(self.sentences) > (2 if theme.current().presenting else 1)

    def draw(self, painter: QPainter) -> None:
        if not self.sentences:
            return
        on_screen = self._on_screen()
        if self._has_page_totals:
            self._draw_legend(painter, 0)
            self._draw_page_totals(painter)
        for top, band in self._bands:
            height = self._band_height(self.sentences[band.sentence])
            if theme.current().printing or on_screen.intersects(QRectF(0, top, 1e4, height)):
                self._draw_band(painter, top, band, on_screen.top())

    def _draw_legend(self, painter: QPainter, top: float) -> None:
        look, px = theme.current(), theme.current().px
        most = f"{self.notation.from_nats(theme.MOST_SURPRISE):.2g} {self.notation.unit}"
        area = QRectF(0, top, self._names - px(6), px(_HEADER - 3))
        least = "surprise 0" if area.width() > px(150) else "0"
        left, right = text_width(least, 10) + px(3), text_width(most, 10) + px(3)
        ramp = area.adjusted(left, px(4), -right, -px(4))
        ramp.setWidth(min(ramp.width(), px(90)))
        for step in range(8):
            part = QRectF(ramp.topLeft(), ramp.size())
            part.setLeft(ramp.left() + ramp.width() * step / 8)
            painter.fillRect(part, look.ramp(step / 7))
        write(painter, area, least, color="muted", size=10)
        write(painter, area.adjusted(ramp.right() + px(3), 0, 0, 0), most, color="muted", size=10)
        self.mark(area, terms.SURPRISE)

    def _draw_page_totals(self, painter: QPainter) -> None:
        px = theme.current().px
        title = QRectF(self._names, 0, self.width(), px(_HEADER))
        write(painter, title, f"All {len(self.sentences)} sentences", size=12, bold=True)
        for row, model_row in enumerate(self.model_rows):
            line = QRectF(0, title.bottom() + row * self._row, self.width(), self._row)
            self._draw_name(painter, line, model_row)
            scores = [sentence.scores[row] for sentence in self.sentences]
            total, count = sum(s.total for s in scores), sum(len(s.ids) for s in scores)
            figures = f"{self.notation.surprise(total)} over {count:,} tokens"
            if model_row.model.is_distribution and count:
                figures += f", perplexity {number(perplexity_of(-total / count))}"
            if not self.cover.on:
                write(painter, line.adjusted(self._names, 0, 0, 0), figures, size=self._size)

    def _draw_band(self, painter: QPainter, y: float, band: GridLine, seen_from: float) -> None:
        """The tokens stay in view for as long as their rows do."""
        px, sentence = theme.current().px, self.sentences[band.sentence]
        chosen = None if theme.current().printing else self.selected
        mirror = self.width() - 2 * _figure_width() if is_right_to_left(sentence.text) else None
        has_totals = y == self._top_of_totals(band.sentence)
        whole_band = QRectF(0, y, self.width(), self._band_height(sentence))
        exposed = QRectF(self.exposed) if self._paints_a_part else whole_band
        for segmentation in sentence.segmentations:
            header = QRectF(0, y, self.width(), px(_HEADER))
            lines = [
                QRectF(0, header.bottom() + index * self._row, self.width(), self._row)
                for index in range(len(segmentation.rows))
            ]
            y, titles = lines[-1].bottom(), []
            header.moveTop(min(max(header.top(), seen_from), y - header.height()))
            to_paint = {
                row: line
                for row, line in zip(segmentation.rows, lines, strict=True)
                # The selection's outline may reach into the rows beside it.
                if line.intersects(exposed) or (chosen and row == chosen.row)
            }
            for index, columns in enumerate(segmentation.columns):
                if not (extent := band.extent(columns)):
                    continue
                left = self._names + extent[0] if mirror is None else mirror - extent[1]
                width = extent[1] - extent[0]
                places = [Place(band.sentence, row, index) for row in segmentation.rows]
                token = self._shown_token(segmentation, index)
                unknown = all(sentence.scores[row].unknown[index] for row in segmentation.rows)
                area = QRectF(left, header.top(), width, header.height())
                color = "warning" if unknown else "text"
                titles.append((area, token, color, chosen in places))
                for row, line in to_paint.items():
                    cell = QRectF(left + 1, line.top() + 1, width - 2, self._row - 2)
                    self._draw_cell(painter, cell, Place(band.sentence, row, index), token)
            for row, line in to_paint.items():
                self._draw_name(painter, line, self.model_rows[row])
                if has_totals:
                    self._draw_total(painter, line, Place(band.sentence, row, None))
            if not header.intersects(exposed):
                continue
            if header.bottom() > lines[0].top():
                painter.fillRect(header, theme.current().color("card"))
                self.mark(header, "")
            if header.top() == seen_from:
                self._draw_legend(painter, seen_from)
            for area, token, color, bold in titles:
                write(painter, area, token, CENTRE, color, self._size + 1, bold)
            if has_totals:
                self._draw_total_titles(painter, header)

    def _draw_name(self, painter: QPainter, line: QRectF, model_row: ModelRow) -> None:
        px = theme.current().px
        paint_marker(painter, QPointF(px(6), line.center().y()), model_row.color)
        area = QRectF(px(15), line.top(), self._names - px(19), line.height())
        write(painter, area, fitted_name(model_row.name, area.width(), self._size), size=self._size)
        self.mark(area, model_row.name)

    def _draw_cell(self, painter: QPainter, cell: QRectF, place: Place, token: str) -> None:
        look, model_row = theme.current(), self.model_rows[place.row]
        score, index = self.sentences[place.sentence].scores[place.row], place.token or 0
        log_prob = float(score.log_probs[index])
        if self.cover.hides(place):
            color, text, tip = look.color("inset"), "?", CLICK_TO_REVEAL
        elif log_prob == -math.inf:
            color, text = look.color("zero"), "0/0" if score.undefined[index] else "zero"
            tip = "undefined: the context was never seen" if score.undefined[index] else "0"
        else:
            color, text, tip = _cell(log_prob, look, self.notation)
        painter.setOpacity(0.4 if model_row.stale else 1)
        fill(painter, cell, color, 4)
        write(painter, cell, text, CENTRE, theme.ink_on(color), self._size - 1)
        if score.unknown[index]:
            tip += "\nNot in this model's vocabulary: it is scored as the unknown word."
            painter.setPen(QPen(look.color("text"), look.line(1.2), Qt.PenStyle.DashLine))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(cell.adjusted(1, 1, -1, -1), 3, 3)
        painter.setOpacity(1)
        self._finish(painter, cell, place, f"{model_row.name}\n{token}: {tip}")

    def _draw_total_titles(self, painter: QPainter, header: QRectF) -> None:
        titles = (f"total {self.notation.unit}", terms.SURPRISE), ("perplexity", terms.PERPLEXITY)
        for area, (title, tip) in zip(self._figure_areas(header), titles, strict=True):
            write(painter, area, title, RIGHT, "muted", 10)
            self.mark(area, tip)

    def _draw_total(self, painter: QPainter, line: QRectF, place: Place) -> None:
        model_row, score = (
            self.model_rows[place.row],
            self.sentences[place.sentence].scores[place.row],
        )
        total, perplexity = self._figure_areas(line)
        figures = number(self.notation.from_nats(0.0 - score.total)), number(score.perplexity)
        tip = _about_total(score, self.notation)
        if self.cover.hides(place):
            figures, tip = ("?", "?"), CLICK_TO_REVEAL
        color = "faint" if model_row.stale else "text"
        write(painter, total, figures[0], RIGHT, color, self._size)
        write(painter, perplexity, figures[1], RIGHT, color, self._size + 1, bold=True)
        both = total.united(perplexity).adjusted(4, 1, 4, -1)
        self._finish(painter, both, place, f"{model_row.name}\n{tip}")

    def _figure_areas(self, line: QRectF) -> tuple[QRectF, QRectF]:
        width = _figure_width()
        last = QRectF(line.right() - width - 5, line.top(), width, line.height())
        return last.translated(-width, 0).adjusted(3, 0, 0, 0), last

    def _finish(self, painter: QPainter, area: QRectF, place: Place, tip: str) -> None:
        self.mark(area, tip, place)
        if place == self.selected and not theme.current().printing:
            outline(painter, area, theme.current().color("accent"), 2)
            self.setAccessibleDescription(tip)


@lru_cache(maxsize=2048)
def _cell(log_prob: float, look: theme.Theme, notation: Notation) -> tuple[QColor, str, str]:
    """Its colour, text and tooltip. A key leaves most of a sentence's probabilities as they are."""
    p = math.exp(log_prob)
    tip = f"{p:.6g}, or {odds(p)}\nsurprise {notation.surprise(log_prob)}"
    return look.surprise_color(-log_prob), probability(p), tip


def _figure_width() -> float:
    """Of each of the two columns of totals."""
    return max(theme.current().px(56), text_width("perplexity", 10) + theme.current().px(7))


def _about_total(score: SentenceScore, notation: Notation) -> str:
    if score.zeros:
        return f"{score.zeros} of {len(score.ids)} tokens got 0, so the whole sentence does."
    total = f"{notation.surprise(score.total)} over {len(score.ids)} tokens"
    if score.perplexity is None:
        return f"{total}\nScores that do not sum to 1 have no perplexity."
    return f"{total}\nperplexity {score.perplexity:.6g}"
