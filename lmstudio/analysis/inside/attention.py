"""Attention: every head in miniature, and one weight worked out.

weight(query, key) = exp(score) / Σ exp(score), where score = q·k × scale, or −∞ under the mask
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.inside.parts import vectors
from lmstudio.analysis.inside.sentence_pass import SentencePass
from lmstudio.analysis.networks.forward_pass import NumberBlock
from lmstudio.analysis.networks.neuron import figure
from lmstudio.analysis.notation import number, probability
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.arrays import Floats

_THUMBNAIL_CELLS = 16
_COLUMNS = (
    Column("key", "The token that is looked at."),
    Column("q·k", "The dot product of the query and this key.", True),
    Column("score", "q·k times the scale, or −∞ where the mask hides the key.", True),
    Column("exp", "exp(score − the largest score of this query).", True),
    Column("weight", "This key's exp, divided by the sum for all keys.", True),
)


def thumbnails(passed: SentencePass) -> Floats:
    """(layers, heads, cells, cells). Where tokens share a cell, it has their largest weight."""
    time = len(passed.names)
    starts = np.linspace(0, time, min(time, _THUMBNAIL_CELLS), endpoint=False).astype(int)
    return np.stack(
        [
            np.maximum.reduceat(np.maximum.reduceat(block.attention_weights, starts, 1), starts, 2)
            for block in passed.recorded.blocks
        ]
    )


@dataclass(frozen=True, eq=False)
class OpenedWeight:
    #: The query, the key and their products.
    products: NumberBlock
    #: The name and the arithmetic of each step: q·k, the scale, the mask and the softmax.
    steps: tuple[tuple[str, str], ...]
    #: The same steps for every key. A row's target is its key.
    keys: Table


def open_weight(passed: SentencePass, layer: int, head: int, key: int) -> OpenedWeight:
    """The weight that the selected row's query gives to a key."""
    block, query, names = passed.recorded.blocks[layer], passed.row, passed.names
    q, k = block.queries[head, query], block.keys[block.key_head(head), key]
    dots, scores = block.dot_products(head)[query], block.masked_scores(head)[query]
    # Taking the same number off every score changes no weight, and keeps exp from overflowing.
    exps = np.exp(scores - scores.max())
    total, scaled = float(exps.sum()), figure(dots[key] * block.scale)
    is_usual = np.isclose(block.scale, len(q) ** -0.5)
    scaling = f"/ √{len(q)}" if is_usual else f"× {figure(block.scale)}"
    if block.mask[query, key]:
        mask = f"this key is in view, so it stays {scaled}"
    else:
        mask = f"this key {'comes later' if key > query else 'is too far back'}, so it is −∞"
    softmax = f"{number(exps[key], 4)} / {number(total, 4)} = {probability(exps[key] / total, 3)}"
    steps = (
        ("q·k", f"the {len(q)} products add up to {figure(dots[key])}"),
        ("scale", f"{figure(dots[key])} {scaling} = {scaled}"),
        ("mask", mask),
        ("softmax", f"exp / sum = {softmax}"),
    )

    def row(other: int) -> list[Cell]:
        strong, dim = other == key, not block.mask[query, other]
        figures = dots[other], scores[other], exps[other], exps[other] / total
        texts = [number(value).replace("-", "−", int(value < 0)) for value in figures[:3]]
        return [
            Cell(names[other], strong=strong, dim=dim, target=other),
            *(
                Cell(text, float(value), strong=strong, dim=dim)
                for text, value in zip([*texts, probability(figures[3])], figures, strict=True)
            ),
        ]

    sums = [Cell("sum"), Cell(""), Cell(""), Cell(number(total, 4), total), Cell("1", 1)]
    return OpenedWeight(
        vectors(
            f"q of “{names[query]}” · k of “{names[key]}”",
            "",
            {"q": q, "k": k, "q×k": q * k},
            lambda n: f"{figure(q[n])} × {figure(k[n])}",
        ),
        steps,
        Table(_COLUMNS, [*map(row, range(len(names))), sums], "Every key"),
    )
