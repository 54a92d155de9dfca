"""What a class can read on a 1280x720 projector, taken from the text that is really painted."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import QCoreApplication, QEvent, QPoint, QRectF
from PySide6.QtGui import QFontInfo, QPaintDevice, QPaintEngine, QRegion, QTextItem
from PySide6.QtWidgets import QAbstractButton, QAbstractScrollArea, QComboBox, QTabBar, QWidget

from lmstudio.gui import theme
from lmstudio.gui.teaching.presenting import zoom_for
from lmstudio.gui.widgets.basics import ElidedLabel
from lmstudio.gui.window import MainWindow
from lmstudio.lessons.numbers import names_of, value_of

WIDTH, HEIGHT = 1280, 720
SMALLEST_NUMBER = 20
#: The lecturer works these. The class need not read them.
CONTROLS = (QAbstractButton, QComboBox, QTabBar)
#: These show a part of a sentence, and mark where it goes on with an ellipsis.
EXCERPTS = (
    "Concordance lines",
    "Explanation",
    "Generated samples",
    "The sentences found",
    "The sentences of one box",
)
_NUMBER = re.compile(r"(1 in )?([-−]?\d[\d,]*(?:\.(\d+))?)(?:e([-−]?\d+))?(?:/(\d+))?(%)?")


@dataclass(frozen=True)
class Painted:
    """A run of text, in its widget's coordinates."""

    widget: QWidget
    text: str
    area: QRectF
    pixels: int

    @property
    def whole(self) -> bool:
        seen = QRectF(self.widget.visibleRegion().boundingRect())
        return seen.adjusted(-2, -2, 2, 2).contains(self.area)


class _TextRecorder(QPaintEngine):
    def __init__(self, widget: QWidget) -> None:
        super().__init__(QPaintEngine.PaintEngineFeature.AllFeatures)
        self.widget, self.painted = widget, list[Painted]()

    def drawTextItem(self, origin: Any, item: QTextItem) -> None:
        pixels = QFontInfo(item.font()).pixelSize()
        area = QRectF(origin.x(), origin.y() - 0.75 * pixels, item.width(), 0.8 * pixels)
        transform = self.painter().combinedTransform()
        area = transform.mapRect(area)
        pixels = round(pixels * math.sqrt(abs(transform.determinant())))
        if item.text().strip():
            self.painted.append(Painted(self.widget, item.text().strip(), area, pixels))

    def type(self) -> QPaintEngine.Type:
        return QPaintEngine.Type.User

    def _ignore(self, *arguments: Any) -> bool:
        return True

    begin = end = _ignore

    def _skip(self, *arguments: Any, **named: Any) -> None:
        pass

    updateState = drawPath = drawPolygon = drawPixmap = drawImage = drawTiledPixmap = _skip
    drawLines = drawRects = drawEllipse = drawPoints = _skip


class _Page(QPaintDevice):
    def __init__(self, widget: QWidget) -> None:
        super().__init__()
        self.widget, self.recorder = widget, _TextRecorder(widget)

    def paintEngine(self) -> QPaintEngine:
        return self.recorder

    def metric(self, which: QPaintDevice.PaintDeviceMetric) -> int:
        return self.widget.metric(which)


def painted_in(root: QWidget) -> list[Painted]:
    found = []
    for widget in root.findChildren(QWidget):
        if not widget.visibleRegion().isEmpty() and not isinstance(widget, CONTROLS):
            page = _Page(widget)
            widget.render(page, QPoint(), QRegion(widget.rect()), QWidget.RenderFlag(0))
            found += page.recorder.painted
    return found


def present(window: MainWindow) -> None:
    """F5 on a projector, whatever the size of the real screen."""
    window.presenting.start()
    window.showNormal()
    window.set_theme(replace(theme.current(), zoom=zoom_for(WIDTH, HEIGHT)))
    window.resize(WIDTH, HEIGHT)


def says(text: str, wanted: str | float) -> bool:
    """Whether the text has these words, or this number to the last digit that it writes."""
    if isinstance(wanted, str):
        return re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", text) is not None
    for odds, digits, decimals, exponent, below, percent in _NUMBER.findall(text):
        scale = 10.0 ** int(exponent.replace("−", "-") or 0) / (100 if percent else 1)
        shown = float(digits.replace(",", "").replace("−", "-")) * scale
        if below:
            close = math.isclose(shown, wanted * int(below), rel_tol=1e-5)
        elif odds:
            close = math.isclose(shown * wanted, 1, rel_tol=0.05)
        else:
            last_digit = scale * 10.0 ** -len(decimals)
            # A round number, such as an axis has, does not pass for one that is merely near it.
            allowed = min(max(0.0051, 0.005 * abs(wanted)), 0.1 * abs(wanted))
            close = abs(shown - wanted) <= min(0.51 * last_digit, allowed)
        if close:
            return True
    return False


def _is_scrolled(widget: QWidget | None) -> bool:
    if isinstance(widget, QAbstractScrollArea):
        return widget.verticalScrollBar().maximum() > 0
    return widget is not None and _is_scrolled(widget.parentWidget())


def _view_name(widget: QWidget) -> str:
    """A table paints on a nameless child of its own."""
    return widget.accessibleName() or (widget.parentWidget() or widget).accessibleName()


def _unreadable(painted: Iterable[Painted]) -> Iterator[str]:
    for run in painted:
        seen = QRectF(run.widget.visibleRegion().boundingRect())
        if not run.area.intersects(seen):
            continue
        elided = "…" in (run.text[0], run.text[-1]) and len(run.text) > 1
        # A subtitle is an aside, and has the whole of itself as a tooltip.
        aside = isinstance(run.widget, ElidedLabel) and run.widget.property("role") == "muted"
        if elided and not aside and _view_name(run.widget) not in EXCERPTS:
            yield f"cut short: {run.text}"
        beside = run.area.left() < seen.left() - 2 or run.area.right() > seen.right() + 2
        if beside or not (run.whole or _is_scrolled(run.widget)):
            yield f"cut off: {run.text}"
        # A formula's subscripts and exponents are smaller by nature.
        script = run.widget.accessibleName() == "Explanation" and run.pixels >= 13
        if run.pixels < SMALLEST_NUMBER and re.search(r"\d", run.text) and not script:
            yield f"{run.pixels} pixels: {run.text}"


def faults(window: MainWindow) -> list[str]:
    """All that is wrong with the step on screen, and once it is answered, with its evidence."""
    player, bar = window.teaching.player, window.teaching.bar
    # Some views learn their own height as they draw, and each layout passes that on in turn.
    window.grab()
    for _ in range(6):
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    found = [f"untrue: {claim}" for claim in player.words.broken]
    if window.size().toTuple() != (WIDTH, HEIGHT):
        found.append(f"the window has grown to {window.size().toTuple()}")
    if bar.page.verticalScrollBar().maximum():
        found.append("the step's words scroll")
    for area in window.area.findChildren(QAbstractScrollArea):
        if area.isVisible() and area.horizontalScrollBar().isVisible():
            found.append("a view scrolls sideways")
    in_panels = painted_in(window.area)
    found += _unreadable([*painted_in(bar), *in_panels])
    if player.answered and player.step:
        named = names_of(player.step, player.subjects() or {})
        readable = [run.text for run in (*in_panels, *painted_in(window.sidebar)) if run.whole]
        for expression in player.step.evidence:
            wanted = value_of(expression, named)
            if not any(says(text, wanted) for text in readable):
                found.append(f"not in view: {expression}, which is {wanted}")
    return found
