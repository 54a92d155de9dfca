"""The exact softmax of `maxent` for a whole text, without a sum over the vocabulary per token.

Apply the templates one at a time. With none, every word scores exp(0) and Z is V. A template
changes the scores of only those words that have a feature in its row, so

    Z after = Z before + Σ over those words (score after - score before)

and contexts that agree in their rows so far share all of that work. They form a tree, with a level
for each template. With n-grams alone, the tree has one term for each feature.
"""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from lmstudio.arrays import Floats, Ints, ranges
from lmstudio.errors import InputError
from lmstudio.memory import require_memory
from lmstudio.models.maxent.feature_table import FeatureTable
from lmstudio.models.maxent.templates import TOO_MANY_FEATURES
from lmstudio.models.ngram.counts import group
from lmstudio.models.training.device import add_at
from lmstudio.progress import Progress
from lmstudio.text.encoded import Sentences

#: What a term takes during a step.
BYTES_PER_TERM = 60
MOST_TERMS = 100_000_000


@dataclass(frozen=True)
class _Level:
    #: For each node, its node in the level above.
    parents: Tensor
    #: Where this level's terms lie among all the terms.
    terms: slice
    #: For each term: its node, its feature, and the term that held its word's score before.
    nodes: Tensor
    features: Tensor
    before: Tensor

    def to(self, where: torch.device) -> _Level:
        per_term = (indices.to(where) for indices in (self.nodes, self.features, self.before))
        return _Level(self.parents.to(where), self.terms, *per_term)


class ContextTree:
    """A term is the score of one word at one node. Term 0 is exp(0), which every word starts at."""

    def __init__(
        self,
        table: FeatureTable,
        sentences: Sentences,
        progress: Progress,
        most_terms: int = MOST_TERMS,
    ) -> None:
        self._symbols, self._terms = table.symbols, 1
        self._levels: list[_Level] = []
        keys: list[Ints] = []
        outline, at = _outline(table, sentences, progress, most_terms)
        while outline:
            progress.check()
            parents, rows = outline.pop(0)
            sizes = table.sizes[rows]
            terms = slice(self._terms, self._terms + int(sizes.sum()))
            features = ranges(table.starts[rows], sizes)
            nodes, words = np.repeat(np.arange(len(sizes)), sizes), table.words[features]
            before = self._latest(keys, parents[nodes], words)
            self._levels.append(
                _Level(_index(parents), terms, *map(_index, (nodes, features, before)))
            )
            keys.append(nodes * self._symbols + words)
            self._terms = terms.stop
        self._leaves = _index(at)
        self._tokens_at = torch.from_numpy(np.bincount(at))
        self._true = _index(self._latest(keys, at, np.minimum(sentences.ids, self._symbols - 1)))

    def _latest(self, keys: list[Ints], nodes: Ints, words: Ints) -> Ints:
        """For words at nodes of the last level so far: the nearest term at or above the node."""
        terms, waiting = np.zeros(len(words), np.int32), np.arange(len(words))
        for level, known in zip(self._levels[::-1], keys[::-1], strict=True):
            if len(known):
                wanted = nodes.astype(np.int64) * self._symbols + words[waiting]
                place = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
                found = known[place] == wanted
                terms[waiting[found]] = level.terms.start + place[found]
                waiting, nodes = waiting[~found], nodes[~found]
            nodes = level.parents.numpy()[nodes]
        return terms

    def to(self, where: torch.device) -> Self:
        """The same tree, for weights that are on this device."""
        moved = copy.copy(self)
        moved._levels = [level.to(where) for level in self._levels]
        moved._leaves, moved._true = self._leaves.to(where), self._true.to(where)
        moved._tokens_at = self._tokens_at.to(where)
        return moved

    def _forward(self, theta: Tensor) -> tuple[Tensor, list[Tensor], Tensor]:
        """Every term's score, how much each changed its word's score, and Z at each leaf."""
        # Z is a sum of differences, which single precision would cancel away.
        scores, changes = theta.new_ones(self._terms, dtype=torch.float64), []
        z = scores.new_full((1,), self._symbols)
        for level in self._levels:
            before = scores.index_select(0, level.before)
            factors = theta.index_select(0, level.features).double().exp_()
            after = torch.mul(before, factors, out=scores[level.terms])
            changes.append(torch.sub(after, before, out=before))
            z = add_at(z.index_select(0, level.parents), level.nodes, changes[-1])
        return scores, changes, z

    def log_probs(self, theta: Tensor) -> Floats:
        scores, _, z = self._forward(theta)
        return (scores[self._true] / z[self._leaves]).log().cpu().numpy()

    def expected_counts(self, theta: Tensor) -> Tensor:
        """The derivative of Σ log Z by each weight, passed back up the tree by the chain rule."""
        scores, changes, z = self._forward(theta)
        expected, from_below = torch.zeros_like(theta), torch.zeros_like(scores)
        # For each node, the sum of 1/Z over the tokens under it.
        reach = self._tokens_at / z
        nodes_above = [1, *(len(level.parents) for level in self._levels[:-1])]
        upwards = zip(self._levels[::-1], changes[::-1], nodes_above[::-1], strict=True)
        for level, change, above in upwards:
            here, below = reach.index_select(0, level.nodes), from_below[level.terms]
            mass = torch.addcmul(below, here, scores[level.terms])
            add_at(expected, level.features, mass.float())
            add_at(from_below, level.before, change.mul_(here).add_(below))
            reach = add_at(reach.new_zeros(above), level.parents, reach)
        return expected


def _outline(
    table: FeatureTable, sentences: Sentences, progress: Progress, most_terms: int
) -> tuple[list[tuple[Ints, Ints]], Ints]:
    """For each level, its nodes' parents and rows. Then each token's node in the last level.

    That is enough to count the terms, and so to refuse too many before any takes memory.
    """
    levels, terms = [], 0
    at: Ints = np.zeros(len(sentences.ids), np.int32)
    for rows in table.look_up(sentences):
        progress.check()
        _, below, example = group(at.astype(np.int64) * len(table.sizes) + (rows + 1))
        levels.append((at[example], rows[example]))
        terms += int(table.sizes[rows[example]].sum())
        at = below
    if terms > most_terms:
        raise InputError(
            f"These templates would take about {terms * BYTES_PER_TERM / 1e9:,.1f} GB of memory, "
            f"and the limit for this text is {most_terms * BYTES_PER_TERM / 1e9:,.1f} GB. "
            f"{TOO_MANY_FEATURES}"
        )
    require_memory(terms * BYTES_PER_TERM, TOO_MANY_FEATURES)
    return levels, at


def _index(numbers: Ints) -> Tensor:
    return torch.from_numpy(numbers.astype(np.int64, copy=False))
