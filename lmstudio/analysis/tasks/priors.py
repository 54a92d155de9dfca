"""p(label): what a classifier believes before it reads a text."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.errors import InputError
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences
from lmstudio.text.labels import label_key

#: A label may hold a comma, so a weight is what ends it.
_WEIGHT = re.compile(r"\s*(.+?)\s*=\s*([^,;=\s]+)\s*(?:[,;]|\Z)")


def log_prior_of(
    prior: str | Mapping[str, float], dataset: Dataset, documents: bool = False
) -> Floats:
    """For each of the dataset's labels. `prior` is "training", "equal", or weights.

    "training" is the label's share of the training sentences, or of the training `documents`.
    """
    weights: Floats
    if prior == "training":
        train = dataset.train.stretches
        firsts = [own[0] for own in members_by_document(train)] if documents else range(len(train))
        sizes = Counter(map(train.label, firsts))
        weights = np.array([sizes[label] for label in dataset.labels], np.float64)
    elif prior in ("equal", "uniform"):
        weights = np.ones(len(dataset.labels))
    else:
        weights = weights_of(prior, dataset.labels)
    log_prior: Floats = np.log(weights / weights.sum())
    return log_prior


def weights_of(prior: str | Mapping[str, float], labels: Sequence[str]) -> Floats:
    """From text such as `spam=1, ham=4`, in the order of `labels`."""
    if isinstance(prior, str) and (not prior.strip() or _WEIGHT.sub("", prior).strip()):
        example = ", ".join(f"{label}=1" for label in labels[:3])
        raise InputError(f"A prior is training, equal, or a weight for each label: {example}.")
    places = {label_key(label): place for place, label in enumerate(labels)}
    weights = np.zeros(len(labels))
    for label, typed in _WEIGHT.findall(prior) if isinstance(prior, str) else prior.items():
        place = places.get(label_key(str(label)))
        if place is None:
            raise InputError(f"There is no label {label!r}. The labels are: {', '.join(labels)}.")
        if weights[place]:
            raise InputError(f"The prior gives {label} two weights.")
        try:
            weights[place] = float(typed)
        except (TypeError, ValueError):
            weights[place] = math.nan
        if not 1e-100 < weights[place] < 1e100:
            raise InputError(f"The weight of {label} must be a number above 0, not {typed!r}.")
    if missing := [label for label, weight in zip(labels, weights, strict=True) if not weight]:
        raise InputError(f"The prior has no weight for {', '.join(missing)}.")
    return weights


def members_by_document(sentences: Sentences) -> list[list[int]]:
    """The sentences of each document. Where those are not known, each sentence is one."""
    documents = sentences.documents.tolist() or range(len(sentences))
    members: dict[tuple[int, str | None], list[int]] = {}
    for index, document in enumerate(documents):
        members.setdefault((document, sentences.label(index)), []).append(index)
    return list(members.values())
