"""What the panels that run every model on a table of items have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QMenu, QWidget

from lmstudio.gui import comparing
from lmstudio.gui.importing.file_actions import choose_file
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, button, holder, literal, row, tooltip
from lmstudio.gui.widgets.option_chooser import OptionChooser
from lmstudio.text.item_table import ItemTable
from lmstudio.workspace import item_tables, layouts
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.jobs import Lane

_TABLES = "Tables (*.csv *.tsv *.txt *.jsonl *.json *.xlsx *.xls *.ods *.parquet);;All files (*)"
#: A table this short is prepared in an instant, and need not queue behind other views.
_FEW_ROWS = 5000


class TablePanel(Panel):
    """Subclasses call `prepare` in `refresh`, and `scores` in `follow_scores`.

    Each model scores the table apart, so that a slider rescores only its own model.
    """

    def build(self) -> None:
        #: The controls that mean nothing without a table.
        self._needing_table: list[QWidget] = []
        self.table_chooser = self.chooser("table", "", "Table", "The table of items.")
        self.more = button("Tables", role="link", tip="Open another table, or remove this one.")
        menu = QMenu(self.more)
        menu.aboutToShow.connect(partial(self._list_tables, menu))
        self.more.setMenu(menu)
        self.add_control(self.more)
        self.note = Label(role="muted", wrap=True)
        self._table: ItemTable | None = None
        self._asked: tuple[Any, ...] = ()
        #: What was asked of the table, and what came of it.
        self._prepared: tuple[tuple[Any, ...], Any] | None = None
        #: By the model's id: what it was given to score, and its scores.
        self._scores: dict[int, tuple[object, Any]] = {}

    def follow_scores(self, prepared: Any) -> None:
        """Called after each refresh once the table is prepared, and whenever scores come in."""

    def chooser(self, name: str, label: str, title: str, tip: str) -> OptionChooser:
        """The `label` stands before it, and the `title` names it in a figure's caption."""
        chooser = OptionChooser(self.selection, f"{self.name}.{name}", title)
        chooser.setToolTip(tooltip(tip))
        self.add_control(holder(row(Label(label, "muted"), chooser)) if label else chooser)
        return chooser

    def add_control(self, widget: QWidget) -> None:
        self.controls.addWidget(widget)
        self._needing_table.append(widget)

    def open_table(self, path: Path) -> None:
        item_tables.add(self.workspace, path, self.table_chooser.choose)

    def chosen_table(self, what: str, suits: Callable[[ItemTable], bool]) -> ItemTable | None:
        """The chosen table, or else the first that suits. With none, say what will appear."""
        tables = {table.name: table for table in self.selection.item_tables}
        default = next((name for name in tables if suits(tables[name])), next(iter(tables), ""))
        self._table = tables.get(self.table_chooser.offer({name: name for name in tables}, default))
        self._asked = ()
        for widget in self._needing_table:
            widget.setVisible(bool(tables))
        if self._table is None:
            self.hint(what, "Open a table…", self._choose_file)
        return self._table

    def offer_columns(
        self, chooser: OptionChooser, table: ItemTable, usual: int | None, none: str = "choose…"
    ) -> str:
        """The heading that is chosen. Without a `usual` one it may be empty, shown as `none`."""
        titles = {"": none} if usual is None else {}
        titles |= {heading: heading for heading in table.headings}
        return chooser.offer(titles, "" if usual is None else table.headings[usual])

    def prepare(self, work: Callable[..., Any], table: ItemTable, *arguments: Any) -> None:
        self._asked = asked = (work, table, *arguments)
        lane: Lane = "quick" if len(table.rows) < _FEW_ROWS else "views"
        then = partial(self._take_prepared, asked)
        self.ask(work, table, *arguments, then=then, lane=lane, name="table")
        self._follow()

    def ready_models(self) -> list[ModelEntry]:
        """A costly model need not have been measured on its own text: the table is the request."""
        steady = {entry.id for entry in comparing.steady(self.workspace)}
        return [
            entry
            for entry in self.workspace.shown
            if entry.id in steady or (entry.waits_to_be_measured and entry.status != "working")
        ]

    def scores(self, work: Callable[..., Any], *arguments: Any) -> list[tuple[ModelEntry, Any]]:
        """Ask `work(model, *arguments, progress)` of each model, and give the answers so far."""
        entries = self.ready_models()
        ids = {entry.id for entry in entries}
        self.forget(keep=lambda name: not isinstance(name, int) or name in ids)
        self._scores = {key: known for key, known in self._scores.items() if key in ids}
        for entry in entries:
            then = partial(self._take_scores, entry.id, arguments)
            model, costly = entry.model, entry.is_costly
            self.ask(
                work, model, *arguments, then=then, lane="slow", name=entry.id, interrupt=costly
            )
        known = {key: found for key, (asked, found) in self._scores.items() if asked == arguments}
        self.depicted = tuple(entry for entry in entries if entry.id in known)
        return [(entry, known[entry.id]) for entry in self.depicted]

    def say_notes(self, notes: Sequence[str]) -> None:
        if waiting := [e.name for e in self.workspace.shown if e not in self.depicted]:
            notes = [*notes, f"Still to come: {', '.join(waiting)}."]
        if stale := [each.name for each in comparing.contenders(self.depicted) if each.stale]:
            notes = [*notes, f"From earlier settings or text: {', '.join(stale)}."]
        self.note.say(" ".join(notes))

    def show_words(self) -> None:
        """Bring the per-word view to the front."""
        tree = layouts.current_tree(self.selection)
        if (shown := layouts.showing(tree, "words")) != tree:
            layouts.arrange(self.selection, shown)

    def _take_prepared(self, asked: tuple[Any, ...], prepared: Any) -> None:
        self._prepared = asked, prepared
        self._follow()

    def _take_scores(self, model_id: int, arguments: object, scores: Any) -> None:
        self._scores[model_id] = arguments, scores
        self._follow()

    def _follow(self) -> None:
        if self._prepared and self._prepared[0] == self._asked:
            self.follow_scores(self._prepared[1])

    def _choose_file(self) -> None:
        choose_file(self.window(), "Open a table of items", _TABLES, self.open_table)

    def _list_tables(self, menu: QMenu) -> None:
        menu.clear()
        menu.addAction("Open a table…", self._choose_file)
        if table := self._table:
            remove = partial(item_tables.remove, self.selection, table)
            menu.addAction(literal(f"Remove {table.name}"), remove)
