"""The numbers of each part of a transformer's diagram, for the selected row."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from lmstudio.analysis.inside.sentence_pass import SentencePass
from lmstudio.analysis.networks.forward_pass import READABLE, NumberBlock, Softmax
from lmstudio.analysis.networks.neuron import figure
from lmstudio.analysis.notation import number, probability
from lmstudio.arrays import Floats, largest

#: The parts in the order of the pass: the key that files and lessons hold, and the title.
PARTS = {
    "embedding": "Embedding",
    "qkv": "Q, K, V",
    "attention": "Attention",
    "add": "Add",
    "feedforward": "Feedforward",
    "output": "Softmax",
}
_VALUES_LISTED, _WORDS_LISTED = 4, 5


def vectors(
    title: str,
    formula: str,
    named: Mapping[str, Floats | None],
    last: Callable[[int], str] | None = None,
) -> NumberBlock:
    """Vectors of one length, less any that is None. `last` works out a number of the last."""
    present = {name: vector for name, vector in named.items() if vector is not None}
    return _block(title, formula, list(present), np.stack(list(present.values())), last)


def _block(
    title: str, formula: str, rows: list[str], values: Floats, last: Callable[[int], str] | None
) -> NumberBlock:
    size = values.shape[1]

    def working(row: int, unit: int) -> str:
        how = f"{last(unit)} = " if last and row == len(rows) - 1 else ""
        return f"{rows[row]}, number {unit + 1} of {size}: {how}{figure(values[row, unit])}"

    columns = [str(unit + 1) for unit in range(size)] if size <= READABLE else []
    return NumberBlock(title, formula, values, rows, columns, working, results=len(columns))


def open_part(
    passed: SentencePass, part: str, layer: int, head: int
) -> tuple[list[NumberBlock], str]:
    """The blocks of any part but the output, and a line on what it does."""
    if part == "embedding":
        return _embedding(passed)
    opener = {"qkv": _qkv, "attention": _attention, "add": _add, "feedforward": _feedforward}
    return opener[part](passed, layer, head)


def _at(points: Floats | None, row: int) -> Floats | None:
    return None if points is None else points[row]


def _sum(terms: list[Floats | None], is_normed: bool = False) -> Callable[[int], str] | None:
    """How a number of the sum comes about. A norm depends on all the others too."""
    present = [term for term in terms if term is not None]
    if is_normed or len(present) < len(terms):
        return None
    return lambda unit: " + ".join(figure(term[unit]) for term in present).replace("+ −", "− ")


def _embedding(passed: SentencePass) -> tuple[list[NumberBlock], str]:
    recorded, row = passed.recorded, passed.row
    token, position = recorded.token_embeddings[row], _at(recorded.position_embeddings, row)
    title, words = f"“{passed.names[row]}”", "Each token has a learned vector of its own. "
    if position is not None:
        named = {"token": token, f"position {row}": position, "stream": token + position}
        words += "A vector for its position is added, and the sum starts the residual stream."
        return [vectors(title, "token + position", named, _sum([token, position]))], words
    if passed.architecture.positions == "rotary":
        words += "Its position comes in later, as a turn of its queries and keys."
    else:
        words += "No vector is added for its position."
    return [vectors(title, "its row of the embedding table", {"token": token})], words


def _qkv(passed: SentencePass, layer: int, head: int) -> tuple[list[NumberBlock], str]:
    block, row, shape = passed.recorded.blocks[layer], passed.row, passed.architecture
    read = {"stream": block.residual_in[row], "x": _at(block.attention_input, row)}
    shared = block.key_head(head)
    made = {
        "query": block.queries[head, row],
        "key": block.keys[shared, row],
        "value": block.values[shared, row],
    }
    formula = "Q x, K x, V x" + (", q and k turned" if shape.positions == "rotary" else "")
    words = (
        "Three learned matrices make what this token asks for (query), what it can be found by "
        "(key) and what it hands over (value)."
    )
    if shape.key_heads < shape.heads:
        words += f" Each {shape.heads // shape.key_heads} heads share their keys and values."
    how = "x comes from norm(stream)" if shape.norm == "pre" else "x comes from the stream"
    return [vectors("Input", how, read), vectors(f"Head {head + 1}", formula, made)], words


def _attention(passed: SentencePass, layer: int, head: int) -> tuple[list[NumberBlock], str]:
    block, row = passed.recorded.blocks[layer], passed.row
    weights = block.attention_weights[head, row, : row + 1]
    weighted = weights[:, None] * block.values[block.key_head(head), : row + 1]
    keys = sorted(largest(weights, _VALUES_LISTED).tolist())
    names, terms = [passed.names[key] for key in keys], list(weighted[keys])
    if len(others := np.delete(weighted, keys, 0)):
        names.append(f"{len(others)} more")
        terms.append(others.sum(0))
    values = np.stack([*terms, block.head_outputs[head, row]])
    title, formula = f"Head {head + 1}", "weight × value for each token, added up"
    words = "The head's output is an average of the values, each with its attention weight."
    return [_block(title, formula, [*names, "output"], values, _sum([*terms]))], words


def _add(passed: SentencePass, layer: int, head: int) -> tuple[list[NumberBlock], str]:
    block, row = passed.recorded.blocks[layer], passed.row
    stream, added = block.residual_in[row], _at(block.attention_output, row)
    is_normed = passed.architecture.norm == "post"
    after = _at(block.residual_middle, row)
    if after is None and added is not None and not is_normed:
        after = stream + added
    named = {"stream": stream, "attention": added, "new stream": after}
    formula = "norm(stream + attention)" if is_normed else "stream + attention"
    words = (
        "The heads' outputs are joined and multiplied by one more matrix. The result is added to "
        "the residual stream, so nothing that was there is lost."
    )
    return [vectors("Add", formula, named, _sum([stream, added], is_normed))], words


def _feedforward(passed: SentencePass, layer: int, head: int) -> tuple[list[NumberBlock], str]:
    block, row, shape = passed.recorded.blocks[layer], passed.row, passed.architecture
    after = block.residual_out[row]
    if shape.feedforward == "none":
        words = "This model has no feedforward part, so the stream goes on as attention left it."
        return [vectors("Stream", "after this layer", {"stream": after})], words
    blocks = []
    if block.feedforward_hidden is not None:
        hidden = block.feedforward_hidden[row]
        title, formula = f"{len(hidden):,} units", f"after {shape.feedforward}"
        blocks.append(vectors(title, formula, {"units": hidden}))
    stream, added = _at(block.residual_middle, row), _at(block.feedforward_output, row)
    named = {"stream": stream, "feedforward": added, "new stream": after}
    is_normed = shape.norm == "post"
    formula = "norm(stream + feedforward)" if is_normed else "stream + feedforward"
    words = "A small network works on each token alone, and its result too is added to the stream."
    if shape.parallel:
        words += " In this model it reads the stream from before attention."
    return [*blocks, vectors("Add", formula, named, _sum([stream, added], is_normed))], words


def open_output(softmax: Softmax, names: Mapping[int, str]) -> tuple[list[NumberBlock], str]:
    """`names` has the symbols that the softmax lists."""
    logits = softmax.logits
    top, listed = logits.max(), list(dict.fromkeys([*softmax.listed[:_WORDS_LISTED], softmax.word]))
    exps = np.exp(logits - top)
    total, rows = exps.sum(), [names[symbol] for symbol in listed]
    values = np.stack([logits, logits - top, exps, exps / total], 1)[listed]

    def working(row: int, column: int) -> str:
        logit, below, exp, p = values[row]
        how = (
            f"the last stream, normalised, times this token's output weights is {figure(logit)}",
            f"{figure(logit)} less the largest logit, {figure(top)}, is {figure(below)}",
            f"exp({figure(below)}) = {number(exp, 4)}",
            f"{number(exp, 4)} / {number(total, 4)} = {probability(p, 4)}",
        )
        return f"“{rows[row]}”: {how[column]}"

    formula = f"the exps of all {len(logits):,} tokens add up to {number(total, 4)}"
    columns = ["logit", "− largest", "exp", "probability"]
    words = "The last stream gives each token a logit, and the softmax makes them probabilities."
    return [NumberBlock("Softmax", formula, values, rows, columns, working, 4, 4)], words
