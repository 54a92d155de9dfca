"""A transformer's settings, and the sizes that they come to. Nothing here loads torch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, cast

from lmstudio.models.neural.config import NetworkConfig
from lmstudio.models.training.options import NetworkTraining, Preset, filled, preset_setting
from lmstudio.models.transformer_pass import Architecture
from lmstudio.settings import setting

Norm = Literal["pre", "post", "none"]
#: The feedforward part has so many units for each number of the residual stream. SwiGLU has three
#: matrices where the others have two, so all come to the same number of parameters.
UNITS_PER_NUMBER = {"relu2": 3, "gelu": 3, "swiglu": 2, "none": 0}


@dataclass(frozen=True)
class Shape(Preset):
    layers: int | None = preset_setting(
        "How many blocks of attention and feedforward are stacked.", low=1, high=48, slider=(1, 8)
    )
    heads: int | None = preset_setting(
        "How many heads in each layer attend, each in its own way.", low=1, high=64, slider=(1, 8)
    )
    embedding: int | None = preset_setting(
        "How many numbers stand for each token, all the way up the residual stream.",
        low=2,
        high=2048,
        slider=(4, 512),
        logarithmic=True,
    )
    context: int | None = preset_setting(
        "The most tokens that it reads to predict the next.",
        low=1,
        high=2048,
        slider=(2, 512),
        logarithmic=True,
    )
    positions: str = setting(
        "rotary",
        "How it is told the order of the tokens: by turning queries and keys, by adding a learned "
        "vector or a pattern of waves to each embedding, or not at all.",
        choices=("rotary", "learned", "sinusoidal", "none"),
    )
    norm: str = setting(
        "pre",
        "Where vectors are brought to a standard size: before each part of a layer, after it, or "
        "nowhere.",
        choices=("pre", "post", "none"),
    )
    feedforward: str = setting(
        "relu2",
        "The activation of the part that works on each token alone. With none, there is only "
        "attention.",
        choices=tuple(UNITS_PER_NUMBER),
    )
    shift: bool | None = preset_setting(
        "Mix some of the previous token's vector into what each part reads, so that no head has "
        "to learn to look one token back.",
        label="token shift",
    )
    tied: bool | None = preset_setting(
        "Use one table of embeddings both to read tokens and to predict them.",
        label="tied embeddings",
    )


@dataclass(frozen=True)
class TransformerSettings(NetworkTraining, Shape):
    preset: str = setting(
        "quick",
        "Chooses the other settings to suit the text: toy is small enough to read every number "
        "of, and best takes several times as long as quick.",
        choices=("toy", "quick", "best"),
    )
    optimiser: str = setting(
        "muon", "How a gradient becomes a step.", choices=("muon", "adamw", "adagrad", "sgd")
    )


@dataclass(frozen=True)
class TransformerConfig(NetworkConfig):
    """`hidden` has the number of feedforward units in each layer."""

    heads: int
    context: int
    positions: str
    norm: Norm
    feedforward: str
    shift: bool

    @classmethod
    def of(cls, settings: TransformerSettings, symbols: int) -> TransformerConfig:
        embedding = filled(settings.embedding)
        return cls(
            symbols,
            embedding,
            hidden=(UNITS_PER_NUMBER[settings.feedforward] * embedding,) * filled(settings.layers),
            tied=filled(settings.tied),
            heads=filled(settings.heads),
            context=filled(settings.context),
            positions=settings.positions,
            norm=cast(Norm, settings.norm),
            feedforward=settings.feedforward,
            shift=filled(settings.shift),
        )

    @property
    def layers(self) -> int:
        return len(self.hidden)

    @property
    def head_width(self) -> int:
        """embedding / heads, rounded up. Rotation turns pairs, so it needs an even number."""
        width = -(-self.embedding // self.heads)
        return width + width % 2 if self.positions == "rotary" else width

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.embedding,) * (self.layers + 1)

    @property
    def projects(self) -> bool:
        return False

    @property
    def own_parameters(self) -> int:
        attention = 4 * self.heads * self.head_width
        feedforward = (3 if self.feedforward == "swiglu" else 2) * self.hidden[0]
        parts = 1 if self.feedforward == "none" else 2
        shifts = parts if self.shift else 0
        positions = self.context if self.positions == "learned" else 0
        return self.embedding * (self.layers * (attention + feedforward + shifts) + positions)

    @property
    def architecture(self) -> Architecture:
        return Architecture(
            layers=self.layers,
            heads=self.heads,
            key_heads=self.heads,
            width=self.embedding,
            head_width=self.head_width,
            context=self.context,
            positions=self.positions,
            norm=self.norm,
            feedforward=self.feedforward,
        )
