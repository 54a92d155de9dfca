"""The window without a mouse, and at the smallest size that it supports."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from lmstudio.gui.tab_order import tab_stops
from lmstudio.text.corpus import Corpus, Document

TOY = "the cat saw the mouse\nthe cat heard a mouse\nthe mouse heard\na mouse saw\na cat saw"
Key = Qt.Key


@pytest.fixture
def press(studio):
    studio.window.activateWindow()
    studio.wait_until(studio.window.isActiveWindow)

    def keys(*pressed):
        for key in pressed:
            studio.qtbot.keyClick(QApplication.focusWidget(), key)
            studio.settle()

    return keys


def reach(press, part):
    for _ in range(80):
        press(Key.Key_Tab)
        if part is QApplication.focusWidget() or part.isAncestorOf(QApplication.focusWidget()):
            return QApplication.focusWidget()
    raise AssertionError("Tab never got there")


def test_tab_goes_through_the_panels_in_the_order_of_the_screen(studio, press):
    studio.start(TOY, "mle:order=2", "addk", sentence="the cat heard")
    tiles, visited = studio.window.area.tiles, []
    studio.window.sentence_bar.field.setFocus()
    for _ in tab_stops(studio.window):
        press(Key.Key_Tab)
        focused = QApplication.focusWidget()
        here = [tile.current for tile in tiles if tile.isAncestorOf(focused)]
        visited += here * (here != visited[-1:])
    assert visited == ["words", "smoothing", "loss", "generated", "why"]


def test_a_long_sentence_keeps_its_selected_cell_and_its_totals_in_view(studio, press):
    studio.start(TOY, "mle", "addk", "wb", "kn", sentence="the cat saw a mouse " * 12)
    grid = studio.panel("words").grid
    studio.selection.select_token(len("the cat saw a mouse ") * 10)
    studio.settle()
    assert reach(press, grid) is grid and grid.ringed
    press(Key.Key_Tab)
    grid.grab()
    seen = grid.visibleRegion().boundingRect()
    marks = [m.target for m in grid.marks if m.target and seen.contains(m.area.center().toPoint())]
    assert seen.top() > 0 and not grid.ringed
    assert grid.selected.token == 50 and grid.selected in marks
    assert {place.row for place in marks if place.token is None} == {0, 1, 2, 3}


def test_the_focus_stays_with_a_panel_when_the_layout_changes(studio, press):
    studio.start(TOY, "mle", "addk", sentence="the cat heard")
    grid = studio.panel("words").grid
    grid.setFocus()
    studio.run("layout_Neural")
    studio.settle()
    assert grid.hasFocus()
    studio.run("layout_Corpus")
    studio.settle()
    assert studio.window.area.isAncestorOf(QApplication.focusWidget())


def test_enter_on_a_cell_brings_why_into_a_layout_that_lacks_it(studio, press):
    studio.selection.set(layout="Neural")
    studio.start(TOY, "mle", sentence="the cat heard")
    studio.panel("words").grid.setFocus()
    press(Key.Key_Right)
    assert "why" not in [tile.current for tile in studio.window.area.tiles]
    press(Key.Key_Return)
    assert studio.window.area.panels["why"].isVisible()


def test_long_candidates_are_shown_from_where_they_differ(studio):
    studio.start(TOY, "addk", sentence="a cat")
    panel, shared = studio.panel("rank"), "the cat saw a mouse " * 5
    panel.candidates.setPlainText(f"{shared}and ran\n{shared}and hid")
    studio.settle()
    excerpt = panel.matrix.rows[1].excerpt
    assert excerpt.startswith("… ") and excerpt.endswith("mouse and hid") and len(excerpt) < 40


def sweeping(studio):
    corpus = Corpus("cats", tuple(Document(part, TOY, part=part) for part in ("train", "valid")))
    (model,) = studio.start(corpus, "wb:order=5", sentences="lines")
    studio.set_option("sweep.setting", "order")
    return model, studio.panel("sweep")


def test_arrow_keys_walk_through_a_plot_and_enter_takes_the_point(studio, press):
    model, panel = sweeping(studio)
    focused = reach(press, panel.plot)
    press(Key.Key_Right, Key.Key_Right)
    assert "order 2\n" in focused.accessibleDescription()
    press(Key.Key_Return)
    assert studio.workspace.entry(model).spec.settings.order == 2


def test_a_concealed_sweep_gives_nothing_away_until_it_is_clicked(studio):
    model, panel = sweeping(studio)
    studio.run("conceal")
    studio.settle()
    assert panel.plot.cover.hides() and not panel.buttons
    studio.click(panel.plot.view.viewport())
    studio.settle()
    assert not panel.plot.cover.hides() and len(panel.buttons) == 1
    assert studio.workspace.entry(model).spec.settings.order == 5
    assert studio.panel("effective_counts").plot.cover.hides()


def test_steps_that_supply_nothing_leave_room_for_the_training_sentences(studio):
    studio.start(TOY, "kn:order=5", sentence="a cat saw the mouse heard")
    studio.selection.select_token(len("a cat saw the mouse "))
    view = studio.panel("why").view
    view.grab()
    sentences = [m.area for m in view.marks if m.target and m.target[0] in ("line", "sentence")]
    assert sentences and sentences[0].bottom() < view.visibleRegion().boundingRect().bottom()
    assert view.tops["trigram"] - view.tops["4-gram"] < 50
    studio.click_mark(view, lambda mark: mark.target == ("step", "4-gram"))
    view.grab()
    assert view.tops["trigram"] - view.tops["4-gram"] > 100
