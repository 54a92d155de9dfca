"""The window, the command line and the API give the same numbers and the same notes."""

import contextlib
import io
import json
from pathlib import Path

import pytest

import lmstudio
from lmstudio.cli import run
from lmstudio.text.reading import read_corpus

INPUTS = Path(__file__).parent.parent / "released" / "inputs"
SPECS = ["addk:order=2,k=0.1", "jm:order=2", "wb:order=2", "stupid"]


def through_the_command_line(name, corpus, *options, specs=SPECS):
    models = [word for spec in specs for word in ("--model", spec)]
    line = [name, "--corpus", str(corpus), "--test-share", "0", "--valid-share", "0.3"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert run([*line, *models, *options, "--json"]) == 0
    return json.loads(printed.getvalue())


def dataset_of(corpus):
    return lmstudio.dataset(corpus, test_share=0, valid_share=0.3)


def column(table, title):
    place = [column.title for column in table.columns].index(title)
    return [row[place] for row in table.rows]


def untimed(result):
    return result | {"models": [row | {"seconds": 0} for row in result["models"]]}


def test_a_comparison_and_a_prediction(studio):
    corpus = INPUTS / "harbour.txt"
    dataset = dataset_of(corpus)
    models = [lmstudio.train(dataset, spec) for spec in SPECS]
    studio.start(read_corpus([corpus]), *SPECS, test_share=0, valid_share=0.3)

    compared = lmstudio.compare(models, intervals=True)
    assert untimed(through_the_command_line("compare", corpus, "--intervals")) == untimed(compared)
    rows = {row["name"]: row for row in compared["models"]}
    board, summary = studio.panel("leaderboard"), studio.panel("summary")
    for panel, title, key in [
        (board, "#", "rank"),
        (board, "perplexity", "perplexity"),
        (board, "without <unk>", "known_perplexity"),
        (board, "bits per char.", "bits_per_char"),
        (summary, "validation", "perplexity"),
    ]:
        table = panel.table.table
        cells = zip(column(table, "model"), column(table, title), strict=True)
        shown = {name.text: cell.value for name, cell in cells}
        assert shown == pytest.approx({name: row[key] for name, row in rows.items()})
    on_text, *warnings = compared["notes"]
    assert "held out of training" in on_text
    assert "is not ranked" in warnings[0] and "tuned on this text" in warnings[-1]
    assert board.warning.text() == summary.warning.text() == " ".join(warnings)
    assert (board.verdict.text(), board.grounds.text()) == (
        compared["verdict"],
        compared["grounds"],
    )

    predicted = lmstudio.next_words(models, "The zebra", top=1)
    typed = through_the_command_line("next", corpus, "--context", "The zebra", "--top", "1")
    assert typed == predicted
    studio.selection.select_sentence("The zebra waits", len("The zebra w"))
    panel = studio.panel("next_word")
    likeliest = [found.likeliest[0].p for _, found in panel.view.lists]
    assert likeliest == pytest.approx([row["next"][0]["p"] for row in predicted["models"]])
    assert panel.note.text() == predicted["models"][0]["notes"][-1]


def test_a_classifier(studio):
    corpus = INPUTS / "places.csv"
    classified = lmstudio.classify(dataset_of(corpus), "mle:order=2")
    assert through_the_command_line("classify", corpus, specs=["mle:order=2"]) == classified
    studio.start(read_corpus([corpus]), "mle:order=2", test_share=0, valid_share=0.3)
    panel, (row,) = studio.panel("classify"), classified["models"]
    assert panel.confusion.counts.tolist() == row["confusion"]
    assert "The prior alone decided" in row["notes"][0]
    assert panel.method.text().endswith(" ".join(row["notes"]))


def test_the_notes_on_a_text(studio, tmp_path):
    corpus = tmp_path / "old.txt"
    corpus.write_bytes("".join(f"Die Straße {n} ist schön\n" for n in range(40)).encode("cp1252"))
    model = lmstudio.train(dataset_of(corpus), "wb")
    *on_reading, held_out = notes = lmstudio.generate(model)["notes"]
    assert "which is a guess" in on_reading[0] and held_out.startswith("30% of old")
    assert through_the_command_line("generate", corpus, specs=["wb"])["notes"] == notes
    assert lmstudio.score(model, corpus)["notes"][-1] == on_reading[0]
    studio.start(read_corpus([corpus]), "wb", test_share=0, valid_share=0.3)
    (card,) = studio.window.sidebar.dataset_cards.values()
    assert card.notes.text() == " ".join(on_reading) and held_out in card.shares.toolTip()
