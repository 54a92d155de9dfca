"""Type, and it predicts: the models' next words at the caret, and the keys that take them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, QTimer
from PySide6.QtGui import QKeyEvent

from lmstudio.analysis.decoding.suggestions import Suggestion, finish_sentence, suggest
from lmstudio.gui.widgets.canvas import MOVES
from lmstudio.gui.widgets.sentence_field import SentenceField
from lmstudio.gui.widgets.suggestion_list import CONTINUE, WORDS, SuggestionColumn, SuggestionList
from lmstudio.models.base import Model
from lmstudio.progress import Progress
from lmstudio.text.vocabulary import END
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.lanes import lane_for
from lmstudio.workspace.workspace import Workspace

Key = Qt.Key
_CLOSING_EVENTS = (QEvent.Type.FocusOut, QEvent.Type.Hide)
#: Milliseconds after a letter, by when the panels have followed it.
_LULL = 50
#: Seconds that the list waits for the quickest models. A later answer stands in line behind the
#: panels' painting, which takes several times as long.
_SHORT_WAIT = 0.035

Answer = Future[tuple[Suggestion, ...]]


@dataclass(frozen=True)
class _Prepared:
    """A model's suggestions for a space that has not been typed yet."""

    model: Model
    prompt: str
    label: str | None
    words: tuple[Suggestion, ...]


