"""The one prediction that all views are looking at, whatever each model's tokens are."""

from __future__ import annotations

import bisect
from dataclasses import dataclass

from lmstudio.models.base import Context, Model
from lmstudio.text.sentences import normalise
from lmstudio.text.vocabulary import END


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
    #: A character of the normalised sentence; at its length or beyond, the end.
    position: int = 0
    label: str | None = None
    probe: Probe | None = None
    #: The sentences of a pasted page, of which `sentence` is one. Empty for a lone sentence.
    page: tuple[str, ...] = ()

    def spans(self, model: Model) -> list[tuple[int, int]]:
        """The characters of the normalised sentence that each prediction covers."""
        text = normalise(self.sentence)
        end = [] if model.vocabulary.end is None else [(len(text), len(text) + 1)]
        return model.tokenizer.spans(text) + end

    def prediction(self, model: Model) -> Prediction:
        vocabulary, probe = model.vocabulary, self.probe
        tokens = model.tokenizer.tokenize(normalise(self.sentence))
        index = token_at(self.spans(model), self.position)
        before = tuple(tokens[:index]) if not probe or probe.context is None else probe.context
        if probe or index == len(tokens):
            token = probe.word if probe else END
            word = vocabulary.id_of(token)
        else:
            token = tokens[index]
            (word,) = vocabulary.ids([token])
        earlier: tuple[int, ...] = ()
        if self.page and model.crosses_sentences:
            earlier = tuple(model.encode(self.page[: self.page.index(self.sentence)]).ids.tolist())
        context = Context(tuple(vocabulary.ids(before)), self.label, earlier)
        return Prediction(context, word, before, token)


def token_at(spans: list[tuple[int, int]], position: int) -> int:
    """The token that holds a character, or else the next one, or else the last."""
    after = bisect.bisect_right(spans, position, key=lambda span: span[1])
    return max(min(after, len(spans) - 1), 0)
