"""Labels, buttons and layouts. Users' text stays text in all of them."""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

BoxLayout = TypeVar("BoxLayout", bound=QBoxLayout)
_SYMBOLS = re.compile(r"</?\w+>|\b(?:START|END|BOS|EOS)\b")


def tooltip(text: str) -> str:
    """Plain text as a tooltip. Qt would otherwise take a token such as `<s>` for markup."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def literal(text: str) -> str:
    """Text for a button, tab or menu item, where Qt would take `&` for a shortcut."""
    return text.replace("&", "&&")


def directed(text: str) -> str:
    """Right-to-left words, marked so that symbols such as `<s>` stand in their reading order."""
    if text.isascii():
        return text
    classes = set(map(unicodedata.bidirectional, _SYMBOLS.sub("", text)))
    if "L" in classes or classes.isdisjoint(("R", "AL")):
        return text
    end = "\N{POP DIRECTIONAL ISOLATE}"
    isolated = _SYMBOLS.sub(f"\N{LEFT-TO-RIGHT ISOLATE}\\g<0>{end}", text)
    return f"\N{RIGHT-TO-LEFT ISOLATE}{isolated}{end}"


def set_flag(widget: QWidget, name: str, value: object) -> None:
    """Change a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)
        widget.update()


class Label(QLabel):
    """Plain text. Roles: title, strong, figure, muted, hint, heading, error and warning."""

    def __init__(self, text: str = "", role: str = "", wrap: bool = False, tip: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        self.setText(text)
        self.setToolTip(tooltip(tip))

    def say(self, text: str) -> None:
        """Show this text, or take no room if there is none."""
        self.setText(text)
        self.setVisible(bool(text))


class ElidedLabel(Label):
    """One line that gives up its end when room is short, and then shows it all as a tooltip."""

    def __init__(self, text: str = "", role: str = "", right: bool = False) -> None:
        super().__init__(text, role)
        side = Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft
        self.setAlignment(side | Qt.AlignmentFlag.AlignVCenter)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, self.width()
        )
        self.setToolTip(tooltip(self.text()) if shown != self.text() else "")
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


def button(
    text: str, action: Callable[[], object] | None = None, role: str = "", tip: str = ""
) -> QPushButton:
    """Roles: primary, link, icon, tab and add. An icon's `tip` is also its accessible name."""
    made = QPushButton(literal(text))
    made.setProperty("role", role)
    made.setToolTip(tooltip(tip))
    made.setAccessibleName(tip if role == "icon" else text)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setAutoDefault(False)
    if action:
        made.clicked.connect(lambda: action())
    return made


def frame(role: str) -> QFrame:
    """Roles: card, inset and notice."""
    made = QFrame()
    made.setProperty("role", role)
    return made


def row(*items: QWidget | QLayout | None, spacing: int = 6, stretch: int = -1) -> QHBoxLayout:
    """None is a gap that stretches. `stretch` is the index of an item that takes the spare room."""
    return _filled(QHBoxLayout(), items, spacing, stretch)


def column(*items: QWidget | QLayout | None, spacing: int = 6, stretch: int = -1) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, stretch)


def _filled(
    box: BoxLayout, items: tuple[QWidget | QLayout | None, ...], spacing: int, stretch: int
) -> BoxLayout:
    box.setContentsMargins(0, 0, 0, 0)
    box.setSpacing(spacing)
    for index, item in enumerate(items):
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QWidget):
            box.addWidget(item, int(index == stretch))
        else:
            box.addLayout(item, int(index == stretch))
    return box


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


class _ScrollArea(QScrollArea):
    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Qt would scroll to the middle of a canvas that Tab has just left."""
        if self.focusWidget() is self.widget():
            return self.window().focusNextPrevChild(forwards)
        return super().focusNextPrevChild(forwards)


def scrolling(content: QWidget) -> QScrollArea:
    """`content` fills the area, and scrolls where its minimum size is larger."""
    area = _ScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    content.setObjectName("scrolled")
    area.setWidget(content)
    content.setAutoFillBackground(False)
    return area


def discard(widget: QWidget) -> None:
    """Take a widget off the screen now, and free it once its current event is over."""
    for field in widget.findChildren(QLineEdit):
        # Hiding a field ends its editing, which would edit something that is no longer there.
        field.blockSignals(True)
    take_out(widget)
    widget.deleteLater()


def take_out(widget: QWidget) -> None:
    """Hide a widget and remove it from its layout, before it is moved or deleted.

    Qt would free the layout's item without telling PySide. PySide then crashes, some time later,
    when another object is given the same address.
    """
    widget.hide()
    parent = widget.parentWidget()
    for layout in parent.findChildren(QLayout) if parent else ():
        if layout.indexOf(widget) >= 0:
            layout.removeWidget(widget)
