"""A seeded walk through the real window. For a long one:

LMSTUDIO_WALK_STEPS=5000 LMSTUDIO_WALK_SEED=1 python run.py test -s tests/gui/test_random_walk.py
"""

import gc
import os
import random
import threading

import psutil
import pytest
from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QSlider,
    QTableView,
)

from lmstudio.analysis.notation import number
from lmstudio.analysis.score import score
from lmstudio.gui.panels import TITLES
from lmstudio.gui.widgets.canvas import Canvas
from lmstudio.models.base import Model
from lmstudio.models.kind import Fitting
from lmstudio.text import library
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.text.sentences import normalise

STEPS = int(os.environ.get("LMSTUDIO_WALK_STEPS", "400"))
SEED = int(os.environ.get("LMSTUDIO_WALK_SEED", "0"))
WORDS = ["the", "a", "dog", "bird", "sings", "runs", "home", "and", "<b>", "<unk>", "</s>", "."]
TYPED = ["", "0", "1", "2", "0.5", "-1", "1e9", "the", "the ___ runs", "a dog", "<s>", "3/2", "x y"]
MENU = ["undo", "undo", "redo", "toy", "draw", "show_test", "conceal", "reset_layout", "unit_nats"]
MENU += ["unit_bits", "start_BOS", "added_λ"]
MOST_MODELS, MOST_DATASETS = 7, 3


