"""The open registry, and requests as plain data."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import pytest

import lmstudio
from lmstudio.analysis.evaluation.evaluate import evaluate
from lmstudio.errors import InputError
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.models.registry import Spec, all_kinds, register
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import build_dataset
from tests.toy_kinds import WALK


@pytest.fixture
def dataset():
    return build_dataset(Corpus.toy("a a b"))


def training_perplexity(request):
    return evaluate(fit(request), request.dataset.train).perplexity


def test_a_request_is_fitted_in_another_process(dataset):
    bases = [FitRequest(Spec.parse(spec), dataset) for spec in ("uniform", "addk:order=1,k=1")]
    fitted = tuple(replace(base, fitted=fit(base)) for base in bases)
    mixture = FitRequest(Spec.parse("mix:weights=0.5/0.5"), dataset, fitted)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        perplexity = pool.submit(training_perplexity, mixture).result(120)
    # V = 4. Each a gets (1/4 + 3/8) / 2, and b and the end get 1/4 from both.
    assert perplexity == pytest.approx((5 / 16 * 1 / 4) ** -0.5)


def test_a_run_is_sent_as_its_arrays_and_goes_on(dataset, toy_kinds):
    request = FitRequest(Spec.parse("walk:steps=2"), dataset, device="cpu")
    sent = pickle.dumps(replace(request, start_from=fit(request), device="cuda"))
    assert fit(pickle.loads(sent)).devices == "ccgg"


def test_a_registered_kind_is_listed_and_trained_like_any_other(toy_kinds):
    assert {"walk", "oracle", "mkn"} <= {kind.name for kind in all_kinds()}
    walk = lmstudio.train(lmstudio.dataset(toy="a b"), "walk:steps=3", device="cpu")
    assert walk._model.devices == "ccc"
    assert lmstudio.next_words(lmstudio.train(None, "oracle"), "a")["models"][0]["next"][0][
        "p"
    ] == pytest.approx(1 / 5)


@pytest.mark.parametrize("name", ["mkn", "arpa", "walk", "two words", "a:b"])
def test_a_name_that_is_taken_or_cannot_be_typed_is_refused(toy_kinds, name):
    with pytest.raises(InputError, match=repr(name)):
        register(replace(WALK, name=name, title="Another"))


def test_requests_that_cannot_be_met_say_why(dataset):
    with pytest.raises(InputError, match="needs a text"):
        fit(FitRequest(Spec.parse("kn"), None))
    with pytest.raises(InputError, match="open its file"):
        fit(FitRequest(Spec.parse("arpa"), dataset))
    with pytest.raises(InputError, match="one of auto, cpu, cuda, mps"):
        FitRequest(Spec.parse("kn"), dataset, device="gpu")
