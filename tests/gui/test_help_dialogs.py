import logging
import sys

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from lmstudio import error_log
from lmstudio.errors import SEE_DOCTOR
from lmstudio.gui.doctor_dialog import DoctorDialog
from lmstudio.gui.help.downloads_dialog import DownloadsDialog
from lmstudio.gui.help.error_notice import NOTICE, ErrorNotice
from lmstudio.gui.help.log_dialog import LogDialog
from lmstudio.health import checkup
from lmstudio.health.diagnosis import Diagnosis
from lmstudio.health.downloads import list_downloads
from tests.downloads import downloaded

downloads = pytest.fixture(downloaded)


def opened(studio, kind):
    studio.settle()
    return studio.window.findChild(kind)


def test_a_cards_advice_leads_to_the_command(studio, downloads, monkeypatch):
    gpu = Diagnosis("GPU", False, "It is not used.", "Install it.", ("first", "second"))
    monkeypatch.setattr(checkup, "check_display", lambda _: [])
    monkeypatch.setattr(checkup, "check_networks", lambda _: [gpu])
    (model,) = studio.start("owls hunt", "kn")
    card = studio.window.sidebar.model_cards[model]
    assert not card.mend.isVisible()
    studio.workspace.show_error(model, f"No CUDA. {SEE_DOCTOR}")
    studio.settle()
    studio.click(card.mend)
    dialog = opened(studio, DoctorDialog)
    studio.click(dialog.copy_buttons["GPU"])
    assert QApplication.clipboard().text() == "first\nsecond"
    studio.click(dialog.copy_all)
    assert "PROBLEM  GPU      It is not used." in QApplication.clipboard().text()
    monkeypatch.setattr(checkup, "check_networks", lambda _: [])
    studio.click(dialog.again)
    studio.settle()
    assert "GPU" not in dialog.copy_buttons
    QApplication.clipboard().clear()


def test_a_download_is_removed_only_once_that_is_confirmed(studio, downloads):
    def answer(name, choice):
        studio.click(dialog.remove_buttons[name])
        box = next(box for box in dialog.findChildren(QMessageBox) if box.isVisible())
        risk = box.informativeText()
        studio.click(box.button(choice))
        studio.settle()
        studio.wait_until(lambda: all(b.isVisible() for b in dialog.remove_buttons.values()))
        return risk

    studio.run("downloads")
    dialog = opened(studio, DownloadsDialog)
    assert dialog.total.text() == "11 kB in all"
    assert "did not download all of it" in answer("tiny/theirs", QMessageBox.StandardButton.Cancel)
    answer("tiny/ours", QMessageBox.StandardButton.Discard)
    assert dialog.total.text() == "6 kB in all"
    assert {"tiny/ours", "tiny/theirs"} & {one.name for one in list_downloads()} == {"tiny/theirs"}


@pytest.mark.qt_no_exception_capture
@pytest.mark.parametrize("thread", ["window", "worker"])
def test_an_unexpected_error_is_told_and_its_log_copied(studio, thread, tmp_path, monkeypatch):
    logger = logging.getLogger("lmstudio")
    monkeypatch.setattr(error_log, "path", lambda: tmp_path / "errors.log")
    for owner, name in ((sys, "excepthook"), (error_log.threading, "excepthook")):
        monkeypatch.setattr(owner, name, getattr(owner, name))
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", False)
    monkeypatch.setattr(sys, "stderr", None)
    error_log.start()
    ErrorNotice(studio.workspace, studio.window)
    if thread == "window":
        QTimer.singleShot(0, lambda: {}["my secret"])
    else:
        studio.workspace.jobs.submit("job", "quick", lambda _: {}["my secret"], id, id)
    studio.wait_until(lambda: studio.window.notice.text() == NOTICE)
    studio.run("error_log")
    studio.click(opened(studio, LogDialog).copy)
    copied = QApplication.clipboard().text()
    assert "KeyError" in copied and "secret" not in copied
    QApplication.clipboard().clear()


@pytest.mark.parametrize("key", [Qt.Key.Key_Delete, Qt.Key.Key_Backspace])
def test_either_delete_key_removes_the_chosen_card(studio, key):
    first, second = studio.start("owls hunt", "kn", "mle")
    card = studio.window.sidebar.model_cards[first]
    studio.window.activateWindow()
    studio.click(card)
    studio.settle()
    studio.wait_until(card.hasFocus)
    studio.qtbot.keyClick(card, key)
    assert [entry.id for entry in studio.workspace.models] == [second]
