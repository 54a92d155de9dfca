"""What the user is looking at. Every panel follows it, and any panel may set it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from lmstudio.analysis.focus import Focus, Probe
from lmstudio.analysis.notation import Notation
from lmstudio.text.item_table import ItemTable
from lmstudio.workspace.options import Option, PanelState
from lmstudio.workspace.panel_tree import Tree
from lmstudio.workspace.signal import Signal

T = TypeVar("T")


class View(msgspec.Struct, frozen=True, kw_only=True):
    """The selection at one moment, as a saved file or a lesson's step holds it."""

    focus: Focus = Focus()
    model_id: int | None = None
    dataset_id: int | None = None
    #: Whether the sentence's total is selected, rather than one prediction.
    total: bool = False
    notation: Notation = Notation()
    #: Test figures appear only on request, so that nobody tunes on them by accident.
    show_test: bool = False
    #: Values are hidden until they are clicked, so that a class can be asked first.
    conceal: bool = False
    #: The name of the layout on screen.
    layout: str = "Overview"
    #: The layouts that the user has rearranged, by name.
    arrangements: dict[str, Tree] = msgspec.field(default_factory=dict)
    panel_state: PanelState = msgspec.field(default_factory=dict)

    def replace(self, **changes: Any) -> View:
        return msgspec.structs.replace(self, **changes)


class Selection:
    """The fields of `View` as they are now. Values are replaced with `set`, and never changed."""

    def __init__(self) -> None:
        self.changed = Signal()
        view = View()
        self.focus, self.total, self.notation = view.focus, view.total, view.notation
        self.model_id, self.dataset_id = view.model_id, view.dataset_id
        self.show_test, self.conceal = view.show_test, view.conceal
        self.layout, self.arrangements = view.layout, view.arrangements
        self.panel_state = view.panel_state
        #: Texts to measure on, by name, each with a sentence on every line. No view replaces them.
        self.added_texts: Mapping[str, str] = {}
        #: Tables to run the models on, each with a name of its own. No view replaces them either.
        self.item_tables: tuple[ItemTable, ...] = ()

    @property
    def view(self) -> View:
        return View(**{name: getattr(self, name) for name in View.__struct_fields__})

    def show(self, view: View) -> None:
        self.set(**msgspec.structs.asdict(view))

    def set(self, **changes: Any) -> None:
        """Change any of the attributes, and tell the listeners once."""
        changes = {name: value for name, value in changes.items() if getattr(self, name) != value}
        for name, value in changes.items():
            setattr(self, name, value)
        if changes:
            self.changed.emit()

    def option(self, option: Option[T]) -> T:
        return option.value_in(self.panel_state)

    def set_option(self, option: Option[T], value: T) -> None:
        self.set(panel_state=self.panel_state | {option.key: msgspec.to_builtins(value)})

    def set_label(self, label: str | None) -> None:
        self.set(focus=replace(self.focus, label=label))

    def select_sentence(self, text: str, position: int = 0, model_id: int | None = None) -> None:
        page = self.focus.page if text in self.focus.page else ()
        self._select(Focus(text, position, self.focus.label, page=page), model_id)

    def select_page(self, sentences: tuple[str, ...]) -> None:
        """Show several sentences together, and select the first."""
        self._select(Focus(sentences[0], 0, self.focus.label, page=sentences), None)

    def select_token(self, position: int, model_id: int | None = None) -> None:
        """Select the token at a character of the normalised sentence."""
        self._select(replace(self.focus, position=position, probe=None), model_id)

    def select_word(
        self, word: str, context: tuple[str, ...] | None = None, model_id: int | None = None
    ) -> None:
        """Select another word after the selected token's context, or after any context."""
        if context is None and self.focus.probe:
            context = self.focus.probe.context
        self._select(replace(self.focus, probe=Probe(word, context)), model_id)

    def select_total(self, model_id: int | None = None) -> None:
        self._select(self.focus, model_id, total=True)

    def _select(self, focus: Focus, model_id: int | None, total: bool = False) -> None:
        self.set(focus=focus, total=total, model_id=self.model_id if model_id is None else model_id)
