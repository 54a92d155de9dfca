import math

import pytest

from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.evaluation.transfer import across_datasets, across_labels
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.text.reading import read_corpus


def test_each_dataset_is_measured_on_each_text():
    datasets = {text: build_dataset(Corpus.toy(text)) for text in ("x x y", "x y y")}
    other = Passage.whole(Corpus("other", (Document("other", "y\n\ny"),)))
    (column,) = across_datasets(Spec.parse("mle:order=1"), datasets, [other]).columns
    bits = {s.name: s.measurement.bits_per_char.value for s in column.standings}
    assert bits == pytest.approx({"x x y": math.log2(16) / 2, "x y y": math.log2(8) / 2})


def test_each_language_is_best_predicted_by_its_own_model(shared):
    corpus = read_corpus([shared / "data" / "udhr"])
    dataset = build_dataset(corpus, DatasetSettings(tokens="char"))
    columns = across_labels(Spec.parse("wb"), dataset, "valid").columns
    assert len(columns) == 10
    assert all(column.standings[0].name == column.passage.name for column in columns)
