"""The name and shape of each array of a network's weights. A matrix is outputs by inputs."""

from __future__ import annotations

import math
from typing import Any

from lmstudio.errors import InputError

Shapes = dict[str, tuple[int, ...]]

#: How many weighted sums each unit of a recurrent layer has.
GATES = {"rnn": 1, "gru": 3, "lstm": 4}
#: Training keeps about ten copies of the weights, so this many take 8 GB.
MOST_PARAMETERS = 200_000_000


def feedforward(settings: Any, symbols: int) -> Shapes:
    shapes: Shapes = {}
    inputs = width = (settings.order - 1) * settings.embedding
    for layer, units in enumerate(settings.hidden):
        shapes |= {f"layer{layer}": (units, width), f"layer{layer}_bias": (units,)}
        width = units
    if settings.direct:
        shapes["direct"] = (symbols, inputs)
    projects = settings.tied or not settings.hidden
    return shapes | _ends(settings, symbols, width, projects)


def recurrent(cell: str, settings: Any, symbols: int) -> Shapes:
    shapes: Shapes = {}
    width = settings.embedding
    for layer, units in enumerate(settings.hidden):
        sums = GATES[cell] * units
        shapes[f"layer{layer}"] = (sums, width)
        shapes[f"layer{layer}_state"] = (sums, units)
        shapes[f"layer{layer}_bias"] = (sums,)
        width = units
    return shapes | _ends(settings, symbols, width, settings.tied and width != settings.embedding)


def _ends(settings: Any, symbols: int, width: int, projects: bool) -> Shapes:
    """The embeddings, with a last row for `<s>`, and the way from `width` units to the logits."""
    shapes: Shapes = {"embedding": (symbols + 1, settings.embedding), "output_bias": (symbols,)}
    if projects:
        shapes["projection"] = (settings.embedding, width)
    if not settings.tied:
        shapes["output"] = (symbols, settings.embedding if projects else width)
    return shapes


def count(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes.values()))


def check_size(shapes: Shapes) -> None:
    if count(shapes) > MOST_PARAMETERS:
        raise InputError(
            f"This network would have {count(shapes):,} parameters, and the limit is "
            f"{MOST_PARAMETERS:,}. Use smaller layers, tied embeddings or a smaller vocabulary."
        )
