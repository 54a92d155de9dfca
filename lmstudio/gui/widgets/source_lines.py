"""The training sentences behind a count, lined up on the n-gram."""

from __future__ import annotations

import html
import re

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QTextDocument

from lmstudio.analysis.counts.sources import SourceLine, Sources
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import directed
from lmstudio.gui.widgets.canvas import LEFT, RIGHT, Canvas, fill, text_width, write
from lmstudio.text.words import is_right_to_left

_SIZE, _LINE = 11, 18
_WRAPPED = Qt.TextFlag.TextWordWrap.value


def draw_sources(
    canvas: Canvas, painter: QPainter, area: QRectF, sources: Sources, in_full: int | None
) -> float:
    """A card from the top of `area` down, with line `in_full` written out. Returns its bottom."""
    look, px = theme.current(), theme.current().px
    inner = area.adjusted(px(8), px(6), -px(8), 10_000)
    painter.setFont(look.font(_SIZE, bold=True))
    words = re.sub("(?<=“).*(?=”)", lambda ngram: directed(ngram[0]), sources.title)
    title = painter.boundingRect(inner, _WRAPPED, words)
    lines, left_out = sources.lines, sources.total - len(sources.lines)
    whole = None
    if in_full is not None and in_full < len(lines):
        whole = _in_full(lines[in_full], inner.width())
    height = title.height() + px(14) + px(_LINE) * (len(lines) + bool(left_out))
    height += whole.size().height() + px(6) if whole else 0
    fill(painter, QRectF(area.left(), area.top(), area.width(), height), look.color("inset"), px(6))
    painter.setPen(look.color("text"))
    painter.drawText(inner, _WRAPPED, words)

    line = QRectF(inner.left(), title.bottom() + px(2), inner.width(), px(_LINE))
    most = max((source.times for source in lines), default=1)
    tally = text_width(f"×{most:,}", 10) + px(4) if most > 1 else 0
    anchor = _anchor(lines, inner.width() - tally)
    for index, source in enumerate(lines):
        if whole and index == in_full:
            line = _draw_in_full(canvas, painter, line, whole, source, index)
        else:
            _draw_line(painter, line.adjusted(0, 0, -tally, 0), source, anchor)
            if source.times > 1:
                write(painter, line, f"×{source.times:,}", RIGHT, "muted", 10)
            canvas.mark(line, f"{source.sentence}\n{source.document}", ("line", index))
        line = line.translated(0, px(_LINE))
    if left_out:
        more = f"and {left_out:,} more" if look.printing else f"Show more of the other {left_out:,}"
        write(painter, line, more, color="accent", size=_SIZE)
        canvas.mark(line, "", ("more",))
    return area.top() + height


def _anchor(lines: tuple[SourceLine, ...], width: float) -> float:
    """Where the n-gram begins, leaving most room on the side whose tokens are counted."""
    if not lines:
        return 0
    spare = max(width - text_width(lines[0].marked, _SIZE, bold=True), width * 0.3)
    before, after = any(s.before for s in lines), any(s.after for s in lines)
    if not any(s.left or s.before for s in lines):
        return 0
    return spare * (0.5 if before == after else 0.72 if before else 0.28)


def _draw_line(painter: QPainter, line: QRectF, source: SourceLine, anchor: float) -> None:
    mirrored = is_right_to_left(source.sentence)

    def put(text: str, left: float, width: float, color: str, bold: bool) -> None:
        left = line.left() + line.right() - left - width if mirrored else left
        area = QRectF(left, line.top(), width, line.height())
        write(painter, area, text, RIGHT if mirrored else LEFT, color, _SIZE, bold)

    x = line.left() + anchor
    for text, color, bold in ((source.before, "text", True), (source.left, "muted", False)):
        painter.setFont(theme.current().font(_SIZE, bold))
        room = int(x - line.left())
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideLeft, room)
        width = text_width(shown, _SIZE, bold)
        x -= width
        put(shown, x, width, color, bold)
    x = line.left() + anchor
    kept_for_after = min(text_width(source.after, _SIZE, True), line.width() / 3)
    for text, color, bold, end in (
        (source.marked, "accent", True, line.right() - kept_for_after),
        (source.after, "text", True, line.right()),
        (source.right, "muted", False, line.right()),
    ):
        put(text, x, max(end - x, 0), color, bold)
        x = min(x + text_width(text, _SIZE, bold), end)


def _in_full(source: SourceLine, width: float) -> QTextDocument:
    look = theme.current()
    parts = source.left[-400:], source.before, source.marked, source.after, source.right[:400]
    left, before, marked, after, right = map(html.escape, parts)
    text, accent = look.color("text").name(), look.color("accent").name()
    document = QTextDocument()
    document.setDefaultFont(look.font(_SIZE))
    document.setDocumentMargin(0)
    document.setHtml(
        f'<p dir="{"rtl" if is_right_to_left(source.sentence) else "ltr"}">'
        f'<span style="color:{text}; white-space:pre-wrap">{left}'
        f'<b>{before}<span style="color:{accent}">{marked}</span>{after}</b>{right}</span></p>'
    )
    document.setTextWidth(width)
    return document


def _draw_in_full(
    canvas: Canvas,
    painter: QPainter,
    line: QRectF,
    whole: QTextDocument,
    source: SourceLine,
    index: int,
) -> QRectF:
    """The sentence, and under it a line with its document. Returns that line."""
    px = theme.current().px
    painter.save()
    painter.translate(line.left(), line.top() + px(4))
    whole.drawContents(painter)
    painter.restore()
    below = line.translated(0, whole.size().height() + px(6))
    canvas.mark(QRectF(line.topLeft(), below.topRight()), "", ("line", index))
    link = below.adjusted(below.width() - text_width("Score it", _SIZE) - px(8), 0, 0, 0)
    name = below.adjusted(0, 0, -link.width(), 0)
    write(painter, name, source.document, color="muted", size=_SIZE)
    canvas.mark(name, source.document)
    write(painter, link, "Score it", RIGHT, "accent", _SIZE)
    canvas.mark(link, "Make this the sentence that all views show.", ("sentence", source))
    return below
