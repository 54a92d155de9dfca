"""Writing a backoff or interpolated model as an ARPA file.

An interpolated model fits the format too: each seen n-gram is listed with its whole probability,
lower orders included, and a context's backoff weight is the gamma that an unseen word gets there.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.atomic import replacing
from lmstudio.errors import InputError
from lmstudio.models.arpa.listing import Listing
from lmstudio.models.arpa.model import ArpaModel
from lmstudio.models.arpa.spelling import LOG_ZERO, escape
from lmstudio.models.arpa.tokens import comments_on
from lmstudio.models.base import Model
from lmstudio.models.ngram.counts import ids_of
from lmstudio.models.ngram.evidence import EVERY, Evidence, Matches
from lmstudio.models.ngram.single_order import SingleOrderModel
from lmstudio.models.ngram.smoother import Smoother
from lmstudio.progress import SILENT, Progress
from lmstudio.text.compression import packing
from lmstudio.text.vocabulary import START, Vocabulary

_LINES_PER_PIECE = 10_000
_NGRAMS_PER_PIECE = 500_000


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
        for text in _text(listings, model.vocabulary, progress.part(0.2, 1)):
            stream.write(text.encode())


def _listings(model: Smoother[Any], progress: Progress) -> list[Listing]:
    listings: list[Listing] = []
    lower: Floats = np.array([1 / len(model.vocabulary)])
    for order in range(1, model.order + 1):
        table = model.table(order)
        level, below = table.level, model.counts.table(order - 1) if order > 1 else None
        if not len(level):
            break
        p = np.empty(len(level))
        for first in range(0, len(level), _NGRAMS_PER_PIECE):
            progress.report((order - 1) / model.order, f"Computing the {order}-grams")
            nodes = np.arange(first, min(first + _NGRAMS_PER_PIECE, len(level)))
            seen = Matches.of_ngrams(level, nodes)
            alpha, gamma = model.alpha_gamma(Evidence(seen, table, below))
            p[nodes] = alpha.value + gamma.value * lower[level.suffix[nodes]]
            if listings:
                unseen = Matches(
                    level, EVERY, seen.contexts, EVERY, np.full_like(seen.contexts, -1)
                )
                evidence = Evidence(unseen, table, below)
                # Where every word was seen, nothing backs off, and the weight may be 1/0.
                some_unseen = evidence.distinct_followers.value < len(model.vocabulary)
                weight = np.where(some_unseen, model.alpha_gamma(evidence)[1].value, 1)
                listings[-1].backoff[seen.contexts] = _log10(weight)
        if order == 1:
            p[model.vocabulary.start] = 0
        listings.append(Listing(order, level.width, level.keys, _log10(p), np.zeros(len(p))))
        lower = p
    return listings


def _log10(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log10(values)


def _text(listings: Sequence[Listing], vocabulary: Vocabulary, progress: Progress) -> Iterator[str]:
    marks = vocabulary.symbols[len(vocabulary.words) :]
    spellings = np.array([*map(escape, vocabulary.words), *marks, START], object)
    yield "\\data\\\n" + "".join(f"ngram {one.order}={one.size}\n" for one in listings)
    # KenLM refuses a file of unigrams alone, so that gets an empty section of 2-grams.
    if len(listings) == 1:
        yield "ngram 2=0\n"
    total, done = sum(listing.size for listing in listings), 0
    for order, listing in enumerate(listings, 1):
        yield f"\n\\{order}-grams:\n"
        weighted = order < len(listings)
        line = "%.7g\t" + " ".join(["%s"] * order) + ("\t%.7g\n" if weighted else "\n")
        listed = np.flatnonzero(~np.isnan(listing.probability))
        for first in range(0, len(listed), _LINES_PER_PIECE):
            progress.report(done / total, f"Writing the {order}-grams")
            nodes = listed[first : first + _LINES_PER_PIECE]
            columns = [np.clip(listing.probability[nodes], LOG_ZERO, 0)]
            columns += list(spellings[ids_of(listings[:order], nodes).T])
            if weighted:
                columns.append(np.maximum(listing.backoff[nodes], LOG_ZERO))
            rows = zip(*(column.tolist() for column in columns), strict=True)
            yield "".join(map(line.__mod__, rows))
            done += len(nodes)
    if len(listings) == 1:
        yield "\n\\2-grams:\n"
    yield "\n\\end\\\n"
