"""Which sentences are held out, for validation and for the test.

Sentences of one document share its topic, its names and often its very words. A model that has
trained on their neighbours looks better than it is, and a classifier needs only to recognise the
document. So by default what is held out is text that the model has not been near.
"""

from __future__ import annotations

import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmstudio.arrays import Ints, offsets_of
from lmstudio.errors import InputError
from lmstudio.text.corpus import PARTS, Corpus
from lmstudio.text.normalising import normalise

TRAIN, VALID, TEST = range(3)
#: A text with fewer sentences is used whole: a held-out part of one or two would say nothing.
FEWEST_SENTENCES = 20
#: With fewer documents, a tenth of them would be a single one.
FEWEST_DOCUMENTS = 20
#: Documents that agree for this long are copies, whatever follows.
_SENTENCES_COMPARED = 20
_MOST_SHUFFLED_AT_ONCE = 1_000_000
_SPACING_AND_PUNCTUATION = (string.whitespace + string.punctuation).encode()
#: What a split can come to, in words that follow "Held out:".
HELD_OUT = {
    "documents": "whole documents",
    "contiguous": "the end of each text",
    "random": "random sentences",
    "given": "the files that were given",
    "whole": "nothing",
}


def _with_copies(
    items: Iterable[tuple[int, str | None, Sequence[str]]],
) -> dict[str | None, list[list[int]]]:
    """Each label's groups of numbers, from items that have a number, a label and sentences.

    Items that are the same, letter case, spacing and punctuation aside, form one group.
    """
    copies: dict[bytes, list[int]] = {}
    groups: dict[str | None, list[list[int]]] = defaultdict(list)
    for number, label, sentences in items:
        text = "".join(map(normalise, sentences[:_SENTENCES_COMPARED])).casefold()
        letters = text.encode(errors="replace").translate(None, _SPACING_AND_PUNCTUATION)
        group = copies.setdefault(letters or text.encode(), [])
        if not group:
            groups[label].append(group)
        group.append(number)
    return groups


def _permutation(count: int, seed: int) -> Ints:
    """RandomState's stream is frozen, so a saved seed gives the same split in every numpy."""
    frozen = np.random.RandomState(seed)
    if count <= _MOST_SHUFFLED_AT_ONCE:
        return frozen.permutation(count)
    # A Generator draws the same numbers, and lets the window's thread run meanwhile.
    bits = np.random.MT19937()
    bits.state = frozen.get_state(legacy=False)  # type: ignore[assignment]
    return np.random.Generator(bits).permutation(count)


