"""A card for each smoother, showing each word's probability as counted and after smoothing."""

from __future__ import annotations

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter

from lmstudio.analysis.counts.mass import Mass, Share
from lmstudio.analysis.notation import probability
from lmstudio.analysis.working.formula import percent
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, RIGHT, Canvas, fill, text_width, write
from lmstudio.gui.widgets.markers import paint_marker

_NARROWEST, _WIDEST, _GAP, _HEAD, _KEY = 215, 740, 16, 72, 22


@dataclass(frozen=True)
class Card:
    model_id: int
    name: str
    color: int
    mass: Mass


class MassCards(Canvas):
    """A click gives a model's id and a word, or None on a hidden card. It needs a scroll area."""

    def __init__(self) -> None:
        super().__init__("Where the mass goes")
        self.cards: tuple[Card, ...] = ()

    def draw(self, painter: QPainter) -> None:
        if not self.cards:
            return
        px = theme.current().px
        across = min(max((self.width() + px(_GAP)) // px(_NARROWEST + _GAP), 1), len(self.cards))
        down = -(-len(self.cards) // across)
        rows = max(len(card.mass.seen) + len(card.mass.unseen) for card in self.cards)
        least = px(_HEAD + 12) + rows * px(16)
        if self.minimumHeight() != (needed := px(_KEY) + down * least):
            self.setMinimumHeight(needed)
        width = min((self.width() - px(4) + px(_GAP)) / across - px(_GAP), px(_WIDEST))
        height = min(max((self.height() - px(_KEY)) / down, least), px(_HEAD + 12) + rows * px(30))
        # Cards of one context share a scale, set by single words: a group would dwarf them.
        longest: dict[str, float] = {}
        for mass in (card.mass for card in self.cards):
            lengths = [max(s.counted, s.smoothed) for s in (*mass.seen, *mass.unseen) if s.word]
            longest[mass.context] = max(longest.get(mass.context, 1e-300), 0, *lengths)
        self._draw_key(painter)
        for index, card in enumerate(self.cards):
            row, column = divmod(index, across)
            area = QRectF(column * (width + px(_GAP)), px(_KEY) + row * height, width, height)
            self._draw_head(painter, area, card)
            if self.cover.hides(card.model_id):
                self.mark_hidden(painter, area.adjusted(0, px(42), 0, -px(10)), card.model_id)
                continue
            self._draw_split(painter, area, card)
            line = QRectF(
                area.left(), area.top() + px(_HEAD), width, (height - px(_HEAD + 12)) / rows
            )
            for group in (card.mass.seen, card.mass.unseen):
                for share in group:
                    self._draw_share(painter, line, card, share, longest[card.mass.context])
                    line = line.translated(0, line.height())
                line = line.translated(0, px(5))

    def _draw_key(self, painter: QPainter) -> None:
        look, px = theme.current(), theme.current().px
        x = 0.0
        for name, counted, smoothed in (("kept", 1, 1), ("lost", 1, 0), ("gained", 0, 1)):
            _draw_bar(
                painter, QRectF(x, px(4), px(18), px(10)), counted, smoothed, look.color("muted")
            )
            write(painter, QRectF(x + px(22), 0, px(60), px(18)), name, color="muted", size=11)
            x += px(34) + text_width(name, 11)
        words = "probability: as counted → after smoothing"
        write(painter, QRectF(x, 0, self.width() - x - px(4), px(18)), words, RIGHT, "muted", 11)

    def _draw_head(self, painter: QPainter, area: QRectF, card: Card) -> None:
        px, mass = theme.current().px, card.mass
        line = QRectF(area.left(), area.top(), area.width(), px(20))
        paint_marker(painter, QPointF(line.left() + px(6), line.center().y()), card.color)
        write(painter, line.adjusted(px(17), 0, 0, 0), card.name, bold=True)
        count = mass.all_seen.count
        where = f"“{mass.context}”" if mass.context else "No context"
        times = {0: "never seen", 1: "seen once", 2: "seen twice"}.get(
            count, f"seen {count:,} times"
        )
        words = f"{where}, {times}" + (" (shortened)" if mass.is_shortened else "")
        write(painter, line.translated(0, px(18)), words, color="muted", size=11)
        self.mark(line.translated(0, px(18)), words)

    def _draw_split(self, painter: QPainter, area: QRectF, card: Card) -> None:
        look, px, mass = theme.current(), theme.current().px, card.mass
        color, x = look.model_color(card.color), area.left()
        for share, shade in ((mass.all_seen, color), (mass.all_unseen, _pale(color))):
            part = QRectF(x, area.top() + px(42), share.smoothed * area.width(), px(22))
            x = part.right()
            if part.width() > 1:
                fill(painter, part.adjusted(0, 0, -1, 0), shade, 4)
            kind = share.name.partition(" ")[2]
            for label in (f"{kind} {percent(share.smoothed)}", percent(share.smoothed)):
                if text_width(label, 11) < part.width() - 4:
                    write(painter, part, label, CENTRE, theme.ink_on(shade), 11)
                    break
            self.mark(part, _tip(share))

    def _draw_share(
        self, painter: QPainter, line: QRectF, card: Card, share: Share, longest: float
    ) -> None:
        look, px = theme.current(), theme.current().px
        if share.is_selected and not look.printing:
            fill(painter, line, look.color("highlight"), 4)
        names = min(line.width() * 0.34, px(140))
        figures = text_width("0.0088 → 0.0088", 10) + px(6)
        fits = share.word or text_width(share.name, 11) < names - px(6)
        name = share.name if fits else share.name.rpartition(" ")[0]
        label = QRectF(line.left(), line.top(), names - px(6), line.height())
        write(painter, label, name, RIGHT, "text" if share.word else "muted", 11)
        margin = line.height() * 0.18
        lane = line.adjusted(names, margin, -figures, -margin)
        if max(share.counted, share.smoothed) <= longest:
            color = look.model_color(card.color)
            _draw_bar(painter, lane, share.counted / longest, share.smoothed / longest, color)
        elif moved := round(share.change, 12):
            words = f"{'gain' if moved > 0 else 'lose'} {probability(abs(moved))}"
            write(painter, lane, words, color="muted", size=10)
        change = f"{probability(share.counted)} → {probability(share.smoothed)}"
        write(
            painter, line.adjusted(line.width() - figures, 0, -px(2), 0), change, RIGHT, "muted", 10
        )
        self.mark(line, _tip(share), None if share.word is None else (card.model_id, share.word))


def _pale(color: QColor) -> QColor:
    return theme.blend(color, theme.current().color("card"), 0.55)


def _draw_bar(
    painter: QPainter, lane: QRectF, counted: float, smoothed: float, color: QColor
) -> None:
    """Solid for what is kept, hatched for what is lost, and pale for what is gained."""

    def up_to(fraction: float) -> QRectF:
        return QRectF(lane.left(), lane.top(), max(fraction * lane.width(), 1.5), lane.height())

    if smoothed > counted:
        fill(painter, up_to(smoothed), _pale(color), 2)
    elif counted > smoothed + 1e-12:
        painter.fillRect(up_to(counted), QBrush(color, Qt.BrushStyle.BDiagPattern))
        painter.setPen(color)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(up_to(counted).adjusted(0.5, 0.5, -0.5, -0.5))
    if kept := min(counted, smoothed):
        fill(painter, up_to(kept), color, 1)


def _tip(share: Share) -> str:
    change = round(share.change, 14)
    verb = f"{'gains' if change > 0 else 'loses'} {abs(change):.6g}" if change else "is unchanged"
    return (
        f"{share.name}: counted {share.count:,} times, which is {share.counted:.6g}\n"
        f"After smoothing {share.smoothed:.6g}, so it {verb}"
    )
