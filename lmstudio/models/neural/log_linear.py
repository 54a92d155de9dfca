"""The maximum-entropy model: p(w|h) = softmax_w Σ θ_f, over the features f that fire for h and w.

The gradient of the loss at a weight is its feature's expected count less its observed count, plus
l2 · θ_f. So without L2, training ends where the two counts are equal.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lmstudio.arrays import Floats, Ints, offsets_of
from lmstudio.models.base import Context
from lmstudio.models.capabilities import Feature, FeatureCounts
from lmstudio.models.explanation import Step
from lmstudio.models.neural import chance, windows
from lmstudio.models.neural.device import CPU, Device
from lmstudio.models.neural.feature_table import FeatureTable
from lmstudio.models.neural.learner import Learner, SparseGradient, Weights
from lmstudio.models.neural.run import Run
from lmstudio.models.neural.templates import Keys
from lmstudio.models.neural.trained import TrainedModel
from lmstudio.models.terms import ZERO, Term
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

#: An expected count is summed over at most this many of its context's occurrences.
_MOST_OCCURRENCES = 1500


class Block:
    """One template's share of the logits: tokens by candidate words.

    Common contexts have thousands of features, and come up many times in a batch. So each distinct
    context is laid out once, and then copied to its tokens.
    """

    def __init__(self, table: FeatureTable, rows: Ints, columns: Ints | None, width: int) -> None:
        """`columns` gives each word's column, or -1. None means all the words, in order."""
        distinct, back = np.unique(rows, return_inverse=True)
        features, sizes = table.features_of(distinct)
        column = table.words.take(features)
        if columns is not None:
            column = columns.take(column)
            drawn = np.flatnonzero(column >= 0)
            features, column = features.take(drawn), column.take(drawn)
            sizes = np.diff(np.searchsorted(drawn, offsets_of(sizes)))
        # Contexts with no feature here, which are most of the long ones, need no line at all.
        used = sizes > 0
        tokens = np.flatnonzero(used[back])
        self.features = torch.from_numpy(features)
        self._cells = torch.from_numpy(
            np.repeat(np.arange(used.sum()) * width, sizes[used]) + column
        )
        self._tokens = None if len(tokens) == len(rows) else torch.from_numpy(tokens)
        self._lines = torch.from_numpy((np.cumsum(used) - 1)[back[tokens]])
        self._shape = (int(used.sum()), width)

    def add_to(self, logits: Tensor, theta: Tensor) -> None:
        lines = torch.zeros(self._shape)
        lines.view(-1).index_copy_(0, self._cells, theta.index_select(0, self.features))
        if self._tokens is None:
            logits += lines if len(lines) == 1 else lines.index_select(0, self._lines)
        else:
            logits.index_add_(0, self._tokens, lines.index_select(0, self._lines))

    def expected(self, probabilities: Tensor) -> Tensor:
        """For each of `features`, the sum of its word's probability over its context's tokens."""
        if self._tokens is not None:
            probabilities = probabilities.index_select(0, self._tokens)
        lines = torch.zeros(self._shape).index_add_(0, self._lines, probabilities)
        return lines.view(-1).index_select(0, self._cells)


