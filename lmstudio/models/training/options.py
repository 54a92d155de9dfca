"""The settings that the trained kinds share. None leaves a setting to the preset.

A dataclass lists the fields of its last base first, so each kind names `Training` first and its
own shape last, and its form opens with the shape.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from lmstudio.settings import Settings, setting

T = TypeVar("T")


def filled(value: T | None) -> T:
    """The value of a setting, once the preset has filled in those that were left to it."""
    assert value is not None
    return value


def preset_setting(help: str, **description: Any) -> Any:
    return setting(None, help, automatic="preset", **description)


@dataclass(frozen=True)
class Preset(Settings):
    preset: str = setting(
        "quick",
        "Chooses the other settings to suit the text: best takes several times as long as quick, "
        "and textbook is the plain model of a lecture, with none of the later tricks.",
        choices=("quick", "best", "textbook"),
    )


@dataclass(frozen=True)
class Training(Preset):
    epochs: float | None = preset_setting(
        "How many times to go through the training text.",
        low=0.001,
        high=100_000,
        slider=(0.1, 500),
        logarithmic=True,
    )
    minutes: float | None = setting(
        None,
        "Train for this long. With epochs too, the run ends at whichever comes first.",
        low=0.001,
        high=10_000,
        slider=(0.1, 120),
        logarithmic=True,
        automatic="no limit",
    )
    learning_rate: float | None = preset_setting(
        "The size of each step, at the peak of the schedule.",
        low=1e-8,
        high=1e6,
        slider=(1e-4, 10),
        logarithmic=True,
    )
    schedule: str = setting(
        "linear",
        "How the learning rate falls to 0 towards the end of the run, if at all.",
        choices=("linear", "cosine", "constant"),
    )
    early_stopping: bool = setting(
        True, "Keep the weights with the best validation loss, and stop once it no longer falls."
    )
    seed: int = setting(
        0, "Decides the first weights and the order of the batches.", low=0, high=2**31 - 1
    )


@dataclass(frozen=True)
class Layers(Preset):
    embedding: int | None = preset_setting(
        "How many numbers stand for each token.",
        low=1,
        high=2048,
        slider=(2, 512),
        logarithmic=True,
    )
    hidden: tuple[int, ...] | None = preset_setting(
        "The number of units in each hidden layer, such as 512/256.",
        label="hidden layers",
        low=1,
        high=8192,
    )
    tied: bool | None = preset_setting(
        "Use one table of embeddings both to read tokens and to predict them.",
        label="tied embeddings",
    )


@dataclass(frozen=True)
class Regularisers(Preset):
    dropout: float | None = preset_setting(
        "The share of hidden units silenced at each step, and half that of the inputs.",
        low=0,
        high=0.9,
    )
    weight_decay: float | None = preset_setting(
        "Each step shrinks the weights by this times the learning rate.",
        low=0,
        high=100,
        slider=(0, 2),
    )
    average: bool | None = preset_setting(
        "Predict with a running average of recent weights, which cancels the noise of steps.",
        label="average weights",
    )
    optimiser: str | None = preset_setting(
        "How a gradient becomes a step.", choices=("muon", "adamw", "adagrad", "sgd")
    )


@dataclass(frozen=True)
class NetworkTraining(Training, Regularisers):
    batch_size: int | None = preset_setting(
        "How many tokens each step learns from.",
        low=1,
        high=65_536,
        slider=(8, 4096),
        logarithmic=True,
    )
    negatives: int | None = preset_setting(
        "Train against this many sampled words in place of all of them; 0 uses all. "
        "Reported probabilities always use all.",
        label="sampled words",
        low=0,
        high=65_536,
        slider=(0, 2048),
    )


@dataclass(frozen=True)
class NetworkSettings(NetworkTraining, Layers):
    pass


@dataclass(frozen=True)
class RecurrentSettings(NetworkSettings):
    variational: bool | None = preset_setting(
        "Silence the same units all through a stretch of text, and also drop whole words and "
        "recurrent weights. It pays in long runs.",
        label="variational dropout",
    )


@dataclass(frozen=True)
class ContextLength(Preset):
    order: int | None = preset_setting(
        "The model sees one token fewer than this: its context length plus one.",
        low=1,
        high=64,
        slider=(2, 16),
    )


@dataclass(frozen=True)
class Wiring(Preset):
    activation: str | None = preset_setting(
        "What each hidden unit does to its sum.", choices=("gelu", "relu", "tanh", "sigmoid")
    )
    direct: bool = setting(
        False, "Also connect the embeddings straight to the logits.", label="direct connections"
    )


@dataclass(frozen=True)
class FeedforwardSettings(NetworkSettings, Wiring, Layers, ContextLength):
    context_noise: float | None = preset_setting(
        "The share of training contexts whose older tokens are swapped for another's, so that the "
        "network learns to back off.",
        low=0,
        high=0.9,
    )


@dataclass(frozen=True)
class Templates(Preset):
    ngrams: bool = setting(True, "A feature for each n-gram up to the order.", label="n-grams")
    skip_grams: bool = setting(
        False, "A feature for each earlier token of the context on its own.", label="skip-grams"
    )
    suffix: bool = setting(False, "A feature for the last letters of the previous word.")
    shape: bool = setting(
        False, "A feature for the previous word's capitals and digits.", label="word shape"
    )
    label: bool = setting(False, "Condition on the label of each sentence.", label="use labels")
    label_order: int = setting(
        2,
        "Templates up to this order are also joined with the label.",
        low=1,
        high=64,
        slider=(1, 5),
    )
    l2: float | None = preset_setting(
        "The loss of the whole text gains half this times the sum of the squared weights.",
        label="L2",
        low=0,
        high=1000,
        slider=(0, 2),
    )


@dataclass(frozen=True)
class MaxentSettings(Training, Templates, ContextLength):
    pass
