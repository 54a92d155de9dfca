import gc
import logging
import threading

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QSettings, Qt

from lmstudio.gui import theme
from lmstudio.gui.window import MainWindow
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.workspace.workspace import Workspace
from tests import needing_torch


class Studio:
    """The real window, and shortcuts for setting a scene in it."""

    def __init__(self, qtbot, folder):
        self.qtbot = qtbot
        self.workspace = Workspace()
        self.selection = self.workspace.selection
        preferences = QSettings(str(folder / "preferences.ini"), QSettings.Format.IniFormat)
        preferences.setValue("dark", False)
        self.window = MainWindow(self.workspace, preferences)
        self.window.resize(1280, 720)
        self.window.show()

    def start(self, corpus, *specs, sentence=None, **settings):
        """Add a dataset (a string is a toy corpus) with these models, and return their ids."""
        corpus = Corpus.toy(corpus) if isinstance(corpus, str) else corpus
        self.workspace.put_dataset(build_dataset(corpus, DatasetSettings(**settings)))
        ids = [self.workspace.add_model(spec) for spec in specs]
        if sentence is not None:
            self.selection.select_sentence(sentence)
        self.settle()
        return ids

    def set_option(self, key, value):
        """As a saved file or a lesson would."""
        self.selection.set(panel_state=self.selection.panel_state | {key: value})

    def panel(self, name):
        """Bring a panel to the front, with its results."""
        panel = self.window.area.reveal(name)
        self.settle()
        return panel

    def settle(self, timeout=60_000):
        """Wait until all jobs are done and the screen shows their results."""
        self.wait_until(lambda: not self.workspace.jobs.busy and self.window.up_to_date, timeout)

    def wait_until(self, condition, timeout=60_000):
        self.qtbot.waitUntil(
            lambda: needing_torch.was_wanted() or bool(condition()), timeout=timeout
        )
        needing_torch.skip_if_wanted()

    def run(self, action):
        """Run a menu action by its name."""
        self.window.menus.actions[action].trigger()

    def click(self, widget):
        assert widget.isVisible() and widget.isEnabled()
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)

    def click_mark(self, canvas, wanted):
        """Click the first mark of a Canvas for which `wanted(mark)` holds."""
        canvas.grab()
        mark = next(mark for mark in canvas.marks if wanted(mark))
        self.qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=mark.area.center().toPoint())

    def type(self, field, text, enter=False):
        """Replace a field's text, key by key."""
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClick(field, Qt.Key.Key_Delete)
        self.qtbot.keyClicks(field, text)
        if enter:
            self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def close(self):
        self.window.shut_down()
        self.window.deleteLater()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def studio(qtbot, tmp_path, caplog):
    """Fails a test that leaves a thread behind, or in which a job crashed."""
    made = Studio(qtbot, tmp_path)
    yield made
    made.close()
    theme.apply(theme.Theme())
    gc.collect()
    gc.enable()
    assert not [thread.name for thread in threading.enumerate() if "lmstudio" in thread.name]
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
