"""The results that took too long to make again, in the form in which they are saved."""

from __future__ import annotations

from dataclasses import dataclass

from lmstudio.models.base import Model


@dataclass(frozen=True)
class StoredFit:
    """A fitted model of a kind that is stored as arrays."""

    model: Model
    #: How long it took to fit.
    seconds: float
    #: The model at earlier steps of its run, oldest first.
    checkpoints: tuple[Model, ...] = ()
    #: The step of the checkpoint that the user went back to. None shows `model` itself.
    rewound_step: int | None = None


@dataclass(frozen=True)
class StoredSweep:
    """The points of a sweep that have been measured."""

    #: The id of the dataset.
    dataset: int
    #: What was swept: a spec, with those of the models that it builds on.
    model: str
    #: The setting that varies, or the amount of text.
    axis: str
    #: Each is the value, the training perplexity and the validation perplexity. A perplexity may
    #: be infinite, or NaN where the fit failed. The last is None without validation text.
    points: tuple[tuple[float, float, float | None], ...]
