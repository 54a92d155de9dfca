"""The catalogue of lessons, and the steps of the user's own."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QInputDialog, QPushButton, QWidget

from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.teaching.lesson_dialog import StepDialog
from lmstudio.gui.widgets.basics import (
    ElidedLabel,
    Label,
    button,
    column,
    discard,
    frame,
    holder,
    row,
    scrolling,
)
from lmstudio.gui.widgets.canvas import desk_enlargement
from lmstudio.lessons import own
from lmstudio.lessons.built_in import built_in
from lmstudio.lessons.lesson import Lesson
from lmstudio.lessons.player import Player
from lmstudio.progress import Progress
from lmstudio.workspace.storage.work import RecordedLessons
from lmstudio.workspace.workspace import Workspace

CARD_WIDTH = 300
ABOUT = (
    "Each step sets up the real views, and asks you to predict or try something. "
    "Your own work is set aside meanwhile, and comes back when you leave."
)
HOW = (
    "To make a lesson, arrange any layout and choose Lesson ▸ Add this as a step (Ctrl+K). "
    "Your lessons are saved in the workspace file."
)


def _catalogue(progress: Progress) -> tuple[Lesson, ...]:
    return built_in()


def _card(*parts: QWidget | None) -> QFrame:
    card, inside = frame("inset"), column(*parts, spacing=2)
    inside.setContentsMargins(12, 8, 10, 8)
    card.setLayout(inside)
    return card


def _steps(count: int) -> Label:
    return Label("1 step" if count == 1 else f"{count} steps", "muted")


class LessonsPanel(Panel):
    def __init__(self, workspace: Workspace, name: str, title: str, player: Player) -> None:
        self._player, self._document = player, player.document
        super().__init__(workspace, name, title)

    def build(self) -> None:
        #: The button that starts each built-in lesson.
        self.starts: list[QPushButton] = []
        self._cards: list[QFrame] = []
        self._grid, self._columns = QGridLayout(), 0
        self._own, self._own_cards = column(), list[QFrame]()
        self._listed: object = None
        #: The user's lessons before and after a removal that can be undone.
        self._before: tuple[RecordedLessons, RecordedLessons] | None = None
        self.undo = button("Undo the removal", self._undo, "link")
        self.error = Label(role="error", wrap=True)
        self.error.hide()
        page = column(
            row(Label(ABOUT, "hint", wrap=True), self.undo, stretch=0),
            self.error,
            self._own,
            self._grid,
            Label(HOW, "hint", wrap=True),
            None,
            spacing=8,
        )
        self._page = page
        self.body.addWidget(scrolling(holder(page)))

    def refresh(self) -> None:
        self.ask(_catalogue, then=self._show, lane="quick")
        self.set_subtitle("opening…" if self._player.opening else "")
        lessons = self._document.lessons
        if self._before and self._before[1] is not lessons:
            self._before = None
        self.undo.setVisible(self._before is not None)
        if lessons is not self._listed:
            self._listed = lessons
            for card in self._own_cards:
                discard(card)
            self._own_cards = [self._own_card(title) for title in lessons]
            for card in self._own_cards:
                self._own.addWidget(card)
                card.show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _show(self, lessons: tuple[Lesson, ...]) -> None:
        for number, lesson in list(enumerate(lessons, 1))[len(self._cards) :]:
            start = button("Start", partial(self._player.start, lesson))
            start.setAccessibleName(f"Start lesson {number}: {lesson.title}")
            self.starts.append(start)
            title = Label(f"{number}  {lesson.title}", "strong", wrap=True)
            summary = Label(lesson.summary, "muted", wrap=True)
            summary.setAlignment(Qt.AlignmentFlag.AlignTop)
            foot = holder(row(_steps(len(lesson.steps)), None, start))
            self._cards.append(_card(title, summary, None, foot))
        self._columns = 0
        self._arrange()

    def _arrange(self) -> None:
        times = desk_enlargement(self)
        px = theme.current().enlarged(times).px
        # In a large window the cards have larger type, and share the spare height.
        rule = f"QLabel, QPushButton {{ font-size: {px(12)}px }}" if times > 1 else ""
        for card in self._cards:
            if card.styleSheet() != rule:
                card.setStyleSheet(rule)
        self._page.setStretchFactor(self._grid, 100 if times > 1 else 0)
        columns = min(max(self.width() // px(CARD_WIDTH), 1), 4)
        if columns != self._columns:
            self._columns = columns
            for index, card in enumerate(self._cards):
                self._grid.addWidget(card, *divmod(index, columns))
                card.show()
            for index in range(4):
                self._grid.setColumnStretch(index, int(index < columns))

    def _own_card(self, title: str) -> QFrame:
        steps = self._document.lessons[title]
        start = button("Start", partial(self._play, title, 0))
        start.setAccessibleName(f"Start {title}")
        rename = button("Rename…", partial(self._rename, title), "link")
        header = row(ElidedLabel(title, "strong"), _steps(len(steps)), rename, start, stretch=0)
        lines = []
        for index, step in enumerate(steps):
            place = f"step {index + 1} of {title}"
            words = " — ".join(filter(None, (step.title, " ".join(step.text.split()))))
            up = button("↑", partial(self._move, title, index, -1), "icon", f"Move up {place}")
            down = button("↓", partial(self._move, title, index, 1), "icon", f"Move down {place}")
            up.setEnabled(index > 0)
            down.setEnabled(index + 1 < len(steps))
            line = row(
                ElidedLabel(f"{index + 1}  {words[:300]}"),
                button("▶", partial(self._play, title, index), "icon", f"Play {place}"),
                button("✎", partial(self._edit, title, index), "icon", f"Edit {place}"),
                up,
                down,
                button("✕", partial(self._remove, title, index), "icon", f"Remove {place}"),
                spacing=2,
                stretch=0,
            )
            lines.append(holder(line))
        return _card(holder(header), *lines)

    def _play(self, title: str, index: int) -> None:
        try:
            self._player.start(own.playable(self._document.lessons, title), index)
            self.error.say("")
        except InputError as error:
            self.error.say(str(error))

    def _move(self, title: str, index: int, by: int) -> None:
        lessons = self._document.lessons
        steps = list(lessons[title])
        steps.insert(index + by, steps.pop(index))
        self._document.set_lessons(own.with_steps(lessons, title, steps))

    def _remove(self, title: str, index: int) -> None:
        lessons = self._document.lessons
        steps = list(lessons[title])
        del steps[index]
        self._before = lessons, own.with_steps(lessons, title, steps)
        self._document.set_lessons(self._before[1])

    def _undo(self) -> None:
        if self._before:
            self._document.set_lessons(self._before[0])

    def _edit(self, title: str, index: int) -> None:
        lessons = self._document.lessons
        steps = list(lessons[title])

        def edited(new_title: str, words: dict[str, str]) -> None:
            step = own.with_words(steps.pop(index), words)
            if new_title == title:
                changed = own.with_steps(lessons, title, [*steps[:index], step, *steps[index:]])
            else:
                changed = own.with_steps(lessons, new_title, [*lessons.get(new_title, ()), step])
                changed = own.with_steps(changed, title, steps)
            self._document.set_lessons(changed)

        StepDialog(self, self.jobs, list(lessons), title, own.words_of(steps[index]), edited).open()

    def _rename(self, title: str) -> None:
        def rename(new_title: str) -> None:
            try:
                lessons = own.renamed(self._document.lessons, title, new_title.strip() or title)
                self._document.set_lessons(lessons)
                self.error.say("")
            except InputError as error:
                self.error.say(str(error))

        dialog = QInputDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Rename the lesson")
        dialog.setLabelText("Title")
        dialog.setTextValue(title)
        dialog.textValueSelected.connect(rename)
        dialog.open()
