"""Whether a model's arrays are ones that reading an ARPA file could have made."""

from __future__ import annotations

import numpy as np

from lmstudio.models.arpa.model import ArpaModel, Listing
from lmstudio.models.arpa.spelling import LOG_ZERO


def is_sound(model: ArpaModel) -> bool:
    """A log of -inf is a probability of 0, and a backoff weight may be above 1."""
    vocabulary, listings = model.vocabulary, model.listings
    contexts = 1
    for listing in listings:
        if not _has_sound_numbers(listing, contexts):
            return False
        contexts = len(listing)
    for listing, longer in zip(listings, (*listings[1:], None), strict=True):
        # NaN marks what the file did not list: a boundary, or the beginning of a longer n-gram.
        unlisted = np.isnan(listing.probability)
        if listing.order == 1:
            unlisted &= (listing.keys != vocabulary.start) & (listing.keys != vocabulary.end)
        elif longer is not None:
            unlisted[longer.parents()] = False
        if unlisted.any():
            return False
    return True


def _has_sound_numbers(listing: Listing, contexts: int) -> bool:
    keys, probability, backoff = listing.keys, listing.probability, listing.backoff
    kinds = keys.dtype.kind, probability.dtype.kind, backoff.dtype.kind
    return bool(
        kinds == ("i", "f", "f")
        and keys.ndim == 1
        and (keys[1:] > keys[:-1]).all()
        and ((keys >= 0) & (keys < contexts * listing.width)).all()
        and not (probability > 0).any()
        and (backoff < -LOG_ZERO).all()
    )