@dataclass(frozen=True)
class Splitting:
    """A corpus in sentences, or in stretches, and the shares of it to hold out."""

    corpus: Corpus
    texts: Sequence[str]
    #: The document of each of `texts`, in reading order.
    documents: Ints
    #: "lines", "prose" or, for running text, "none".
    layout: str
    valid_share: float
    test_share: float
    seed: int

    def parts(self, wanted: str) -> tuple[str, Ints]:
        """The key of `HELD_OUT` that `wanted` comes to, and the part of each sentence."""
        if any(document.part for document in self.corpus.documents):
            given = [PARTS.index(document.part or "train") for document in self.corpus.documents]
            return "given", np.array(given)[self.documents]
        if len(self.texts) < FEWEST_SENTENCES or not (self.valid_share or self.test_share):
            return "whole", np.full(len(self.texts), TRAIN)
        if wanted == "documents" or (wanted == "auto" and self._has_many_documents()):
            return "documents", self._whole_documents()
        if wanted == "contiguous" or (wanted == "auto" and self.layout != "lines"):
            return "contiguous", self._last_stretches()
        if wanted == "auto" and len(self._by_label) > 1:
            return "random", self._random_within_labels()
        return "random", self._random(len(self.texts))

    @cached_property
    def _offsets(self) -> list[int]:
        """Document d is `texts[offsets[d]:offsets[d + 1]]`."""
        lengths = np.bincount(self.documents, minlength=len(self.corpus.documents))
        offsets: list[int] = offsets_of(lengths).tolist()
        return offsets

    @cached_property
    def _by_label(self) -> dict[str | None, list[int]]:
        """The documents of each label, less those with no sentence."""
        found, offsets = defaultdict(list), self._offsets
        for number, document in enumerate(self.corpus.documents):
            if offsets[number] < offsets[number + 1]:
                found[document.label].append(number)
        return found

    def _has_many_documents(self) -> bool:
        sizes = [len(documents) for documents in self._by_label.values()]
        # With a file for each language, holding out a file would hold out its language.
        most_labels_have_one = sizes.count(1) > len(sizes) / 2
        return sum(sizes) >= FEWEST_DOCUMENTS and not most_labels_have_one

    def _random(self, count: int) -> Ints:
        parts = np.full(count, TRAIN)
        shuffled = _permutation(count, self.seed)
        parts[shuffled[: round(count * self.valid_share)]] = VALID
        parts[shuffled[count - round(count * self.test_share) :]] = TEST
        return parts

    def _random_within_labels(self) -> Ints:
        groups = _with_copies(
            (number, label, [self.texts[number]])
            for label, documents in self._by_label.items()
            for document in documents
            for number in range(*self._offsets[document : document + 2])
        )
        return self._deal(groups, len(self.texts))

    def _whole_documents(self) -> Ints:
        groups = _with_copies(
            (number, document.label, sentences)
            for number, document in enumerate(self.corpus.documents)
            if (sentences := self.texts[self._offsets[number] : self._offsets[number + 1]])
        )
        parts = self._deal(groups, len(self.corpus.documents))
        if not parts.any():
            raise InputError(
                f"{self.corpus.name} has too few different documents to hold any out whole. "
                "Choose the contiguous or the random split."
            )
        return parts[self.documents]

    def _deal(self, groups_by_label: dict[str | None, list[list[int]]], count: int) -> Ints:
        """The part of each of `count` items. A group stays together; each label keeps its share."""
        random, parts = np.random.RandomState(self.seed), np.full(count, TRAIN)
        shares = {VALID: self.valid_share, TEST: self.test_share}
        # What rounding leaves over for one label is made up by the next.
        owed, dealt = dict.fromkeys(shares, 0.0), Counter[int]()
        spare: list[list[int]] = []
        for groups in groups_by_label.values():
            # The first group always stays, so that every label has training text.
            waiting = [groups[i] for i in random.permutation(len(groups))[1:].tolist()]
            size = sum(map(len, groups))
            for part, share in shares.items():
                owed[part] += share * size
                too_large, taken = [], []
                while waiting and owed[part] >= 0.5:
                    group = waiting.pop()
                    if len(group) > 2 * owed[part]:
                        too_large.append(group)
                    else:
                        taken += group
                        owed[part] -= len(group)
                        dealt[part] += 1
                parts[taken] = part
                waiting += too_large
            spare += waiting
        for part in (TEST, VALID):
            if shares[part] and not dealt[part] and spare:
                spare.sort(key=len, reverse=True)
                parts[spare.pop()] = part
        return parts

    def _last_stretches(self) -> Ints:
        """Each text is read as training, then validation, then test."""
        parts = np.full(len(self.texts), TRAIN)
        sizes = np.ones(len(self.texts), np.int64)
        if self.layout == "none":
            sizes = np.fromiter(map(len, self.texts), np.int64)
        for sentences in self._long_texts():
            ends = np.cumsum(sizes[sentences])
            # How far through the text the middle of each sentence lies, from 0 to 1.
            middles = (ends - sizes[sentences] / 2) / ends[-1]
            middles[0] = 0  # The first sentence always stays.
            parts[sentences[middles > 1 - self.test_share - self.valid_share]] = VALID
            parts[sentences[middles > 1 - self.test_share]] = TEST
        return parts

    def _long_texts(self) -> list[Ints]:
        """The sentences of each document. A label's short documents count as one text."""
        texts: list[Ints] = []
        for documents in self._by_label.values():
            short: list[int] = []
            for document in documents:
                first, last = self._offsets[document : document + 2]
                if last - first >= FEWEST_SENTENCES:
                    texts.append(np.arange(first, last))
                else:
                    short += range(first, last)
            if short:
                texts.append(np.array(short))
        return texts
