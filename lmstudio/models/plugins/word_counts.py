"""The counts of a training text as a user's function sees them: by words, one at a time."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from lmstudio.models.ngram.counts import Counts
from lmstudio.models.plugins.guard import BadAnswer
from lmstudio.text.dataset import Dataset
from lmstudio.text.vocabulary import END, START, Vocabulary

Words = tuple[str, ...]
#: What is known of a context: its node, the count of each word after it, and their sum.
_Seen = tuple[int, dict[str, int], int]
_UNSEEN: _Seen = (-1, {}, 0)
#: Past this many remembered contexts, all are forgotten, which bounds the memory that they take.
_MOST_CONTEXTS = 300_000


def spellings(vocabulary: Vocabulary) -> Words:
    """A distinct string for each id, `start` and `outside` included."""
    words = ("\\" + word if word in (START, END) else word for word in vocabulary.words)
    return (*words, *vocabulary.symbols[len(vocabulary.words) :], START, "<a new word>")


class WordCounts:
    """The `counts` of `probability(word, context, counts)`. A context is a tuple of words."""

    def __init__(self, dataset: Dataset) -> None:
        self._counts = Counts.of(dataset)
        self._words = spellings(dataset.vocabulary)
        self._ids = {word: number for number, word in enumerate(self._words)}
        self._contexts: dict[Words, _Seen] = {}
        #: Every word that can be predicted, and how many there are.
        self.vocabulary = self._words[: len(dataset.vocabulary)]
        self.V = len(self.vocabulary)

    def count(self, context: Sequence[str], word: str) -> int:
        """How often the word followed the context."""
        return self._seen(context)[1].get(word, 0)

    def total(self, context: Sequence[str]) -> int:
        """How often any word followed the context."""
        return self._seen(context)[2]

    def distinct(self, context: Sequence[str]) -> int:
        """How many different words followed the context."""
        return len(self._seen(context)[1])

    def followers(self, context: Sequence[str]) -> Mapping[str, int]:
        """The count of each word that followed the context."""
        return MappingProxyType(self._seen(context)[1])

    def continuations(self, context: Sequence[str], word: str) -> int:
        """How many different words came before the context and the word.

        Nothing comes before `<s>`, so there it is the plain count, as in Kneser-Ney.
        """
        node = self._node(self._seen(context)[0], len(context) + 1, word)
        return int(self._counts.table(len(context) + 1, True).count[node]) if node >= 0 else 0

    def total_continuations(self, context: Sequence[str]) -> int:
        """The sum of `continuations` over all words."""
        order = len(context) + 1
        nodes = self._children(self._seen(context)[0], order)
        return int(self._counts.table(order, True).count[nodes].sum())

    def with_count(self, order: int, r: int) -> int:
        """How many different n-grams of this order were seen exactly r times, for r from 1."""
        if order < 1 or r < 1:
            raise BadAnswer("with_count takes an order and a count of at least 1.")
        return self._counts.table(order).n(r)

    def _seen(self, context: Sequence[str]) -> _Seen:
        try:
            return self._contexts[context]  # type: ignore[index]
        except (KeyError, TypeError):
            pass
        if isinstance(context, str):
            raise BadAnswer(f"a context is a tuple of words, such as ({context!r},), and is first.")
        context = tuple(context)
        if len(self._contexts) > _MOST_CONTEXTS:
            self._contexts = {}
        seen = self._contexts[context] = self._contexts.get(context) or self._look_up(context)
        return seen

    def _look_up(self, context: Words) -> _Seen:
        node = self._node(self._seen(context[:-1])[0], len(context), context[-1]) if context else 0
        if node < 0:
            return _UNSEEN
        level = self._counts.level(len(context) + 1)
        nodes, first_key = self._children(node, level.order), node * level.width
        pairs = zip(level.keys[nodes].tolist(), level.count[nodes].tolist(), strict=True)
        followers = {self._words[key - first_key]: count for key, count in pairs if count}
        return node, followers, sum(followers.values())

    # numpy's own search hands the interpreter to another thread each time, and so is far slower.

    def _node(self, parent: int, order: int, word: str) -> int:
        if parent < 0 or word not in self._ids:
            return -1
        level = self._counts.level(order)
        keys, key = level.keys.data, parent * level.width + self._ids[word]
        node = bisect_left(keys, key)
        return node if node < len(keys) and keys[node] == key else -1

    def _children(self, parent: int, order: int) -> slice:
        level = self._counts.level(order)
        keys, lowest = level.keys.data, parent * level.width
        return slice(bisect_left(keys, lowest), bisect_left(keys, lowest + level.width))
