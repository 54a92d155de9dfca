"""Byte-pair encoding, merge by merge: which pair won each time, and what it beat."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

from lmstudio.progress import SILENT, Progress
from lmstudio.text import bpe
from lmstudio.text.dataset import Dataset
from lmstudio.text.tokenizers import SubwordTokenizer

#: The history stops here. Later merges are rare pairs, and show nothing new.
MOST_MERGES = 1000
_RIVALS, _EXAMPLES = 8, 8


@dataclass(frozen=True)
class Merge:
    #: The commonest pairs just before this merge, with their counts. The first is merged.
    leaders: tuple[tuple[bpe.Pair, int], ...]
    #: The commonest words that held the pair, as they were cut then, with their counts.
    words: tuple[tuple[bpe.Symbols, int], ...]

    @property
    def pair(self) -> bpe.Pair:
        return self.leaders[0][0]


@dataclass(frozen=True, eq=False)
class MergeHistory:
    #: With the dataset's own rules of letter case, and no merges.
    unmerged: SubwordTokenizer
    merges: tuple[Merge, ...]
    #: Before any merge and after each: the distinct symbols, and the tokens of the training text.
    symbols: tuple[int, ...]
    tokens: tuple[int, ...]
    #: Whether it stops because no pair is left that occurs twice.
    is_complete: bool

    def tokenizer(self, merges: int) -> SubwordTokenizer:
        """The tokenizer as it is after so many merges."""
        return replace(self.unmerged, merges=tuple(merge.pair for merge in self.merges[:merges]))


def merge_history(dataset: Dataset, progress: Progress = SILENT) -> MergeHistory:
    """The merges that `bpe:N` learns from this training text, whatever the dataset's tokens are."""
    own = dataset.tokenizer
    unmerged = SubwordTokenizer("bpe", own.lowercase, own.running, own.language)
    texts = (unmerged.fold(unmerged.normalise(text)) for text in dataset.train.stretches.texts)
    alphabet, pairs = bpe.first_pairs(texts, progress)
    merges, symbols = list[Merge](), set(alphabet)
    sizes, tokens = [len(symbols)], [pairs.tokens]
    while len(merges) < MOST_MERGES and (leaders := pairs.leaders(_RIVALS)):
        progress.report(len(merges) / MOST_MERGES, "Merging pairs")
        best = leaders[0][0]
        examples = tuple(itertools.islice(pairs.words_with(best), _EXAMPLES))
        merges.append(Merge(leaders, examples))
        pairs.merge(best)
        symbols.add("".join(best))
        sizes.append(len(symbols))
        tokens.append(pairs.tokens)
    is_complete = not pairs.leaders(1)
    return MergeHistory(unmerged, tuple(merges), tuple(sizes), tuple(tokens), is_complete)
