"""What a newcomer meets: the cards, the names, the tour, the search box and Help."""

import re

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtWidgets import QApplication

from lmstudio.gui import terms
from lmstudio.gui.help import manual
from lmstudio.gui.help.tour import STOPS
from lmstudio.gui.panels import PANELS
from lmstudio.gui.widgets import canvas
from lmstudio.gui.widgets.basics import ElidedLabel
from lmstudio.gui.widgets.cards import fitted_name
from lmstudio.gui.widgets.word_grid import WordGrid
from lmstudio.lessons.built_in import built_in
from lmstudio.text.corpus import Corpus, Document
from lmstudio.workspace import layouts, starter
from tests.needing_torch import needs_torch

TOY = "the cat saw the mouse\nthe cat heard a mouse\nthe mouse heard\na mouse saw\na cat ran"
Key = Qt.Key


@pytest.fixture
def window(studio):
    studio.window.activateWindow()
    studio.wait_until(studio.window.isActiveWindow)
    return studio.window


def shown_settings(card):
    return [name for name, editor in card.form.editors.items() if editor.isVisible()]


def find(studio, query):
    studio.run("search")
    studio.settle()
    studio.type(studio.window.guide.search, query)
    return studio.window.guide.search


def test_the_start_selects_one_count_over_another_and_opening_is_one_undo(studio, monkeypatch):
    text = "We must protect them.\nWe must go.\nWe must stay.\nWe must protect it.\n" * 3
    text += "the future of our children.\n" * 3
    monkeypatch.setattr(starter.library, "load", lambda *_: Corpus.toy(text))
    monkeypatch.setattr(starter, "MODELS", starter.MODELS[:3])
    starter.open_demo(studio.workspace)
    studio.settle()
    assert studio.workspace.selected.name == "Unsmoothed trigram"
    assert studio.selection.focus.sentence[studio.selection.focus.position :].startswith("protect")
    studio.workspace.clear()
    studio.run("toy")
    studio.settle()
    assert len(studio.workspace.models) == 3 and studio.workspace.undo_name.startswith("Open")
    studio.run("undo")
    assert not studio.workspace.models and not studio.workspace.datasets


def test_a_card_folds_its_rarer_settings_but_never_one_that_was_changed(studio):
    (model,) = studio.start(TOY, "ffnn:epochs=1,dropout=0.3")
    studio.selection.set(model_id=model)
    studio.settle()
    card = studio.window.sidebar.model_cards[model]
    basic = {"preset", "order", "hidden", "epochs", "learning_rate", "dropout"}
    assert set(shown_settings(card)) == basic and not card.device.isVisible()
    studio.click(card.fold)
    assert shown_settings(card) == list(card.form.editors) and card.device.isVisible()
    studio.click(card.fold)
    assert set(shown_settings(card)) == basic


@pytest.mark.parametrize("how", ["title", "duplicate", "undo"])
def test_leaving_a_field_never_opens_the_card_below(studio, window, how):
    first, middle, _ = studio.start(TOY, "mle", "addk", "kn")
    studio.selection.set(model_id=middle)
    studio.settle()
    cards = window.sidebar.model_cards
    studio.click(cards[middle].form.editors["order"].field)
    if how == "title":
        studio.click(cards[first].name)
    elif how == "duplicate":
        cards[middle].menu.aboutToShow.emit()
        next(a for a in cards[middle].menu.actions() if a.text() == "Duplicate").trigger()
    else:
        studio.workspace.remove_model(middle)
    studio.settle()
    wanted = {"title": first, "duplicate": max(cards), "undo": middle}[how]
    assert studio.selection.model_id == wanted


def test_a_toy_corpus_takes_the_keyboard(studio, window):
    studio.start(TOY, "mle", sentence="the cat")
    studio.run("toy")
    studio.settle()
    studio.qtbot.keyClicks(QApplication.focusWidget(), "owls hunt")
    studio.settle()
    assert studio.workspace.dataset.train.texts[0] == "owls hunt"


def test_arpa_is_offered_only_where_it_can_hold_the_model(studio):
    ids = studio.start(TOY, "kn", "mle", "stupid", "maxent:epochs=1")
    for model, fits in zip(ids, [True, False, False, False], strict=True):
        studio.selection.set(model_id=model)
        studio.settle()
        menu = studio.window.sidebar.model_cards[model].menu
        menu.aboutToShow.emit()
        assert any("ARPA" in action.text() for action in menu.actions()) == fits
        assert studio.window.menus.actions["export_arpa"].isEnabled() == fits


def test_the_split_is_shown_by_tokens_and_its_note_is_a_click_away(studio):
    lines = "".join(f"line {n} of it\n" for n in range(200))
    studio.start(Corpus("log", (Document("log", lines),)), "mle", sentences="none")
    (card,) = studio.window.sidebar.dataset_cards.values()
    # Each part is one document, and a count of those would give a third each.
    assert card.shares.text() == "train 80% · validation 10% · test 10%"
    assert not card.notes.isVisible()
    studio.click(card.about)
    assert "20% of log is held out" in card.notes.text()


def test_counts_that_differ_by_the_unknown_word_say_so(studio):
    studio.start("a a a b b c d", "mle", min_count=2)
    assert "2 of 4 distinct words occur once" in studio.panel("zipf").caption.text()
    labels = [studio.panel(name).caption for name in ("zipf", "growth", "counts_of_counts")]
    for label in (*labels, studio.panel("sparsity").rare):
        assert "the 2 rarest words as <unk>" in label.text()