class Suggester(QObject):
    """While the list is closed it takes no key but Down, and it never takes a letter."""

    def __init__(self, workspace: Workspace, field: SentenceField) -> None:
        super().__init__(field)
        self._workspace, self._field = workspace, field
        self.list = SuggestionList()
        self.list.setParent(field)
        self.list.clicked.connect(lambda place: self._take(*place))
        #: The text before the caret that the list answers. None while it is closed.
        self.prompt: str | None = None
        #: Whether Down has led into the list, so that the other arrows and Enter belong to it.
        self._is_entered = False
        self._asked: list[Hashable] = []
        self._endings_drawn = 0
        #: By the model's id.
        self._prepared: dict[int, _Prepared] = {}
        self._lull = QTimer(self, singleShot=True, interval=_LULL)
        self._lull.timeout.connect(self._prepare)
        self.list.hide()
        field.installEventFilter(self)
        field.textEdited.connect(self._typed)
        field.cursorPositionChanged.connect(self.follow)

    def follow(self) -> None:
        """Close the list once the caret or its models have gone.

        A network's words stay as they came while it trains, or they would move under the pointer.
        """
        shown = {entry.id for entry in self._workspace.shown}
        self._prepared = {key: kept for key, kept in self._prepared.items() if key in shown}
        if self.prompt is None:
            return
        is_current = all(column.entry.id in shown for column in self.list.columns)
        if self._field.before_caret != self.prompt or not is_current:
            self.close()

    def open(self) -> None:
        """Ask each model apart, so that none waits for a slower one."""
        workspace, field = self._workspace, self._field
        self.close()
        # While values are hidden, the list would give the answer away.
        if workspace.selected is None or workspace.selection.conceal:
            return
        self.prompt, label = field.before_caret, workspace.selection.focus.label
        self.list.columns = columns = [SuggestionColumn(entry) for entry in workspace.shown]
        self._choose_model(workspace.selected.id)
        awaited: dict[Answer, SuggestionColumn] = {}
        # A word in pieces takes a search, so those models are asked last.
        for column in sorted(columns, key=lambda c: c.entry.model.tokenizer.unit != "word"):
            model, prepared = column.entry.model, self._prepared.pop(column.entry.id, None)
            workspace.jobs.cancel(("prepared", column.entry.id))
            if prepared and (prepared.prompt, prepared.label) == (self.prompt, label):
                # A network in training may have moved on, but its last words serve meanwhile.
                if prepared.model is model or column.entry.status == "working":
                    self._show_words(column, prepared.words)
                if prepared.model is model:
                    continue
            answer = Answer()
            work = partial(_suggest_into, answer, model, self.prompt, label)
            self._ask(column, work, partial(self._show_words, column))
            if _is_quick(column.entry) and not column.is_answered:
                awaited[answer] = column
        for answer in wait(awaited, _SHORT_WAIT).done:
            self._show_words(awaited[answer], answer.result())
        self.list.notation = workspace.selection.notation
        window = field.window()
        if self.list.parent() is not window:
            self.list.setParent(window)
        caret = QPoint(field.cursorRect().center().x(), field.height() + 4)
        self.list.show_at(field.mapTo(window, caret), window.width())
        # Ahead of the panels, which the same key sets to work.
        self.list.repaint()

    def close(self) -> None:
        for key in self._asked:
            self._workspace.jobs.cancel(key)
        self.prompt, self._is_entered, self._asked = None, False, []
        self.list.hide()
        self.list.columns = ()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _CLOSING_EVENTS and self.prompt is not None:
            self.close()
        elif isinstance(event, QKeyEvent) and event.type() != QEvent.Type.KeyRelease:
            action = self._action_of(event)
            if action is not None:
                # Accepting the first of a key's two events keeps it from the window's shortcuts.
                event.accept()
                if event.type() == QEvent.Type.KeyPress:
                    action()
                return True
        return False

    def _action_of(self, event: QKeyEvent) -> Callable[[], None] | None:
        key, modifiers = event.key(), event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        is_plain = modifiers == Qt.KeyboardModifier.NoModifier
        is_enter = key in (Key.Key_Return, Key.Key_Enter)
        if self.prompt is None:
            return self._open_and_enter if is_plain and key == Key.Key_Down else None
        if is_enter and modifiers == Qt.KeyboardModifier.ControlModifier:
            return partial(self._take, self.list.chosen[0], CONTINUE)
        if not is_plain:
            return None
        if key == Key.Key_Escape:
            return self.close
        if key == Key.Key_Tab or (is_enter and self._is_entered):
            return partial(self._take, *self.list.chosen)
        if key == Key.Key_Down or (key in MOVES and self._is_entered):
            return partial(self._move, *MOVES[Key(key)])
        return None

    def _typed(self) -> None:
        if self._field.before_caret[-1:].isspace():
            self.open()
        else:
            self.close()
            self._lull.start()

    def _prepare(self) -> None:
        """Between two keys, ask the quickest models what would follow a space."""
        workspace = self._workspace
        prompt, label = self._field.before_caret + " ", workspace.selection.focus.label
        for entry in workspace.shown if self.prompt is None else ():
            if _is_quick(entry):
                work = partial(_prepared, entry.model, prompt, label)
                keep = partial(self._keep, entry.id)
                # A failure is shown if the space comes, when the model is asked again.
                workspace.jobs.submit(("prepared", entry.id), "suggestions", work, keep, _ignore)

    def _keep(self, model_id: int, prepared: _Prepared) -> None:
        self._prepared[model_id] = prepared

    def _open_and_enter(self) -> None:
        if not self._field.before_caret:
            self._field.end(False)
        self.open()
        self._is_entered = self.prompt is not None

    def _choose_model(self, model_id: int) -> None:
        ids = [column.entry.id for column in self.list.columns]
        self.list.chosen = (ids.index(model_id) if model_id in ids else 0, 0)

    def _move(self, across: int, down: int) -> None:
        columns, (index, row) = self.list.columns, self.list.chosen
        usable = [i for i, column in enumerate(columns) if column.words or i == index]
        index = usable[(usable.index(index) + across) % len(usable)]
        rows = [*range(len(columns[index].words)), CONTINUE]
        place = rows.index(row) if row in rows else 0
        self.list.chosen = index, rows[(place + down) % len(rows)]
        self._is_entered = True
        self.list.update()
        if columns[index].words:
            row = self.list.chosen[1]
            name = "Continue" if row == CONTINUE else columns[index].words[row].word
            self._field.setAccessibleDescription(f"{columns[index].entry.name}: {name}")

    def _ask(
        self, column: SuggestionColumn, work: Callable[..., Any], then: Callable[[Any], None]
    ) -> None:
        key = ("suggestions", column.entry.id)
        lane = lane_for("suggestions", [column.entry], self._workspace.models)
        self._asked.append(key)
        self._workspace.jobs.submit(key, lane, work, then, partial(self._show_failure, column))

    def _show_words(self, column: SuggestionColumn, words: tuple[Suggestion, ...]) -> None:
        column.words, column.remark, column.is_answered = words, "No word to offer", True
        columns = self.list.columns
        chosen = columns[self.list.chosen[0]]
        has_nothing = chosen.is_answered and not chosen.words
        if has_nothing and (other := next((c for c in columns if c.words), None)):
            self._choose_model(other.entry.id)
        self.list.update()

    def _show_failure(self, column: SuggestionColumn, message: str) -> None:
        column.words, column.remark, column.is_answered = (), message, True
        self.list.update()

    def _take(self, index: int, row: int) -> None:
        column, prompt = self.list.columns[index], self.prompt
        if prompt is None or not column.words:
            return
        self.list.chosen = index, row
        if row == CONTINUE:
            column.is_continuing = True
            self.list.update()
            self._endings_drawn += 1
            label = self._workspace.selection.focus.label
            work = partial(finish_sentence, column.entry.model, prompt, label, self._endings_drawn)
            self._ask(column, work, self._finish)
            return
        suggestion = column.words[row]
        self._field.replace_start(prompt, suggestion.text)
        if suggestion.word == END:
            self.close()
        else:
            if self.prompt != suggestion.text:
                self.open()
            self._choose_model(column.entry.id)

    def _finish(self, sentence: str) -> None:
        self._field.replace_start(self._field.sentence, sentence)
        self.close()


def _is_quick(entry: ModelEntry) -> bool:
    return entry.model.tokenizer.unit == "word" and not entry.is_costly


def _suggest_into(
    answer: Answer, model: Model, prompt: str, label: str | None, progress: Progress
) -> tuple[Suggestion, ...]:
    answer.set_result(suggest(model, prompt, label, WORDS, progress))
    return answer.result()


def _prepared(model: Model, prompt: str, label: str | None, progress: Progress) -> _Prepared:
    return _Prepared(model, prompt, label, suggest(model, prompt, label, WORDS, progress))


def _ignore(message: str) -> None:
    pass
