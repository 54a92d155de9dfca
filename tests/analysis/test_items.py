"""Add-one bigrams on "a b", "a c" have V = 5: a, b, c, </s> and <unk>.

p(a|<s>) = 3/7, p(b|a) = 2/7, p(a|a) = 1/7, p(</s>|b) = 2/6, p(a|b) = 1/6, p(b|<s>) = 1/7.
"""

import csv
import json
import math
import os
from math import log2

import numpy as np
import pytest

import lmstudio
from lmstudio import InputError
from lmstudio.analysis.evaluation.fairness import ENDS_LEFT_OUT
from lmstudio.analysis.tasks.surprisal import items_of, surprisals
from lmstudio.analysis.tasks.surprisal_plots import plot_columns, plot_of
from lmstudio.cli import run
from lmstudio.text.item_reading import table_of_records

downloads = pytest.mark.skipif(
    not os.environ.get("LMSTUDIO_DOWNLOADS"), reason="set LMSTUDIO_DOWNLOADS=1 to download models"
)


def train(spec="addk:order=2,k=1", **settings):
    return lmstudio.train(lmstudio.dataset(toy="a b\na c", **settings), spec)


def bits(result, key="surprisal"):
    return [row[key] for row in result["rows"]]


def test_a_row_for_each_word_and_model():
    table = [{"id": "007", "text": "a  b", "model": "mine"}, {"id": "", "text": ""}, {"text": "b"}]
    result = lmstudio.surprisal([train(), train("uniform")], table)
    assert result["rows"][1] == {
        **{"id": "007", "text": "a  b", "table_model": "mine", "model": "Add-k bigram"},
        **{"word_number": 2, "word": "b", "unknown": False},
        **dict.fromkeys(("surprisal", "surprisal_corrected"), pytest.approx(log2(7 / 2))),
    }
    assert bits(result) == pytest.approx([log2(7 / 3), log2(7 / 2), log2(7), *[log2(5)] * 3])


def test_the_rows_of_a_group_are_one_passage():
    table = [{"word": w, "item": i} for w, i in (("a", 1), ("b", 2), ("b", 1), ("a", 2), ("a", ""))]
    result = lmstudio.surprisal(train(), table, group_column="ITEM")
    assert bits(result) == pytest.approx(np.log2([7 / 3, 7, 7 / 2, 6, 7 / 3]))
    assert bits(result, "word_number") == [1, 1, 2, 2, 1]
    assert "read alone (1)" in result["notes"][0]
    assert "group column" in lmstudio.surprisal(train(), table)["notes"][0]


def test_no_other_column_stands_in_for_the_text_unnoticed():
    with pytest.raises(InputError, match="no word in its column 'sentence'"):
        lmstudio.surprisal(train(), [{"condition": "a", "sentence": ""}])
    assert "column condition" in lmstudio.surprisal(train(), [{"condition": "a"}])["notes"][0]


def test_an_unknown_word_pays_for_its_spelling():
    # Witten-Bell letters from the words a, b, c. Unigrams: p(a) = (1 + 4/5) / 10 = 0.18 and
    # p(end) = 0.38. So p(a|start) = (1 + 3 · 0.18) / 6, p(b|start a) = 0.18 / 4, and after the
    # unseen "a b", p(end|b) = (1 + 0.38) / 2.
    (row,) = lmstudio.surprisal(train(), [{"text": "ab"}])["rows"]
    assert row["unknown"]
    assert row["surprisal"] == pytest.approx(-log2(1 / 7 * 1.54 / 6 * 0.045 * 0.69))


def test_pairs_by_group_with_ties_as_half():
    sides = [("a b", "b a", "x"), ("b a", "a b", "y"), ("a b", "a c", "Y"), ("a b", "", "y")]
    table = [{"sentence_bad": bad, "sentence_good": good, "kind": k} for good, bad, k in sides]
    result = lmstudio.pairs(train(), table, by="kind")
    (row,) = result["models"]
    assert (row["accuracy"], row["pairs"], row["groups"]) == (0.5, 3, {"x": 1, "y": 0.25})
    assert "lack a sentence (1)" in result["notes"][0]
    zeros = lmstudio.pairs(train("mle:order=2"), [{"good": "b a", "bad": "c a"}])["models"][0]
    assert zeros["accuracy"] == 0.5 and "probability 0" in zeros["notes"][-1]


def test_ends_count_for_all_models_or_for_none():
    # "b b" has 1/7 · 1/6 and "b a" the same, but the end is likelier after b.
    table = [{"good": "b b", "bad": "b a"}]
    assert lmstudio.pairs(train(), table)["models"][0]["accuracy"] == 1
    result = lmstudio.pairs([train(), train(end_symbol=False)], table)
    assert result["models"][0]["accuracy"] == 0.5 and ENDS_LEFT_OUT in result["notes"]


def test_plots():
    cells = [("a b", "x", 10), ("b", "y", 30), ("a", "y", 20), ("a a", "x", "NA")]
    records = [dict(zip(("text", "condition", "rt"), row, strict=True)) for row in cells]
    items = items_of(table_of_records("t", records))
    scored, columns = [surprisals(train()._model, items)], plot_columns(items)
    assert [(c.heading, c.is_measure) for c in columns[:2]] == [("condition", False), ("rt", True)]
    last = plot_of(scored, columns[0], "last", False)
    expected = [(log2(7 / 2) + log2(7)) / 2, (log2(7) + log2(7 / 3)) / 2]
    assert [means[0].value for means in last.means] == pytest.approx(expected)
    against, totals = plot_of(scored, columns[1], "row", False), np.log2([49 / 6, 7, 7 / 3])
    assert against.bits[0] == pytest.approx(totals) and against.left_out == 1
    assert against.correlations[0] == pytest.approx(
        (totals[1] - totals[0]) / 2 / totals.std(ddof=1)
    )


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.txt").write_text("a b\na c\n")

    def answer(name, *arguments):
        models = ["--train", "train.txt", "--model", "addk:order=2,k=1"]
        status, printed = run([name, *models, *arguments]), capsys.readouterr()
        return printed.err if status else printed.out

    return answer


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.reader(lines))


