"""A transformer's settings that suit a text's size and tokens."""

from __future__ import annotations

import math
from typing import NamedTuple

from lmstudio.models.neural.transformer.settings import TransformerSettings
from lmstudio.models.training import presets
from lmstudio.text.dataset import Dataset


class Row(NamedTuple):
    #: It suits texts of up to this many training tokens.
    tokens: float
    layers: int
    heads: int
    embedding: int
    context: int
    dropout: float
    batch_size: int
    #: For Muon.
    learning_rate: float
    #: As in `presets.PresetRow`.
    memory: float
    epochs: float


# fmt: off
ROWS = {
    ("word", "quick"): (
        Row(20_000,   2, 2,  32,  32, 0.2,  256, 0.02, 4.0, 15),
        Row(250_000,  2, 2,  64,  64, 0.2,  512, 0.02, 2.0, 6),
        Row(3e6,      2, 3,  96,  64, 0.1, 1024, 0.02, 1.5, 3),
        Row(math.inf, 2, 4, 128,  64, 0.0, 2048, 0.02, 1.5, 1),
    ),
    ("word", "best"): (
        Row(20_000,   2, 2,  64,  32, 0.4,  256, 0.01, 4.0, 30),
        Row(250_000,  3, 4, 128,  64, 0.3, 1024, 0.02, 2.0, 15),
        Row(3e6,      4, 4, 160, 128, 0.2, 2048, 0.02, 1.5, 8),
        Row(math.inf, 4, 6, 192, 128, 0.0, 2048, 0.02, 1.5, 4),
    ),
    ("character", "quick"): (
        Row(20_000,   2, 2,  48,  32, 0.1,  256, 0.02, 8.0, 15),
        Row(500_000,  2, 3,  96,  64, 0.1, 1024, 0.02, 2.0, 6),
        Row(math.inf, 3, 3,  96,  64, 0.0, 1024, 0.02, 1.0, 3),
    ),
    ("character", "best"): (
        Row(20_000,   2, 2,  64,  64, 0.2,  256, 0.02, 8.0, 30),
        Row(500_000,  3, 4, 128, 128, 0.2, 1024, 0.02, 2.0, 12),
        Row(math.inf, 4, 4, 128, 128, 0.1, 2048, 0.02, 1.0, 6),
    ),
}
# fmt: on
TOY = Row(presets.TOY_TOKENS, 1, 2, 8, 16, 0.0, presets.TOY_TOKENS, 0.03, math.inf, 150)
#: However long the text, the toy trains on no more tokens than this.
MOST_TOY_TOKENS = 300_000
#: A row's learning rate is for Muon. The other optimisers need one so many times as large.
RATE_FACTORS = {"muon": 1, "adamw": 0.2, "adagrad": 1.5, "sgd": 10}


def resolve(settings: TransformerSettings, dataset: Dataset) -> TransformerSettings:
    tokens, unit = len(dataset.train.ids), presets.unit_of(dataset)
    suited = (TOY,) if settings.preset == "toy" else (TOY, *ROWS[unit, settings.preset])
    row = next((row for row in suited if tokens <= row.tokens), TOY)
    batch_size = settings.batch_size or row.batch_size
    rate = row.learning_rate * RATE_FACTORS[settings.optimiser]
    steps_per_epoch = max(tokens / batch_size, 30)
    settings = presets.with_defaults(
        settings,
        layers=row.layers,
        heads=row.heads,
        embedding=row.embedding,
        context=row.context,
        # The shift would tell it the order of the tokens, which `positions=none` is to withhold.
        shift=row is not TOY and settings.positions != "none",
        tied=row is not TOY and unit == "word",
        dropout=row.dropout,
        weight_decay=presets.rounded(1 / (rate * steps_per_epoch * row.memory)),
        average=row is not TOY,
        learning_rate=presets.rounded(rate),
        batch_size=batch_size,
    )
    if row is not TOY:
        return presets.budgeted(settings, row.epochs, presets.NEGATIVES[settings.preset], dataset)
    if settings.minutes is None:
        epochs = presets.rounded(min(row.epochs, max(MOST_TOY_TOKENS / tokens, 0.001)))
        settings = presets.with_defaults(settings, epochs=epochs)
    is_large = len(dataset.vocabulary) > 2 * presets.NEGATIVES["quick"]
    return presets.with_defaults(settings, negatives=presets.NEGATIVES["quick"] if is_large else 0)
