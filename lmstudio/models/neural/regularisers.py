"""What keeps a network from learning its training text by heart, during a step."""

from __future__ import annotations

from functools import partial

import numpy as np
import torch
from torch import Tensor

from lmstudio.models.neural.hooks import Hooks, Replacement
from lmstudio.models.neural.network import Network
from lmstudio.models.neural.recurrent_layer import RecurrentLayer
from lmstudio.models.training.device import rows_at
from lmstudio.models.training.optimiser import Weights
from lmstudio.models.training.options import FeedforwardSettings, NetworkTraining, filled
from lmstudio.models.training.randomness import Dropout

#: The tables that have a vector for each token.
TOKEN_VECTORS = frozenset({"embedding.weight", "output.weight"})


class Regulariser:
    """Plain dropout: a share of the hidden units is silenced, and half that of the inputs."""

    #: The inputs' dropout, as a multiple of the hidden units'.
    inputs = 0.5
    #: Under the full softmax, the share of each target that is spread over all the symbols.
    label_smoothing = 0.0

    def __init__(
        self, network: Network, settings: NetworkTraining, most_targets: int, where: torch.device
    ) -> None:
        self._network, dropout, seed = network, filled(settings.dropout), settings.seed
        most_units = most_targets * max(network.config.widths)
        self._drop_inputs = Dropout(self.inputs * dropout, most_units, seed, where)
        self._drop_hidden = Dropout(dropout, most_units, seed, where)

    def for_step(self, read: Tensor, random: np.random.Generator) -> tuple[Tensor, Hooks]:
        """The ids to read in place of `read`, and the hooks to read them with."""
        silenced: dict[str, Replacement] = {"embedded": partial(self._drop_inputs, random=random)}
        for point in self._network.dropout_points():
            silenced[point] = partial(self._drop_hidden, random=random)
        return read, Hooks(replace=silenced)

    def add_penalty(self, gradients: Weights, training_tokens: int) -> None:
        """Add the gradient of whatever training minimises beside the cross-entropy."""


class Variational(Regulariser):
    """For recurrent networks, after Gal and Ghahramani (2016) and Merity et al. (2018).

    - A unit is silenced for a whole stretch of text, so the state cannot fill it in from the token
      before.
    - Some words of the vocabulary are read as zeros, wherever they occur in the step.
    - Some of the weights R from the old state are dropped.
    - The tokens' vectors have an L2 penalty in place of weight decay. Adam takes large steps for
      rare words, and a penalty in the gradient holds those back where decay does not.
    """

    inputs, state_weights, words = 0.85, 0.7, 0.25
    #: The loss of the whole text gains half this times the sum of the vectors' squares.
    l2 = 5.5

    def __init__(
        self, network: Network, settings: NetworkTraining, most_targets: int, where: torch.device
    ) -> None:
        super().__init__(network, settings, most_targets, where)
        dropout, seed = filled(settings.dropout), settings.seed
        self._layers = [layer for layer in network.modules() if isinstance(layer, RecurrentLayer)]
        most_weights = max(layer.state_weight.numel() for layer in self._layers)
        self._drop_weights = Dropout(self.state_weights * dropout, most_weights, seed, where)
        self._drop_words = Dropout(self.words * dropout, len(network.embedding.weight), seed, where)

    def for_step(self, read: Tensor, random: np.random.Generator) -> tuple[Tensor, Hooks]:
        for layer in self._layers:
            layer.state_mask = self._drop_weights.mask(layer.state_weight.shape, random)
        words_kept = self._drop_words.mask(self._network.embedding.weight.shape[:1], random)

        # Each is given (time, batch, units), and uses one mask at every time.
        def inputs(x: Tensor) -> Tensor:
            x = x * rows_at(words_kept, read.flatten()).view(*read.shape, 1)
            return x * self._drop_inputs.mask(x.shape[1:], random)

        def hidden(h: Tensor) -> Tensor:
            return h * self._drop_hidden.mask(h.shape[1:], random)

        silenced: dict[str, Replacement] = dict.fromkeys(self._network.dropout_points(), hidden)
        return read, Hooks(replace=silenced | {"embedded": inputs})

    def add_penalty(self, gradients: Weights, training_tokens: int) -> None:
        for name in TOKEN_VECTORS & gradients.keys():
            vectors = self._network.get_parameter(name).detach()
            gradients[name].add_(vectors, alpha=self.l2 / training_tokens)


class ContextNoise(Regulariser):
    """For a feedforward network: in some contexts, the older tokens are those of another context.

    So the network learns what backoff does for an n-gram model: where the whole context is
    strange, go by its last few tokens. The last step of backoff, to no context at all, is label
    smoothing, which keeps any probability from falling very low.
    """

    def __init__(
        self,
        network: Network,
        settings: FeedforwardSettings,
        most_targets: int,
        where: torch.device,
    ) -> None:
        super().__init__(network, settings, most_targets, where)
        self._share = filled(settings.context_noise)
        self.label_smoothing = 0.03 * self._share

    def for_step(self, read: Tensor, random: np.random.Generator) -> tuple[Tensor, Hooks]:
        contexts, length = read.shape
        if length > 1:
            # How many of each context's oldest tokens are swapped. The newest never is.
            swapped = random.integers(1, length, contexts) * (random.random(contexts) < self._share)
            is_swapped = torch.from_numpy(np.arange(length) < swapped[:, None]).to(read.device)
            # A batch is in random order, so the context before it is as good as any.
            read = torch.where(is_swapped, read.roll(1, 0), read)
        return super().for_step(read, random)
