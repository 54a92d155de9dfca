import json
import math
import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmstudio
from lmstudio.analysis.counts.keyword_in_context import concordance
from lmstudio.analysis.evaluation.measurement import measure
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.focus import Focus
from lmstudio.analysis.score import score_page
from lmstudio.cli import run
from lmstudio.text.stretches import stretches_of
from lmstudio.text.tokenizers import make_tokenizer

VERSE = "  Up the hill,\n\n\tdown <unk> the  hill.\nUp the lane \n"
TALE = "".join(f"The owl {n % 7} hunts at night. It sleeps {n} days.\n" for n in range(60))
pieces = st.lists(
    st.sampled_from(["a", "The", " ", "\n", "\r\n", ". ", "é", "e\u0301", "\t", "word " * 90])
)


def as_json(capsys, *arguments):
    assert run([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)["models"][0]


def test_n_characters_make_n_predictions_and_the_end(tmp_path, capsys):
    (path := tmp_path / "verse.txt").write_text(VERSE)
    data = "--train", path, "--sentences", "none", "--tokens", "char", "--model", "wb"
    row = as_json(capsys, "compare", *data, "--save", tmp_path / "saved.lmstudio")
    assert row["tokens"] == len(VERSE) + 1
    assert row["bits_per_char"] == pytest.approx(row["bits_per_token"])
    (document,) = as_json(capsys, "score", *data, path)["sentences"]
    assert document["tokens"] == [*VERSE, "</s>"]
    again = as_json(capsys, "compare", "--open", tmp_path / "saved.lmstudio", "--test", path)
    assert (again["tokens"], again["perplexity"]) == (
        row["tokens"],
        pytest.approx(row["perplexity"]),
    )


@pytest.mark.parametrize("tokens", ["word", "space"])
def test_counts_run_across_line_ends(tokens):
    data = lmstudio.dataset(toy="a b\r\nc b\nc a", sentences="none", tokens=tokens)
    model = lmstudio.train(data, "mle:order=3")
    assert data.vocabulary.spell(data.train.ids) == [
        "a",
        "b",
        "\n",
        "c",
        "b",
        "\n",
        "c",
        "a",
        "</s>",
    ]
    # "b, line end" is followed by c both times, and "line end, c" by b once in two.
    assert lmstudio.explain(model, "a b\n", "c")["models"][0]["p"] == 1
    assert lmstudio.explain(model, "a b\nc", "b")["models"][0]["p"] == 0.5
    assert lmstudio.generate(model, "a", greedy=True, max_tokens=3)["models"][0]["samples"] == [
        "a b\nc"
    ]


@given(pieces.map("".join), st.sampled_from(["word", "space", "char", "bpe:20"]))
def test_stretches_join_up_to_the_text_and_to_its_tokens(text, name):
    tokenizer, stretches = (
        make_tokenizer(name, False, ["The word"], running=True),
        list(stretches_of(text)),
    )
    assert "".join(stretches) == text
    assert [token for one in stretches for token in tokenizer.tokenize(one)] == tokenizer.tokenize(
        text
    )
    assert len(tokenizer.spans(text)) == len(tokenizer.tokenize(text))


def test_the_parts_are_the_text_in_order_and_intervals_come_from_stretches():
    data = lmstudio.dataset(text=TALE, sentences="none")
    assert data.train.texts[0] + data.valid.texts[0] + data.test.texts[0] == TALE
    measured = measure(lmstudio.train(data, "wb")._model, Passage.of(data, "train"))
    assert len(measured.nats) == 48 and measured.perplexity.interval


def test_a_page_is_read_on_from_stretch_to_stretch_and_is_not_asked_to_end():
    model = lmstudio.train(lmstudio.dataset(toy="a b\nc b\nc a", sentences="none"), "mle")._model
    page = ("a b\n", "c b")
    assert [np.exp(s.log_probs).tolist() for s in score_page(model, page)] == [[1, 1, 1], [1, 0.5]]
    chosen = Focus("c b", 2, page=page).prediction(model)
    assert model.explain(chosen.context, chosen.word).probability == 0.5


def test_a_phrase_is_shown_in_its_own_stretch():
    data = lmstudio.dataset(text=TALE, sentences="none")
    (hit,) = concordance(data, "sleeps 12").hits
    assert (hit.before, hit.after) == ("The owl 5 hunts at night. It ", " days.↵")


def test_models_of_sentences_and_of_running_text_can_be_measured_on_each_other():
    running, lines = (
        lmstudio.dataset(text=TALE, sentences=layout, split="contiguous")
        for layout in ("none", "lines")
    )
    by_line, across = (lmstudio.train(data, "uniform")._model for data in (lines, running))
    # Six lines of 12 tokens. Each has an end or a line end, and running text then has its own end.
    for passage in (Passage.of(running, "test"), Passage.of(lines, "test")):
        assert measure(by_line, passage).lengths.tolist() == [13] * 6
        assert measure(across, passage).lengths.tolist() == [13] * 5 + [14]
        assert passage.seen_by(by_line) == passage.seen_by(across) == 0
    assert Passage.of(lines, "train").seen_by(across) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("sentences", ["auto", "none"])
def test_a_cache_clearly_beats_its_base_on_contiguous_wikipedia(shared, sentences):
    path = shared / "data" / "layouts" / "wikitext2-valid.txt"
    data = lmstudio.dataset(path, split="contiguous", sentences=sentences, min_count=2)
    base = lmstudio.train(data, "mkn:order=3")
    rows = lmstudio.compare([base, lmstudio.train(data, "cache", base)])["models"]
    assert rows[1]["perplexity"] < 0.9 * rows[0]["perplexity"] < math.inf


def test_the_training_text_wrapped_at_another_width_is_an_overlap(tmp_path, capsys):
    (train := tmp_path / "train.txt").write_text(textwrap.fill(TALE, 72))
    (test := tmp_path / "test.txt").write_text(textwrap.fill(TALE, 55))
    data = "--train", train, "--test", test, "--sentences", "none", "--model", "wb"
    assert as_json(capsys, "compare", *data)["overlap"] > 0.85
