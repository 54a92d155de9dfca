"""A worked-out probability, drawn top to bottom: the result, its parts, and each step."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from lmstudio.analysis.counts.sources import Sources
from lmstudio.analysis.working.expression import Atom
from lmstudio.analysis.working.formula import Equation, Side, WorkedStep, Working, percent
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import directed
from lmstudio.gui.widgets.canvas import CENTRE, RIGHT, Canvas, fill, text_width, write
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL, Hidden
from lmstudio.gui.widgets.markers import paint_marker
from lmstudio.gui.widgets.source_lines import draw_sources
from lmstudio.gui.widgets.typeset import TypesetBox, set_equation
from lmstudio.models.terms import Counted

_WRAPPED = Qt.TextFlag.TextWordWrap.value | Qt.AlignmentFlag.AlignAbsolute.value
#: The least width for two columns, and the gap between them.
_TWO_COLUMNS, _GUTTER = 600, 18


@dataclass(frozen=True)
class Page:
    """All that is shown of one probability, or of a sentence's total."""

    working: Working
    model_name: str
    color: int
    #: Lines under the result, such as "1 in 470".
    remarks: tuple[str, ...] = ()
    #: The steps that stand for another model, whose own working a click opens.
    links: tuple[str, ...] = ()


@dataclass
class Unfolded:
    """What the reader has opened."""

    #: The names of the steps that show their symbols and definitions.
    steps: set[str] = field(default_factory=set)
    #: The count whose sentences are shown, and the step that they stand under.
    count: Counted | None = None
    under: str = ""
    lines: int = 5
    #: The one of those lines that is written out in full.
    line: int | None = None


