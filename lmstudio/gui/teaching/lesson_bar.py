"""The step of a lesson, above the real views."""

from __future__ import annotations

import re
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QMenu

from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import (
    ElidedLabel,
    Label,
    button,
    column,
    frame,
    holder,
    literal,
    row,
    scrolling,
)
from lmstudio.gui.widgets.note_label import NoteLabel
from lmstudio.lessons.player import Player

#: Longer words scroll, so that the views keep the rest of the window's height.
MOST_HEIGHT = 0.3
CHANGED = "Changed: the words may not fit."
_FORMULA = re.compile(r"\b(?:P|count)\([^()]{1,30}\)")


def unbroken(words: str) -> str:
    """Keep each P(w | h) on one line. A bar allows a break even before a no-break space."""
    return _FORMULA.sub(lambda found: found[0].replace(" ", "\u2060\u00a0"), words)


class LessonBar(QFrame):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.setProperty("role", "card")
        self.setProperty("selected", True)
        self.setAccessibleName("Lesson")
        self.place = button("", role="link", tip="Go to any step")
        self.steps = QMenu(self)
        self.steps.aboutToShow.connect(self._list_steps)
        self.place.setMenu(self.steps)
        self.title = ElidedLabel(role="title")
        self.changed = Label(CHANGED, "warning")
        tip = "This step needs the weights from Hugging Face. It works offline from then on."
        self.download = button("", self._download, "primary", tip)
        self.reset = button(
            "Reset", lambda: player.go(player.index), "link", "Set this step up again"
        )
        self.back = button("‹ Back", player.back, tip="Page Up")
        self.next = button("", self._go_on, "primary", "Page Down")
        self.leave = button("Leave", player.leave, "link", "Go back to your own work")
        jobs = player.document.workspace.jobs
        self.text, self.ask, self.answer = (NoteLabel(jobs, role) for role in ("", "strong", ""))
        for words in (self.text, self.ask, self.answer):
            words.typeset.connect(self._fit)
            words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            words.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._question = frame("inset")
        inside = column(self.ask, self.answer, None, spacing=3)
        inside.setContentsMargins(10, 5, 10, 6)
        self._question.setLayout(inside)
        self._sides = row(self.text, self._question)
        self._words = holder(self._sides)
        self.page = scrolling(self._words)
        self.page.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        header = row(
            *(self.place, self.title, self.changed, self.download),
            *(self.reset, self.leave, self.back, self.next),
            stretch=1,
        )
        box = column(header, self.page, spacing=3)
        box.setContentsMargins(10, 5, 8, 7)
        self.setLayout(box)
        self.hide()

    def follow(self, folded: bool = False) -> None:
        """`folded` leaves only the title and the buttons."""
        player = self._player
        lesson, step, said = player.lesson, player.step, player.words
        self.setVisible(lesson is not None)
        if lesson is None or step is None:
            return
        self.place.setText(f"{player.index + 1} of {len(lesson.steps)} ▾")
        self.place.setAccessibleName(f"Step {player.index + 1} of {len(lesson.steps)}")
        self.title.setText(step.title or lesson.title)
        missing = [entry for entry in player.document.workspace.models if entry.can_download]
        self.download.setVisible(bool(missing))
        if missing:
            self.download.setText(literal(f"Download {missing[0].name}"))
            self.download.setAccessibleName(f"Download {missing[0].name}")
        self.changed.setVisible(bool(said.broken) and not missing)
        self.back.setEnabled(player.index > 0)
        self.next.setText("Reveal" if player.waits else "Finish" if player.at_end else "Next ›")
        self.next.setAccessibleName(self.next.text())
        self.next.setMinimumWidth(theme.current().px(76))
        self._arrange()
        answer = said.answer if player.answered else ""
        # In a hall the answer takes the place of the introduction, and so leaves the views be.
        text = "" if answer and theme.current().presenting else said.text
        for label, words in ((self.text, text), (self.ask, said.ask), (self.answer, answer)):
            if lesson.own:
                label.show_note(words)
            else:
                label.say(unbroken(words))
        for label, words in ((self.text, step.text), (self.answer, step.answer)):
            label.setEnabled(lesson.own or player.in_date or label.text() == unbroken(words))
        self._question.setVisible(bool(said.ask or self.answer.text()))
        self.page.setVisible(not folded and bool(said.text or said.ask or self.answer.text()))
        self._fit()

    def _arrange(self) -> None:
        """Side by side at a desk. In a hall's large type, one above the other takes less room."""
        look, sides, directions = theme.current(), self._sides, QBoxLayout.Direction
        if look.presenting:
            direction, spacing, shares, size = directions.TopToBottom, 3, (0, 0), 12
        else:
            direction, spacing, shares, size = directions.LeftToRight, 14, (9, 11), 13
        sides.setDirection(direction)
        sides.setSpacing(spacing)
        for index, share in enumerate(shares):
            sides.setStretch(index, share)
        if self._words.styleSheet() != (rule := f"QLabel {{ font-size: {look.px(size)}px }}"):
            self._words.setStyleSheet(rule)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        wanted = self._words.heightForWidth(self.width() - 20)
        self.page.setFixedHeight(max(min(wanted, round(MOST_HEIGHT * self.window().height())), 0))

    def _download(self) -> None:
        workspace = self._player.document.workspace
        if missing := next((entry for entry in workspace.models if entry.can_download), None):
            workspace.download(missing.id)

    def _go_on(self) -> None:
        if self._player.at_end and not self._player.waits:
            self._player.leave()
        else:
            self._player.forward()

    def _list_steps(self) -> None:
        player = self._player
        self.steps.clear()
        if lesson := player.lesson:
            self.steps.addAction(literal(lesson.title)).setEnabled(False)
            for index, step in enumerate(lesson.steps):
                text = literal(f"{index + 1}  {step.title}")
                action = self.steps.addAction(text, partial(player.go, index))
                action.setCheckable(True)
                action.setChecked(index == player.index)
