"""Settings that suit a text's size and tokens."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from lmstudio.models.training.options import (
    FeedforwardSettings,
    MaxentSettings,
    NetworkSettings,
    NetworkTraining,
    RecurrentSettings,
    Training,
)
from lmstudio.text.dataset import Dataset

S = TypeVar("S", bound=Training)
N = TypeVar("N", bound=NetworkSettings)
T = TypeVar("T", bound=NetworkTraining)

#: A text with fewer tokens gets a network small enough to read every number of.
TOY_TOKENS = 300


class PresetRow(NamedTuple):
    #: It suits texts of up to this many training tokens.
    tokens: float
    order: int
    embedding: int
    hidden: tuple[int, ...]
    dropout: float
    batch_size: int
    #: For AdamW, whichever optimiser the row has. See `RATE_FACTORS`.
    learning_rate: float
    #: The number of epochs in which weight decay alone would shrink a weight by a factor of e.
    memory: float
    epochs: float
    optimiser: str = "adamw"
    #: In place of the preset's usual `NEGATIVES`.
    negatives: int | None = None
    variational: bool = False
    activation: str = "gelu"
    context_noise: float = 0.0


# fmt: off
FEEDFORWARD = {
    ("word", "quick"): (
        PresetRow(20_000,    4,  32, (64,),      0.3,  128, 8e-3, 4.0, 20),
        PresetRow(250_000,   6,  64, (192, 192), 0.2,  512, 6e-3, 2.0, 8),
        PresetRow(3e6,       7,  96, (256,),     0.1, 1024, 6e-3, 1.5, 5),
        PresetRow(math.inf,  9,  96, (256, 256), 0.0, 2048, 5e-3, 1.5, 2),
    ),
    ("word", "best"): (
        PresetRow(20_000,    4,  64, (128,),     0.4,  128, 6e-3, 4.0, 40),
        PresetRow(250_000,   7,  96, (256, 256), 0.3,  512, 5e-3, 2.0, 20),
        PresetRow(3e6,      11, 112, (384, 384), 0.2, 1024, 5e-3, 1.8, 10),
        PresetRow(math.inf, 11, 128, (512, 512), 0.1, 2048, 4e-3, 1.5, 8),
    ),
    ("character", "quick"): (
        PresetRow(20_000,    7,  16, (128,),     0.2,  128, 8e-3,  20, 30),
        PresetRow(500_000,   9,  24, (256, 256), 0.1,  512, 6e-3, 4.0, 12),
        PresetRow(3e6,      10,  24, (1024, 512), 0.0, 2048, 8e-3, 1.2, 6.5, "muon",
                  activation="relu", context_noise=0.18),
        PresetRow(math.inf,  8,  32, (256,) * 3, 0.0, 2048, 8e-3, 1.2, 6, "muon"),
    ),
    ("character", "best"): (
        PresetRow(20_000,    6,  24, (256,),     0.3,  128, 6e-3, 8.0, 60),
        PresetRow(500_000,  11,  32, (512, 256), 0.2,  512, 4e-3, 4.0, 30),
        PresetRow(math.inf, 15,  32, (768, 512), 0.1, 1024, 3e-3, 2.0, 15),
    ),
    ("word", "textbook"): (
        PresetRow(20_000,    4,  30, (50,),      0.0,  128, 5e-3, 4.0, 20),
        PresetRow(250_000,   5,  30, (50,),      0.0,  256, 5e-3, 2.0, 8),
        PresetRow(math.inf,  5,  60, (50,),      0.0,  512, 5e-3, 1.5, 3),
    ),
    ("character", "textbook"): (
        PresetRow(20_000,    4,  10, (100,),     0.0,  128, 8e-3,  20, 30),
        PresetRow(math.inf,  6,  10, (200,),     0.0,  512, 6e-3, 4.0, 12),
    ),
}
RECURRENT = {
    ("word", "quick"): (
        PresetRow(20_000,   0,  48, (48,),  0.3,  128, 1e-2, 4.0, 25),
        PresetRow(250_000,  0, 128, (128,), 0.2,  384, 8e-3, 2.0, 8),
        PresetRow(3e6,      0, 128, (128,), 0.1,  768, 8e-3, 1.5, 4),
        PresetRow(math.inf, 0, 128, (128,), 0.0, 2048, 8e-3, 1.5, 2),
    ),
    ("word", "best"): (
        PresetRow(20_000,   0,  96, (96,),  0.5,  128, 8e-3, 4.0, 50),
        PresetRow(250_000,  0, 192, (192,), 0.4,  384, 6e-3, 2.0, 20),
        PresetRow(3e6,      0, 192, (256,), 0.3,  768, 5e-3, 1.5, 7),
        PresetRow(math.inf, 0, 192, (384,), 0.1, 2048, 5e-3, 1.5, 7),
    ),
    ("character", "quick"): (
        PresetRow(20_000,   0,  24, (64,),  0.1,  256, 1e-2,  32, 40),
        PresetRow(500_000,  0,  32, (128,), 0.1,  512, 1e-2, 4.0, 12),
        PresetRow(math.inf, 0,  32, (192,), 0.0, 1024, 8e-3, 2.0, 5),
    ),
    ("character", "best"): (
        PresetRow(20_000,   0,  32, (128,), 0.3,  256, 8e-3,  32, 80),
        PresetRow(500_000,  0,  48, (256,), 0.2,  512, 6e-3, 4.0, 25),
        PresetRow(math.inf, 0,  64, (384,), 0.1, 1024, 4e-3, 2.0, 15),
    ),
    ("word", "textbook"): (
        PresetRow(20_000,   0,  30, (50,),  0.0,  128, 1e-2, 4.0, 25),
        PresetRow(250_000,  0,  30, (50,),  0.0,  384, 8e-3, 2.0, 8),
        PresetRow(math.inf, 0,  60, (100,), 0.0,  512, 8e-3, 1.5, 3),
    ),
    ("character", "textbook"): (
        PresetRow(20_000,   0,  10, (64,),  0.0,  256, 1e-2,  32, 40),
        PresetRow(math.inf, 0,  10, (100,), 0.0,  512, 1e-2, 4.0, 12),
    ),
}
#: On about a million words, the best LSTM is wider than the other recurrent kinds.
LSTM = RECURRENT | {
    ("word", "best"): (
        *RECURRENT["word", "best"][:2],
        PresetRow(3e6,      0, 256, (384,), 0.35, 2048, 8e-3, 5.5, 13, "muon",
                  negatives=1024, variational=True),
        RECURRENT["word", "best"][-1],
    ),
}
# fmt: on
TOY = PresetRow(TOY_TOKENS, 3, 4, (8,), 0.0, TOY_TOKENS, 0.03, math.inf, 300)

#: However long the text, a preset trains on no more tokens than this, or else on one epoch.
MOST_TOKENS = {"quick": 6e6, "best": 25e6, "textbook": 3e6}
#: How many words the training softmax samples. 0 uses all.
NEGATIVES = {"quick": 384, "best": 512, "textbook": 0}
#: A preset's learning rate is for AdamW. These optimisers need one so many times as large.
RATE_FACTORS = {"muon": 5, "adamw": 1, "adagrad": 10, "sgd": 50}


def feedforward(settings: FeedforwardSettings, dataset: Dataset) -> FeedforwardSettings:
    row = _row(FEEDFORWARD, settings, dataset)
    activation = "tanh" if _is_plain(settings, row) else row.activation
    settings = with_defaults(
        settings, order=row.order, activation=activation, context_noise=row.context_noise
    )
    return _network(settings, row, dataset)


def recurrent(cell: str, settings: RecurrentSettings, dataset: Dataset) -> RecurrentSettings:
    row = _row(LSTM if cell == "lstm" else RECURRENT, settings, dataset)
    if cell == "rnn":
        # With no gates to damp them, large steps make the state chaotic.
        row = row._replace(learning_rate=row.learning_rate / 2)
    return _network(with_defaults(settings, variational=row.variational), row, dataset)


def maxent(settings: MaxentSettings, dataset: Dataset) -> MaxentSettings:
    best, toy = settings.preset == "best", len(dataset.train.ids) <= TOY_TOKENS
    order = 3 if toy else (4 if unit_of(dataset) == "word" else 6) + best
    settings = with_defaults(settings, order=order, l2=0.3, learning_rate=0.3)
    return settings if settings.minutes else with_defaults(settings, epochs=300 if best else 100)


def unit_of(dataset: Dataset) -> str:
    # What matters is the size of the vocabulary: Chinese characters behave like words.
    letters = dataset.tokenizer.unit == "character" and len(dataset.vocabulary) < 1000
    return "character" if letters else "word"


def _row(
    tables: Mapping[tuple[str, str], tuple[PresetRow, ...]], settings: Training, dataset: Dataset
) -> PresetRow:
    suited = (TOY, *tables[unit_of(dataset), settings.preset])
    return next(row for row in suited if len(dataset.train.ids) <= row.tokens)


def _is_plain(settings: Training, row: PresetRow) -> bool:
    """As Bengio et al. (2003) have it: tanh, two tables of word vectors and no averaging."""
    return row is TOY or settings.preset == "textbook"


def _optimiser(row: PresetRow, batch_size: int, hidden: tuple[int, ...]) -> str:
    """Muon's own work grows as the cube of a layer's width, and a small batch does not repay it."""
    return row.optimiser if batch_size >= 2 * max(hidden, default=0) else "adamw"


def _network(settings: N, row: PresetRow, dataset: Dataset) -> N:
    batch_size = settings.batch_size or row.batch_size
    hidden = row.hidden if settings.hidden is None else settings.hidden
    optimiser = settings.optimiser or _optimiser(row, batch_size, hidden)
    rate = row.learning_rate * RATE_FACTORS[optimiser]
    steps_per_epoch = max(len(dataset.train.ids) / batch_size, 30)
    settings = with_defaults(
        settings,
        embedding=row.embedding,
        hidden=hidden,
        tied=not _is_plain(settings, row) and unit_of(dataset) == "word",
        dropout=row.dropout,
        weight_decay=rounded(1 / (rate * steps_per_epoch * row.memory)),
        average=not _is_plain(settings, row),
        learning_rate=rounded(rate),
        batch_size=batch_size,
        optimiser=optimiser,
    )
    return budgeted(settings, row.epochs, row.negatives or NEGATIVES[settings.preset], dataset)


def budgeted(settings: T, epochs: float, negatives: int, dataset: Dataset) -> T:
    if settings.minutes is None:
        affordable = max(1.0, MOST_TOKENS[settings.preset] / len(dataset.train.ids))
        settings = with_defaults(settings, epochs=rounded(min(epochs, affordable)))
    return with_defaults(
        settings, negatives=negatives if len(dataset.vocabulary) > 2 * negatives else 0
    )


def rounded(value: float) -> float:
    return float(f"{value:.2g}")


def with_defaults(settings: S, **values: Any) -> S:
    """`settings`, with these values wherever the user gave none."""
    return settings.replace(**{n: v for n, v in values.items() if getattr(settings, n) is None})
