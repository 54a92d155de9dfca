"""Softmax by hand, the backward pass, and a toy corpus's labels, through real widgets."""

import pytest
from PySide6.QtCore import QPoint, Qt

import lmstudio
from lmstudio.errors import InputError
from lmstudio.workspace.export.script import as_python
from tests.workspace.saving import save

MAIL = "spam: win now\nham:\nlunch at 12:30\n\nspam\twin: a prize"
READ = [("spam", "win now"), ("ham", "lunch at 12:30"), ("spam", "win: a prize")]


@pytest.fixture
def studio(studio):
    studio.selection.set(layout="Neural")
    return studio


def written(studio, panel):
    studio.settle()
    return panel.working.accessibleDescription()


def test_each_number_of_a_softmax_opens_into_those_before_it(studio):
    panel = studio.panel("softmax")
    studio.type(panel.numbers, "tea 1, milk 0")
    panel.temperature.setValue(0.5)
    studio.settle()
    studio.click_mark(panel.table, lambda mark: mark.target == "milk")
    # 1 / (e² + 1) = 1 / 8.389
    assert written(studio, panel).endswith("≈ 8.389")
    studio.click_mark(panel.table, lambda mark: mark.tip.startswith("p(tea)"))
    assert written(studio, panel).endswith("7.389/8.389 ≈ 0.8808")
    studio.click_mark(panel.working, lambda mark: mark.tip.startswith("Z\n"))
    assert written(studio, panel) == "Z = 7.389 + 1 ≈ 8.389"
    assert [cell.text for cell in panel.tables()[0].rows[0]] == ["tea", "1", "2", "7.389", "0.8808"]
    studio.type(panel.numbers, "tea 1, milk")
    assert not written(studio, panel) and panel.error.text() == "“milk” has no number."


def test_a_hidden_softmax_shows_only_what_was_typed(studio):
    studio.selection.set(conceal=True)
    panel = studio.panel("softmax")
    panel.table.grab()
    tips = [mark.tip.split(" =")[0] for mark in panel.table.marks if " = " in mark.tip]
    assert tips == ["z(rain)", "z(sun)", "z(snow)"] and not written(studio, panel)
    studio.click(panel.reveal)
    assert "perplexity" in written(studio, panel)


def test_the_backward_pass_is_stepped_through_and_taken(studio):
    panel = studio.panel("neuron")
    panel.activation.setCurrentText("linear")
    studio.type(panel.inputs, "2")
    studio.type(panel.weights, "3 -4")
    studio.type(panel.target, "1")
    panel.rate.setValue(0.1)
    studio.settle()
    studio.click(panel.again)
    # y = 2 and L = 1/2. ∂L/∂w = 1 · 2. Then y = 2.8 · 2 − 4.1 = 1.5.
    for ending in ("2", "2", "0.5", "1", "1", "1", "−4.1", "0.125"):
        studio.settle()
        studio.click(panel.next)
        assert written(studio, panel).endswith(f"= {ending}")
    assert not panel.next.isEnabled()
    studio.click_mark(panel.diagram, lambda mark: mark.tip == "Weight 3")
    assert written(studio, panel).endswith("= 1 · 2 = 2")
    studio.click(panel.take)
    assert panel.weights.toPlainText() == "2.8 -4.1"


def labelled(dataset):
    return list(zip(dataset.train.labels, dataset.train.texts, strict=True))


def test_a_toy_corpus_has_labels_only_when_ticked_and_is_saved_with_them(studio, tmp_path):
    studio.start(MAIL, "addk:order=1")
    (card,) = studio.window.sidebar.dataset_cards.values()
    assert not studio.workspace.dataset.labels
    assert studio.workspace.dataset.train.texts[0] == "spam: win now"
    studio.qtbot.mouseClick(card.labelled, Qt.MouseButton.LeftButton, pos=QPoint(6, 8))
    studio.settle()
    assert labelled(studio.workspace.dataset) == READ
    assert card.labels.text() == "spam 2 · ham 1"
    assert not studio.panel("classify").hint_text
    assert f"toy={READ!r}" in as_python(studio.workspace)
    path = save(studio.workspace, tmp_path / "mail.lmstudio")
    studio.run("undo")
    studio.settle()
    assert not card.labelled.isChecked()
    studio.window.teaching.player.document.open(path)
    studio.settle()
    (card,) = studio.window.sidebar.dataset_cards.values()
    assert card.labelled.isChecked() and card.editor.toPlainText() == MAIL
    assert labelled(studio.workspace.dataset) == READ


def test_the_api_takes_labels_as_a_dictionary_or_as_pairs():
    assert labelled(lmstudio.dataset(toy=READ)) == READ
    by_label = lmstudio.dataset(toy={"spam": "win now\nwin: a prize", "ham": ["lunch at 12:30"]})
    assert sorted(labelled(by_label)) == sorted(READ)
    assert not lmstudio.dataset(toy=MAIL).labels
    with pytest.raises(InputError, match="pairs"):
        lmstudio.dataset(toy=["win now"])