def test_the_surprisal_command_keeps_text_as_text(command, tmp_path):
    (tmp_path / "in.csv").write_text("id,text,z,note\n007,a,-0.50,=1+1\n")
    result = json.loads(command("surprisal", "in.csv", "--csv", "out.csv", "--json"))
    assert result["rows"][0]["note"] == "=1+1"
    _, row = rows_of(tmp_path / "out.csv")
    assert row[:7] == ["007", "a", "-0.50", "'=1+1", "Add-k bigram", "1", "a"]
    assert float(row[7]) == pytest.approx(log2(7 / 3))
    assert "1.2" in command("surprisal", "in.csv", "--csv", "out.csv")
    assert "table that is read" in command("surprisal", "out.csv", "--csv", "out.csv")
    assert "it exists" in command("surprisal", "in.csv", "--csv", "train.txt")
    assert "Its columns: 1 id" in command("surprisal", "in.csv", "--group-column", "story")


def test_the_pairs_command_groups_by_table(command, tmp_path):
    (tmp_path / "one.csv").write_text("good,bad\na b,b a\n")
    (tmp_path / "two.jsonl").write_text('{"bad": "a b", "good": "b a", "id": "01"}\n')
    result = json.loads(command("pairs", "one.csv", "two.jsonl", "--csv", "out.csv", "--json"))
    assert result["models"][0]["groups"] == {"one.csv": 1, "two.jsonl": 0}
    _, first, second = rows_of(tmp_path / "out.csv")
    assert second[:4] == ["two.jsonl", "b a", "a b", "01"]
    expected = [log2(7 / 3 * 7 / 2 * 3), log2(7 * 6 * 7), 1]
    assert list(map(float, first[-3:])) == pytest.approx(expected)
    (tmp_path / "vague.csv").write_text("first,second\na b,b a\n")
    assert "--good and --bad" in command("pairs", "vague.csv")
    assert "100.0%" in command("pairs", "vague.csv", "--good", "first", "--bad", "2")


def test_published_items_run_with_count_and_pretrained_models_together(shared, tiny_folder):
    models = [train(), lmstudio.train(None, f"pretrained:name={tiny_folder()}")]
    stories = lmstudio.surprisal(models, shared / "data/natural-stories.tsv", group_column="item")
    assert len(stories["rows"]) == 2 * 3103
    for row in stories["rows"]:
        assert (row["word"], row["word_number"]) == (row["table_word"], int(row["zone"]))
        assert math.isfinite(row["surprisal_corrected"])
    for row in lmstudio.pairs(models, shared / "data/blimp.jsonl", by="UID")["models"]:
        assert (row["pairs"], len(row["groups"])) == (1340, 67)


@downloads
def test_surprisals_equal_the_reference(shared):
    name = "distilbert/distilgpt2"
    with (shared / "reference/pretrained-words.tsv").open(encoding="utf-8") as lines:
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        rows = [row for row in rows if row["model"] == name]
    model = lmstudio.train(None, f"pretrained:name={name}")
    result = lmstudio.surprisal(model, rows, item_column="word", group_column="sentence")
    for key in ("surprisal", "surprisal_corrected"):
        assert bits(result, key) == pytest.approx([float(row[key]) for row in rows], abs=0.04)


def classified(tmp_path, **options):
    """Add-one unigrams have V = 4. x gives a 4/10 and b 1/10; y gives a 1/6 and b 2/6."""
    (tmp_path / "train.csv").write_text('label,text\nx,"a\n\na\n\na"\ny,b\n')
    (tmp_path / "test.csv").write_text('label,text\nx,"a\n\na\n\nb"\ny,b\n')
    data = lmstudio.dataset(train=tmp_path / "train.csv", test=tmp_path / "test.csv")
    return lmstudio.classify(data, "addk:order=1,k=1", **options)


def test_a_chosen_prior_and_whole_documents(tmp_path):
    # With its end, "a" has 16/100 under x and 1/18 under y, and "b" has 4/100 and 1/9.
    def confusion(**options):
        return classified(tmp_path, **options)["models"][0]["confusion"]

    assert confusion() == [[3, 0], [1, 0]]
    assert confusion(prior="equal") == [[2, 1], [0, 1]]
    assert confusion(prior="X=1, y=3") == confusion(prior={"x": 1, "y": 3}) == [[0, 3], [0, 1]]
    assert confusion(documents=True) == [[1, 0], [0, 1]]
    assert classified(tmp_path)["prior"] == pytest.approx({"x": 0.75, "y": 0.25})
    assert classified(tmp_path, documents=True)["prior"] == pytest.approx({"x": 0.5, "y": 0.5})


@pytest.mark.parametrize(
    ("prior", "cause"),
    [("x=1", "no weight for y"), ("x=1,z=1", "no label 'z'"), ("x=0,y=1", "above 0"), ("?", "x=1")],
)
def test_a_bad_prior_is_refused(tmp_path, prior, cause):
    with pytest.raises(InputError, match=cause):
        classified(tmp_path, prior=prior)
