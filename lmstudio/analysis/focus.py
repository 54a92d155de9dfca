"""The one prediction that all views are looking at, whatever each model's tokens are."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lmstudio.arrays import Ints
from lmstudio.models.base import Context, Model
from lmstudio.text.vocabulary import END

_STRETCHES_OF_LEAD_UP = 3


@dataclass(frozen=True)
class Probe:
    """A prediction that is not in the sentence: a bar, a table cell, a row of a list."""

    #: A symbol; `</s>` is the end.
    word: str
    #: The tokens after `<s>`. None for the context of the selected token.
    context: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Prediction:
    """A focus in the ids of one model."""

    context: Context
    word: int
    #: The context and the word as written, before unknown words are replaced.
    context_tokens: tuple[str, ...]
    token: str


@dataclass(frozen=True)
class Focus:
    sentence: str = ""
    #: A character of the sentence as typed; at its length or beyond, the end. See `looks_ahead`.
    position: int = 0
    label: str | None = None
    probe: Probe | None = None
    #: The sentences of a pasted page, of which `sentence` is one. Empty for a lone sentence.
    page: tuple[str, ...] = ()

    @property
    def looks_ahead(self) -> bool:
        """Whether it is on the word still to come, after a space that ends the sentence so far."""
        return self.position > len(self.sentence) and self.sentence[-1:].isspace()

    @property
    def page_so_far(self) -> tuple[str, ...]:
        """The sentences up to the selected one, which is the last."""
        return self.page[: self.page.index(self.sentence) + 1] if self.page else (self.sentence,)

    def spans(self, model: Model) -> list[tuple[int, int]]:
        """The characters of the sentence that each prediction covers."""
        spans = model.tokenizer.spans(self.sentence)
        if model.ends_excerpts:
            spans.append((len(self.sentence), len(self.sentence) + 1))
        return spans

    def start(self, model: Model) -> Context:
        """What the model has been told when the sentence begins."""
        before = self.page_so_far[:-1]
        if model.tokenizer.running:
            ids = (number for stretch in before for number in model.tokenizer.ids(stretch))
            return Context(tuple(ids), self.label)
        if before and model.crosses_sentences:
            return Context((), self.label, tuple(model.encode(before).ids.tolist()))
        return Context(label=self.label)

    def prediction(self, model: Model) -> Prediction:
        vocabulary, probe, start = model.vocabulary, self.probe, self.start(model)
        tokens = model.tokenizer.tokenize(self.sentence, unfinished=self.looks_ahead)
        ids = model.tokenizer.ids(self.sentence, unfinished=self.looks_ahead)
        index = len(tokens) if self.looks_ahead else token_at(self.spans(model), self.position)
        if probe and probe.context is not None:
            before, context_ids = probe.context, tuple(vocabulary.ids(probe.context))
        else:
            before, context_ids = tuple(tokens[:index]), (*start.ids, *ids[:index])
        if probe or index == len(tokens):
            token = probe.word if probe else END
            word = vocabulary.id_of(token)
        else:
            token, word = tokens[index], ids[index]
        return Prediction(replace(start, ids=context_ids), word, before, token)


def token_at(spans: list[tuple[int, int]], position: int) -> int:
    """The token that holds a character, or else the next one, or else the last."""
    after = bisect.bisect_right(spans, position, key=lambda span: span[1])
    return max(min(after, len(spans) - 1), 0)


def lead_up(stretches: Sequence[str], documents: Ints, index: int) -> tuple[str, ...]:
    """A stretch of running text after the few that lead up to it, as a page."""
    first = index
    while first > max(index - _STRETCHES_OF_LEAD_UP, 0):
        # A page finds its selected stretch by its text, so it must not hold that text twice.
        if documents[first - 1] != documents[index] or stretches[first - 1] == stretches[index]:
            break
        first -= 1
    return tuple(stretches[first : index + 1]) if first < index else ()
