import math

import pytest

from lmstudio.analysis.evaluation.loss_by_count import breakdown, times_seen
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset


@pytest.fixture(scope="module")
def dataset():
    parts = {"train": "a b\na b\na c", "valid": "a c b"}
    documents = tuple(Document(part, text, part=part) for part, text in parts.items())
    return build_dataset(Corpus("abc", documents), DatasetSettings(tokens="space"))


def test_counts_stop_at_the_start_of_the_sentence(dataset):
    counts = [times_seen(dataset, dataset.valid, order).tolist() for order in (1, 2, 3)]
    assert counts == [[3, 1, 2, 3], [3, 1, 0, 2], [3, 1, 0, 0]]


def test_losses_and_gains_by_hand(dataset):
    models = [Spec.parse(spec).fit(Fitting(dataset)) for spec in ("addk:order=2", "uniform")]
    split = breakdown(models, dataset, dataset.valid, 2)
    assert [(b.name, b.tokens) for b in split.bands] == [
        ("never", 1),
        ("once", 1),
        ("2–9 times", 2),
    ]
    # V = 5. Add-one gives a 4/8, c 2/8, b 1/6 and the end 3/7.
    expected = [math.log(6), math.log(4), (math.log(2) + math.log(7 / 3)) / 2]
    assert [band.losses[0] for band in split.bands] == pytest.approx(expected)
    assert split.gains(0, 1)[0] == pytest.approx(math.log(5 / 6) / 4)
    assert sum(split.gains(0, 1)) == pytest.approx(math.log(5**4 / (2 * 4 * 6 * 7 / 3)) / 4)
    assert [focus.prediction(models[0]).token for focus in split.bands[2].examples] == ["a", "</s>"]
