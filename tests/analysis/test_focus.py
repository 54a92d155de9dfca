import pytest

from lmstudio.analysis.focus import Focus, Probe
from tests.models.making import dataset_of, fit

WORDS = fit("uniform", "owls hunt mice")
CHARACTERS = fit("uniform", dataset_of("owls hunt mice", tokens="char"))


def seen_by(model, focus):
    prediction = focus.prediction(model)
    return prediction.context_tokens, prediction.token


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        (0, ((), "owls")),
        (3, ((), "owls")),
        (4, (("owls",), "hunt")),
        (9, (("owls", "hunt"), "</s>")),
        (99, (("owls", "hunt"), "</s>")),
    ],
)
def test_a_position_selects_a_token(position, expected):
    assert seen_by(WORDS, Focus("owls hunt", position)) == expected


def test_each_model_sees_the_position_in_its_own_tokens():
    assert seen_by(CHARACTERS, Focus("owls hunt", 6)) == (tuple("owls h"), "u")


def test_unknown_words_keep_their_spelling():
    prediction, unknown = Focus("bats fly", 5).prediction(WORDS), WORDS.vocabulary.unknown
    assert (prediction.context_tokens, prediction.token) == (("bats",), "fly")
    assert (prediction.context.ids, prediction.word) == ((unknown,), unknown)


def test_a_probe_replaces_the_word_and_perhaps_the_context():
    assert seen_by(WORDS, Focus("owls hunt", 5, probe=Probe("mice"))) == (("owls",), "mice")
    assert seen_by(WORDS, Focus("owls hunt", 5, probe=Probe("mice", ()))) == ((), "mice")
    assert Focus("owls", probe=Probe("</s>")).prediction(WORDS).word == WORDS.vocabulary.end


def test_an_empty_sentence_predicts_its_end():
    assert seen_by(WORDS, Focus()) == ((), "</s>")


def test_with_no_end_symbol_the_last_token_is_the_last_prediction():
    model = fit("uniform", dataset_of("owls hunt", end_symbol=False))
    assert seen_by(model, Focus("owls hunt", 99)) == (("owls",), "hunt")
