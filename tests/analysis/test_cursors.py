"""Generating from a carried state gives what asking afresh gives, at a bounded cost a token."""

import numpy as np
import pytest

from lmstudio.analysis.decoding.beam import BeamSettings, beam_search
from lmstudio.analysis.decoding.draft import Draft
from lmstudio.analysis.decoding.generate import Sampling, generate
from lmstudio.analysis.decoding.stepwise import draw_to_the_end, next_draw
from lmstudio.models.base import Context
from tests.models.making import dataset_of, fit, zipfian

COUNTING = ["mle", "addk", "jm", "wb", "absolute", "backoff", "gt", "katz", "kn", "mkn", "stupid"]
TRAINED = [f"{kind}:epochs=3" for kind in ("maxent", "ffnn", "rnn", "gru", "lstm", "transformer")]


@pytest.fixture(scope="module")
def endless():
    return dataset_of(zipfian(0, 40, 6, longest=30), end_symbol=False, unknown_word=False)


@pytest.fixture(scope="module")
def combined(endless):
    """A cache on a mixture of a count model and a recurrent network."""
    mixture = fit("mix", endless, fit("kn", endless), fit("lstm:epochs=3", endless))
    return fit("cache:size=5", endless, mixture)


def assert_cursor_follows_the_scores(model, text):
    sentence = model.encode([text])
    ids, expected = sentence.ids.tolist(), np.exp(model.log_probs(sentence))
    cursor, found = model.cursor(Context(tuple(ids[:2]))), []
    for word in ids[2:]:
        cursor.then(0)  # A branch leaves the cursor as it was.
        found.append(0 if word == model.vocabulary.outside else cursor.distribution()[word])
        cursor = cursor.then(word)
    assert found == pytest.approx(expected[2:], rel=1e-4)


TEXT = "w0 w1 w0 w0 w2 new w0 w1 w5 w0 w0 w0 w3 w1 w0 w2"


@pytest.mark.parametrize("spec", ["uniform", "kn:order=1", "mkn:order=6", *COUNTING, *TRAINED])
def test_a_cursor_follows_the_scores(spec, endless):
    assert_cursor_follows_the_scores(fit(spec, endless), TEXT)


def test_the_cursors_of_a_cache_and_a_mixture_follow_the_scores(combined):
    assert_cursor_follows_the_scores(combined, TEXT)


@pytest.mark.parametrize(
    ("write", "width"),
    [
        (lambda model: generate(model, "", Sampling(max_tokens=200)), 1),
        (lambda model: draw_to_the_end(model, Draft(), Sampling(max_tokens=200)), 1),
        (lambda model: beam_search(model, Draft(), BeamSettings(3, 200)), 3),
    ],
)
def test_no_token_is_read_again_and_again(write, width, combined, monkeypatch):
    counting, network = combined.base.bases
    contexts, read, ask = [], [], counting.distribution
    monkeypatch.setattr(counting, "distribution", lambda c: contexts.append(len(c.ids)) or ask(c))
    with network.network.embedding.register_forward_pre_hook(
        lambda layer, given: read.append(given[0].numel())
    ):
        write(combined)
    assert 200 <= sum(read) <= 201 * width
    assert max(contexts) <= counting.order


def test_finishing_takes_the_draws_that_single_steps_would(combined):
    taken = draw_to_the_end(combined, Draft("w1"), Sampling(max_tokens=12), roll=2)
    for step, symbol in enumerate(taken):
        draft = Draft("w1", taken[:step])
        choice = next_draw(combined, draft, Sampling(), roll=0 if step else 2).choice
        assert combined.vocabulary.symbol(choice.word) == symbol
    assert len(taken) == 12


def test_a_beams_probabilities_are_those_of_its_sentences(combined):
    for result in beam_search(combined, Draft(), BeamSettings(max_tokens=8)).results:
        text = " ".join(combined.vocabulary.spell(result.ids))
        assert result.log_prob == pytest.approx(combined.log_probs(combined.encode([text])).sum())
