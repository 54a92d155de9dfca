"""What every kind of model promises.

There are two exemptions: `mle` is undefined after an unseen context, and `stupid` gives scores.
"""

import math
from collections import Counter

import numpy as np
import pytest

from lmstudio.analysis.decoding.generate import Sampling, generate
from lmstudio.models.arpa import read_arpa, write_arpa
from lmstudio.models.base import Context
from lmstudio.models.registry import Spec, all_kinds, kind_named
from lmstudio.models.terms import OPERATIONS
from tests.models.making import dataset_of, fit, zipfian

TRAIN = zipfian(0, 25, 6) + "\nw1 w2 w3 rare"
#: Seen contexts, unseen ones, and ones that hold an unknown word.
ASKED = ["w1 w2 w3 rare", "rare rare w0 w0 w1 w0 w2", "w0 new w1 new", "w0"]
TINY = {"epochs": 2, "embedding": 4, "hidden": (6,), "context": 4}
DRAWS = 300


@pytest.fixture(scope="module", params=[True, False], ids=["usual", "no end or unknown"])
def dataset(request):
    switch = request.param
    return dataset_of(TRAIN, zipfian(1, 8, 6), end_symbol=switch, unknown_word=switch)


def tiny_model(name, dataset, folders):
    if name == "pretrained":
        return fit(f"pretrained:name={folders('gpt_neox')}", dataset)
    kind = kind_named(name)
    described = kind.settings.described() if kind.trains_in_steps else {}
    settings = kind.settings(**{key: value for key, value in TINY.items() if key in described})
    bases = {"none": [], "one": ["kn"], "many": ["mle", "wb:order=2"]}[kind.bases]
    return fit(str(Spec(kind, settings)), dataset, *(fit(base, dataset) for base in bases))


def predictions(model, sentences):
    """Each token with its context, which remembers the sentences before."""
    earlier = ()
    for ids in (sentences.sentence(i).tolist() for i in range(len(sentences))):
        for position, word in enumerate(ids):
            yield Context(tuple(ids[:position]), earlier=earlier), word
        earlier += tuple(ids)


@pytest.mark.parametrize("name", [*(kind.name for kind in all_kinds()), "imported"])
def test_contract(name, dataset, tmp_path, tiny_folder):
    if name == "imported":
        source = dataset_of(TRAIN, unknown_word=dataset.settings.unknown_word)
        write_arpa(fit("katz", source), tmp_path / "model.arpa")
        model = read_arpa(tmp_path / "model.arpa")
    else:
        model = tiny_model(name, dataset, tiny_folder)
    V, sentences = len(model.vocabulary), model.encode(ASKED)
    scored = zip(np.exp(model.log_probs(sentences)), model.defined(sentences), strict=True)
    assert model.is_distribution == (name != "stupid")
    assert (model.size == 0) == (name == "uniform")

    for (context, word), (p, defined) in zip(predictions(model, sentences), scored, strict=True):
        distribution, explanation = model.distribution(context), model.explain(context, word)
        assert distribution.shape == (V,)
        assert (distribution >= 0).all()
        if not defined:
            assert (name, p, distribution.any()) == ("mle", 0, False)
            assert math.isnan(explanation.probability) or word == model.vocabulary.outside
            continue
        if name != "stupid":
            assert distribution.sum() == pytest.approx(1, abs=1e-5)
        assert p == pytest.approx(distribution[word] if word < V else 0, rel=1e-4)
        assert p == pytest.approx(explanation.probability, rel=1e-4)
        assert p == pytest.approx(sum(step.share for step in explanation.steps), rel=1e-4)
        for term in (term for step in explanation.steps for term in step.term.walk()):
            if term.operation:
                worked = OPERATIONS[term.operation](*map(float, term.children))
                assert float(term) == pytest.approx(worked)

    samples = generate(model, "w0", Sampling(max_tokens=1), DRAWS)
    drawn = Counter(model.tokenizer.end_ids[0] if s.ending == "end" else s.ids[-1] for s in samples)
    distribution = model.distribution(model.context("w0"))
    assert set(drawn) <= set(np.flatnonzero(distribution).tolist())
    for word, p in enumerate(distribution / distribution.sum()):
        assert abs(drawn[word] - DRAWS * p) <= 4 * math.sqrt(DRAWS * p * (1 - p)) + 1


@pytest.mark.parametrize("name", [kind.name for kind in all_kinds()])
def test_a_spec_reads_back_as_written(name):
    spec = Spec.parse(name)
    assert spec.kind.name == name
    assert Spec.parse(str(spec)) == spec
