"""What the leaderboard and the summary say where a ranking could mislead."""

import pytest
from PySide6.QtWidgets import QComboBox

import lmstudio
from lmstudio.text.corpus import Corpus, Document
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.work import Work
from tests.models.making import INPUTS

# Of the 8 training predictions, 3 are "a", 2 are "b", 1 is "c" and 2 are the end.
PARTS = {"train": "a a b\na b c", "valid": "a b\n" * 12, "test": "a a\n" * 12}
CORPUS = Corpus("Tiny", tuple(Document(part, text, part=part) for part, text in PARTS.items()))
NETWORK = "ffnn:embedding=4,hidden=4,epochs=40,early_stopping=false"


def figures(panel, title):
    """The column's value for each model, by the name that is shown."""
    table = panel.table.table
    titles = [column.title for column in table.columns]
    return {row[titles.index("model")].text: row[titles.index(title)].value for row in table.rows}


def test_the_caveats_are_on_screen(studio):
    ids = studio.start(CORPUS, f"{NETWORK},seed=1", f"{NETWORK},seed=2", sentences="lines")
    panel = studio.panel("leaderboard")
    assert "other seeds may reverse" in panel.verdict.text()
    studio.workspace.remove_model(ids[0])
    studio.workspace.add_model("jm:order=2")
    studio.settle()
    assert "was tuned on this text" in panel.verdict.text()
    assert "leaves out the seed" in panel.grounds.text()


def test_a_network_whose_text_was_replaced_is_not_ranked(studio):
    _, network = studio.start(CORPUS, "uniform", NETWORK, sentences="lines")
    workspace, panel = studio.workspace, studio.panel("leaderboard")
    workspace.edit_dataset(workspace.active.id, Corpus.toy("a b\nc a b"))
    workspace.cancel(network)
    studio.settle()
    entry = workspace.entry(network)
    assert entry.stale and figures(panel, "#") == {"Uniform": 1, entry.name: None}
    assert "have changed since it was trained" in panel.warning.text()
    assert panel.verdict.text() == "These two cannot be compared."


def test_an_earlier_step_has_one_figure_and_is_marked(studio):
    (network,) = studio.start(CORPUS, NETWORK, sentences="lines")
    workspace = studio.workspace
    last = workspace.entry(network).perplexity
    workspace.rewind(network, workspace.checkpoints(network)[0])
    studio.settle()
    entry = workspace.entry(network)
    expected = {f"{entry.name} (step {entry.step})": pytest.approx(entry.perplexity)}
    assert entry.perplexity != pytest.approx(last)
    assert figures(studio.panel("leaderboard"), "perplexity") == expected
    assert figures(studio.panel("summary"), "validation") == expected


def test_both_panels_leave_out_the_ends_for_all(studio):
    studio.start(CORPUS, "mle:order=1", sentences="lines")
    studio.start(CORPUS, "mle:order=1", sentences="lines", end_symbol=False)
    expected = [(3 / 8 * 2 / 8) ** -0.5, (3 / 6 * 2 / 6) ** -0.5]
    for name, title in (("leaderboard", "perplexity"), ("summary", "validation")):
        panel = studio.panel(name)
        assert sorted(figures(panel, title).values(), reverse=True) == pytest.approx(expected)
        assert "left out for all" in panel.warning.text()


def test_an_imports_tokens_are_chosen_on_its_card_and_saved(studio, tmp_path):
    workspace = studio.workspace
    studio.start(Corpus.toy("owls hunt"), "uniform")
    imported = workspace.add_imported(lmstudio.load(INPUTS / "owls.arpa")[0]._model, "Owls")
    studio.selection.set(model_id=imported)
    studio.settle()
    assert workspace.entry(imported).model.tokenizer.tokenize("hunt!") == ["hunt!"]
    boxes = studio.window.sidebar.model_cards[imported].findChildren(QComboBox)
    (box,) = [box for box in boxes if box.isVisible() and box.findText("word") >= 0]
    studio.qtbot.keyClicks(box, "word")
    studio.settle()
    assert workspace.entry(imported).model.tokenizer.tokenize("hunt!") == ["hunt", "!"]
    storage.write(Work(scene=workspace.scene()), tmp_path / "a.lmstudio")
    (scored,) = lmstudio.score(lmstudio.load(tmp_path / "a.lmstudio")[1], "hunt!")["models"]
    assert scored["sentences"][0]["tokens"] == ["hunt", "!", "</s>"]
