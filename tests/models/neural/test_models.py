"""What every trained kind must get right, whatever its settings."""

import math
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from lmstudio.errors import InputError
from lmstudio.models.base import Context
from lmstudio.models.maxent import templates
from lmstudio.models.registry import Spec
from tests.models.making import zipfian

KINDS = ["ffnn", "rnn", "gru", "lstm", "transformer", "maxent"]
VARIANTS = [
    *(f"{kind}:epochs=3" for kind in KINDS),
    "ffnn:epochs=3,hidden=none",
    "ffnn:epochs=3,order=1",
    "ffnn:epochs=3,hidden=12/7,activation=relu,direct=true,negatives=6",
    "ffnn:epochs=3,tied=false,activation=sigmoid,optimiser=sgd,negatives=6",
    "ffnn:epochs=3,order=1,optimiser=muon",
    "gru:epochs=3,hidden=9/5,optimiser=adagrad,schedule=cosine",
    "lstm:epochs=3,hidden=9/5,tied=false,negatives=6",
    "maxent:epochs=3,suffix=true,shape=true,label=true,skip_grams=true",
    "maxent:epochs=3,ngrams=false,skip_grams=true",
]


@pytest.fixture(scope="module", params=VARIANTS)
def spec(request):
    return request.param


@pytest.fixture(scope="module")
def model(spec, animals, fit):
    return fit(spec, animals)


def test_scores_distributions_and_explanations_agree(model):
    sentences = model.encode(["a crab eats zebra one today"], ["sea"])
    context = Context(label="sea")
    for word, log_prob in zip(sentences.ids.tolist(), model.log_probs(sentences), strict=True):
        distribution = model.distribution(context)
        assert distribution.sum() == pytest.approx(1, abs=1e-12)
        assert distribution[word] == pytest.approx(math.exp(log_prob), rel=1e-4)
        assert model.explain(context, word).probability == pytest.approx(distribution[word], 1e-5)
        context = context.then(word)


def test_no_prediction_depends_on_a_later_token(model):
    one, other = (model.encode([f"a hen eats {end}"]) for end in ("corn today", "a pig well"))
    assert model.log_probs(one)[:3] == pytest.approx(model.log_probs(other)[:3], abs=1e-5)


def test_no_prediction_depends_on_another_sentence(model):
    texts = ["that seal sleeps late today", "", "cod", "one pig hides well", "a eel eats kelp"]
    alone = np.concatenate([model.log_probs(model.encode([text])) for text in texts])
    assert model.log_probs(model.encode(texts)) == pytest.approx(alone, abs=1e-5)


def test_a_restored_model_scores_exactly_alike(spec, model, animals):
    parsed = Spec.parse(spec)
    restored = parsed.kind.restore(parsed.settings, animals, model.state())
    assert np.array_equal(restored.log_probs(animals.test), model.log_probs(animals.test))
    assert restored.history == model.history


def test_the_preview_foretells_the_fit(spec, model, animals):
    parsed = Spec.parse(spec)
    assert parsed.kind.preview(parsed.settings, animals) == model.resolved | {
        "parameters": model.size
    }


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_comes_near_the_entropy_of_the_grammar(kind, animals, fit):
    # Per sentence: 3 articles, 8 creatures, 3 deeds, then 3, 2 or 1 words, and "today" or not.
    entropy = (math.log(3 * 8 * 3 * 2) + math.log(3 * 2 * 1) / 3) / 5.5
    loss = -fit(kind, animals).log_probs(animals.test).mean()
    assert entropy - 0.05 < loss < entropy + 0.15


@pytest.mark.parametrize("kind", KINDS)
def test_a_vocabulary_without_unknown_word_or_end(kind, toy, fit):
    model = fit(f"{kind}:epochs=5", toy(unknown_word=False, end_symbol=False))
    log_probs = model.log_probs(model.encode(["", "red zebra runs", ""]))
    assert np.isfinite(log_probs).tolist() == [True, False, True]
    after = model.distribution(model.context("red zebra"))
    assert after[model.vocabulary.id_of("runs")] == pytest.approx(math.exp(log_probs[2]), rel=1e-4)
    assert model.history.validation == ()


