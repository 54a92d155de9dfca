"""A model that lists its probabilities instead of computing them from counts:

p(w|h) = the listed probability of (h, w)   if it is listed
       = β(h) · p(w|h')                     otherwise, with β(h) = 1 where none is listed
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lmstudio.arrays import Floats, largest
from lmstudio.errors import InputError
from lmstudio.models.arpa.listing import Listing, are_sound
from lmstudio.models.arpa.notes import on_reading_with
from lmstudio.models.arpa.tokens import comments_on, rechosen, tokens_of
from lmstudio.models.base import Context, Model, State
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.ngram.counts import ids_of, node_of
from lmstudio.models.registry import ngram_name
from lmstudio.models.terms import Term
from lmstudio.progress import Progress
from lmstudio.text.encoded import Sentences
from lmstudio.text.tokenizers import Tokenizer
from lmstudio.text.vocabulary import Vocabulary

#: How far from 1 a context's probabilities may sum. Some toolkits write only four digits.
NORMALISED_WITHIN = 0.01


class ArpaModel(Model):
    size_unit = "n-grams"
    order: int

    def __init__(
        self,
        tokenizer: Tokenizer,
        layout: str,
        listings: Sequence[Listing],
        file_notes: Sequence[str],
    ) -> None:
        """`file_notes` are on how the file was read. The model adds those on what it lists."""
        super().__init__(tokenizer, None)
        self.layout = layout
        self.listings = tuple(listings)
        self.order = len(listings)
        self.file_notes = tuple(file_notes)
        self._unigrams = np.fmax(listings[0].probability, -np.inf)
        self._size = sum(listing.size for listing in listings)
        total = self._worst_total()
        self.is_normalised = abs(total - 1) <= NORMALISED_WITHIN
        # A saved file may hold some of the model's own notes among those of the file.
        self.notes = tuple(dict.fromkeys((*file_notes, *self._peculiarities(total))))

    def with_tokens(self, tokens: str | None, lowercase: bool | None) -> ArpaModel:
        """The same probabilities, for text that is cut another way. None keeps what it has."""
        tokenizer = rechosen(self.tokenizer, tokens, lowercase)
        if tokenizer == self.tokenizer:
            return self
        return ArpaModel(tokenizer, self.layout, self.listings, self.file_notes)

    def _worst_total(self) -> float:
        """The sum of probabilities that is furthest from 1, in a sample of the contexts."""
        histories: list[list[int]] = [[]]
        for order, listing in enumerate(self.listings[:-1], 1):
            spread = np.arange(0, len(listing), len(listing) // 10 + 1)
            histories += ids_of(self.listings[:order], spread).tolist()
        if self.order > 1:
            # A text is mostly made of the commonest words, and opens every sentence with <s>.
            commonest = largest(self._unigrams, 5).tolist()
            histories += [[word] for word in (self.vocabulary.start, *commonest)]
        possible = (history for history in histories if self.vocabulary.end not in history)
        totals = [float(self.distribution_after(history).sum()) for history in possible]
        return max(totals, key=lambda total: abs(total - 1))

    def _peculiarities(self, worst_total: float) -> Iterator[str]:
        if self.vocabulary.unknown is None:
            yield "The file has no <unk>, so a word that it does not list has probability 0."
        if np.isnan(self.listings[0].probability[self.vocabulary.end]):
            yield "The file has no </s>, so it cannot end a sentence: every end has probability 0."
        if not self.is_normalised:
            yield (
                "The file is not normalised: after one context its probabilities sum to "
                f"{worst_total:.3g}, so its perplexity cannot be compared with other models'."
            )
        yield from on_reading_with(self.tokenizer)

    @property
    def size(self) -> int:
        return self._size

    def _log_probs(self, sentences: Sentences, progress: Progress) -> Floats:
        words, first = sentences.ids, sentences.positions == 0
        nodes = np.where(words == self.vocabulary.outside, -1, words)
        log10: Floats = self._unigrams[nodes]
        for below, listing in zip(self.listings, self.listings[1:], strict=False):
            progress.report(below.order / self.order, "Scoring")
            contexts = np.roll(nodes, 1)
            contexts[first] = self.vocabulary.start if below.order == 1 else -1
            rows = np.flatnonzero(contexts >= 0)
            log10[rows] += below.backoff[contexts[rows]]
            nodes = np.full(len(words), -1, np.int32)
            nodes[rows] = listing.find(contexts[rows], words[rows])
            rows = np.flatnonzero(nodes >= 0)
            listed = listing.probability[nodes[rows]]
            log10[rows] = np.where(np.isnan(listed), log10[rows], listed)
        return log10 * math.log(10)

    def _history(self, context: Context) -> tuple[int, ...]:
        """What the model sees of a context. It stops at `<s>`."""
        history = (self.vocabulary.start, *context.ids)
        return history[max(len(history) - self.order + 1, 0) :]

    def distribution(self, context: Context) -> Floats:
        return self.distribution_after(self._history(context))

    def distribution_after(self, history: Sequence[int]) -> Floats:
        """`history` holds fewer ids than the order, and need not begin a sentence."""
        log10 = self._unigrams.copy()
        for length in range(1, len(history) + 1):
            if (node := node_of(self.listings, history[-length:])) >= 0:
                listing = self.listings[length]
                log10 += self.listings[length - 1].backoff[node]
                (first,), (count,) = listing.children(np.array([node]))
                nodes = first + np.flatnonzero(~np.isnan(listing.probability[first:][:count]))
                log10[listing.words(nodes)] = listing.probability[nodes]
        p: Floats = 10 ** log10[: len(self.vocabulary)]
        return p

    def _explain(self, context: Context, word: int) -> Explanation:
        history, steps = self._history(context), list[Step]()
        for order in range(1, len(history) + 2):
            ngram = (*history, word)[-order:]
            node = node_of(self.listings, ngram)
            log10 = self.listings[order - 1].probability[node] if node >= 0 else math.nan
            if not math.isnan(log10):
                p, steps = Term(10**log10), []
                words = f"The file lists this {ngram_name(order)}, at {log10:.6g} in log10."
            elif order == 1:
                p, words = Term(0.0), "The file does not list this symbol."
            else:
                beta, words = self._backoff(ngram[:-1])
                p = beta * steps[0].term
                steps = [replace(step, share=step.share * float(beta)) for step in steps]
            p = p.named(f"p_{order}", f"{ngram_name(order)} probability")
            steps.insert(0, Step(ngram_name(order), p, words, 0.0 if steps else float(p), ngram))
        return Explanation(history, word, tuple(steps))

    def _backoff(self, history: tuple[int, ...]) -> tuple[Term, str]:
        node = node_of(self.listings, history)
        weight = 10 ** self.listings[len(history) - 1].backoff[node] if node >= 0 else 1.0
        words = "Not listed, and its context has no backoff weight, so the shorter one decides."
        if weight != 1:
            words = f"Not listed: it backs off to the shorter context, with weight {weight:.3g}."
        return Term(weight, "β(h)", "backoff weight of this context"), words

    def state(self) -> State:
        described = {
            "words": self.vocabulary.words,
            "unknown": self.vocabulary.unknown is not None,
            "order": self.order,
            "notes": self.file_notes,
            "tokenizer": list(comments_on(self.tokenizer, self.layout)),
        }
        state = {"description": np.frombuffer(json.dumps(described).encode(), np.uint8)}
        return state | {
            f"{name}.{listing.order}": getattr(listing, name)
            for listing in self.listings
            for name in ("keys", "probability", "backoff")
        }


def restore_arpa(state: State) -> ArpaModel:
    """The model whose `state()` this is."""
    damaged = InputError("The saved ARPA model is damaged.")
    try:
        described = json.loads(state["description"].tobytes())
        vocabulary = Vocabulary(map(str, described["words"]), bool(described["unknown"]))
        listings = [
            Listing(
                order=n,
                width=vocabulary.outside + 1,
                keys=state[f"keys.{n}"],
                probability=state[f"probability.{n}"],
                backoff=state[f"backoff.{n}"],
            )
            for n in range(1, described["order"] + 1)
        ]
        if len(listings[0]) != vocabulary.start + 1 or not are_sound(listings, vocabulary):
            raise damaged
        tokenizer, layout = tokens_of(vocabulary, list(map(str, described.get("tokenizer", ()))))
        return ArpaModel(tokenizer, layout, listings, list(map(str, described["notes"])))
    except (LookupError, TypeError, ValueError):
        raise damaged from None
