"""Samples in a column for each model, with what was copied from the training text underlined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QResizeEvent, QTextCharFormat, QTextLayout, QTextOption

from lmstudio.analysis.decoding.samples import Copy, MarkedSample
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import Canvas, fill
from lmstudio.gui.widgets.cards import GAP, TITLE, card_columns, draw_card_title
from lmstudio.text.words import is_right_to_left
from lmstudio.workspace.model_rows import ModelRow

_ENDINGS = {"end": "", "limit": " …", "undefined": " ∅"}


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
        self._placed: list[tuple[QRectF, list[QTextLayout]]] = []

    def show_cards(self, cards: Sequence[tuple[ModelRow, Sequence[MarkedSample]]]) -> None:
        self.cards = cards
        self._place()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._place()

    def _place(self) -> None:
        self._placed = []
        if not self.cards:
            return
        px = theme.current().px
        columns, width = card_columns(len(self.cards), self.width(), 150)
        top = bottom = 0.0
        for index, (_, samples) in enumerate(self.cards):
            if index and not index % columns:
                top = bottom
            left, y, texts = index % columns * (width + px(GAP)), top + px(TITLE), []
            for sample in samples:
                texts.append(_laid_out(sample, QPointF(left, y), width))
                y += texts[-1].boundingRect().height() + px(8)
            self._placed.append((QRectF(left, top, width, y - top), texts))
            bottom = max(bottom, y)
        self.setMinimumHeight(max(round(bottom) - px(8), 0))

    def draw(self, painter: QPainter) -> None:
        look = theme.current()
        for (model_row, samples), (card, texts) in zip(self.cards, self._placed, strict=True):
            draw_card_title(self, painter, card, model_row.color, model_row.name)
            painter.setOpacity(0.4 if model_row.stale else 1)
            for marked, text in zip(samples, texts, strict=True):
                area = QRectF(card.left(), text.position().y(), card.width(), 0)
                area.setHeight(text.boundingRect().height())
                note = marked.sample.note and f"{marked.sample.note.capitalize()}.\n"
                self.mark(area, f"{note}Click to score this sample.", Pick(model_row, marked))
                for copy in marked.copies:
                    tip = f"Copied from {copy.document}. Click to see the sentence."
                    for line in _areas(text, marked.sample.text, copy.start, copy.end):
                        rule = line.adjusted(0, line.height() - look.line(1.5), 0, 0)
                        fill(painter, rule, look.model_color(model_row.color), 0)
                        self.mark(line, tip, Pick(model_row, marked, copy))
                painter.setPen(look.color("text"))
                text.draw(painter, QPointF())
            painter.setOpacity(1)


def _units(text: str, characters: int) -> int:
    """Qt counts in UTF-16."""
    return len(text[:characters].encode("utf-16-le")) // 2


def _laid_out(marked: MarkedSample, corner: QPointF, width: float) -> QTextLayout:
    look, sample = theme.current(), marked.sample
    layout = QTextLayout((sample.text + _ENDINGS[sample.ending]) or "(empty)", look.font())
    option = QTextOption(Qt.AlignmentFlag.AlignLeading)
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    if is_right_to_left(sample.text):
        option.setTextDirection(Qt.LayoutDirection.RightToLeft)
    layout.setTextOption(option)
    prompt, muted = QTextLayout.FormatRange(), QTextCharFormat()
    muted.setForeground(look.color("muted"))
    prompt.start, prompt.length, prompt.format = 0, _units(sample.text, marked.prompt_end), muted
    layout.setFormats([prompt])
    layout.setPosition(corner)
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
    for run in layout.glyphRuns(first, last - first):
        line = run.boundingRect()
        yield line.translated(layout.position())