@pytest.mark.parametrize("kind", KINDS)
def test_one_sentence_of_thousands_of_tokens(kind, toy, fit):
    dataset = toy("tick tock tuck " * 900)
    model = fit(f"{kind}:epochs={20 if kind == 'maxent' else 3}", dataset)
    log_probs, ids = model.log_probs(dataset.train), dataset.train.ids.tolist()
    assert np.median(log_probs) > math.log(0.6)
    late = model.distribution(Context(tuple(ids[:2500])))[ids[2500]]
    assert late == pytest.approx(math.exp(log_probs[2500]), rel=1e-4)


def test_parameter_counts_by_hand(toy):
    def count(text):
        spec = Spec.parse(text)
        return spec.kind.preview(spec.settings, toy())["parameters"]

    # V = 9. Embeddings 10·2, hidden 3·4 + 3, output 9·3 + 9, direct 9·4.
    assert count("ffnn:order=3,embedding=2,hidden=3,tied=false") == 71
    assert count("ffnn:order=3,embedding=2,hidden=3,tied=false,direct=true") == 107
    # Embeddings 10·2, four gates of 3·(2 + 3) + 3, projection 2·3, output bias 9.
    assert count("lstm:embedding=2,hidden=3,tied=true") == 107
    # 7 words and the end were seen, in 14 distinct bigrams.
    assert count("maxent:order=2") == 8 + 14


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.pop("weights.embedding"),
        lambda state: state.update({"weights.layer0": state["weights.layer0"].T}),
        lambda state: state.update({"weights.layer1": state["weights.layer0"]}),
        lambda state: state.update({"weights.output_bias": state["weights.output_bias"] * np.nan}),
        lambda state: state.update(run=state["run"][:2]),
        lambda state: state.update(run=-state["run"]),
    ],
)
def test_arrays_that_do_not_fit_are_refused(damage, animals, fit):
    spec, state = Spec.parse("ffnn:epochs=0.1"), dict(fit("ffnn:epochs=0.1", animals).state())
    damage(state)
    with pytest.raises(InputError, match="does not fit"):
        spec.kind.restore(spec.settings, animals, state)


def test_impossible_networks_are_refused(toy, fit):
    with pytest.raises(InputError, match="at least one hidden layer"):
        fit("lstm:hidden=none", toy())
    with pytest.raises(InputError, match="the limit is"):
        fit("ffnn:order=64,embedding=2048,hidden=8192", toy())


def test_a_step_too_large_for_memory_is_refused_with_an_estimate(animals, fit, monkeypatch):
    # The weights take a few megabytes. A batch of all the text through 8,192 units takes 130.
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=100e6))
    spec = "ffnn:order=2,embedding=2,hidden=8192,epochs=0.01,batch_size="
    with pytest.raises(InputError, match=r"about 0\.1 GB of memory"):
        fit(spec + "5000", animals)
    assert fit(spec + "50", animals).history.finished


def test_too_many_skip_grams_are_refused_before_they_take_memory(toy, fit):
    dataset = toy(zipfian(1, 300, 1500, longest=40))
    fit("maxent:epochs=1", dataset)
    tracemalloc.start()
    with pytest.raises(InputError, match=r"about \d\.\d GB of memory, and the limit"):
        fit("maxent:order=32,skip_grams=true,epochs=1", dataset)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_too_many_features_are_refused_by_their_estimate(animals, fit, monkeypatch):
    monkeypatch.setattr(templates, "MOST_FEATURES", 100)
    with pytest.raises(InputError, match="features, and the limit is 100"):
        fit("maxent:order=5", animals)


def test_settings_and_previews_need_no_torch():
    program = f"""
import sys
from lmstudio.models import capabilities, registry
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import build_dataset
for kind in map(registry.kind_named, {KINDS}):
    assert kind.preview(kind.settings(), build_dataset(Corpus.toy("a b")))["parameters"]
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