class Walk:
    def __init__(self, studio, folder):
        self.studio, self.folder, self.random = studio, folder, random.Random(SEED)
        self.file = folder / "walk.lmstudio"

    def step(self):
        moves = {
            self.press: 16,
            self.slide: 10,
            self.choose: 6,
            self.type: 10,
            self.click_a_mark: 10,
            self.click_a_cell: 4,
            self.use_the_menu: 10,
            self.show_a_panel: 12,
            self.add_a_model: 7,
            self.select_a_card: 6,
            self.add_a_text: 2,
            self.type_a_sentence: 4,
            self.save: 1.5,
            self.open: 0.8,
            self.close: 0.3,
            self.change_the_look: 0.4,
        }
        self.random.choices(list(moves), list(moves.values()))[0]()
        self.studio.qtbot.wait(self.random.choice([1, 1, 1, 20]))
        for dialog in self.studio.window.findChildren(QDialog):
            dialog.reject()
        while popup := QApplication.activePopupWidget():
            popup.close()

    def any(self, kind, wanted=lambda widget: True):
        window = self.studio.window
        parts = (window.sidebar, window.area, window.sentence_bar)
        widgets = [w for part in parts for w in part.findChildren(kind)]
        usable = [w for w in widgets if w.isVisible() and w.isEnabled() and wanted(w)]
        return [self.random.choice(usable)] if usable else []

    def sentence(self):
        return " ".join(self.random.choices(WORDS, range(len(WORDS), 0, -1), k=self.count(1, 7)))

    def count(self, low, high):
        return self.random.randint(low, high)

    def press(self):
        for button in self.any(QAbstractButton):
            if isinstance(button, QPushButton) and (menu := button.menu()):
                menu.aboutToShow.emit()
                self.random.choice([action for action in menu.actions() if action.text()]).trigger()
            else:
                self.studio.qtbot.keyClick(button, Qt.Key.Key_Space)

    def slide(self):
        for slider in self.any(QSlider):
            for _ in range(3):
                slider.setValue(self.count(0, slider.maximum()))

    def choose(self):
        for box in self.any(QComboBox):
            self.studio.qtbot.keyClick(box, self.random.choice([Qt.Key.Key_Down, Qt.Key.Key_Up]))

    def type(self):
        for field in self.any(QLineEdit):
            self.studio.type(field, self.random.choice(TYPED), enter=True)
        for editor in self.any(QPlainTextEdit, lambda _: self.random.random() < 0.3):
            editor.setPlainText("\n".join(self.sentence() for _ in range(self.count(0, 4))))

    def click_a_mark(self):
        for canvas in self.any(Canvas):
            canvas.grab()
            if marks := [mark for mark in canvas.marks if mark.target is not None]:
                place = self.random.choice(marks).area.center().toPoint()
                self.studio.qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=place)
            self.studio.qtbot.keyClick(
                canvas, self.random.choice([Qt.Key.Key_Right, Qt.Key.Key_Up])
            )

    def click_a_cell(self):
        for table in self.any(QTableView, lambda table: table.model().rowCount()):
            rows = table.model()
            cell = rows.index(self.count(0, rows.rowCount() - 1), self.count(0, 1))
            place = table.visualRect(cell).center()
            self.studio.qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place)

    def use_the_menu(self):
        self.studio.run(self.random.choice(MENU))

    def show_a_panel(self):
        self.studio.run(f"layout_{self.random.choice(['Overview', 'Smoothing', 'Evaluate'])}")
        if self.random.random() < 0.5:
            self.studio.run("reset_layout")
        # The lessons have a test of their own, and load the large corpus.
        self.studio.run(f"show_{self.random.choice([n for n in TITLES if n != 'lessons'])}")

    def add_a_model(self):
        sidebar = self.studio.window.sidebar
        if len(sidebar.model_cards) >= MOST_MODELS:
            card = self.random.choice(list(sidebar.model_cards.values()))
            card.menu.aboutToShow.emit()
            card.menu.actions()[-1].trigger()
        elif sidebar.add.isEnabled():
            sidebar.kinds.aboutToShow.emit()
            self.random.choice([a for a in sidebar.kinds.actions() if a.text()]).trigger()
        else:
            self.add_a_text()

    def select_a_card(self):
        sidebar = self.studio.window.sidebar
        if cards := [*sidebar.model_cards.values(), *sidebar.dataset_cards.values()]:
            self.studio.qtbot.mouseClick(self.random.choice(cards), Qt.MouseButton.LeftButton)

    def add_a_text(self):
        documents = tuple(
            Document(label, "\n".join(self.sentence() for _ in range(self.count(1, 60))), label)
            for label in ("x", "y")
        )
        settings = DatasetSettings(
            self.random.choice(["word", "word", "char", "bpe:30"]),
            "lines",
            min_count=self.count(1, 3),
            end_symbol=self.random.random() < 0.8,
            unknown_word=self.random.random() < 0.8,
        )
        workspace, corpus = self.studio.workspace, Corpus(f"Text {self.count(1, 3)}", documents)
        full = len(workspace.datasets) >= MOST_DATASETS
        workspace.load(lambda _: corpus, settings, workspace.active.id if full else None)

    def type_a_sentence(self):
        self.studio.type(self.studio.window.sentence_bar.field, self.sentence())

    def save(self):
        self.studio.window.saved.document.save(self.file, lambda: None)

    def open(self):
        if self.file.exists():
            self.studio.window.files.open_paths([self.file])
            self.studio.qtbot.wait(30)
            for box in self.studio.window.findChildren(QMessageBox):
                box.button(QMessageBox.StandardButton.Discard).click()

    def close(self):
        self.studio.close()
        assert not [thread for thread in threading.enumerate() if "lmstudio" in thread.name]
        self.studio.__init__(self.studio.qtbot, self.folder)
        self.open()

    def change_the_look(self):
        self.studio.run(self.random.choice(["dark", "zoom_in", "zoom_reset"]))

    def come_to_rest(self):
        def resting():
            for entry in workspace.models:
                workspace.controls(entry.id).stop()
            return not workspace.jobs.busy and self.studio.window.up_to_date

        workspace = self.studio.workspace
        self.studio.wait_until(resting, 120_000)

    def check_the_numbers(self):
        """What is on screen must equal what a fresh fit of the present plan gives."""
        self.studio.window.area.reveal("words")
        self.come_to_rest()
        workspace, words = self.studio.workspace, self.studio.window.area.panel("words")
        if words.hint_text:
            assert not workspace.shown or not normalise(self.studio.selection.focus.sentence)
            return 0
        rows = words.grid.voices
        assert {row.model_id for row in rows} == {entry.id for entry in workspace.shown}
        for index, row in enumerate(rows):
            entry, model = workspace.entry(row.model_id), workspace.entry(row.model_id).model
            assert row.stale == entry.stale
            if not (entry.stale or entry.trains_in_steps or entry.bases):
                text = workspace.plan.dataset(entry.dataset_id)
                model = entry.spec.fit(Fitting(build_dataset(text.corpus, text.settings)))
            focus = self.studio.selection.focus
            fresh = score(model, focus.page or [focus.sentence], row.label)[0]
            assert words.grid.sentences[0].scores[index].log_probs == pytest.approx(fresh.log_probs)
            if entry.perplexity is not None:
                card = self.studio.window.sidebar.model_cards[entry.id]
                assert card.figure.text() == number(entry.perplexity)
        return len(rows)

    def memory(self):
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        models = sum(Model in type(thing).__mro__ for thing in gc.get_objects())
        return psutil.Process().memory_info().rss / 1e6, models, len(QApplication.allWidgets())


def test_a_random_walk_leaves_no_error_stale_number_thread_or_growth(studio, tmp_path, monkeypatch):
    # A hint's button opens the million-word demo, whose size would be taken for growth.
    monkeypatch.setattr(library, "load", lambda *_: Corpus.toy("a dog runs home\na bird sings"))
    walk, checked, marks = Walk(studio, tmp_path), 0, []
    studio.start("the dog runs\nthe bird sings", "mkn", "ffnn", sentence="the dog sings")
    for step in range(1, STEPS + 1):
        walk.step()
        if step % 25 == 0:
            checked += walk.check_the_numbers()
        if step % (STEPS // 8) == 0:
            marks.append(walk.memory())
    print(f"\n{checked} rows checked. Megabytes, models and widgets alive:", *marks, sep="\n")
    megabytes, models, widgets = zip(*marks, strict=True)
    assert checked > STEPS / 50
    assert max(megabytes[4:]) < max(megabytes[:4]) + 150
    assert max(models) < 300 and max(widgets) < 4000
