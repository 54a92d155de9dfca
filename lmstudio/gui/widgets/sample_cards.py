"""Samples in a column for each model, with what was copied from the training text underlined."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QMoveEvent,
    QPainter,
    QResizeEvent,
    QTextCharFormat,
    QTextLayout,
    QTextOption,
)

from lmstudio.analysis.decoding.samples import Copy, MarkedSample
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import Canvas, fill, write
from lmstudio.gui.widgets.cards import GAP, TITLE, card_columns, draw_card_title
from lmstudio.text.words import is_right_to_left
from lmstudio.workspace.model_rows import ModelRow

_ENDINGS = {"end": "", "limit": " …", "undefined": " ∅"}
#: The room for a caption.
_CAPTION = 20


@dataclass(frozen=True)
class Pick:
    """What was clicked."""

    model_row: ModelRow
    sample: MarkedSample
    copy: Copy | None = None


class SampleCards(Canvas):
    """As tall as it needs, so put it in a scroll area."""

    def __init__(self) -> None:
        super().__init__("Generated samples")
        self.cards: Sequence[tuple[ModelRow, Sequence[MarkedSample]]] = ()
        self._captions: Sequence[Mapping[int, str]] = ()
        #: For each card, its area and the area of each sample.
        self._placed: list[tuple[QRectF, list[QRectF]]] = []
        #: Kept while the width and the theme stay, as a network in training changes only its own.
        self._layouts: dict[MarkedSample, QTextLayout] = {}
        self._laid_out_for: tuple[float, theme.Theme] | None = None

    def show_cards(
        self,
        cards: Sequence[tuple[ModelRow, Sequence[MarkedSample]]],
        captions: Sequence[Mapping[int, str]],
    ) -> None:
        """`captions` has, for each card, a line to write above the samples of some indexes."""
        self.cards, self._captions = cards, captions
        self._place()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._place()

    def moveEvent(self, event: QMoveEvent) -> None:
        self.update()

    def _place(self) -> None:
        self._placed = []
        if not self.cards:
            return
        px = theme.current().px
        columns, width = card_columns(len(self.cards), self.width(), 150)
        known = self._layouts if self._laid_out_for == (width, theme.current()) else {}
        self._laid_out_for = width, theme.current()
        self._layouts = {
            sample: known.get(sample) or _laid_out(sample, width)
            for _, samples in self.cards
            for sample in samples
        }
        top = bottom = 0.0
        for index, (_, samples) in enumerate(self.cards):
            if index and not index % columns:
                top = bottom
            left, y, areas = index % columns * (width + px(GAP)), top + px(TITLE), []
            for number, sample in enumerate(samples):
                if number in self._captions[index]:
                    y += px(_CAPTION)
                areas.append(QRectF(left, y, width, self._layouts[sample].boundingRect().height()))
                y = areas[-1].bottom() + px(8)
            self._placed.append((QRectF(left, top, width, y - top), areas))
            bottom = max(bottom, y)
        self.setMinimumHeight(max(math.ceil(bottom) - px(8), 0))

    def draw(self, painter: QPainter) -> None:
        look, px = theme.current(), theme.current().px
        seen = QRectF((self.parentWidget() or self).rect().translated(-self.pos()))
        if look.printing:
            seen = QRectF(self.rect())
        cards = zip(self.cards, self._captions, self._placed, strict=True)
        for (model_row, samples), captions, (card, areas) in cards:
            painter.setOpacity(0.4 if model_row.stale else 1)
            for number, (marked, area) in enumerate(zip(samples, areas, strict=True)):
                if number in captions and area.top() <= seen.bottom():
                    above = QRectF(area.left(), area.top() - px(_CAPTION), area.width(), px(16))
                    fill(painter, above, look.color("inset"))
                    write(painter, above, captions[number], color="muted", size=10)
                    self.mark(above, captions[number])
                elif number and area.top() <= seen.bottom():
                    rule = QRectF(area.left(), area.top() - px(4), area.width(), 1)
                    painter.fillRect(rule, look.color("grid"))
                if area.intersects(seen):
                    self._draw_sample(painter, area, Pick(model_row, marked), seen.bottom())
            painter.setOpacity(1)
            # The title stays in view while its samples scroll.
            top = max(card.top(), min(seen.top(), self._end_of_row(card) - px(TITLE)))
            title = QRectF(card.left(), top, card.width(), px(TITLE))
            if title.bottom() <= seen.bottom():
                if top > card.top():
                    painter.fillRect(title, look.color("card"))
                draw_card_title(self, painter, title, model_row.color, model_row.name)

    def _end_of_row(self, card: QRectF) -> float:
        return max(other.bottom() for other, _ in self._placed if other.top() == card.top())

    def _draw_sample(self, painter: QPainter, area: QRectF, pick: Pick, bottom: float) -> None:
        """A line that the lower edge of the view would cut through is left out."""
        look, sample, text = theme.current(), pick.sample.sample, self._layouts[pick.sample]
        note = sample.note and f"{sample.note.capitalize()}.\n"
        self.mark(area, f"{note}Click to score this sample.", pick)
        for copy in pick.sample.copies:
            tip = f"Copied from {copy.document}. Click to see the sentence."
            for part in _areas(text, sample.text, copy.start, copy.end):
                part.translate(area.topLeft())
                if part.bottom() <= bottom + 1:
                    rule = part.adjusted(0, part.height() - look.line(1.5), 0, 0)
                    fill(painter, rule, look.model_color(pick.model_row.color), 0)
                    self.mark(part, tip, replace(pick, copy=copy))
        painter.setPen(look.color("text"))
        for line in map(text.lineAt, range(text.lineCount())):
            if area.top() + line.rect().bottom() <= bottom + 1:
                line.draw(painter, area.topLeft())


def _units(text: str, characters: int) -> int:
    """Qt counts in UTF-16."""
    return len(text[:characters].encode("utf-16-le")) // 2


def _laid_out(marked: MarkedSample, width: float) -> QTextLayout:
    look, sample = theme.current(), marked.sample
    text = sample.text.replace("\n", "\N{LINE SEPARATOR}") + _ENDINGS[sample.ending]
    layout = QTextLayout(text or "(empty)", look.font())
    option = QTextOption(Qt.AlignmentFlag.AlignLeading)
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    if is_right_to_left(sample.text):
        option.setTextDirection(Qt.LayoutDirection.RightToLeft)
    layout.setTextOption(option)
    prompt, muted = QTextLayout.FormatRange(), QTextCharFormat()
    muted.setForeground(look.color("muted"))
    prompt.start, prompt.length, prompt.format = 0, _units(sample.text, len(sample.prompt)), muted
    layout.setFormats([prompt])
    layout.beginLayout()
    y = 0.0
    while (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        line.setPosition(QPointF(0, y))
        y += line.height()
    layout.endLayout()
    return layout


def _areas(layout: QTextLayout, text: str, start: int, end: int) -> Iterator[QRectF]:
    """A rectangle on each line that these characters are on."""
    first, last = _units(text, start), _units(text, end)
    for line in map(layout.lineAt, range(layout.lineCount())):
        left, right = max(first, line.textStart()), min(last, line.textStart() + line.textLength())
        # A line has a run for each font and direction in it.
        for run in line.glyphRuns(left, right - left) if left < right else ():
            inked = run.boundingRect().intersected(line.naturalTextRect())
            if inked.width():
                yield QRectF(inked.left(), line.y(), inked.width(), line.height())
