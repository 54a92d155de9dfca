"""Random actions in two real windows that share one file. The seed decides every one."""

import gc
import random

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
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
from lmstudio.analysis.score import score_page
from lmstudio.gui import theme
from lmstudio.gui.panels import TITLES
from lmstudio.gui.widgets.canvas import Canvas
from lmstudio.models.kind import Fitting
from lmstudio.text import library
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.text.normalising import is_blank
from tests.gui.clockwork import Clockwork
from tests.gui.conftest import Studio

WORDS = ["the", "a", "dog", "bird", "sings", "runs", "home", "and", "<b>", "<unk>", "</s>", "."]
TYPED = ["", "0", "1", "2", "0.5", "-1", "1e9", "the", "the ___ runs", "a dog", "<s>", "3/2", "x y"]
MENU = ["toy", "draw", "show_test", "conceal", "reset_layout", "unit_nats"]
MENU += ["unit_bits", "start_BOS", "added_λ"]
MOST_MODELS, MOST_DATASETS = 7, 3


class Walk:
    def __init__(self, seed, folder, monkeypatch):
        # A hint's button opens the million-word demo.
        monkeypatch.setattr(library, "load", lambda *_: Corpus.toy("a dog runs home\na bird sings"))
        self.folder, self.random = folder, random.Random(seed)
        self.clockwork = Clockwork(monkeypatch)
        self.file = folder / "walk.lmstudio"
        #: Each action, with the widgets that it touched and the work as it was afterwards.
        self.log = []
        #: The windows that have seen the file as it is now.
        self.informed = set()
        QApplication.clipboard().clear()
        self.other, self.studio = self.new_window(), self.new_window()

    def new_window(self):
        studio = Studio(QTest, self.folder)
        studio.window.sentence_bar._random = random.Random(0)
        studio.workspace.put_dataset(build_dataset(Corpus.toy("the dog runs\nthe bird sings")))
        for spec in ("mkn", "ffnn"):
            studio.workspace.add_model(spec)
        studio.selection.select_sentence("the dog sings")
        return studio

    def end(self):
        for studio in (self.studio, self.other):
            studio.close()
        theme.apply(theme.Theme())
        gc.collect()
        gc.enable()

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
            self.undo: 4,
            self.redo: 2,
            self.rewind: 3,
            self.change_window: 2,
            self.save: 2,
            self.open: 0.8,
            self.close: 0.3,
            self.change_the_look: 0.4,
        }
        (move,) = self.random.choices(list(moves), list(moves.values()))
        self.log.append(move.__name__)
        move()
        self.clockwork.now += self.random.choice([0.25, 2])
        for _ in range(self.random.choice([0, 3, 10, 100])):
            if not self.clockwork.turn(self.studio.window, self.random):
                break
        models = self.studio.workspace.models
        self.log.append([(str(entry.spec), entry.status, entry.step) for entry in models])
        for dialog in self.studio.window.findChildren(QDialog):
            dialog.reject()
        while popup := QApplication.activePopupWidget():
            popup.close()

    def any(self, kind, wanted=lambda widget: True):
        window = self.studio.window
        parts = (window.sidebar, window.area, window.sentence_bar)
        widgets = [w for part in parts for w in part.findChildren(kind)]
        usable = [w for w in widgets if w.isVisible() and w.isEnabled() and wanted(w)]
        chosen = [self.random.choice(usable)] if usable else []
        self.log += [(type(widget).__name__, widget.accessibleName()) for widget in chosen]
        return chosen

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
            self.random.choice([a for a in sidebar.kinds.actions() if a.data()]).trigger()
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
            self.random.choice(["lines", "lines", "none"]),
            min_count=self.count(1, 3),
            end_symbol=self.random.random() < 0.8,
            unknown_word=self.random.random() < 0.8,
        )
        workspace, corpus = self.studio.workspace, Corpus(f"Text {self.count(1, 3)}", documents)
        full = len(workspace.datasets) >= MOST_DATASETS
        workspace.load(lambda _: corpus, settings, workspace.active.id if full else None)

    def type_a_sentence(self):
        self.studio.type(self.studio.window.sentence_bar.field, self.sentence())

    def undo(self):
        """Redo gives back exactly what Undo took."""
        workspace = self.studio.workspace
        self.studio.window.follow()
        if workspace.undo_stack.past:
            plan = workspace.plan
            self.studio.run("undo")
            if self.random.random() < 0.3:
                self.studio.window.follow()
                self.studio.run("redo")
                assert workspace.plan == plan

    def redo(self):
        self.studio.run("redo")

    def rewind(self):
        slider = self.studio.window.area.reveal("loss").moment
        self.come_to_rest()
        if slider.isVisible() and slider.isEnabled():
            slider.setValue(self.count(0, slider.maximum()))
            if any(entry.rewound for entry in self.studio.workspace.models):
                self.log.append("rewound")

    def change_window(self):
        self.studio, self.other = self.other, self.studio

    def save(self):
        """Saving over what the other window saved asks first."""
        self.come_to_rest()
        saved = self.studio.window.saved
        if saved.document.path is None:
            saved.document.save(self.file)
        else:
            saved.save()
            self.come_to_rest()
            asked = self.discard()
            assert asked == (self.studio not in self.informed)
            if asked:
                self.log.append("asked before replacing")
        self.come_to_rest()
        self.informed = {self.studio}

    def open(self):
        if self.file.exists():
            self.studio.window.files.open_paths([self.file])
            self.come_to_rest()
            self.discard()
            self.come_to_rest()
            assert self.studio.window.saved.document.path == self.file
            self.informed.add(self.studio)

    def discard(self):
        """Answer the question on screen, if there is one, by giving up what is at risk."""
        boxes = [box for box in self.studio.window.findChildren(QMessageBox) if box.isVisible()]
        for box in boxes:
            box.button(QMessageBox.StandardButton.Discard).click()
        return bool(boxes)

    def close(self):
        self.studio.close()
        self.studio = self.new_window()
        self.open()

    def change_the_look(self):
        self.studio.run(self.random.choice(["dark", "zoom_in", "zoom_reset"]))

    def come_to_rest(self):
        for _ in range(10_000):
            if not self.clockwork.turn(self.studio.window, self.random):
                return
        raise AssertionError("the window never comes to rest")

    def check_the_numbers(self):
        """What is on screen must equal what a fresh fit of the present plan gives."""
        self.studio.window.area.reveal("words")
        self.come_to_rest()
        workspace, words = self.studio.workspace, self.studio.window.area.panel("words")
        self.studio.window.sidebar.tick()
        if words.hint_text:
            sentence = self.studio.selection.focus.sentence
            assert not workspace.shown or is_blank(sentence), words.hint_text
            return 0
        rows = words.grid.model_rows
        assert {row.model_id for row in rows} == {entry.id for entry in workspace.shown}
        for index, row in enumerate(rows):
            entry, model = workspace.entry(row.model_id), workspace.entry(row.model_id).model
            assert row.stale == entry.stale
            if not (entry.stale or entry.trains_in_steps or entry.bases):
                text = workspace.plan.dataset(entry.dataset_id)
                model = entry.spec.fit(Fitting(build_dataset(text.corpus, text.settings)))
            focus = self.studio.selection.focus
            fresh = score_page(model, focus.page or [focus.sentence], row.label)[0]
            assert words.grid.sentences[0].scores[index].log_probs == pytest.approx(fresh.log_probs)
            if entry.perplexity is not None:
                card = self.studio.window.sidebar.model_cards[entry.id]
                sign = "≈ " if entry.is_estimate else ""
                assert card.figure.text() == sign + number(entry.perplexity)
        return len(rows)
