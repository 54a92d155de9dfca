"""A minute's walk round the window, and the card that offers it to a newcomer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QPoint, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import QFrame, QWidget

from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import Label, button, column, row
from lmstudio.gui.widgets.canvas import outline
from lmstudio.models.training.availability import torch_is_installed


@dataclass(frozen=True)
class Stop:
    #: "sentence", "models", "texts", "search", or the name of a panel.
    part: str
    title: str
    words: str


STOPS = (
    Stop(
        "sentence",
        "Type a sentence",
        "A language model guesses each next word. Type anything here: after each space, the "
        "models offer their guesses.",
    ),
    Stop(
        "words",
        "Each word gets a probability",
        "Each row is a model. The stronger the colour, the more the word surprised it. "
        "Click any number.",
    ),
    Stop(
        "why",
        "Every number opens",
        "This is the arithmetic behind the number that you clicked. The simplest model divides "
        "one count by another, so it gives zero to anything that it never saw.",
    ),
    Stop(
        "models",
        "Change a model",
        "Smoothing shares some probability with the unseen. Drag a slider and watch the big "
        "figure, the perplexity: lower is better. Add model has other smoothers, and networks.",
    ),
    Stop(
        "loss",
        "Watch a network learn",
        "A network starts out guessing, and its curve falls as it trains. The dashed lines are "
        "the counting models that it has to beat.",
    ),
    Stop(
        "generated",
        "Let them write",
        "Each model continues the same prompt. Click a sample to see it scored word by word.",
    ),
    Stop(
        "texts",
        "Bring your own text",
        "Open a file, or drop one on the window. The same models learn from it.",
    ),
    Stop(
        "search",
        "Find the rest",
        "Type the name of any panel, action or lesson. The lessons are a good next step, and "
        "Help has this tour again.",
    ),
)


class Invitation(QFrame):
    """The first move, at the top of the sidebar until it is dismissed."""

    def __init__(self, start: Callable[[], object], dismiss: Callable[[], object]) -> None:
        super().__init__()
        self.setProperty("role", "guide")
        self.start = button("Take the one-minute tour", start, "primary")
        self.dismiss = button("✕", dismiss, "icon", "Dismiss. The tour stays under Help")
        words = "Type a sentence of your own, then click any number to see where it comes from."
        box = column(
            row(Label("Start here", "strong"), self.dismiss, stretch=0),
            Label(words, wrap=True),
            self.start,
            spacing=4,
        )
        box.setContentsMargins(10, 5, 8, 8)
        self.setLayout(box)


class _Ring(QWidget):
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            area = QRectF(self.rect()).adjusted(2, 2, -2, -2)
            outline(painter, area, theme.current().color("accent"), 3)


class Tour(QFrame):
    """A note beside one part of the window at a time. The window stays live, to be tried."""

    ended = Signal()

    def __init__(self, window: QWidget, part_named: Callable[[str], QWidget | None]) -> None:
        super().__init__(window)
        self._window, self._part_named = window, part_named
        self._stops = [stop for stop in STOPS if stop.part != "loss" or torch_is_installed()]
        self.index = 0
        self.setProperty("role", "guide")
        self.ring = _Ring(window)
        self.ring.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.title, self.words = Label(role="title"), Label(wrap=True)
        self._count = Label(role="muted")
        self.back = button("Back", lambda: self.go(self.index - 1), "link")
        self.next = button("Next", lambda: self.go(self.index + 1), "primary")
        self.leave = button("✕", self.end, "icon", "End the tour (Esc)")
        box = column(
            row(self.title, self.leave, stretch=0),
            self.words,
            row(self._count, None, self.back, self.next),
        )
        box.setContentsMargins(12, 8, 10, 10)
        self.setLayout(box)
        self._escape = QShortcut(QKeySequence("Esc"), self, self.end)
        # The parts move as the window is resized and as cards open.
        self._keep_up = QTimer(self, interval=100)
        self._keep_up.timeout.connect(self._place)

    def go(self, index: int) -> None:
        if index == len(self._stops):
            self.end()
            return
        self.index, stop = index, self._stops[index]
        self.title.setText(stop.title)
        self.words.setText(stop.words)
        self.setAccessibleName(f"{stop.title}. {stop.words}")
        self._count.setText(f"{index + 1} of {len(self._stops)}")
        self.next.setText("Done" if index == len(self._stops) - 1 else "Next")
        self.back.setVisible(index > 0)
        self.show()
        self.next.setFocus()
        self._keep_up.start()
        self._place()

    def end(self) -> None:
        if self._keep_up.isActive():
            self._keep_up.stop()
            self.hide()
            self.ring.hide()
            self.ended.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.next.click()
        else:
            super().keyPressEvent(event)

    def _place(self) -> None:
        width, room = theme.current().px(310), self._window.rect().adjusted(8, 8, -8, -8)
        note = QRect(0, 0, width, self.heightForWidth(width))
        part = self._part_named(self._stops[self.index].part)
        if part and part.isVisible():
            area = QRect(part.mapTo(self._window, QPoint()), part.size()).adjusted(-3, -3, 3, 3)
            self.ring.setGeometry(area)
            note = _beside(note, area, room)
        else:
            note.moveCenter(room.center())
        self.ring.setVisible(bool(part and part.isVisible()))
        self.setGeometry(note)
        self.ring.raise_()
        self.raise_()


def _beside(note: QRect, part: QRect, room: QRect) -> QRect:
    """Below the part, or else to its right, to its left or above it: wherever the note fits."""
    gap = 6
    # Towards the part's end and its middle, where it covers least of the sentence's first words.
    left = max(min(part.right(), room.right()) - note.width(), room.left())
    top = max(min(part.center().y(), room.bottom() - note.height()), room.top())
    corners = (
        QPoint(left, part.bottom() + gap),
        QPoint(part.right() + gap, top),
        QPoint(part.left() - gap - note.width(), top),
        QPoint(left, part.top() - gap - note.height()),
    )
    places = (QRect(corner, note.size()) for corner in corners)
    return next(filter(room.contains, places), QRect(QPoint(left, top), note.size()))
