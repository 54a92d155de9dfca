"""What every panel is built on."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar, runtime_checkable

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QGridLayout,
    QWidget,
)

from lmstudio.analysis.notation import Notation
from lmstudio.analysis.table import Record, Table, table_of
from lmstudio.gui import theme
from lmstudio.gui.bound_control import BoundControl
from lmstudio.gui.widgets.basics import Label, button, column, holder, literal, row
from lmstudio.gui.widgets.cover import Cover, RevealButton
from lmstudio.gui.widgets.flow import FlowLayout
from lmstudio.gui.widgets.progress_line import ProgressLine
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.jobs import Jobs, Lane
from lmstudio.workspace.lanes import lane_for, without_costly
from lmstudio.workspace.plan import Plan
from lmstudio.workspace.workspace import Workspace

Control = TypeVar("Control", bound=QWidget)

#: A result that is late by this many seconds is dimmed, and its progress is shown.
PATIENCE = 0.4


@runtime_checkable
class Tabular(Protocol):
    """A widget of rows and columns, which is exported in the shape that it has on screen."""

    def as_tables(self) -> list[Table]: ...


@dataclass
class _Question:
    asked: tuple[Any, ...]
    dims: bool
    since: float
    #: Shows the last result again. It may be that of an earlier question, with its own `then`.
    show_again: Callable[[], object] | None = None
    #: The latest result of this very question, once there is one.
    answer: tuple[Any] | None = None


def _known_answer(answer: Any, progress: object) -> Any:
    return answer


class _Veil(QWidget):
    def paintEvent(self, event: QPaintEvent) -> None:
        color = theme.current().color("card")
        color.setAlpha(140)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), color)


class Panel(QWidget):
    """A view of the workspace. Subclasses implement `build` and `refresh`."""

    subtitle_changed = Signal(str)
    #: Asks the window to run the menu action of this name, such as "add_model" or "open_text".
    command = Signal(str)
    #: Milliseconds for which changes are gathered before a refresh. A panel that is costly to draw
    #: waits, so that the coloured sentence keeps up with keys and sliders.
    delay = 0
    #: Whether it refreshes before the window paints anything, for the eye that follows a slider.
    leads = False
    #: Whether each edit starts `delay` anew, for work so long that it would slow a slider's drag.
    waits_for_a_lull = False
    #: The attributes, such as "view.unfolded", that hold what the user has opened in this panel
    #: and that no option keeps. An export gives them to its own copy of the panel.
    view_state: tuple[str, ...] = ()

    def __init__(self, workspace: Workspace, name: str, title: str) -> None:
        super().__init__()
        self.workspace = workspace
        self.selection, self.jobs = workspace.selection, workspace.jobs
        #: The models that it shows, for a figure's caption. `needs_models` sets it to all.
        self.depicted: tuple[ModelEntry, ...] = ()
        #: Whether it may list training sentences without being asked. In a report it may not.
        self.quotes_training_text = True
        self._original: Panel | None = None
        #: While it hides, so does the cover of every view in the panel.
        self.cover = Cover(self)
        #: The numbers behind a plot, for panels that have them as a table already. See `tables`.
        self.plotted = Table((), ())
        #: Further tables to export, with numbers that the view sums up or shows a part of.
        self.appendix: Sequence[Table] = ()
        self.name, self.title, self.subtitle = name, title, ""
        self.setAccessibleName(title)
        #: Controls go here, above the body. They wrap, and stay out of exported figures.
        self.controls = FlowLayout()
        self.body = column()
        #: The widget that holds `body`: what an export draws.
        self.content = holder(self.body)
        self._questions: dict[Hashable, _Question] = {}
        #: The controls whose values are kept, by the keys of their options.
        self.options: dict[str, BoundControl] = {}
        self._look: tuple[theme.Theme, Notation] | None = None
        self._hint_action: Callable[[], object] | None = None
        self._hinted = self._dimmed = False
        self._soon = QTimer(self, singleShot=True)
        self._soon.timeout.connect(self.refresh_now)
        self._edited: Plan | None = None
        self._delayed_for: Plan | None = None
        self._grace = QTimer(self, singleShot=True, interval=round(1000 * PATIENCE))
        self._grace.timeout.connect(self.invalidate)
        self._ticker = QTimer(self, interval=100)
        self._ticker.timeout.connect(self._show_lateness)
        self._lay_out()
        self.build()

    def build(self) -> None:
        """Make the widgets, once."""

    def refresh(self) -> None:
        """Called while visible, after any change to the workspace or the selection.

        That is several times a second during a drag, so it only gathers arguments for `ask`.
        """

    @property
    def notation(self) -> Notation:
        return self.selection.notation

    @property
    def steady(self) -> tuple[ModelEntry, ...]:
        """`workspace.freshest`, but a refit counts as stale only once it is late: no flicker."""
        shown = self.workspace.freshest
        refitting = [e for e in shown if e.stale and e.status != "idle" and not e.trains_in_steps]
        if not refitting:
            self._grace.stop()
        elif self._edited is not self.workspace.plan:
            self._edited = self.workspace.plan
            self._grace.start()
        recent = refitting if self._grace.isActive() else []
        return tuple(replace(e, stale=False, status="ready") if e in recent else e for e in shown)

    def ask(
        self,
        work: Callable[..., Any],
        *arguments: Any,
        then: Callable[[Any], object],
        lane: Lane = "views",
        name: Hashable = None,
        partial_results: bool = False,
        interrupt: bool = False,
        dims: bool = True,
    ) -> None:
        """Run `work(*arguments, progress)` on a worker, and hand its result to `then`.

        Nothing runs if the arguments equal those of the last question of this `name`. `work` must
        be a plain function, and the arguments immutable and free of Qt. `then` is called again
        with the same result when the theme or the notation changes. With `partial_results`, it
        also gets whatever `work` gives to `progress.post`. A failure becomes the panel's hint.
        """
        earlier = self._questions.get(name)
        if earlier and earlier.asked == (work, *arguments):
            return
        question = self._questions[name] = _Question((work, *arguments), dims, time.monotonic())
        question.show_again = earlier.show_again if earlier else None
        answered, run = partial(self._answered, name, then), partial(work, *arguments)
        known = self._original._questions.get(name) if self._original else None
        if known and known.answer and known.asked == question.asked:
            run = partial(_known_answer, *known.answer)
        self.jobs.submit(
            (self.name, name),
            lane_for(lane, arguments, self.workspace.models),
            run,
            answered,
            self._failed,
            answered if partial_results else None,
            interrupt,
        )
        self._ticker.start()

    def ask_about_rows(
        self,
        work: Callable[..., Any],
        rows: Sequence[object],
        *arguments: Any,
        then: Callable[[Any], object],
    ) -> None:
        """A quick `ask` with a row for each model. The cheap rows do not wait for costly ones."""
        cheap = without_costly(rows, self.workspace.models)
        mixed = 0 < len(cheap) < len(rows)

        def meanwhile(result: Any) -> None:
            if self.jobs.progress((self.name, None)):
                then(result)

        lane: Lane = "sentence" if self.leads else "quick"
        self.ask(work, rows, *arguments, then=then, lane=lane, interrupt=mixed, dims=not mixed)
        if mixed:
            self.ask(work, cheap, *arguments, then=meanwhile, lane=lane, name="cheap rows")

    def detach(self, jobs: Jobs, original: Panel | None) -> None:
        """Become an export's copy: refresh only when told to, and reuse `original`'s answers."""
        self.jobs, self._original = jobs, original
        self._soon.timeout.disconnect()

    def forget(self, keep: Callable[[Hashable], bool] = lambda name: False) -> None:
        """Cancel questions and drop their answers: all, or those whose name is not to be kept."""
        for name in [name for name in self._questions if not keep(name)]:
            self.jobs.cancel((self.name, name))
            del self._questions[name]

    def hint(
        self, text: str, action: str = "", do: Callable[[], object] | str | None = None
    ) -> None:
        """Show words in place of the body, until the next `refresh` that gives no hint.

        Say what will appear, and offer the button that makes it: `do` is a function, or the name
        of a menu action.
        """
        self.forget()
        self._hinted = True
        self._show_hint(text, action, do)

    def needs_models(self, what: str) -> bool:
        """With no model to show, say that `what` will appear here, and return True."""
        workspace = self.workspace
        self.depicted = workspace.shown
        if workspace.shown:
            return False
        if any(entry.visible and entry.status == "working" for entry in workspace.models):
            self.hint(f"{what} will appear here as soon as a model is ready.")
        elif not self.needs_text(what):
            self.hint(f"{what} will appear here.", "Add a model", "add_model")
        return True

    def needs_text(self, what: str) -> bool:
        """With no dataset to show, say that `what` will appear here, and return True."""
        if self.workspace.dataset:
            return False
        if self.workspace.loading:
            self.hint(f"{what} will appear here once the text is read.")
        else:
            self.hint(f"{what} will appear here.", "Open a text", "open_text")
        return True

    def dim(self, stale: bool) -> None:
        """Dim the whole body while what it shows is from earlier settings."""
        self._dimmed = stale
        self._show_lateness()

    def set_subtitle(self, text: str) -> None:
        if text != self.subtitle:
            self.subtitle = text
            self.subtitle_changed.emit(text)

    def option(self, name: str, control: Control, label: str = "") -> Control:
        """Keep a control's value in the workspace, as "panel.name", where lessons can set it too.

        Its present value is the default, and a change refreshes the panel. With a label, it is
        also added to `controls`. A name such as "generated.prompt" shares another panel's option.
        """
        key = name if "." in name else f"{self.name}.{name}"
        self.options[key] = BoundControl(self.selection, key, control)
        control.setAccessibleName(control.accessibleName() or label or name)
        if label:
            ticked = isinstance(control, QAbstractButton)
            self.controls.addWidget(
                control if ticked else holder(row(Label(label, "muted"), control))
            )
        return control

    def choice(self, name: str, titles: Mapping[str, str], label: str = "") -> QComboBox:
        """An `option` that is a drop-down list of these titles. The first is the default.

        Files and lessons hold the key of the chosen one, which `currentData` gives. So a title
        can be reworded, and a key cannot.
        """
        box = QComboBox()
        for key, title in titles.items():
            box.addItem(title, key)
        return self.option(name, box, label)

    def reveal_button(self, *spoilers: QWidget) -> RevealButton:
        """Add a button for what no click can reveal, such as a verdict or the order of rows."""
        reveal = RevealButton(self.cover, spoilers)
        reveal.clicked.connect(self.invalidate)
        self.controls.addWidget(reveal)
        return reveal

    def records(self) -> Iterable[Record]:
        """The numbers behind a view that is drawn by hand, row by row. See `tables`."""
        return ()

    def tables(self) -> list[Table]:
        """What can be exported: `plotted`, `records`, the grids on show, and `appendix`."""
        tables = [self.plotted, table_of(self.title, self.records())]
        for view in self.content.findChildren(QWidget):
            if isinstance(view, Tabular) and view.isVisibleTo(self.content):
                tables += [table for table in view.as_tables() if table is not self.plotted]
        return [table for table in (*tables, *self.appendix) if len(table.rows)]

    def invalidate(self) -> None:
        postpones = self.waits_for_a_lull and self._delayed_for is not self.workspace.plan
        if self.isVisible() and (postpones or not self._soon.isActive()):
            self._delayed_for = self.workspace.plan
            self._soon.start(self.delay)

    def refresh_now(self) -> None:
        self._soon.stop()
        for control in self.options.values():
            control.restore()
        self.cover.turn(self.selection.conceal)
        for cover in self.content.findChildren(Cover):
            cover.turn(self.cover.hides())
        was_hinted, self._hinted = self._hinted, False
        self.refresh()
        if was_hinted and not self._hinted:
            self._show_hint("")
        if self._look != (look := (theme.current(), self.notation)):
            self._look = look
            for question in list(self._questions.values()):
                if question.show_again:
                    question.show_again()
            self.update()

    @property
    def up_to_date(self) -> bool:
        return not (self._soon.isActive() or self._grace.isActive() or self._pending())

    @property
    def hint_text(self) -> str:
        return self._hint.text()

    def showEvent(self, event: QShowEvent) -> None:
        self._soon.start(0)

    def hideEvent(self, event: QHideEvent) -> None:
        pending = self._pending()
        self.forget(keep=lambda name: name not in pending)

    def _lay_out(self) -> None:
        self._hint = Label(role="hint", wrap=True)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._hint_button = button("", lambda: self._hint_action and self._hint_action())
        self._empty = holder(column(None, self._hint, row(None, self._hint_button, None), None))
        self._veil = _Veil()
        self._veil.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._progress = ProgressLine(self._cancel)
        self._progress.setAutoFillBackground(True)
        self._progress.setBackgroundRole(self.palette().ColorRole.Base)
        layers = QGridLayout()
        for layer in (self.content, self._empty, self._veil):
            layers.addWidget(layer, 0, 0)
        layers.addWidget(self._progress, 0, 0, Qt.AlignmentFlag.AlignBottom)
        self.setLayout(column(self.controls, layers, spacing=4, stretch=1))
        for hidden in (self._empty, self._veil, self._progress):
            hidden.hide()

    def _show_hint(
        self, text: str, action: str = "", do: Callable[[], object] | str | None = None
    ) -> None:
        self._hint.setText(text)
        self._hint_button.setText(literal(action))
        self._hint_button.setAccessibleName(action)
        self._hint_button.setVisible(bool(action))
        self._hint_action = partial(self.command.emit, do) if isinstance(do, str) else do
        self._empty.setVisible(bool(text))
        self.content.setVisible(not text)
        if text:
            self.set_subtitle("")

    def _answered(self, name: Hashable, then: Callable[[Any], object], result: Any) -> None:
        question = self._questions[name]
        question.show_again, question.since = partial(then, result), time.monotonic()
        question.answer = (result,)
        if self.hint_text:
            self._show_hint("")
        then(result)
        self._show_lateness()

    def _failed(self, message: str) -> None:
        for question in self._questions.values():
            question.show_again = None
        self._show_hint(message, "Try again", self._retry)

    def _retry(self) -> None:
        self.forget()
        self.refresh_now()

    def _cancel(self) -> None:
        for name in self._pending():
            self.jobs.cancel((self.name, name))
        self._failed("Cancelled.")

    def _pending(self) -> list[Hashable]:
        return [name for name in self._questions if self.jobs.progress((self.name, name))]

    def _show_lateness(self) -> None:
        pending, now = self._pending(), time.monotonic()
        questions = self._questions
        late = [n for n in pending if questions[n].dims and now - questions[n].since > PATIENCE]
        self._veil.setVisible(bool(late) or self._dimmed)
        progress = self.jobs.progress((self.name, late[0])) if late else None
        if progress:
            self._progress.follow(progress)
        self._progress.setVisible(progress is not None)
        if not pending:
            self._ticker.stop()
