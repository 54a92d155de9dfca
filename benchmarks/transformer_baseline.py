"""The plain GPT that many learners run first, at nanoGPT's settings for a CPU.

Four pre-norm layers of four heads, width 128, GELU, no biases, learned positions, tied embeddings,
context 64, batches of 12, no dropout, float32. AdamW takes 2,000 steps, with 100 of warm-up to 1e-3
and a cosine to 1e-4. Gradients are clipped to 1.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmstudio.models.neural.transformer.windows import scoring_windows
from lmstudio.models.training.windows import padded
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

LAYERS, HEADS, WIDTH, CONTEXT, BATCH = 4, 4, 128, 64, 12
STEPS, WARM_UP, PEAK_RATE, LAST_RATE = 2000, 100, 1e-3, 1e-4


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH, bias=False)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.joined = nn.Linear(WIDTH, WIDTH, bias=False)
        self.feedforward = nn.Sequential(
            nn.LayerNorm(WIDTH, bias=False),
            nn.Linear(WIDTH, 4 * WIDTH, bias=False),
            nn.GELU(),
            nn.Linear(4 * WIDTH, WIDTH, bias=False),
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = self.qkv(self.norm(x)).split(WIDTH, -1)
        q, k, v = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts)
        heads = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.joined(heads.transpose(1, 2).flatten(2))
        added: Tensor = self.feedforward(x)
        return x + added


class PlainGpt(nn.Module):
    def __init__(self, dataset: Dataset, device: str = "cpu") -> None:
        super().__init__()
        torch.manual_seed(0)
        self.start = len(dataset.vocabulary)
        self.text = torch.from_numpy(padded(dataset.train, 1, self.start)[0]).long()
        self.tokens = nn.Embedding(self.start + 1, WIDTH)
        self.positions = nn.Embedding(CONTEXT, WIDTH)
        blocks = [Block() for _ in range(LAYERS)]
        self.stack = nn.Sequential(*blocks, nn.LayerNorm(WIDTH, bias=False))
        for name, weight in self.named_parameters():
            if weight.dim() == 2:
                # As in GPT-2, what adds to the residual stream starts smaller in a deeper stack.
                adds = name.endswith(("joined.weight", "feedforward.3.weight"))
                nn.init.normal_(weight, std=0.02 / math.sqrt(2 * LAYERS) if adds else 0.02)
        self.to(device)
        self.device = device
        groups = [
            {"params": [p for p in self.parameters() if p.dim() == 2], "weight_decay": 0.1},
            {"params": [p for p in self.parameters() if p.dim() == 1], "weight_decay": 0.0},
        ]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99))

    def forward(self, ids: Tensor) -> Tensor:
        x = self.tokens(ids) + self.positions.weight[: ids.shape[1]]
        return functional.linear(self.stack(x), self.tokens.weight[:-1])

    def fit(self, steps: int = STEPS) -> None:
        for step in range(steps):
            for group in self.optimiser.param_groups:
                group["lr"] = learning_rate(step)
            starts = torch.randint(len(self.text) - CONTEXT, (BATCH, 1))
            windows = self.text[starts + torch.arange(CONTEXT + 1)].to(self.device)
            logits = self(windows[:, :-1]).flatten(0, 1)
            self.optimiser.zero_grad()
            torch.autograd.backward(functional.cross_entropy(logits, windows[:, 1:].flatten()))
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            self.optimiser.step()

    @torch.no_grad()
    def cross_entropy(self, text: Sentences) -> float:
        """Over every token once, in windows that overlap by half."""
        ids, places = padded(text, 1, self.start)
        total = 0.0
        for grid, scored in scoring_windows(text, CONTEXT, 1024):
            read = torch.from_numpy(ids[places[grid] - 1]).to(self.device)
            logits = self(read)[torch.from_numpy(scored)]
            targets = torch.from_numpy(text.ids[grid[scored]]).long().to(self.device)
            total += functional.cross_entropy(logits, targets, reduction="sum").item()
        return total / len(text.ids)


def learning_rate(step: int) -> float:
    if step < WARM_UP:
        return PEAK_RATE * (step + 1) / WARM_UP
    falling = (1 + math.cos(math.pi * (step - WARM_UP) / (STEPS - WARM_UP))) / 2
    return LAST_RATE + (PEAK_RATE - LAST_RATE) * falling
