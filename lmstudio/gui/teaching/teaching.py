"""Lessons in the window: the step bar, the Lesson menu with a clicker's keys, and recording."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QTimer

from lmstudio.errors import InputError
from lmstudio.gui.export.exports import say
from lmstudio.gui.menus import Menus
from lmstudio.gui.panel_area import PanelArea
from lmstudio.gui.sentence_bar import SentenceBar
from lmstudio.gui.teaching.lesson_bar import LessonBar
from lmstudio.gui.teaching.lesson_dialog import StepDialog
from lmstudio.gui.teaching.presenting import Presenting
from lmstudio.lessons import own
from lmstudio.lessons.lesson import LAYOUT
from lmstudio.lessons.player import Player
from lmstudio.workspace.document import WorkDocument
from lmstudio.workspace.storage.work import RecordedLessons, RecordedStep

_WHILE_PLAYING = ("previous_step", "reset_step", "leave_lesson", "keep_lesson")


class Teaching:
    def __init__(
        self,
        document: WorkDocument,
        menus: Menus,
        area: PanelArea,
        presenting: Presenting,
        sentence_bar: SentenceBar,
    ) -> None:
        self._workspace, self._menus, self._area = document.workspace, menus, area
        self._presenting, self._sentence_bar = presenting, sentence_bar
        self._document, self.player = document, Player(document)
        self.bar = LessonBar(self.player)
        area.needs["lessons"] = (self.player,)
        self._staged: object = None
        self._answered_when_folded = False

    def add_actions(self) -> None:
        menu, player = self._menus.lesson, self.player
        self._area.maximised_changed.connect(self._maximised)
        add = partial(self._menus.add, menu)
        add("all_lessons", "&All lessons", self._catalogue)
        menu.addSeparator()
        add("next_step", "Reveal, or go to the &next step", self._forward, "PgDown")
        add("previous_step", "&Previous step", player.back, "PgUp")
        add("reset_step", "&Reset this step", lambda: player.go(player.index))
        add("leave_lesson", "&Leave the lesson", player.leave)
        add("keep_lesson", "Leave, and &keep these texts and models", partial(player.leave, True))
        menu.addSeparator()
        add("add_step", "Add this as a &step…", self._add_step, "Ctrl+K")
        add("replace_step", "Make this step show &what is on screen", self._replace_step)

    def follow(self) -> None:
        window, player = self._area.window(), self.player
        player.follow()
        if self._staged is not player.staged:
            self._staged = player.staged
            self._presenting.settings.setChecked(self._sidebar == "always")
            self._area.maximise(None)
        if player.lesson is None and self.bar.isAncestorOf(window.focusWidget() or window):
            # Left to Qt, the focus would arrive as if by Tab, and select the whole sentence.
            self._sentence_bar.field.setFocus()
        self._presenting.sidebar_at_desk = not (self._sidebar == "later" and player.waits)
        filled = self._presenting.on and self._area.maximised is not None
        revealed = player.answered and player.words.answer and not self._answered_when_folded
        self.bar.follow(folded=filled and not revealed)
        actions = self._menus.actions
        for name in _WHILE_PLAYING:
            actions[name].setEnabled(player.lesson is not None)
        starts = self._presenting.on and self._document.lessons
        actions["next_step"].setEnabled(bool(player.lesson or starts))
        actions["add_step"].setEnabled(bool(self._workspace.datasets or self._workspace.models))
        actions["replace_step"].setEnabled(self._own_title() is not None)

    @property
    def _sidebar(self) -> str:
        return self.player.step.sidebar if self.player.step else ""

    def _own_title(self) -> str | None:
        """The user's own lesson that is playing, unless it has been rearranged meanwhile."""
        lesson = self.player.lesson
        if not (lesson and lesson.own):
            return None
        listed = [step.title for step in self._document.lessons.get(lesson.title, ())]
        return lesson.title if listed == [step.title for step in lesson.steps] else None

    def _maximised(self) -> None:
        self._answered_when_folded = self.player.answered
        self.follow()

    def _forward(self) -> None:
        """With no lesson playing, the clicker starts the user's own, or lists them if several."""
        lessons = self._document.lessons
        if self.player.lesson or self.player.opening:
            self.player.forward()
        elif len(lessons) != 1:
            self._catalogue()
        else:
            try:
                self.player.start(own.playable(lessons, next(iter(lessons))))
            except InputError as error:
                self._workspace.tell(str(error))

    def _catalogue(self) -> None:
        self.player.leave()
        self._workspace.selection.set(layout=LAYOUT)
        self._area.reveal("lessons")

    def _record(self) -> RecordedStep:
        """A desk always has the sidebar, so there it counts if it holds a corpus to read."""
        if self._presenting.on or self._own_title():
            sidebar = self._presenting.settings.isChecked()
        else:
            sidebar = bool((text := self._workspace.active) and text.corpus.typed)
        return own.record_step(self._workspace, self._area.maximised, sidebar)

    def _add_step(self) -> None:
        """The scene is taken now, since a network may go on training while the note is typed."""
        workspace = self._workspace
        try:
            recorded = self._record()
        except InputError as error:
            workspace.tell(str(error))
            return

        def add(title: str, words: dict[str, str]) -> None:
            lessons = self._document.lessons
            steps = [*lessons.get(title, ()), own.with_words(recorded, words)]
            self._put(own.with_steps(lessons, title, steps))
            # After the dialog has closed, which would take the message with it.
            message = f"Added as step {len(steps)} of “{title}”"
            QTimer.singleShot(200, self._area.window(), partial(say, message))

        titles = list(self._document.lessons)
        StepDialog(
            self._area.window(),
            self._workspace.jobs,
            titles,
            self._own_title() or "".join(titles[-1:]),
            None,
            add,
        ).open()

    def _replace_step(self) -> None:
        workspace, title, index = self._workspace, self._own_title(), self.player.index
        try:
            recorded = self._record()
        except InputError as error:
            workspace.tell(str(error))
            return
        lessons = self._document.lessons
        if title and index < len(steps := list(lessons[title])):
            steps[index] = own.with_words(recorded, own.words_of(steps[index]))
            self._put(own.with_steps(lessons, title, steps))
            say(f"Step {index + 1} now shows this")

    def _put(self, lessons: RecordedLessons) -> None:
        title = self._own_title()
        self._document.set_lessons(lessons)
        if title:
            self.player.revise(own.playable(lessons, title))
