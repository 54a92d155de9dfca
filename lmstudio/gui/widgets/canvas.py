"""A widget that is drawn by hand, whose marks have tooltips and can be clicked."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QFont,
    QFontMetricsF,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QScrollArea, QToolTip, QWidget

from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import directed, tooltip
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL, Cover, Hidden
from lmstudio.gui.widgets.markers import paint_marker

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
#: How far each arrow key goes, across and down.
MOVES = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


@dataclass(frozen=True)
class Mark:
    area: QRectF
    tip: str
    target: Any = None


class Canvas(QWidget):
    """Subclasses implement `draw`. Arrow keys walk through the marks, and Enter clicks one."""

    #: The `target` of the mark that was clicked.
    clicked = Signal(object)
    #: Whether `draw` keeps to `exposed`, so that a large SVG or PDF can be drawn in short steps.
    skips_unexposed = False

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        #: What the last `draw` marked.
        self.marks: list[Mark] = []
        #: During `draw`: the part that is being painted. An export paints a strip at a time.
        self.exposed = QRect()
        self._walked: int | None = None
        self.cover = Cover(self)
        self.cover.changed.connect(self.update)
        #: Whether the keyboard brought the focus here, so that a ring should show it.
        self.ringed = False
        #: `draw` sees a theme that is zoomed by this much more. See `Theme.enlargements`.
        self.enlargement = 1.0

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def enlarged(self) -> AbstractContextManager[None]:
        return theme.used(theme.current().enlarged(self.enlargement))

    def mark(self, area: QRectF, tip: str, target: Any = None) -> None:
        """During `draw`: give an area a plain-text tooltip and, with a target, a click."""
        self.marks.append(Mark(area, tip, target))

    def mark_hidden(self, painter: QPainter, area: QRectF, part: Any = None) -> None:
        """During `draw`: stand in for a part that the cover hides."""
        fill(painter, area, theme.current().color("inset"), 6)
        write(painter, area, f"? {CLICK_TO_REVEAL}", CENTRE, "muted")
        self.mark(area, CLICK_TO_REVEAL, Hidden(part))

    def activate(self, target: Any) -> None:
        """A click also reveals the part that is its target."""
        if isinstance(target, Hidden):
            self.cover.reveal(target.part)
        else:
            self.cover.reveal(target)
            self.clicked.emit(target)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.marks, self.exposed = [], event.rect()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            with self.enlarged():
                self.draw(painter)
            if self.hasFocus() and (walked := self._walked_mark()):
                outline(painter, walked.area, theme.current().color("text"), 1)
            if self.ringed and not theme.current().printing:
                seen = QRectF(self.visibleRegion().boundingRect())
                outline(painter, seen.adjusted(1, 1, -1, -1), theme.current().color("accent"), 1)

    def focusInEvent(self, event: QFocusEvent) -> None:
        reasons = Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason
        self.ringed = event.reason() in reasons
        self.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.ringed = False
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            mark = self._mark_at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), tooltip(mark.tip if mark else ""), self)
            return True
        return super().event(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        mark = self._mark_at(event.position())
        hand = mark is not None and mark.target is not None
        self.setCursor(Qt.CursorShape.PointingHandCursor if hand else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        mark, self._walked = self._mark_at(event.position()), None
        if mark and mark.target is not None and event.button() == Qt.MouseButton.LeftButton:
            self.activate(mark.target)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Right, Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Up):
            step = 1 if key in (Qt.Key.Key_Right, Qt.Key.Key_Down) else -1
            self._walked = 0 if self._walked is None else self._walked + step
            if walked := self._walked_mark():
                self.setAccessibleDescription(walked.tip)
                self._scroll_to(walked.area.center())
            self.update()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Space) and (walked := self._walked_mark()):
            self.activate(walked.target)
        else:
            super().keyPressEvent(event)

    def _scroll_to(self, point: QPointF) -> None:
        viewport = self.parentWidget()
        if viewport and isinstance(area := viewport.parentWidget(), QScrollArea):
            area.ensureVisible(round(point.x()), round(point.y()))

    def _walked_mark(self) -> Mark | None:
        clickable = [mark for mark in self.marks if mark.target is not None]
        return (
            clickable[self._walked % len(clickable)]
            if clickable and self._walked is not None
            else None
        )

    def _mark_at(self, point: QPointF) -> Mark | None:
        return next((mark for mark in reversed(self.marks) if mark.area.contains(point)), None)


def desk_enlargement(view: QWidget) -> float:
    """How much a view with little to show may grow, so as not to leave a large window empty."""
    look, window = theme.current(), view.window()
    is_large = window.width() >= look.px(1600) and window.height() >= look.px(900)
    return 1.5 if is_large and not (look.presenting or look.printing) else 1


@lru_cache(maxsize=64)
def _type(look: theme.Theme, size: float, bold: bool) -> tuple[QFont, QFontMetricsF]:
    font = look.font(size, bold)
    return font, QFontMetricsF(font)


@lru_cache(maxsize=4096)
def _advance(look: theme.Theme, size: float, bold: bool, text: str) -> float:
    return _type(look, size, bold)[1].horizontalAdvance(text)


def _fitted(
    look: theme.Theme, size: float, bold: bool, text: str, width: float
) -> tuple[QFont, str]:
    """Most text fits, and measuring it again would take as long as drawing it."""
    font, metrics = _type(look, size, bold)
    if not text.isprintable() or _advance(look, size, bold, text) > width:
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)
    return font, directed(text)


@cache
def _text_flags(align: Qt.AlignmentFlag) -> int:
    return int(align.value | Qt.TextFlag.TextDontClip.value | Qt.AlignmentFlag.AlignAbsolute.value)


def text_width(text: str, size: float = theme.FONT_PIXELS, bold: bool = False) -> float:
    return _advance(theme.current(), size, bold, text)


def write(
    painter: QPainter,
    area: QRectF,
    text: str,
    align: Qt.AlignmentFlag = LEFT,
    color: str | QColor = "text",
    size: float = theme.FONT_PIXELS,
    bold: bool = False,
) -> None:
    """One line of text, elided to fit. `color` may name a role of the theme."""
    font, shown = _fitted(theme.current(), size, bold, text, area.width() + 1)
    painter.setFont(font)
    painter.setPen(theme.current().color(color) if isinstance(color, str) else color)
    painter.drawText(area, _text_flags(align), shown)


def fill(painter: QPainter, area: QRectF, color: QColor, radius: float = 3) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawRoundedRect(area, radius, radius)


def outline(painter: QPainter, area: QRectF, color: QColor, width: float = 2) -> None:
    painter.setPen(QPen(color, theme.current().line(width)))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(area, 4, 4)


def draw_legend(painter: QPainter, width: float, models: Sequence[tuple[int, str]]) -> float:
    """Each model's mark and name along the top, wrapped. Returns the height that they took."""
    px = theme.current().px
    x = y = 0.0
    for color, name in models:
        needed = min(text_width(name, 11) + px(26), width)
        if x + needed > width:
            x, y = 0, y + px(16)
        paint_marker(painter, QPointF(x + px(6), y + px(8)), color, 9)
        write(painter, QRectF(x + px(15), y, needed - px(16), px(16)), name, size=11)
        x += needed
    return y + px(20) if models else 0
