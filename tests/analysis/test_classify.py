import math

import numpy as np
import pytest

from lmstudio.analysis.tasks.classify import train_classifier
from lmstudio.errors import InputError
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.text.reading import read_corpus

ROWS = [
    ("rain rain wind", "wet", "train"),
    ("rain", "wet", "train"),
    ("sun wind", "dry", "train"),
    ("rain", "wet", "test"),
    ("sun sun", "dry", "test"),
    ("rain rain", "dry", "test"),
    ("sun sun", "icy", "test"),
    ("wind", None, "test"),
]


@pytest.fixture
def weather():
    corpus = Corpus("weather", tuple(Document("row", *row) for row in ROWS))
    return build_dataset(corpus, DatasetSettings(sentences="lines"))


def test_add_one_unigrams_are_naive_bayes(weather):
    verdict = train_classifier(Spec.parse("addk:order=1"), weather).verdict("sun wind")
    # V = 5. Dry has 3 tokens and wet has 6, ends included.
    dry, wet = 1 / 3 * (2 / 8) ** 3, 2 / 3 * (1 / 11) * (2 / 11) * (3 / 11)
    assert verdict.labels == ("dry", "wet")
    assert verdict.posterior[0] == pytest.approx(dry / (dry + wet))
    assert verdict.tokens == ("sun", "wind", "</s>")
    assert verdict.evidence() == pytest.approx(np.log([11 / 4, 11 / 8, 11 / 12]))


def test_confusion_has_a_row_for_a_new_label_and_skips_unlabelled_text(weather):
    confusion = train_classifier(Spec.parse("addk:order=1"), weather).confusion(weather.test)
    assert confusion.labels == ("dry", "wet", "icy")
    assert confusion.counts.tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 0]]
    assert confusion.accuracy == confusion.baseline == 0.5
    assert [confusion.texts[i] for i in confusion.sentences(0, 1)] == ["rain rain"]


def test_the_prior_decides_where_every_label_scores_zero(weather):
    classifier = train_classifier(Spec.parse("mle:order=2"), weather)
    verdict = classifier.verdict("sun sun")
    assert verdict.undecided and verdict.labels[0] == "wet"
    assert verdict.posterior == pytest.approx([2 / 3, 1 / 3])
    assert verdict.evidence().tolist() == [-math.inf, 0, 0]
    assert classifier.confusion(weather.test).undecided == 2


def test_a_mixture_builds_on_each_labels_own_models(weather):
    bases = [train_classifier(Spec.parse(s), weather) for s in ("mle:order=1", "uniform")]
    verdict = train_classifier(Spec.parse("mix"), weather, bases=bases).verdict("sun")
    row = verdict.labels.index("dry")
    assert math.exp(verdict.log_probs[row, 0]) == pytest.approx((1 / 3 + 1 / 5) / 2)


def test_maxent_is_one_model_that_is_never_told_the_true_label(weather):
    classifier = train_classifier(Spec.parse("maxent:order=1"), weather)
    assert classifier.is_one_model
    assert classifier.confusion(weather.test).counts.tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 0]]


def test_missing_labels_are_explained(weather):
    with pytest.raises(InputError, match="two or more labels"):
        train_classifier(Spec.parse("kn"), build_dataset(Corpus.toy("a b")))
    with pytest.raises(InputError, match="no held-out sentences"):
        train_classifier(Spec.parse("kn"), weather).confusion(weather.valid)


@pytest.mark.parametrize("spec", ["wb:order=3", "mkn:order=4"])
def test_character_models_tell_ten_languages_apart(shared, spec):
    settings = DatasetSettings(tokens="char", sentences="lines", test_share=0.3)
    dataset = build_dataset(read_corpus([shared / "data" / "udhr"]), settings)
    long = [i for i, text in enumerate(dataset.test.texts) if len(text) >= 20]
    confusion = train_classifier(Spec.parse(spec), dataset).confusion(dataset.test.select(long))
    assert len(confusion.labels) == 10 and len(long) > 100
    assert confusion.accuracy >= 0.98
