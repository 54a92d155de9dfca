import random

import pytest

from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset

CREATURES = {"farm": ["goat", "hen", "pig", "cow"], "sea": ["crab", "seal", "eel", "cod"]}
DEEDS = {"eats": ["kelp", "corn", "slowly"], "sleeps": ["soundly", "late"], "hides": ["well"]}


def sentences_about(place, count, seed):
    """A small grammar: the creature gives the label away, and the deed decides the next word."""
    draws = random.Random(seed)
    for _ in range(count):
        deed = draws.choice(list(DEEDS))
        words = [draws.choice(["a", "one", "that"]), draws.choice(CREATURES[place]), deed]
        yield " ".join([*words, draws.choice(DEEDS[deed]), *["today"] * draws.randrange(2)])


@pytest.fixture(scope="session")
def animals():
    documents = tuple(
        Document(place, "\n".join(sentences_about(place, 150, seed)), place)
        for seed, place in enumerate(CREATURES)
    )
    # The grammar repeats itself, and its entropy is that of sentences drawn independently.
    return build_dataset(Corpus("Animals", documents), DatasetSettings("space", split="random"))


@pytest.fixture(scope="session")
def toy():
    def build(text="red fox runs\nred hen sits\nold fox sits still\nold hen runs", **settings):
        return build_dataset(Corpus.toy(text), DatasetSettings(tokens="space", **settings))

    return build


@pytest.fixture(scope="session")
def fit():
    return lambda spec, dataset, **fitting: Spec.parse(spec).fit(Fitting(dataset, **fitting))