def test_a_network_in_the_queue_can_go_first(studio):
    studio.start(TOY)
    endless = "ffnn:epochs=100000,early_stopping=no"
    first, second = (studio.workspace.add_model(f"{endless},seed={seed}") for seed in (0, 1))
    cards = studio.window.sidebar.model_cards
    studio.wait_until(lambda: studio.workspace.entry(first).history)
    studio.wait_until(lambda: second in cards and cards[second].run.go_first.isVisible())
    studio.click(cards[second].run.go_first)
    studio.wait_until(lambda: studio.workspace.entry(second).history)
    assert studio.workspace.controls(first).paused


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_no_heading_is_cut_in_the_smallest_window(studio, monkeypatch, layout):
    studio.start(TOY, *starter.MODELS[:3], sentence="the cat saw")
    studio.selection.set(layout=layout)
    drawn = []
    monkeypatch.setattr(canvas, "directed", lambda text: drawn.append(text) or text)
    for name in layouts.LAYOUTS[layout].panels:
        studio.panel(name)
        tile = next(tile for tile in studio.window.area.tiles if name in tile.names)
        drawn.clear()
        tile.grab()
        cut = [text for text in drawn if text.endswith("…") and text[:-1].strip() not in TOY]
        for label in tile.findChildren(ElidedLabel):
            width = label.fontMetrics().horizontalAdvance(label.text())
            if label.isVisible() and width > label.width():
                cut.append(label.text())
        assert not cut and tile.tabs.sizeHint().width() <= tile.tabs.width(), name


def test_the_starters_fit_rank_and_the_neural_layout_in_the_smallest_window(studio, monkeypatch):
    specs = [*starter.MODELS[:3], "wb"]
    studio.start(starter.SENTENCE, *specs, sentence=starter.SENTENCE)
    studio.selection.set(layout="Neural")
    grid = studio.panel("words").findChild(WordGrid)
    assert grid.minimumHeight() <= grid.parentWidget().height()
    studio.selection.set(layout="Generate")
    matrix, drawn = studio.panel("rank").matrix, []
    monkeypatch.setattr(canvas, "directed", lambda text: drawn.append(text) or text)
    matrix.grab()
    assert "Unsmoothed trigram" in drawn and not [text for text in drawn if text.endswith("…")]


def test_figures_stay_near_their_names_in_a_wide_window(studio):
    studio.start(TOY, "wb", "kn")
    studio.window.resize(1920, 1080)
    studio.selection.set(layout="Evaluate")
    table = studio.panel("leaderboard").table
    assert table.width() > 1500 and table.columnWidth(1) < 350


def test_a_shortened_name_keeps_what_tells_it_apart(studio):
    name = "Feedforward, hidden 256"
    assert fitted_name(name, 400, 12) == name
    assert re.fullmatch("Fe.*…, hidden 256", fitted_name(name, canvas.text_width(name) - 15, 12))


@needs_torch
def test_the_tour_stays_on_screen_beside_each_part_and_is_offered_once(studio, window):
    studio.start(TOY, "mle", "addk", sentence="the cat")
    studio.selection.set(layout="Corpus")
    guide, plan = window.guide, studio.workspace.plan
    guide.offer_tour()
    studio.wait_until(guide.invitation.isVisible)
    studio.click(guide.invitation.start)
    studio.settle()
    for stop in STOPS:
        tour = guide.tour
        assert tour.title.text() == stop.title and tour.ring.isVisible()
        assert window.rect().contains(tour.geometry())
        assert not tour.geometry().intersects(tour.ring.geometry())
        studio.click(tour.next)
    assert not tour.isVisible() and studio.workspace.plan is plan
    guide.offer_tour()
    assert guide.invitation is None
    studio.run("tour")
    studio.qtbot.keyClick(QApplication.focusWidget(), Key.Key_Escape)
    assert not tour.isVisible() and window.sentence_bar.field.hasFocus()


def test_the_search_box_finds_every_panel_action_and_lesson(studio, window):
    studio.start(TOY, "mle")
    titles = [listing.title for listing in PANELS.values()] + [one.title for one in built_in()]
    search = find(studio, "")
    for title in [*titles, "Save as…", "Dark theme", "Witten-Bell"]:
        search.setText(title)
        search.list_results()
        assert title in [found.title for found in search.found[:3]]
    studio.qtbot.keyClick(find(studio, "heaps"), Key.Key_Return)
    assert window.area.panels["growth"].isVisible() and not search.results.isVisible()
    results = find(studio, "witten bell").results
    place = results.visualItemRect(results.topLevelItem(0)).center()
    studio.qtbot.mouseClick(results.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert studio.workspace.models[-1].spec.kind.name == "wb"


def test_help_has_the_real_keys_the_tooltips_and_a_manual_to_search(studio, window):
    window.menus.actions["draw"].setShortcut("Ctrl+J")
    studio.run("keys")
    studio.settle()
    help = window.guide.help
    assert re.search(r"Ctrl\+J\s+Draw a sentence", help.text.toPlainText())
    studio.run("glossary")
    assert terms.UNKNOWN_WORD.partition(": ")[2] in help.text.toPlainText()
    studio.type(help.query, "kneser discount")
    assert help.places.count() and "Kneser" in help.text.toPlainText()
    assert help.text.extraSelections()
    studio.type(help.query, "zzzz")
    assert not help.places.count() and help.found.isVisible()
    help.text.anchorClicked.emit(QUrl("arpa.md"))
    assert help.page_name == "arpa.md"


def test_a_page_keeps_tokens_as_text_and_is_searched_by_section():
    page = manual.page_of(
        "a.md", "# Owls\n\nStart at <s>.\n\n## Night life\n\nOwls\nhunt `mice`.\n"
    )
    assert "&lt;s&gt;" in page.html and 'id="night-life"' in page.html
    assert [part.anchor for _, part in manual.search([page], "MICE owls hunt")] == ["night-life"]
    assert [part.anchor for _, part in manual.search([page], "owls")] == ["owls", "night-life"]