class LogLinear(Learner):
    optimiser = "adagrad"

    def __init__(self, settings: Any, dataset: Dataset, progress: Progress) -> None:
        super().__init__(settings, dataset)
        self.table = FeatureTable(Keys(settings, dataset), dataset.train, self.symbols, progress)
        self.shapes = {"theta": (len(self.table),)}
        if settings.label and not dataset.labels:
            self.notes = ("This text has no labels, so the model does not condition on any.",)

    def device(self) -> Device:
        # The work is looking features up, and a GPU would only wait for it.
        return CPU

    def initial_weights(self) -> Weights:
        """The unigram model, in which an unseen word, with its weight of 0, counts as half."""
        theta, unigrams = torch.zeros(len(self.table)), self.table.span(0)
        theta[unigrams] = torch.from_numpy(np.log(2.0 * self.table.observed[unigrams]))
        return {"theta": theta}

    def exact_log_probs(self, theta: Tensor, rows: Ints) -> Iterator[tuple[slice, Tensor]]:
        """Piece by piece, the log-probability of every word after each of these contexts."""
        size = int(np.clip(2**20 // self.symbols, 8, 4096))
        for first in range(0, rows.shape[1], size):
            piece = rows[:, first : first + size]
            logits = torch.zeros(piece.shape[1], self.symbols)
            for template_rows in piece:
                Block(self.table, template_rows, None, self.symbols).add_to(logits, theta)
            yield slice(first, first + size), logits.log_softmax(1)

    def log_probs(self, weights: Weights, sentences: Sentences, progress: Progress) -> Floats:
        rows = self.table.look_up(sentences)
        # Tokens that follow the same word share the most work, so they go in the same piece.
        order = np.argsort(rows[min(1, len(rows) - 1)], kind="stable")
        words = np.minimum(sentences.ids, self.symbols - 1)[order, None]
        log_probs = np.zeros(len(order))
        for piece, every in self.exact_log_probs(weights["theta"], rows[:, order]):
            progress.report(piece.start / len(order), "Scoring")
            log_probs[order[piece]] = np.take_along_axis(every.numpy(), words[piece], 1).ravel()
        return log_probs

    def objective(self, device: Device) -> _Counting:
        return _Counting(self)

    def model(self, weights: Weights, run: Run) -> MaxentModel:
        return MaxentModel(self, weights, run)


class _Counting:
    """Expected less observed counts, on a batch of tokens."""

    def __init__(self, learner: LogLinear) -> None:
        self.learner, self.table, self.settings = learner, learner.table, learner.settings
        count, batch_size = len(learner.dataset.train.ids), self.settings.batch_size
        self._order = chance.Shuffled(count, batch_size, self.settings.seed, CPU.where)
        self.steps_per_epoch = self._order.steps_per_epoch
        self._candidates = None
        if learner.samples_words:
            self._candidates = chance.Candidates(learner.counts, self.settings.negatives, CPU.where)
        self._sums = torch.zeros(len(self.table))

    def gradients(self, weights: Weights, step: int) -> dict[str, SparseGradient]:
        theta, tokens = weights["theta"], self._order.batch(step).numpy()
        fired, targets = self.table.fired[:, tokens], self.learner.dataset.train.ids[tokens]
        columns, offsets = self._rivals(step)
        blocks = [Block(self.table, rows, columns, len(offsets)) for rows in self.table.rows[fired]]

        # The true word is set apart from its rivals, because it may not be among those drawn.
        rivals = offsets.repeat(len(tokens), 1)
        for block in blocks:
            block.add_to(rivals, theta)
        own = targets if columns is None else columns[targets]
        rivals.numpy()[np.flatnonzero(own >= 0), own[own >= 0]] = -1e4
        true = torch.from_numpy((theta.numpy()[fired] * (fired >= 0)).sum(0))
        log_z = torch.logaddexp(rivals.logsumexp(1), true)
        probabilities, shortfall = rivals.sub_(log_z[:, None]).exp_(), 1 - (true - log_z).exp()

        # Each occurrence of a feature carries an equal share of its weight's penalty.
        seen = torch.from_numpy(fired[fired >= 0]).long()
        penalty = self.settings.l2 * theta[seen] / torch.from_numpy(self.table.observed[seen])
        observed = shortfall[np.nonzero(fired >= 0)[1]]
        places = torch.cat([seen, *(block.features for block in blocks)])
        parts = torch.cat([penalty - observed, *(b.expected(probabilities) for b in blocks)])
        values = self._sums.index_add_(0, places, parts).index_select(0, places)
        self._sums.index_fill_(0, places, 0)
        return {"theta": SparseGradient(places, values)}

    def _rivals(self, step: int) -> tuple[Ints | None, Tensor]:
        """Each word's column in this step's logits, and what to add to each column."""
        if self._candidates is None:
            return None, torch.zeros(self.learner.symbols)
        drawn = self._candidates.draw(chance.for_step(self.settings.seed, step))
        columns = np.full(self.learner.symbols, -1, np.int32)
        columns[drawn.numpy()] = np.arange(len(drawn))
        return columns, -self._candidates.log_chances[drawn]


class MaxentModel(TrainedModel):
    learner: LogLinear
    learns_features = False

    def __init__(self, learner: LogLinear, weights: Weights, run: Run) -> None:
        super().__init__(learner, weights, run)
        self.table, self.labels = learner.table, learner.table.keys.labels
        self._theta = weights["theta"].numpy()

    def _recent(self, context: Context) -> tuple[int, ...]:
        return windows.last(context.ids, self.table.keys.length, self.vocabulary.start)

    def _spans(self, context: Context) -> list[slice]:
        """For each template, the features that could fire after this context."""
        ids = np.array([*self._recent(context), 0], np.int32)
        sentence = Sentences(ids, np.array([0, len(ids)]), [""], [context.label])
        return [self.table.span(row) for row in self.table.look_up(sentence)[:, -1]]

    def logits(self, context: Context) -> Floats:
        logits = np.zeros(len(self.vocabulary))
        for span in self._spans(context):
            logits[self.table.words[span]] += self._theta[span]
        return logits

    def features(self, context: Context, word: int) -> tuple[Feature, ...]:
        spelled, features = self.vocabulary.spell(self._recent(context)), []
        for template, span in zip(self.table.keys.templates, self._spans(context), strict=True):
            if template.labelled and context.label not in self.labels:
                continue
            found = np.flatnonzero(self.table.words[span] == word)
            index = int(span.start + found[0]) if len(found) else None
            weight = None if index is None else float(self._theta[index])
            description = template.describe(spelled, context.label)
            features.append(Feature(template.name, description, 1.0, weight, index))
        return tuple(features)

    def feature_counts(self, indices: Ints, progress: Progress = SILENT) -> FeatureCounts:
        table, expected, exact = self.table, np.zeros(len(indices)), np.ones(len(indices), bool)
        for row in np.unique(table.rows[indices]):
            asked, span = table.rows[indices] == row, table.span(row)
            fired = table.fired[table.template_of(row)]
            tokens = np.flatnonzero((fired >= span.start) & (fired < span.stop))
            sample = tokens[:: -(-len(tokens) // _MOST_OCCURRENCES)]
            rows = table.rows[table.fired[:, sample]]
            for _, every in self.learner.exact_log_probs(self.weights["theta"], rows):
                progress.check()
                expected[asked] += np.exp(every.numpy()[:, table.words[indices[asked]]]).sum(0)
            expected[asked] *= len(tokens) / len(sample)
            exact[asked] = len(sample) == len(tokens)
        return FeatureCounts(table.observed[indices].astype(float), expected, tuple(exact.tolist()))

    def _logit_step(self, context: Context, word: int) -> Step:
        features, total = self.features(context, word), ZERO
        weighted = [feature for feature in features if feature.weight is not None]
        for number, feature in enumerate(weighted, 1):
            meaning = f"the weight of the {feature.template} feature: {feature.description}"
            total = total + Term(feature.weight, f"θ_{number}", meaning)
        if len(weighted) < 2:
            total = total + Term(0.0, "θ_unseen", "features never seen with this word add nothing")
        words = (
            f"Of the {len(features)} features of this context, training saw {len(weighted)} with "
            "this word. Its logit is the sum of their weights."
        )
        return Step("logit", total.named("z_w", "the word's logit"), words)
