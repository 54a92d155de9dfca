"""The sizes of a network, and how many parameters they come to.

The count is plain arithmetic, so that a model's card can show it without loading torch.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from lmstudio.errors import InputError
from lmstudio.models.training.options import FeedforwardSettings, NetworkSettings, filled

Cell = Literal["rnn", "gru", "lstm"]

#: How many weighted sums each unit of a recurrent layer has.
SUMS_PER_UNIT: dict[Cell, int] = {"rnn": 1, "gru": 3, "lstm": 4}
#: Training keeps about ten copies of the weights, so this many take 8 GB.
MOST_PARAMETERS = 200_000_000


@dataclass(frozen=True)
class NetworkConfig(ABC):
    #: V, the size of the vocabulary. The embeddings have one more row, for `<s>`.
    symbols: int
    embedding: int
    hidden: tuple[int, ...]
    #: Whether the embeddings are also the output weights.
    tied: bool

    @property
    @abstractmethod
    def widths(self) -> tuple[int, ...]:
        """The size of the first layer's input, and then of each layer's output."""

    @property
    @abstractmethod
    def projects(self) -> bool:
        """Whether the last layer's output is mapped to the size of an embedding."""

    @property
    @abstractmethod
    def own_parameters(self) -> int:
        """Those of the parts that only this architecture has."""

    @property
    def output_width(self) -> int:
        return self.embedding if self.projects else self.widths[-1]

    @property
    def parameters(self) -> int:
        embeddings = (self.symbols + 1) * self.embedding
        projection = self.widths[-1] * self.embedding if self.projects else 0
        output_weights = 0 if self.tied else self.symbols * self.output_width
        return embeddings + self.own_parameters + projection + output_weights + self.symbols

    def check(self) -> None:
        if self.parameters > MOST_PARAMETERS:
            raise InputError(
                f"This network would have {self.parameters:,} parameters, and the limit is "
                f"{MOST_PARAMETERS:,}. Use smaller layers, tied embeddings or a smaller vocabulary."
            )


@dataclass(frozen=True)
class FeedforwardConfig(NetworkConfig):
    #: How many tokens it reads.
    context: int
    activation: str
    direct: bool

    @classmethod
    def of(cls, settings: FeedforwardSettings, symbols: int) -> FeedforwardConfig:
        return cls(
            symbols,
            embedding=filled(settings.embedding),
            hidden=filled(settings.hidden),
            tied=filled(settings.tied),
            context=filled(settings.order) - 1,
            activation=filled(settings.activation),
            direct=settings.direct,
        )

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.context * self.embedding, *self.hidden)

    @property
    def projects(self) -> bool:
        return self.tied or not self.hidden

    @property
    def own_parameters(self) -> int:
        layers = sum(units * (inputs + 1) for inputs, units in pairwise(self.widths))
        return layers + (self.symbols * self.widths[0] if self.direct else 0)


@dataclass(frozen=True)
class RecurrentConfig(NetworkConfig):
    cell: Cell

    @classmethod
    def of(cls, cell: Cell, settings: NetworkSettings, symbols: int) -> RecurrentConfig:
        return cls(
            symbols,
            embedding=filled(settings.embedding),
            hidden=filled(settings.hidden),
            tied=filled(settings.tied),
            cell=cell,
        )

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.embedding, *self.hidden)

    @property
    def projects(self) -> bool:
        return self.tied and self.widths[-1] != self.embedding

    @property
    def own_parameters(self) -> int:
        per_sum = sum(units * (inputs + units + 1) for inputs, units in pairwise(self.widths))
        return SUMS_PER_UNIT[self.cell] * per_sum

    def check(self) -> None:
        if not self.hidden:
            raise InputError("A recurrent network needs at least one hidden layer.")
        super().check()
