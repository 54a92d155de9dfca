"""A sample begins with its prompt as typed, and suggestions are whole words."""

from pathlib import Path

import pytest

from lmstudio.analysis.decoding.beam import BeamSettings, beam_search
from lmstudio.analysis.decoding.draft import Draft
from lmstudio.analysis.decoding.generate import Sampling, generate
from lmstudio.analysis.decoding.samples import mark
from lmstudio.analysis.decoding.stepwise import draw_to_the_end, next_draw
from lmstudio.analysis.decoding.suggestions import finish_sentence, suggest
from lmstudio.analysis.focus import Focus
from lmstudio.analysis.next_words import expected
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset

THE_AND_THEN = (Path(__file__).parents[1] / "text/inputs/scripts/trailing-space.txt").read_text()
PETS = "the cat sat\nthe cat sat\nthe cat, too\nthe cattle sat\nthe dog ran"


def fit(spec, text=PETS, **settings):
    return Spec.parse(spec).fit(
        Fitting(build_dataset(Corpus.toy(text), DatasetSettings(**settings)))
    )


def test_after_a_typed_space_a_subword_model_begins_a_word():
    model, greedy = fit("mle:order=3", THE_AND_THEN, tokens="bpe:17"), Sampling(greedy=True)
    # After "a t", a space ties with the end and comes first, so "sat" repeats to the limit.
    assert generate(model, "the ", greedy)[0].text.startswith("the cat sat")
    assert generate(model, "the", greedy)[0].text == "then go on"
    assert all(s.text.startswith("the cat") for s in generate(model, "the ", count=20))
    (segment,) = next_draw(model, Draft("the "), Sampling()).segments
    assert (segment.probability, segment.width) == pytest.approx((1 / 5, 1))
    for found in beam_search(model, Draft("the "), BeamSettings()).results:
        taken = tuple(model.vocabulary.spell(found.ids))
        assert Draft("the ", taken).text(model).startswith("the cat")
    (likeliest,) = expected(model, Focus("the ", 5), 5).likeliest
    assert model.vocabulary.symbol(likeliest.word) == "▁"


@pytest.mark.parametrize("tokens", ["word", "char", "bpe:30"])
def test_the_prompt_keeps_its_capitals_and_spaces_and_a_copy_is_marked_through_them(tokens):
    text = "we hold these truths to be self evident"
    model = fit("mle:order=12", text, tokens=tokens, lowercase=True)
    (sample,) = generate(model, "We  HOLD ", Sampling(max_tokens=100))
    assert sample.text == "We  HOLD these truths to be self evident"
    (copy,) = mark(model, sample).copies
    assert (copy.start, copy.end, copy.sentence[copy.first : copy.last]) == (0, 40, text)


def test_a_copy_that_begins_inside_the_prompt_is_marked_from_its_first_letter():
    model = fit("mle:order=2", "a b c d e f", lowercase=True)
    (copy,) = mark(model, generate(model, "Oh ,  B C")[0]).copies
    assert (copy.start, copy.end) == (6, len("Oh ,  B C d e f"))


@pytest.mark.parametrize("tokens", ["word", "char", "bpe:20"])
@pytest.mark.parametrize("seed", range(4))
def test_single_steps_write_what_generate_writes(tokens, seed):
    model, sampling = fit("wb:order=2", tokens=tokens), Sampling(0.8, top_p=0.95, seed=seed)
    draft = Draft("the ")
    while not draft.ended and len(draft.taken) < sampling.max_tokens:
        draw = next_draw(model, draft, sampling)
        assert draw.choice.start <= draw.random_number <= draw.choice.end + 1e-12
        draft = Draft("the ", (*draft.taken, model.vocabulary.symbol(draw.choice.word)))
    assert draft.text(model) == generate(model, "the ", sampling)[0].text
    assert draft.taken == draw_to_the_end(model, Draft("the "), sampling)


@pytest.mark.parametrize("tokens", ["word", "char", "bpe:16", "bpe:24"])
def test_suggestions_are_whole_words_with_their_share_of_the_counts(tokens):
    found = suggest(fit("mle:order=12", tokens=tokens), "the ", None, 4)
    assert found[0].text == "the cat "
    assert {s.word: s.p for s in found} == pytest.approx({"cat": 0.6, "cattle": 0.2, "dog": 0.2})


def test_a_sign_closes_up_to_its_word_and_the_end_adds_nothing():
    model = fit("mle:order=2")
    assert [s.text for s in suggest(model, "the cat ", None, 4)] == ["the cat sat ", "the cat, "]
    assert [(s.word, s.text) for s in suggest(model, "it ran ", None, 4)] == [("</s>", "it ran")]
    assert suggest(model, "zebra ", None, 4) == ()


def test_the_unknown_word_is_never_suggested():
    found = suggest(fit("mle:order=2", min_count=2), "the ", None, 4)
    assert [(s.word, s.p) for s in found] == [("cat", pytest.approx(0.6))]


@pytest.mark.parametrize("tokens", ["word", "char", "bpe:30"])
@pytest.mark.parametrize("after", ["\nAnd so to bed.", " And so to bed."])
def test_running_text_is_continued_to_the_end_of_one_sentence(tokens, after):
    model = fit("mle:order=12", "We sang a song." + after, tokens=tokens, sentences="none")
    assert finish_sentence(model, "We sang ", None, 0) == "We sang a song."


def test_a_line_end_is_suggested_in_running_text():
    (found,) = suggest(fit("mle:order=2", "one two\nthree", sentences="none"), "two ", None, 4)
    assert (found.word, found.text) == ("\n", "two\n")


@pytest.mark.parametrize(
    ("tokens", "sentences", "word"),
    [("word", "lines", "ran"), ("word", "none", "ran"), ("char", "lines", "r")],
)
def test_after_a_trailing_space_the_next_word_is_the_one_to_come(tokens, sentences, word):
    model = fit("mle:order=3", tokens=tokens, sentences=sentences)
    (only,) = expected(model, Focus("the dog ", 9), 5).likeliest
    assert (model.vocabulary.symbol(only.word), only.p) == (word, 1)