class WorkingView(Canvas):
    """A click gives a tuple: what was clicked, such as "step" or "count", and then which."""

    def __init__(self) -> None:
        super().__init__("Explanation")
        self.page: Page | None = None
        self.unfolded = Unfolded()
        self.sources: Sources | None = None
        self.stale = False
        #: Where each step began in the last `draw`.
        self.tops: dict[str, float] = {}
        self._y = self._width = 0.0
        self._short = False

    def draw(self, painter: QPainter) -> None:
        if not (page := self.page):
            return
        px = theme.current().px
        # Room for the scroll bar is always left, or its coming and going would move the lines.
        scrolled = self.parentWidget()
        area = scrolled.parentWidget() if scrolled else None
        self._width, self._y = (area or self).width() - px(10), 0
        look = theme.current()
        self._short = (area or self).height() < px(700) and not (look.printing or look.presenting)
        painter.setOpacity(0.55 if self.stale else 1)
        if not look.presenting:
            paint_marker(painter, QPointF(px(6), px(9)), page.color)
            name = self._line(18).adjusted(px(17), 0, 0, 0)
            write(painter, name, page.model_name, color="muted")
            self._y += px(3)
        if self.cover.hides():
            self._question(painter, page.working.headline)
        else:
            self._answer(painter, page)
        if self.minimumHeight() != (height := int(self._y) + px(4)):
            self.setMinimumHeight(height)

    def _question(self, painter: QPainter, headline: Equation) -> None:
        self._equation(painter, Equation(headline.left, (Side("=", (Atom("?", "mark"),)),)), 15)
        write(painter, self._line(22), CLICK_TO_REVEAL, color="accent")
        self.mark(QRectF(0, 0, self._width, self._y), CLICK_TO_REVEAL, Hidden())

    def _answer(self, painter: QPainter, page: Page) -> None:
        look = theme.current()
        # A hall's screen is wide and low, so there the steps after the first stand beside it.
        two_columns = look.presenting and self._width > look.px(_TWO_COLUMNS)
        if two_columns and len(page.working.sections) > 1:
            self._width = (self._width - look.px(_GUTTER)) / 2
        self._equation(painter, page.working.headline, 15)
        for remark in page.remarks:
            self._paragraph(painter, remark)
        sections = page.working.sections
        parts = sum(section.share > 0 for section in sections)
        counted = any(section.counts for section in sections)
        if parts > 1 or (parts and counted and not look.presenting):
            self._bar(painter)
        if two_columns and len(sections) > 1:
            self._section(painter, sections[0], False)
            self._second_column(painter, page)
            return
        # In a short panel, the steps that supplied nothing make room for the first that did.
        idle = next((place for place, section in enumerate(sections) if section.share > 0), 0)
        for place, section in enumerate(sections):
            self._section(painter, section, self._short and place < idle and not page.links)
        self._legend(painter, page.working)
        if counted and not look.printing:
            self._y += look.px(4)
            self._paragraph(painter, "Click any count for the sentences that were counted.")

    def _second_column(self, painter: QPainter, page: Page) -> None:
        px, first_mark, bottom = theme.current().px, len(self.marks), self._y
        left, self._y = self._width + px(_GUTTER), -px(11)
        painter.translate(left, 0)
        for section in page.working.sections[1:]:
            self._section(painter, section, False)
        self._legend(painter, page.working)
        painter.translate(-left, 0)
        self.marks[first_mark:] = [
            replace(mark, area=mark.area.translated(left, 0)) for mark in self.marks[first_mark:]
        ]
        self._y = max(self._y, bottom)

    def _line(self, height: float) -> QRectF:
        area = QRectF(0, self._y, self._width, theme.current().px(height))
        self._y = area.bottom()
        return area

    def _rule(self, painter: QPainter) -> None:
        y = round(self._line(11).center().y()) + 0.5
        painter.setPen(QPen(theme.current().color("border"), 1))
        painter.drawLine(QLineF(0, y, self._width, y))

    def _paragraph(self, painter: QPainter, text: str, left: float = 0) -> None:
        painter.setFont(theme.current().font(11))
        painter.setPen(theme.current().color("muted"))
        room = QRectF(left, self._y, self._width - left, 10_000)
        painter.drawText(room, _WRAPPED, text)
        self._y += painter.boundingRect(room, _WRAPPED, text).height() + theme.current().px(2)

    def _shade(self, section: WorkedStep) -> QColor:
        """The model's colour, paler for each later step that supplied something."""
        assert self.page is not None
        look, parts = theme.current(), [s for s in self.page.working.sections if s.share > 0]
        paleness = 0.85 * (1 - 0.55 ** parts.index(section))
        return theme.blend(look.model_color(self.page.color), look.color("card"), paleness)

    def _bar(self, painter: QPainter) -> None:
        assert self.page is not None
        self._line(3)
        bar, x = self._line(24), 0.0
        parts = [section for section in self.page.working.sections if section.share > 0]
        least = theme.current().px(4)
        for section in parts:
            width = least + section.share * (bar.width() + 1.5 - least * len(parts))
            area, shade = QRectF(x, bar.top(), width - 1.5, bar.height()), self._shade(section)
            fill(painter, area, shade, min(4, width / 3))
            share = percent(section.share)
            for label in (f"{section.name}: {share}", share):
                if text_width(label, 11) < area.width() - 4:
                    write(painter, area, label, CENTRE, theme.ink_on(shade), 11)
                    break
            tip = f"The {section.name} step supplies {100 * section.share:.4g}% of the probability."
            self.mark(area, tip, ("part", section.name))
            x += width

    def _section(self, painter: QPainter, section: WorkedStep, brief: bool) -> None:
        px, is_open = theme.current().px, section.name in self.unfolded.steps
        self._rule(painter)
        self.tops[section.name] = self._y
        self._heading(painter, section, is_open)
        if brief and not is_open:
            self._gist(painter, section)
            return
        first_mark, sources = len(self.marks), self.sources
        wanted = ("count", self.unfolded.count, section.name)
        for place, equation in enumerate(section.equations[: None if is_open else 1]):
            self._equation(painter, equation, 13, section, is_open)
            if not place:
                self._paragraph(painter, section.words)
            # The sentences stand under the first equation that holds their count.
            if sources and any(mark.target == wanted for mark in self.marks[first_mark:]):
                area = QRectF(0, self._y + px(3), self._width, 0)
                self._y = draw_sources(self, painter, area, sources, self.unfolded.line) + px(4)
                sources = None

    def _gist(self, painter: QPainter, section: WorkedStep) -> None:
        """One line: the first clause of the step's words and, where there is room, its result."""
        line, equation = self._line(16), section.equations[0]
        words = re.split(r"[,.] ", section.words)[0].removesuffix(".") + "."
        result = set_equation(equation.left, (equation.sides[-1:],), theme.current().px(11), 1e4)
        write(painter, line, words, color="muted", size=11)
        if text_width(words, 11) + result.width < line.width():
            baseline = line.center().y() + (result.ascent - result.descent) / 2
            self._box(painter, result, QPointF(line.right() - result.width, round(baseline)), None)
        self.mark(line, f"{section.words}\nClick for the arithmetic.", ("step", section.name))

    def _heading(self, painter: QPainter, section: WorkedStep, is_open: bool) -> None:
        px, line = theme.current().px, self._line(18)
        title = section.ngram or section.name[:1].upper() + section.name[1:]
        tag = section.name if section.ngram else ""
        tag_width = text_width(tag, 11) + px(16)
        assert self.page is not None
        if section.name in self.page.links:
            sign, action = "›", "Click for this model's own working."
        elif is_open:
            sign, action = "▾", "Click to hide the symbols."
        else:
            sign, action = "▸", "Click for the formula in symbols."
        write(painter, line, f"{tag} {sign}", RIGHT, "accent" if sign == "›" else "muted", 11)
        room = line.adjusted(0, 0, -tag_width, 0)
        # The newest tokens matter most, so a long n-gram gives up its beginning.
        painter.setFont(theme.current().font(bold=True))
        shown = painter.fontMetrics().elidedText(
            title, Qt.TextElideMode.ElideLeft, int(room.width())
        )
        write(painter, room, shown, bold=True)
        self.mark(line, f"{title}\n{action}", ("step", section.name))

    def _equation(
        self,
        painter: QPainter,
        equation: Equation,
        size: float,
        section: WorkedStep | None = None,
        symbols: bool = True,
    ) -> None:
        px = theme.current().px
        first = tuple(side for side in equation.sides if side.form == "symbols")
        rest = tuple(side for side in equation.sides if side.form != "symbols")
        # A step that only hands on the one below has no figures, and says so by its symbol.
        hands_on = first and len(first[0].row) == 1 and all(s.form == "result" for s in rest)
        lines = ((*first, *rest),) if hands_on else (first, rest) if first and symbols else (rest,)
        box = set_equation(equation.left, lines, px(size), self._width)
        self._box(painter, box, QPointF(0, round(self._y + px(3) + box.ascent)), section)
        self._y += box.height + px(7)

    def _box(
        self, painter: QPainter, box: TypesetBox, origin: QPointF, section: WorkedStep | None
    ) -> None:
        look, name = theme.current(), section.name if section else ""
        for area, atom in box.areas:
            area = area.translated(origin)
            if isinstance(atom.opens, Counted):
                if (atom.opens, name) == (self.unfolded.count, self.unfolded.under):
                    fill(painter, area.adjusted(-2, -1, 2, 1), look.color("highlight"))
                tip = f"{atom.meaning}\nClick for the training sentences."
                self.mark(area.adjusted(-3, -1, 3, 1), tip, ("count", atom.opens, name))
            elif atom.opens is not None:
                self.mark(area, atom.meaning, ("token", atom.opens))
            elif atom.meaning:
                self.mark(area, atom.meaning)
        ink, link = look.color("text"), look.color("accent")
        for glyphs in box.glyphs:
            painter.setFont(glyphs.font)
            painter.setPen(ink if glyphs.atom.opens is None else link)
            painter.drawText(origin + QPointF(glyphs.x, glyphs.y), directed(glyphs.text))
        for rule in box.rules:
            placed = rule.translated(origin)
            placed.moveTop(round(placed.top()))
            painter.fillRect(placed, ink)

    def _legend(self, painter: QPainter, working: Working) -> None:
        px = theme.current().px
        self._rule(painter)
        for atom in working.legend:
            box = set_equation((atom,), (), px(12), self._width)
            self._box(painter, box, QPointF(0, round(self._y + px(12))), None)
            self._paragraph(painter, atom.meaning, max(px(52), box.width + px(6)))
