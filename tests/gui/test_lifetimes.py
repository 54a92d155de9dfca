"""What leaves the window must leave nothing behind, in Qt or in PySide."""

import gc
import weakref

from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QApplication, QDialog, QLayout, QLayoutItem
from shiboken6 import Shiboken

from lmstudio.gui import large_texts
from lmstudio.gui.tab_order import tab_stops


def wrappers_of_layout_items():
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    wrappers = Shiboken.getAllValidWrappers()
    return sum(isinstance(w, QLayoutItem) and not isinstance(w, QLayout) for w in wrappers)


def test_tab_wraps_no_layout_item(studio):
    studio.start("the dog runs", "mle", sentence="the dog sings")
    before = wrappers_of_layout_items()
    assert studio.window.sentence_bar.field in list(tab_stops(studio.window))
    assert wrappers_of_layout_items() == before


def test_moved_panels_and_removed_cards_leave_no_dangling_layout_items(studio):
    def left_behind():
        for layout in ("Smoothing", "Evaluate", "Overview"):
            model_id = studio.workspace.add_model("addk")
            studio.settle()
            list(tab_stops(studio.window))
            studio.run(f"layout_{layout}")
            studio.workspace.remove_model(model_id)
            studio.settle()
        return wrappers_of_layout_items()

    studio.start("the dog runs\nthe bird sings", "mle", sentence="the dog sings")
    # The first round builds the panels, which are kept.
    first = left_behind()
    assert left_behind() <= first


def test_a_closed_dialog_leaves_no_widget(studio):
    def widgets_after_editing():
        studio.run("edit_dataset")
        studio.window.findChild(QDialog).reject()
        studio.settle()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        return len(QApplication.allWidgets())

    studio.start("ab ab", "mle")
    assert widgets_after_editing() == widgets_after_editing()


def test_a_large_text_is_freed_once_it_has_left_the_work(studio, monkeypatch):
    monkeypatch.setattr(large_texts, "FEWEST_TOKENS", 5)
    studio.start("the dog runs\nthe bird sings", "kn", sentence="the dog sings")
    studio.panel("leaderboard")
    studio.panel("ngram_list")
    studio.run("layout_Generate")
    studio.settle()
    old = weakref.ref(studio.workspace.dataset)
    studio.workspace.edit_dataset(studio.workspace.active.id, tokens="char")
    studio.wait_until(lambda: old() is None, timeout=20_000)
    assert studio.panel("ngram_list").tables()[0].rows


def test_a_discarded_panel_asks_nothing_more(studio):
    studio.start("the dog runs", "kn", sentence="the dog sings")
    old = studio.panel("words")
    old.forget()
    old.invalidate()
    studio.window.area.discard_panels()
    QApplication.processEvents()
    assert not old._questions
    studio.window.follow()
    assert studio.panel("words") is not old
