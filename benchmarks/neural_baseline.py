"""The network that a course has students write, for the trainer to be timed against.

Four words of context, embeddings of 60, one tanh layer of 100, a full softmax, Adam at 1e-3,
batches of 256, float32.
"""

from __future__ import annotations

import torch
from torch import nn

from lmstudio.models.training.windows import padded
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

CONTEXT, EMBEDDING, HIDDEN, BATCH = 4, 60, 100, 256


class Baseline:
    def __init__(self, dataset: Dataset) -> None:
        torch.manual_seed(0)
        self.symbols = len(dataset.vocabulary)
        self.network = nn.Sequential(
            nn.Embedding(self.symbols + 1, EMBEDDING),
            nn.Flatten(),
            nn.Linear(CONTEXT * EMBEDDING, HIDDEN),
            nn.Tanh(),
            nn.Linear(HIDDEN, self.symbols),
        )
        self.optimiser = torch.optim.Adam(self.network.parameters(), lr=1e-3)
        self.examples = self._ngrams(dataset.train)

    def train_one_epoch(self) -> None:
        for batch in torch.split(self.examples[torch.randperm(len(self.examples))], BATCH):
            self.optimiser.zero_grad()
            torch.autograd.backward(self._loss(batch))
            self.optimiser.step()

    @torch.no_grad()
    def cross_entropy(self, sentences: Sentences) -> float:
        batches = torch.split(self._ngrams(sentences), BATCH)
        return sum(self._loss(batch).item() * len(batch) for batch in batches) / len(sentences.ids)

    def _loss(self, batch: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(self.network(batch[:, :-1]), batch[:, -1])

    def _ngrams(self, sentences: Sentences) -> torch.Tensor:
        stream, places = map(torch.from_numpy, padded(sentences, CONTEXT, self.symbols))
        return stream[places[:, None] + torch.arange(-CONTEXT, 1)].long()
