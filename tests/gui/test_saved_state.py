"""Panels' options, layouts and lessons, as files old and new bring them to the real window."""

import math
import shutil

import pytest
from PySide6.QtWidgets import QPushButton

from lmstudio.gui.panels import TITLES
from lmstudio.workspace.panel_tree import Split, Tabs
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage import format_1
from tests.workspace.saving import INPUTS, assert_scores, figures_of


def open_file(studio, path):
    studio.window.saved.open(path)
    studio.settle()
    assert not studio.workspace.notice


def start_lesson(studio, title):
    studio.run("all_lessons")
    studio.settle()
    buttons = studio.window.area.panel("lessons").findChildren(QPushButton)
    studio.click(
        next(b for b in buttons if b.accessibleName() == f"Start {title}" and b.isVisible())
    )
    studio.settle()


def next_step(studio):
    player = studio.window.teaching.player
    index = player.index
    while player.index == index:
        studio.click(studio.window.teaching.bar.next)
        studio.settle()


def test_every_choice_of_format_1_is_the_same_choice(studio):
    """The figures list the texts of each drop-down list of that release, in order."""
    for key, texts in figures_of("version-1-whole")["lists"].items():
        control = studio.window.area.panel(key.split(".")[0]).options[key]
        chosen = []
        for text in texts:
            old = {"corpora": [], "datasets": [], "models": []}
            new = format_1.migrate(old | {"selection": {"options": {key: text}}})
            studio.selection.set(panel_state=new["view"]["panel_state"])
            control.restore()
            assert control.value() == studio.selection.panel_state[key], (key, text)
            chosen.append(control.value())
        assert len(set(chosen)) == len(texts)


def test_a_file_of_format_1_shows_plays_and_saves_whole(studio, tmp_path):
    written = figures_of("version-1-whole")
    path = shutil.copyfile(INPUTS / "version-1-whole.lmstudio", tmp_path / "old.lmstudio")
    for _ in ("as it was released", "as the window saved it"):
        open_file(studio, path)
        assert [tile.current for tile in studio.window.area.tiles] == ["words", "count_table"]
        assert studio.window.area.panel("count_table").scope.currentText() == "the whole corpus"
        assert_scores(studio.workspace, written["sentences"], written["log_probs"])
        assert not studio.window.isWindowModified()

        start_lesson(studio, "Week 1")
        assert studio.window.teaching.bar.title.text() == "Before"
        assert studio.workspace.selected.name == "Feedforward"
        assert_scores(studio.workspace, written["sentences"], written["steps"][0])
        next_step(studio)
        assert_scores(studio.workspace, written["sentences"], written["steps"][1])
        studio.click(studio.window.teaching.bar.leave)
        studio.run("layout_Smoothing")
        studio.run("save")
        studio.settle()
    old, new = storage.read(INPUTS / "version-1-whole.lmstudio"), storage.read(path)
    assert new.view.panel_state == old.view.panel_state and new.added_texts == old.added_texts
    assert new.view.arrangements.items() >= old.view.arrangements.items()


def test_the_lecture_plays(studio):
    open_file(studio, INPUTS / "lecture.lmstudio")
    start_lesson(studio, "My lesson")
    assert studio.window.teaching.bar.title.text() == "Week one"
    assert studio.workspace.selected.perplexity == pytest.approx(216.7928364690285)
    assert studio.selection.focus.sentence == "Second Citizen: We may, sir, if we will."


@pytest.mark.parametrize("nonsense", [[3], "nonsense \ud83d", 2**70, math.nan, None, -5])
def test_an_option_that_makes_no_sense_falls_back_alone(studio, nonsense):
    studio.start("a b\na c", "mle:order=2", sentence="a b")
    panels = [studio.window.area.panel(name) for name in TITLES]
    controls = {key: control for panel in panels for key, control in panel.options.items()}
    spoiled = {key: control for key, control in controls.items() if control.option.type is not str}
    defaults = {key: control.value() for key, control in spoiled.items()}
    studio.selection.set(panel_state=dict.fromkeys(spoiled, nonsense) | {"ngram_list.search": "a"})
    for control in controls.values():
        control.restore()
    assert {key: control.value() for key, control in spoiled.items()} == defaults
    assert controls["ngram_list.search"].value() == "a"


def test_a_list_keeps_its_key_and_not_its_text(studio):
    studio.start("a b\na c", "mle:order=2", sentence="a b")
    studio.panel("count_table").scope.setCurrentText("the whole corpus")
    assert studio.selection.panel_state == {"count_table.scope": "corpus"}


def test_a_panel_that_this_version_lacks_is_left_out_and_kept(studio):
    studio.start("a b\na c", "mle:order=2", sentence="a b")
    parts = Tabs(("future", "words"), "future"), Tabs(("later",), "later")
    arrangements, state = {"Overview": Split("row", parts, (1, 1))}, {"future.size": 3}
    studio.selection.set(arrangements=arrangements, panel_state=state)
    studio.settle()
    assert [tile.current for tile in studio.window.area.tiles] == ["words"]
    view = studio.window.saved.document.snapshot().view
    assert (view.arrangements, view.panel_state) == (arrangements, state)
