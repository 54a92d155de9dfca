"""These download about 800 MB, once. They run where LMSTUDIO_DOWNLOADS is set."""

import csv
import math
import os

import pytest

import lmstudio
from lmstudio.analysis.tasks.word_surprisal import word_surprisals

pytestmark = pytest.mark.skipif(
    not os.environ.get("LMSTUDIO_DOWNLOADS"), reason="set LMSTUDIO_DOWNLOADS=1 to download models"
)


def rows_of(file, **wanted):
    with file.open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [row for row in rows if wanted.items() <= row.items()]


@pytest.mark.parametrize(
    "name", ["distilbert/distilgpt2", "EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M"]
)
def test_tokens_and_words_equal_the_reference(name, shared):
    model = lmstudio.train(None, f"pretrained:name={name}")
    rows = rows_of(shared / "reference" / "pretrained-tokens.tsv", model=name)
    sentences = [row["sentence"] for row in rows]
    assert len(sentences) == 4
    together = lmstudio.score(model, sentences)["models"][0]["sentences"]
    for row, in_batch in zip(rows, together, strict=True):
        (alone,) = lmstudio.score(model, [row["sentence"]])["models"][0]["sentences"]
        expected = pytest.approx(list(map(float, row["log10"].split())), abs=0.01)
        assert alone["log10"] == expected
        assert in_batch["log10"] == expected

    rows = rows_of(shared / "reference" / "pretrained-words.tsv", model=name)
    sentences = list(dict.fromkeys(row["sentence"] for row in rows))
    words = [word for found in word_surprisals(model._model, sentences) for word in found]
    assert [word.word for word in words] == [row["word"] for row in rows]
    for word, row in zip(words, rows, strict=True):
        expected = float(row["surprisal"]), float(row["surprisal_corrected"])
        assert (word.bits, word.corrected_bits) == pytest.approx(expected, abs=0.04)


def test_a_story_longer_than_the_context_costs_the_reference_bits(shared):
    rows = rows_of(shared / "data" / "natural-stories.tsv", item="1")
    story = " ".join(row["word"] for row in rows)
    model = lmstudio.train(None, "pretrained:name=distilbert/distilgpt2")
    (scored,) = lmstudio.score(model, [story])["models"][0]["sentences"]
    assert len(scored["log10"]) > 1024
    assert -sum(scored["log10"]) / math.log10(2) == pytest.approx(6178.7, abs=0.1)
