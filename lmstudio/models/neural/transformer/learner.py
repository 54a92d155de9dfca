"""How a transformer starts, is fed during training, and scores a text."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor

from lmstudio.arrays import Ints
from lmstudio.models.neural.learners import NetworkLearner
from lmstudio.models.neural.network import Network
from lmstudio.models.neural.transformer.batches import ContextBatches
from lmstudio.models.neural.transformer.network import Transformer
from lmstudio.models.neural.transformer.settings import TransformerConfig
from lmstudio.models.neural.transformer.windows import scoring_windows
from lmstudio.models.training import randomness, windows
from lmstudio.models.training.optimiser import Weights
from lmstudio.models.transformer_pass import Ablation
from lmstudio.text.encoded import Sentences

#: Scoring reads about so many tokens at a time, which keeps them in the processor's cache.
_TOKENS_PER_PIECE = 1024
_MOST_SHAPES_ON_MPS = 8


class TransformerLearner(NetworkLearner):
    config: TransformerConfig
    clips = True
    # Its windows overlap by half, so it reads a long text twice over to score it.
    probe_tokens = 3000
    ablation = Ablation()

    def network(self) -> Transformer:
        return Transformer(self.config, self.ablation)

    def suits_mps(self) -> bool:
        """Only where its windows have few lengths, as in running text."""
        lengths = np.minimum(self.dataset.train.lengths, self.config.context)
        return len(np.unique(lengths)) <= _MOST_SHAPES_ON_MPS

    def without(self, ablation: Ablation) -> Self:
        ablation.check(self.config.architecture)
        ablated = copy.copy(self)
        ablated.ablation = ablation
        return ablated

    def initial_weights(self) -> Weights:
        """Each part's last matrix is zeros, so the untrained stack hands the embeddings on."""
        generator, width = randomness.for_weights(self.settings.seed), self.config.embedding
        weights = {}
        for name, shape in self.shapes.items():
            if name.endswith("output.weight"):
                weights[name] = torch.zeros(shape)
            elif name.endswith("_shift"):
                weights[name] = torch.full(shape, 0.5)
            elif name == "embedding.weight" and self.config.tied:
                # Any larger, and it would begin by predicting the very token that it has read.
                weights[name] = torch.randn(shape, generator=generator) * min(2 / width, 0.1)
            else:
                weights[name] = torch.randn(shape, generator=generator) * width**-0.5
        return weights | {"output.bias": self.unigram_logits()}

    def numbers_per_target(self) -> int:
        config = self.config
        attention = 6 * config.heads * config.head_width
        return sum(4 * config.embedding + attention + 2 * units for units in config.hidden) // 2

    def targets_per_step(self) -> int:
        """A batch holds at least one window."""
        window = min(self.config.context, int(self.dataset.train.lengths.max()))
        return max(super().targets_per_step(), window)

    def batches(self, size: int, where: torch.device) -> ContextBatches:
        train, context = self.dataset.train, self.config.context
        return ContextBatches(train, self.symbols, context, size, self.settings.seed, where)

    def sample_inputs(self, sentences: Sentences, tokens: int) -> Ints:
        """The beginnings of the longer sentences, side by side, so that none needs padding."""
        ids, places = windows.padded(sentences, 1, self.symbols)
        length = int(np.clip(np.median(sentences.lengths), 1, min(self.config.context, 32)))
        starts = sentences.offsets[:-1][sentences.lengths >= length][: tokens // length]
        read: Ints = ids[places[starts[:, None] + np.arange(length)] - 1]
        return read

    def features(self, network: Network, sentences: Sentences) -> Iterator[tuple[Ints, Tensor]]:
        ids, places = windows.padded(sentences, 1, self.symbols)
        where = network.output.bias.device
        for grid, scored in scoring_windows(sentences, self.config.context, _TOKENS_PER_PIECE):
            read = torch.from_numpy(ids[places[grid] - 1]).to(where)  # (batch, time)
            features, _ = network.features(network.embedding(read))
            yield grid[scored], features[torch.from_numpy(scored)]
