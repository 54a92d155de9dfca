"""What the user is looking at. Every panel follows it, and any panel may set it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from lmstudio.analysis.focus import Focus, Probe
from lmstudio.analysis.notation import Notation
from lmstudio.workspace.signal import Signal

#: Options that begin so belong to the user's work, and no step records or replaces them.
SHARED_OPTIONS = ("lessons.", "other_texts")


class Selection:
    def __init__(self) -> None:
        self.changed = Signal()
        self.focus = Focus()
        self.model_id: int | None = None
        self.dataset_id: int | None = None
        #: Whether the sentence's total is selected, rather than one prediction.
        self.total = False
        self.notation = Notation()
        #: Test figures appear only on request, so that nobody tunes on them by accident.
        self.show_test = False
        #: Values are hidden until they are clicked, so that a class can be asked first.
        self.conceal = False
        #: The name of the layout on screen.
        self.layout = "Overview"
        #: JSON values that are saved with the workspace: each panel's controls, under
        #: "panel.control", and each rearranged layout, under "layout.Name".
        self.options: dict[str, Any] = {}

    def set(self, **changes: Any) -> None:
        """Change any of the attributes, and tell the listeners once."""
        changes = {name: value for name, value in changes.items() if getattr(self, name) != value}
        for name, value in changes.items():
            setattr(self, name, value)
        if changes:
            self.changed.emit()

    def set_option(self, key: str, value: Any) -> None:
        self.set(options=self.options | {key: value})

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
