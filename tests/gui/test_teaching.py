"""Presenting, and making a lesson of one's own."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt, QTextBoundaryFinder
from PySide6.QtWidgets import QInputDialog, QLabel, QPushButton, QToolTip

from lmstudio.gui import theme
from lmstudio.gui.teaching.lesson_bar import unbroken
from lmstudio.gui.teaching.lesson_dialog import StepDialog
from lmstudio.gui.teaching.presenting import zoom_for
from lmstudio.lessons.built_in import built_in
from lmstudio.workspace.storage import file as storage
from scripts.projector import painted_in, present

TEXT = "a b\na c\nb c"
Key = Qt.Key


def press(studio, key, widget=None):
    window = studio.window
    window.activateWindow()
    studio.wait_until(window.isActiveWindow)
    widget = widget or window.sentence_bar.field
    widget.setFocus()
    studio.qtbot.keyClick(widget, key)
    studio.settle()


def dialog_of(studio, kind=StepDialog):
    return next(dialog for dialog in studio.window.findChildren(kind) if dialog.isVisible())


def add_step(studio, title, note=""):
    studio.run("add_step")
    dialog = dialog_of(studio)
    studio.type(dialog.title, title)
    dialog.text.setPlainText(note)
    dialog.accept()
    studio.settle()


def click_named(studio, name):
    buttons = studio.window.area.panel("lessons").findChildren(QPushButton)
    studio.click(next(b for b in buttons if b.accessibleName() == name and b.isVisible()))
    studio.settle()


def titles(studio, lesson="My lesson"):
    return [step.title for step in studio.window.saved.document.lessons[lesson]]


def catalogue(studio):
    studio.run("all_lessons")
    studio.settle()
    return studio.window.area.panel("lessons")


def test_f5_presents_and_escape_gives_the_desk_back(studio):
    studio.start(TEXT, "mle:order=2", sentence="a b")
    window, line = studio.window, theme.current().line()
    press(studio, Key.Key_F5)
    assert window.isFullScreen() and theme.current().zoom > 1
    assert theme.current().line() > 1.4 * line
    assert not any(w.isVisible() for w in (window.sidebar, window.top_bar, window.menuBar()))

    press(studio, Key.Key_F4)
    assert window.sidebar.isVisible()
    studio.run("dark")
    press(studio, Key.Key_Escape)
    assert not window.isFullScreen() and theme.current() == theme.Theme(dark=True)
    assert all(w.isVisible() for w in (window.sidebar, window.top_bar, window.menuBar()))
    assert window.preferences.value("zoom", type=float) == 1


def test_closing_while_presenting_remembers_the_desk(studio):
    studio.click(studio.window.top_bar.present)
    assert studio.window.isFullScreen()
    studio.window.shut_down()
    studio.window.restoreGeometry(studio.window.preferences.value("geometry"))
    assert not studio.window.isFullScreen()


@pytest.mark.parametrize(
    ("screen", "zoom"), [((1280, 720), 1.67), ((1920, 1080), 2.5), ((1024, 768), 1.33)]
)
def test_the_type_grows_with_the_screen(screen, zoom):
    assert zoom_for(*screen) == zoom


def test_f6_fills_the_screen_with_the_focused_panel(studio):
    studio.start(TEXT, "mle:order=2", sentence="a b")
    prompt, area = studio.panel("generated").prompt, studio.window.area
    press(studio, Key.Key_F5)
    press(studio, Key.Key_F6, prompt)
    assert [tile.current for tile in area.tiles] == ["generated"]
    press(studio, Key.Key_F6)
    assert len(area.tiles) > 1


def test_a_clicker_works_while_a_field_has_the_focus(studio):
    player = studio.window.teaching.player
    player.start(built_in()[1])
    studio.settle()
    press(studio, Key.Key_F5)
    (card,) = studio.window.sidebar.dataset_cards.values()
    assert card.editor.isVisible()
    studio.window.area.maximise("why")
    assert not studio.window.teaching.bar.page.isVisible()
    for key, place in [
        (Key.Key_PageDown, (0, True)),
        (Key.Key_PageDown, (1, False)),
        (Key.Key_PageUp, (0, False)),
        (Key.Key_PageUp, (0, False)),
    ]:
        press(studio, key, card.editor)
        assert (player.index, player.answered) == place
    assert studio.window.area.maximised is None


def test_own_steps_bring_back_settings_sentence_and_panels(studio):
    (model,) = studio.start(TEXT, "addk:order=2,k=1", sentence="a b")
    studio.selection.set(layout="Smoothing")
    studio.panel("count_table").values.setCurrentText("counts")
    add_step(studio, "<b>One</b>", "{p} & <script>")
    studio.workspace.edit_model(model, k=0.5)
    studio.selection.select_sentence("b c")
    studio.window.area.maximise("words")
    studio.settle()
    add_step(studio, "Two")

    catalogue(studio)
    click_named(studio, "Start My lesson")
    bar, workspace = studio.window.teaching.bar, studio.workspace
    assert (bar.title.text(), bar.text.text()) == ("<b>One</b>", "{p} & <script>")
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in bar.findChildren(QLabel))
    assert (workspace.models[0].spec.settings.k, studio.selection.focus.sentence) == (1, "a b")
    table = studio.window.area.panel("count_table")
    assert table.isVisible() and table.values.currentText() == "counts"

    studio.click(bar.next)
    studio.settle()
    assert (workspace.models[0].spec.settings.k, studio.selection.focus.sentence) == (0.5, "b c")
    assert [tile.current for tile in studio.window.area.tiles] == ["words"]

    studio.selection.select_sentence("a c")
    studio.run("replace_step")
    studio.click(bar.reset)
    assert studio.selection.focus.sentence == "a c"
    studio.click(bar.leave)
    assert titles(studio) == ["<b>One</b>", "Two"]


def test_own_steps_can_be_edited_reordered_and_removed(studio):
    studio.start(TEXT, "mle:order=2", sentence="a b")
    for title in "ABC":
        add_step(studio, title)
    panel = catalogue(studio)
    click_named(studio, "Move up step 3 of My lesson")
    assert titles(studio) == ["A", "C", "B"]

    click_named(studio, "Edit step 1 of My lesson")
    dialog = dialog_of(studio)
    studio.type(dialog.title, "First")
    dialog.accept()
    studio.settle()
    click_named(studio, "Remove step 2 of My lesson")
    assert titles(studio) == ["First", "B"]
    studio.click(panel.undo)
    studio.settle()
    assert titles(studio) == ["First", "C", "B"] and not panel.undo.isVisible()

    click_named(studio, "Rename…")
    dialog = dialog_of(studio, QInputDialog)
    dialog.setTextValue("Week 1")
    dialog.accept()
    studio.settle()
    assert list(studio.window.saved.document.lessons) == ["Week 1"]
    click_named(studio, "Play step 2 of Week 1")
    assert studio.window.teaching.bar.title.text() == "C"


def test_a_clicker_starts_the_only_lesson_and_lists_several(studio):
    studio.start(TEXT, "mle:order=2", sentence="a b")
    player = studio.window.teaching.player
    add_step(studio, "First")
    studio.wait_until(lambda: "step 1 of “My lesson”" in QToolTip.text())
    press(studio, Key.Key_PageDown)
    assert player.lesson is None
    press(studio, Key.Key_F5)
    press(studio, Key.Key_PageDown)
    assert player.step.title == "First"

    press(studio, Key.Key_Space, studio.window.teaching.bar.leave)
    assert player.lesson is None and not studio.window.sentence_bar.field.hasSelectedText()
    player.start(built_in()[1])
    studio.run("next_step")
    studio.settle()
    assert player.lesson is built_in()[1]
    player.leave()
    document = studio.window.saved.document
    document.set_lessons({**document.lessons, "Another": document.lessons["My lesson"]})
    press(studio, Key.Key_PageDown)
    assert player.lesson is None and studio.window.area.panel("lessons").isVisible()


def test_an_answer_is_seen_over_a_maximised_panel(studio):
    studio.window.teaching.player.start(built_in()[1])
    studio.settle()
    area, answer = studio.window.area, studio.window.teaching.bar.answer
    press(studio, Key.Key_F5)
    area.maximise("why")
    press(studio, Key.Key_PageDown)
    assert answer.isVisible() and area.maximised == "why"
    area.maximise(None)
    area.maximise("why")
    assert not answer.isVisible()

    studio.click(studio.window.teaching.bar.leave)
    studio.run("layout_Lessons")
    studio.settle()
    assert [tile.current for tile in area.tiles] == ["lessons"]


def test_a_line_never_breaks_inside_a_formula(studio):
    text = unbroken("so P(tea | we make) is")
    finder = QTextBoundaryFinder(QTextBoundaryFinder.BoundaryType.Line, text)
    breaks = list(iter(finder.toNextBoundary, -1))
    assert breaks == [text.index("P"), text.index("is"), len(text)]


def test_hidden_values_include_the_cards_and_the_loss_curves(studio):
    uniform, network = studio.start(TEXT, "uniform", "ffnn:epochs=2")
    cards, plot = studio.window.sidebar.model_cards, studio.panel("loss").plot
    studio.run("conceal")
    studio.settle()
    assert plot.cover.hides() and not cards[uniform].figure.isVisible()
    studio.click(cards[uniform].reveal)
    # V = 5: three letters, the end and the unknown word.
    assert cards[uniform].figure.isVisible() and cards[uniform].figure.text() == "5"
    assert not cards[network].figure.isVisible()
    studio.run("conceal")
    studio.settle()
    assert cards[network].figure.isVisible() and not plot.cover.hides()


def test_own_steps_keep_the_sidebar_and_it_leaves_the_worksheet_whole(studio, tmp_path):
    studio.start("I am Sam\nSam I am", "addk:order=3,k=1", sentence="I am Sam")
    studio.selection.set(layout="Smoothing")
    window = studio.window
    present(window)
    studio.settle()
    add_step(studio, "Without")
    press(studio, Key.Key_F4)
    add_step(studio, "With")
    work = replace(storage.snapshot(studio.workspace), lessons=window.saved.document.lessons)
    storage.write(work, tmp_path / "lecture.lmstudio")
    (steps,) = storage.read(tmp_path / "lecture.lmstudio").lessons.values()
    assert [step.sidebar for step in steps] == [False, True]

    press(studio, Key.Key_PageDown)
    assert not window.sidebar.isVisible()
    press(studio, Key.Key_PageDown)
    assert window.sidebar.isVisible()
    window.area.maximise("worksheet")
    studio.settle()
    # One of two sentences begins with "I", and V is 5: (1 + 1) / (2 + 5).
    assert "2/7" in [run.text for run in painted_in(window.area) if run.whole]
    window.area.maximise(None)
    studio.settle()
    assert not window.area.panel("worksheet").table.horizontalScrollBar().maximum()


def test_the_words_follow_the_numbers_typed_into_a_panel(studio):
    player = studio.window.teaching.player
    player.start(built_in()[10])
    studio.settle()
    studio.type(studio.window.area.panel("neuron").inputs, "3 1")
    studio.settle()
    assert player.words.ask.startswith("The inputs are 3 and 1.")
    # 0.5 × 3 − 1 × 1 + 1.5
    assert player.words.answer.startswith("The sum is 2, and the sigmoid of that is 0.881.")
    studio.type(studio.window.area.panel("neuron").inputs, "x")
    studio.settle()
    assert player.words.answer.startswith("The sum is ?,") and not studio.workspace.notice
