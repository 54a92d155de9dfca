import zipfile

import pytest

import lmstudio
from lmstudio.gui.importing.edit_dialog import EditDialog
from lmstudio.gui.sidebar.pretrained_dialog import PretrainedDialog
from lmstudio.text.corpus import Corpus, Document
from lmstudio.workspace.export.script import as_python
from lmstudio.workspace.storage import file as storage
from tests.models.pretrained.mock_hub import COMMIT

CORPUS = Corpus(
    "Cats",
    (
        Document("train", "the cat sat on the mat\nthe dog ran", part="train"),
        Document("valid", "the dog sat\nthe cat ran on", part="valid"),
    ),
)


def add_by_name(studio, name):
    studio.run("add_pretrained")
    dialog = studio.window.findChild(PretrainedDialog)
    assert (dialog.chosen, dialog.confirm.text()) == ("distilbert/distilgpt2", "Download and add")
    studio.type(dialog.name, name)
    studio.click(dialog.confirm)
    studio.settle()
    return studio.window.sidebar.model_cards[studio.workspace.models[-1].id]


def reopen_elsewhere(studio, mock_hub, path):
    storage.write(storage.snapshot(studio.workspace), path)
    mock_hub.forget_downloads()
    storage.restore(studio.workspace, storage.read(path))
    studio.settle()
    assert not mock_hub.requests


@pytest.fixture
def card(studio, mock_hub):
    studio.start(CORPUS, "wb:order=2", sentence="the cat sat")
    card = add_by_name(studio, "tiny/gpt2")
    studio.click(card.measure)
    studio.settle()
    return card


def test_it_joins_the_views(studio, card):
    grid = studio.panel("words").grid
    assert [row.name for row in grid.model_rows][1:] == ["gpt2"]
    assert grid.sentences[0].scores[1].tokens == ("the", "▁cat", "▁sat")
    studio.selection.select_token(4, card.id)
    assert studio.panel("why").view.page.model_name == "gpt2"
    for name in ("next_word", "generated", "rank", "disagreements", "leaderboard", "summary"):
        panel = studio.panel(name)
        assert not panel.hint_text or name == "rank", name
    assert "bits per character" in studio.panel("summary").warning.text()
    assert f"name=tiny/gpt2,revision={COMMIT}" in as_python(studio.workspace)


def test_it_needs_no_text_and_a_wrong_name_is_said_on_its_card(studio, mock_hub):
    card = add_by_name(studio, "tiny/gtp2")
    assert "no public model" in card.error.text()
    mock_hub.requests.clear()
    studio.workspace.edit_model(card.id, name="tiny/gpt2")
    studio.settle()
    assert not mock_hub.requests
    studio.click(card.download)
    studio.selection.select_sentence("the cat")
    studio.settle()
    assert len(studio.panel("words").grid.sentences[0].scores[0].log_probs) == 2


def test_without_weights_it_opens_with_its_figure_and_a_download_button(
    studio, card, mock_hub, tmp_path
):
    workspace, model_id, path = studio.workspace, card.id, tmp_path / "work.lmstudio"
    perplexity = workspace.entry(model_id).perplexity
    reopen_elsewhere(studio, mock_hub, path)
    entry = workspace.entry(model_id)
    assert (entry.fitted, entry.spec.settings.revision) == (None, COMMIT)
    assert entry.perplexity == pytest.approx(perplexity)
    (other,) = lmstudio.load(path)
    assert "has not been downloaded" in " ".join(lmstudio.compare(other)["notes"])
    mock_hub.caches.mkdir()
    reopen_elsewhere(studio, mock_hub, path)

    card = studio.window.sidebar.model_cards[model_id]
    assert "has not been downloaded" in card.error.text()
    studio.click(card.download)
    studio.settle()
    assert workspace.entry(model_id).evaluation.perplexity == pytest.approx(perplexity)
    assert not (card.download.isVisible() or card.measure.isVisible())


def test_packed_weights_open_anywhere_and_stay_out_of_autosaves(studio, card, mock_hub, tmp_path):
    workspace, model_id, path = studio.workspace, card.id, tmp_path / "work.lmstudio"
    perplexity = workspace.entry(model_id).perplexity
    card.menu.aboutToShow.emit()
    next(action for action in card.menu.actions() if "Pack" in action.text()).trigger()
    for _ in range(2):
        reopen_elsewhere(studio, mock_hub, path)
        assert workspace.entry(model_id).evaluation.perplexity == pytest.approx(perplexity)
    assert lmstudio.compare(lmstudio.load(path))["models"][1]["perplexity"] == pytest.approx(
        perplexity
    )
    storage.write(storage.snapshot(workspace), path, with_weights=False)
    with zipfile.ZipFile(path) as packed:
        assert not [name for name in packed.namelist() if name.startswith("weights")]


def test_the_import_dialog_downloads_tokens_only_on_request(studio, mock_hub):
    studio.start(CORPUS, "wb:order=2")
    studio.run("edit_dataset")
    dialog = studio.window.findChild(EditDialog)
    dialog.form.kind.combo.textActivated.emit("a pretrained model's")
    studio.type(dialog.form.model.field, "tiny/gpt2", enter=True)
    studio.wait_until(lambda: dialog.up_to_date)
    assert not (mock_hub.requests or dialog.confirm.isEnabled())
    studio.click(dialog.form.download)
    studio.wait_until(lambda: dialog.up_to_date and dialog.confirm.isEnabled())
    studio.click(dialog.confirm)
    studio.settle()
    assert studio.workspace.models[0].model.tokenizer.tokenize("the cat") == ["the", "▁cat"]
