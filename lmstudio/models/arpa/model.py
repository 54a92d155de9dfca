"""A model that lists its probabilities instead of computing them from counts:

p(w|h) = the listed probability of (h, w)   if it is listed
       = β(h) · p(w|h')                     otherwise, with β(h) = 1 where none is listed
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.errors import InputError
from lmstudio.models.base import Context, Model, State
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.ngram.counts import Ngrams, node_of
from lmstudio.models.registry import ngram_name
from lmstudio.models.terms import Term
from lmstudio.progress import Progress
from lmstudio.text.encoded import Sentences
from lmstudio.text.tokenizers import make_tokenizer
from lmstudio.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Listing(Ngrams):
    """The n-grams of one order, with their figures in log10."""

    #: NaN for an n-gram that is not listed, and is here only as the context of a longer one.
    probability: Floats
    backoff: Floats

    @property
    def size(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.probability)))


class ArpaModel(Model):
    size_unit = "n-grams"
    order: int

    def __init__(
        self, vocabulary: Vocabulary, listings: Sequence[Listing], notes: Sequence[str] = ()
    ) -> None:
        # Splitting on white space could never yield a space: only a character model has one.
        tokenizer = make_tokenizer("char" if " " in vocabulary else "space")
        super().__init__(tokenizer.with_vocabulary(vocabulary), None)
        self.listings = tuple(listings)
        self.order = len(listings)
        self.notes = tuple(notes)
        self._unigrams = np.fmax(listings[0].probability, -np.inf)
        self._size = sum(listing.size for listing in listings)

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
            "notes": self.notes,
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
        model = ArpaModel(vocabulary, listings, list(map(str, described["notes"])))
    except (LookupError, TypeError, ValueError):
        raise damaged from None
    shapes = ({one.keys.shape, one.probability.shape, one.backoff.shape} for one in listings)
    if len(listings[0]) != vocabulary.start + 1 or any(len(shape) > 1 for shape in shapes):
        raise damaged
    return model
