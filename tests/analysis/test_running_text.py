"""Sweeps, classifiers and the matrix of labels, where a model's unit is a whole document."""

import math

import pytest

from lmstudio.analysis.evaluation.transfer import across_labels
from lmstudio.analysis.experiments import runner, sweep
from lmstudio.analysis.tasks.classify import train_classifier
from lmstudio.models.fitting import FitRequest
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset

ADD_ONE = Spec.parse("addk:order=1,k=1")


def running(*documents):
    return build_dataset(Corpus("running", documents), DatasetSettings("char", "none"))


@pytest.fixture
def labelled():
    """V = 5: a, b, the line end, the end and the unknown word."""
    return running(
        Document("1", "aa\n" * 3, "A", "train"),
        Document("2", "bb\n", "B", "train"),
        Document("3", "aa\nbb\naa\n", "A", "valid"),
        Document("4", "bb\n", "B", "valid"),
    )


def test_the_amount_of_one_long_document_is_swept():
    train, valid = Document("t", "ab\n" * 256, part="train"), Document("v", "ab\n", part="valid")
    points = list(sweep.sweep(FitRequest(ADD_ONE, running(train, valid)), sweep.AMOUNT))
    assert [point.value // 3 for point in points] == [1, 2, 4, 8, 16, 32, 64, 128, 256]
    # Each character is seen 256 times and the end once, in 769 predictions, and V = 5.
    assert points[-1].validation == pytest.approx(774 / (257**3 * 2) ** (1 / 4))


def test_training_perplexity_of_one_long_document_is_from_a_sample(monkeypatch):
    monkeypatch.setattr(runner, "TRAINING_SAMPLE", 300)
    sample = runner._training_sample(running(Document("t", "ab\n" * 1000, part="train")))
    assert 200 <= len(sample.ids) <= 301


def test_each_stretch_is_classified(labelled):
    classifier = train_classifier(ADD_ONE, labelled)
    assert classifier.log_prior == pytest.approx([math.log(3 / 4), math.log(1 / 4)])
    confusion = classifier.confusion(labelled.valid)
    assert list(confusion.texts) == ["aa\n", "bb\n", "aa\n", "bb\n"]
    assert confusion.counts.tolist() == [[2, 1], [0, 1]]


def test_a_typed_text_is_not_asked_to_end(labelled):
    verdict = train_classifier(ADD_ONE, labelled).verdict("a")
    # A has seen 6 of a in 10 predictions, and B none in 4.
    a, b = 3 / 4 * 7 / 15, 1 / 4 * 1 / 9
    assert verdict.tokens == ("a",)
    assert verdict.posterior == pytest.approx([a / (a + b), b / (a + b)])


def test_the_matrix_of_labels_reads_each_labels_documents_whole(labelled):
    on_a, _ = across_labels(ADD_ONE, labelled, "valid").columns
    measured = next(s.measurement for s in on_a.standings if s.name == "A")
    # 4 of a, 2 of b, 3 line ends and one end.
    p = 7**4 * 1**2 * 4**3 * 2 / 15**10
    assert measured.perplexity.value == pytest.approx(p ** (-1 / 10))
