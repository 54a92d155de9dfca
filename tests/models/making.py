"""Short ways to make the datasets and models that tests ask about."""

from pathlib import Path

import numpy as np

from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset

INPUTS = Path(__file__).parent / "ngram" / "inputs"


def dataset_of(train, valid="", test="", **settings):
    parts = {"train": train, "valid": valid, "test": test}
    documents = tuple(Document(part, text, part=part) for part, text in parts.items() if text)
    return build_dataset(
        Corpus("Test", documents), DatasetSettings(**{"tokens": "space"} | settings)
    )


def fit(spec, dataset, *bases):
    dataset = dataset_of(dataset) if isinstance(dataset, str) else dataset
    return Spec.parse(spec).fit(Fitting(dataset, bases))


def probabilities(model, *sentences):
    return np.exp(model.log_probs(model.encode(sentences))).tolist()


def after(model, context):
    """The distribution after the beginning of a sentence, by symbol."""
    p = model.distribution(model.context(context))
    return dict(zip(model.vocabulary.symbols, p.tolist(), strict=True))


def zipfian(seed, sentences, words, longest=7):
    """Random text in which a few words are common and many are rare."""
    random, weights = np.random.default_rng(seed), 1 / np.arange(1, words + 1)
    lengths = random.integers(1, longest + 1, sentences)
    drawn = (random.choice(words, length, p=weights / weights.sum()) for length in lengths)
    return "\n".join(" ".join(f"w{word}" for word in sentence) for sentence in drawn)
