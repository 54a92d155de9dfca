"""Writing a backoff or interpolated model as an ARPA file.

An interpolated model fits the format too: each seen n-gram is listed with its whole probability,
lower orders included, and a context's backoff weight is the gamma that an unseen word gets there.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lmstudio.arrays import Floats, Ints
from lmstudio.atomic import replacing
from lmstudio.errors import InputError, require_library
from lmstudio.memory import require_room_for
from lmstudio.models.arpa.listing import Listing
from lmstudio.models.arpa.model import ArpaModel
from lmstudio.models.arpa.tokens import comments_on
from lmstudio.models.base import Model
from lmstudio.models.ngram.counts import Level
from lmstudio.models.ngram.evidence import EVERY, Evidence, Matches
from lmstudio.models.ngram.single_order import SingleOrderModel
from lmstudio.models.ngram.smoother import Smoother
from lmstudio.parallel import in_parallel
from lmstudio.progress import SILENT, Progress
from lmstudio.text.compression import packing

_NGRAMS_PER_PIECE = 50_000
#: A probability and a backoff weight. The longest order needs as much again while it is worked on.
_BYTES_PER_NGRAM = 16


def why_not_arpa(model: Model) -> str | None:
    """Why the format cannot hold this model exactly. None if it can."""
    if isinstance(model, ArpaModel):
        return None
    if not model.is_distribution:
        return "ARPA holds probabilities, and this model gives scores that do not sum to 1."
    if isinstance(model, SingleOrderModel):
        return "ARPA holds models that back off to shorter contexts, and this one never does."
    if not isinstance(model, Smoother):
        return "ARPA holds a table of n-grams with backoff weights, and this model has none."
    if model.vocabulary.end is None:
        return "ARPA models end each sentence with </s>, and this dataset has it switched off."
    return None


def write_arpa(model: Model, path: Path, progress: Progress = SILENT) -> None:
    """Packed if the name ends in .gz, .bz2 or .xz. An old file stays whole if writing fails."""
    require_library("pyarrow", "Writing an ARPA file")
    # It loads Arrow, which a program that writes no such file need not wait for.
    from lmstudio.models.arpa.formatting import pieces_of_text

    if reason := why_not_arpa(model):
        raise InputError(reason)
    if isinstance(model, Smoother):
        listings: Sequence[Listing] = _listings(model, progress.part(0, 0.2))
    else:
        assert isinstance(model, ArpaModel)
        listings = model.listings
    with replacing(path) as file, packing(file, path) as stream:
        comments = comments_on(model.tokenizer, model.layout)
        stream.write("".join(f"{line}\n" for line in comments).encode())
        for text in pieces_of_text(listings, model.vocabulary, progress.part(0.2, 1)):
            stream.write(text)


def _listings(model: Smoother[Any], progress: Progress) -> list[Listing]:
    sizes = [len(model.counts.level(order)) for order in range(1, model.order + 1)]
    require_room_for(_BYTES_PER_NGRAM * (sum(sizes) + max(sizes)), "Export a lower order.")
    # Each n-gram gets a probability, its logarithm and a backoff weight.
    require_room_for(24 * model.size, "Export a model of a lower order.")
    listings: list[Listing] = []
    lower: Floats = np.array([1 / len(model.vocabulary)])
    for order in range(1, model.order + 1):
        level = model.table(order).level
        if not len(level):
            break
        p, log_p = np.empty(len(level)), np.empty(len(level))
        for piece in in_parallel(partial(_figures, model, order, lower), _pieces(level)):
            progress.report((order - 1) / model.order, f"Computing the {order}-grams")
            p[piece.nodes], log_p[piece.nodes] = piece.probability, piece.log_probability
            if listings:
                listings[-1].backoff[piece.contexts] = piece.backoff
        if order == 1:
            log_p[model.vocabulary.start] = -np.inf
        listings.append(Listing(order, level.width, level.keys, log_p, np.zeros(len(p))))
        lower = p
    return listings


def _pieces(level: Level) -> list[slice]:
    """Runs of nodes. All the n-grams of one context are in the same run."""
    contexts = np.array(sorted({*level.parents(slice(None, None, _NGRAMS_PER_PIECE)).tolist()}))
    firsts, _ = level.children(contexts)
    return [slice(*run) for run in pairwise([*firsts.tolist(), len(level)])]


class _Figures(NamedTuple):
    """The probabilities of some n-grams, and the log10 backoff weights of their contexts."""

    nodes: slice
    probability: Floats
    log_probability: Floats
    contexts: Ints
    backoff: Floats


def _figures(model: Smoother[Any], order: int, lower: Floats, nodes: slice) -> _Figures:
    """`lower` is the probability of every n-gram one order down."""
    table, below = model.table(order), model.counts.table(order - 1) if order > 1 else None
    asked = _WholeContexts.of(table.level, nodes)
    evidence = Evidence(asked, table, below)
    alpha, gamma, followers = (
        np.broadcast_to(term.value, len(asked.ngrams))
        for term in (*model.alpha_gamma(evidence), evidence.distinct_followers)
    )
    seen, unseen = slice(-len(asked.contexts)), slice(-len(asked.contexts), None)
    p = alpha[seen] + gamma[seen] * lower.take(table.level.suffix[nodes])
    # Where every word was seen, nothing backs off, and the weight may be 1/0.
    weight = np.where(followers[unseen] < len(model.vocabulary), gamma[unseen], 1)
    return _Figures(nodes, p, _log10(p), asked.contexts, _log10(weight))


@dataclass(frozen=True, eq=False)
class _WholeContexts(Matches):
    """Every n-gram of some contexts, and then an unseen word after each of those contexts."""

    #: Where each context's n-grams start.
    firsts: Ints

    @classmethod
    def of(cls, level: Level, nodes: slice) -> _WholeContexts:
        parents = level.parents(nodes)
        is_first = np.diff(parents, prepend=-1) > 0
        firsts = np.flatnonzero(is_first)
        context_of = np.concatenate([np.cumsum(is_first) - 1, np.arange(len(firsts))])
        ngrams = np.concatenate([np.arange(nodes.start, nodes.stop), np.full(len(firsts), -1)])
        return cls(level, EVERY, parents[firsts], context_of, ngrams, firsts)

    @cached_property
    def followers(self) -> tuple[Ints, Ints]:
        """They are the n-grams themselves, which saves searching for them."""
        return self.ngrams[: -len(self.contexts)], self.firsts


def _log10(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log10(values)
