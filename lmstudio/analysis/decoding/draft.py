"""A text in the making: a prompt as it was typed, and the symbols that have been added to it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.arrays import Bools, Floats
from lmstudio.models.base import Context, Cursor, Model
from lmstudio.text.vocabulary import END


@dataclass(frozen=True)
class Draft:
    prompt: str = ""
    taken: tuple[str, ...] = ()
    label: str | None = None

    @property
    def ended(self) -> bool:
        return self.taken[-1:] == (END,)

    def tokens(self, model: Model) -> tuple[str, ...]:
        return (*model.tokenizer.tokenize(self.prompt, unfinished=True), *self.taken)

    def text(self, model: Model) -> str:
        """It begins with the prompt, letter for letter. The end symbol is not written."""
        return model.tokenizer.continued(self.prompt, self.taken[:-1] if self.ended else self.taken)

    def context(self, model: Model) -> Context:
        start = model.context(self.prompt, self.label)
        return Context((*start.ids, *model.vocabulary.ids(self.taken)), self.label)

    def cursor(self, model: Model) -> Cursor:
        """The model's place after the draft.

        A symbol that would contradict the prompt, such as the middle of a word after a typed
        space, gets 0. The others keep the model's own probability.
        """
        cursor = model.cursor(self.context(model))
        allowed = None if self.taken else model.tokenizer.may_follow(self.prompt)
        return cursor if allowed is None else _RestrictedCursor(cursor, allowed)


@dataclass(frozen=True, eq=False)
class _RestrictedCursor(Cursor):
    cursor: Cursor
    allowed: Bools

    def distribution(self) -> Floats:
        return np.where(self.allowed, self.cursor.distribution(), 0.0)

    def then(self, word: int) -> Cursor:
        return self.cursor.then(word)
