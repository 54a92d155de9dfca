import shutil
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import QMimeData, QPointF, QSettings, Qt, QUrl
from PySide6.QtGui import QDropEvent, QKeySequence
from PySide6.QtWidgets import QFileDialog, QMessageBox

from lmstudio.errors import InputError
from lmstudio.gui.launch import launch
from lmstudio.gui.widgets.settings_form import SettingEditor
from lmstudio.text.corpus import Corpus
from lmstudio.workspace import starter
from lmstudio.workspace.checkpoints import step_of
from lmstudio.workspace.document import WorkDocument
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.workspace import SAVING, WRITING, Workspace
from tests.gui.dialogs import choose, shown_dialog

TEXT = "owls hunt\nowls sleep\nbats hunt"
Answer = QMessageBox.StandardButton


@pytest.fixture
def saved(studio, tmp_path):
    studio.start(TEXT, "addk:order=2,k=1", sentence="owls hunt")
    studio.run("save")
    return choose(studio, tmp_path / "owls.lmstudio")


@pytest.fixture
def relaunch(studio, tmp_path, monkeypatch):
    """Close the window, and start the app anew. Its built-in text is a small one."""
    monkeypatch.setattr(starter.library, "load", lambda *_: Corpus.toy(TEXT, "Demo"))
    monkeypatch.setattr(starter, "MODELS", ("mle", "addk", "kn"))
    monkeypatch.setattr("gc.freeze", lambda: None)

    def again(path=None):
        studio.close()
        preferences = QSettings(str(tmp_path / "preferences.ini"), QSettings.Format.IniFormat)
        studio.window = launch(path, preferences, tmp_path / "autosave")
        studio.workspace = studio.window.workspace
        studio.selection = studio.workspace.selection
        studio.settle()

    return again


def answer(studio, button):
    studio.click(shown_dialog(studio, QMessageBox).button(button))
    studio.settle()


def edit(studio, k):
    studio.workspace.edit_model(studio.workspace.models[0].id, k=k)
    studio.settle()


def k_in(path):
    return storage.read(path).scene.plan.models[0].spec.settings.k


def title(studio):
    return studio.window.windowHandle().title()


def copies(tmp_path):
    return list((tmp_path / "autosave").glob("*.lmstudio"))


def test_the_title_names_the_file_and_marks_changes(studio, saved):
    assert title(studio) == "owls.lmstudio – Language Model Studio"
    studio.selection.set(layout="Corpus")
    studio.panel("growth")
    assert not studio.window.isWindowModified()
    edit(studio, 0.5)
    assert studio.window.isWindowModified()
    studio.run("undo")
    studio.settle()
    assert not studio.window.isWindowModified()
    studio.run("redo")
    studio.run("save")
    studio.settle()
    assert k_in(saved) == 0.5 and not studio.window.isWindowModified()
    studio.selection.select_sentence("bats sleep")
    studio.settle()
    assert studio.window.isWindowModified()


def test_save_as_leaves_the_first_file_and_both_are_recent(studio, saved):
    edit(studio, 0.5)
    studio.run("save_as")
    choose(studio, saved.with_name("R&D"))
    assert (k_in(saved), k_in(saved.with_name("R&D.lmstudio"))) == (1, 0.5)
    menu = studio.window.saved.recent_menu
    menu.aboutToShow.emit()
    newest, older = menu.actions()[:2]
    assert "R&&D.lmstudio" in newest.text()
    older.trigger()
    studio.settle()
    assert studio.workspace.models[0].spec.settings.k == 1
    assert title(studio).startswith("owls.lmstudio –")


def test_new_and_then_open(studio, saved):
    perplexity = studio.workspace.models[0].perplexity
    studio.run("new")
    studio.settle()
    assert not studio.workspace.datasets and title(studio).startswith("Untitled –")
    studio.run("open")
    choose(studio, saved)
    assert studio.workspace.models[0].perplexity == perplexity
    assert studio.window.sentence_bar.field.text() == "owls hunt"
    assert not studio.window.isWindowModified()


def test_a_dropped_workspace_asks_before_it_replaces_changes(studio, saved):
    edit(studio, 0.5)
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(saved))])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    for button, k in ((Answer.Cancel, 0.5), (Answer.Discard, 1)):
        studio.window.dropEvent(QDropEvent(QPointF(9, 9), *how))
        answer(studio, button)
        assert studio.workspace.models[0].spec.settings.k == k


def test_quitting_can_be_cancelled_or_saves_first(studio, saved):
    edit(studio, 0.5)
    studio.run("quit")
    answer(studio, Answer.Cancel)
    assert studio.window.isVisible() and k_in(saved) == 1
    studio.run("quit")
    studio.click(shown_dialog(studio, QMessageBox).button(Answer.Save))
    studio.wait_until(lambda: not studio.window.isVisible())
    assert k_in(saved) == 0.5


def test_a_failed_save_keeps_the_window_open(studio, saved):
    edit(studio, 0.5)
    saved.unlink()
    saved.mkdir()
    studio.run("quit")
    answer(studio, Answer.Save)
    assert "Cannot write" in studio.window.notice.text()
    assert studio.window.isVisible() and studio.window.isWindowModified()


def test_a_damaged_file_leaves_the_open_work(studio, saved):
    cut = saved.with_name("cut.lmstudio")
    cut.write_bytes(saved.read_bytes()[:700])
    studio.run("open")
    choose(studio, cut)
    assert "cut.lmstudio is damaged or cut short" in studio.window.notice.text()
    assert studio.workspace.shown and title(studio).startswith("owls.lmstudio")


def test_launching_on_a_file(studio, saved, relaunch):
    relaunch(saved)
    assert [entry.name for entry in studio.workspace.shown] == ["Add-k bigram"]
    assert studio.window.saved.recent == [saved]


def test_the_untouched_demo_closes_without_asking(studio, relaunch, tmp_path):
    relaunch()
    studio.selection.select_sentence("owls sleep")
    studio.window.saved.autosave.follow()
    studio.settle()
    assert studio.workspace.active.name == "Demo" and not copies(tmp_path)
    assert studio.window.close()


def test_the_copy_goes_once_the_work_is_saved_or_closed(studio, saved, relaunch, tmp_path):
    relaunch(saved)
    for k, finish in ((0.5, lambda: studio.run("save")), (0.25, relaunch)):
        edit(studio, k)
        studio.window.saved.autosave.follow()
        studio.settle()
        assert list(map(k_in, copies(tmp_path))) == [k]
        finish()
        studio.settle()
        assert not copies(tmp_path)


def crash(studio, tmp_path, name, lock=None):
    """Leave this window's copy behind under another name, as a kill would."""
    studio.window.saved.autosave.follow()
    studio.settle()
    own, left = studio.window.saved.autosave.path, tmp_path / "autosave" / f"{name}.lmstudio"
    for suffix in (".lmstudio", ".json"):
        shutil.copy(own.with_suffix(suffix), left.with_suffix(suffix))
    if lock is not None:
        left.with_suffix(".lock").write_text(lock)
    return left


def opened(studio):
    return studio.workspace.models[0].spec.settings.k, studio.window.saved.document.path


def offered(studio):
    bar = studio.window.saved.recovery
    titles = [bar.copies.itemText(index) for index in range(bar.copies.count())]
    return [title.partition(" (")[0] for title in titles] if bar.isVisible() else []


def test_every_copy_is_offered_and_none_is_deleted_unasked(studio, saved, relaunch, tmp_path):
    other = shutil.copy(saved, tmp_path / "other.lmstudio")
    for path, k in ((saved, 0.5), (other, 0.25)):
        relaunch(path)
        edit(studio, k)
        crash(studio, tmp_path, path.stem)
    text = tmp_path / "text.txt"
    text.write_text(TEXT)
    relaunch(text)
    assert offered(studio) == ["other.lmstudio", "owls.lmstudio"]
    studio.click(studio.window.saved.recovery.later)
    studio.settle()
    assert not offered(studio)

    relaunch(saved)
    assert opened(studio) == (0.5, saved) and offered(studio) == ["other.lmstudio"]
    studio.click(studio.window.saved.recovery.delete)
    answer(studio, Answer.Cancel)
    studio.click(studio.window.saved.recovery.restore)
    answer(studio, Answer.Save)
    assert opened(studio) == (0.25, other) and k_in(saved) == 0.5 and not offered(studio)
    assert list(map(k_in, copies(tmp_path))) == [0.25]


@pytest.mark.parametrize("lock", ["", "1\nlmstudio\nanother-computer\nits-id\n"])
def test_work_on_a_text_is_offered_whatever_its_lock_says(studio, relaunch, tmp_path, lock):
    text = tmp_path / "owls.txt"
    text.write_text(TEXT)
    relaunch(text)
    studio.workspace.add_model("wb")
    name = studio.workspace.active.corpus.name
    crash(studio, tmp_path, "crashed", lock)
    relaunch(text)
    assert offered(studio) == [name]
    studio.click(studio.window.saved.recovery.delete)
    answer(studio, Answer.Discard)
    assert not offered(studio) and not list((tmp_path / "autosave").glob("crashed.*"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_a_copy_is_private(studio, saved, relaunch, tmp_path):
    relaunch(saved)
    edit(studio, 0.5)
    studio.window.saved.autosave.follow()
    studio.settle()
    (copy,) = copies(tmp_path)
    for path in (copy, copy.with_suffix(".json"), copy.parent):
        assert path.stat().st_mode & 0o077 == 0


def test_a_damaged_copy_is_named_and_kept(studio, saved, relaunch, tmp_path):
    (tmp_path / "autosave").mkdir()
    (tmp_path / "autosave" / "a.lmstudio").write_bytes(saved.read_bytes()[:700])
    relaunch()
    assert "cannot be restored" in studio.workspace.notice and copies(tmp_path)
    assert studio.workspace.active.name == "Demo" and offered(studio) == ["Untitled"]


def save_from_another_window(path, k):
    elsewhere = WorkDocument(Workspace())
    elsewhere.open(path)
    elsewhere.workspace.jobs.wait()
    elsewhere.workspace.edit_model(elsewhere.workspace.models[0].id, k=k)
    elsewhere.save(path)
    elsewhere.workspace.jobs.wait()
    elsewhere.workspace.close()


@pytest.mark.parametrize("after_a_crash", [False, True])
def test_saving_over_another_windows_save_asks(studio, saved, relaunch, tmp_path, after_a_crash):
    relaunch(saved)
    edit(studio, 0.5)
    save_from_another_window(saved, 0.25)
    if after_a_crash:
        crash(studio, tmp_path, "crashed")
        relaunch()
    studio.run("save")
    answer(studio, Answer.Cancel)
    assert k_in(saved) == 0.25 and studio.window.isWindowModified()
    studio.run("save")
    answer(studio, Answer.Discard)
    assert k_in(saved) == 0.5
    # The window's own saves are no reason to ask, even when one waits behind another.
    edit(studio, 2)
    studio.run("save")
    studio.run("save")
    studio.settle()
    assert k_in(saved) == 2 and not studio.window.findChildren(QMessageBox)


@pytest.mark.parametrize(("key", "fails"), [(WRITING, False), (WRITING, True), (SAVING, False)])
def test_quitting_while_a_file_is_written_asks_and_can_wait(studio, saved, key, fails):
    finish = threading.Event()

    def write(progress):
        finish.wait(60)
        if fails:
            raise InputError("The disk is full.")

    studio.workspace.jobs.add(key, "files", write, lambda _: None, studio.workspace.tell)
    studio.run("quit")
    box = shown_dialog(studio, QMessageBox)
    assert "still being written" in box.text()
    studio.click(box.button(Answer.Yes))
    studio.qtbot.wait(120)
    assert studio.window.isVisible()
    finish.set()
    if fails:
        studio.wait_until(lambda: "full" in studio.window.notice.text())
        studio.qtbot.wait(120)
        assert studio.window.isVisible()
    else:
        studio.wait_until(lambda: not studio.window.isVisible())


TRAINS_UNTIL_KILLED = """
import sys
from pathlib import Path
from PySide6.QtCore import QSettings
from lmstudio.gui import launch
from lmstudio.gui.saving import autosave
autosave.SECONDS = 1
app, folder = launch.start_qt(""), Path(sys.argv[1])
preferences = QSettings(str(folder / "other.ini"), QSettings.Format.IniFormat)
window = launch.launch(folder / "owls.lmstudio", preferences, folder / "autosave")
window.workspace.jobs.wait()
window.workspace.add_model("ffnn:minutes=5")
app.exec()
"""


def test_after_a_crash_a_half_trained_network_goes_on(studio, saved, relaunch, tmp_path):
    def copied_a_network():
        written = [path for path in copies(tmp_path) if path.stat().st_size]
        works = (storage.read(shutil.copy(path, tmp_path / "peek")) for path in written)
        return any(step_of(net) for work in works for net, _ in work.scene.networks.values())

    with subprocess.Popen([sys.executable, "-c", TRAINS_UNTIL_KILLED, tmp_path]) as process:
        try:
            studio.wait_until(lambda: process.poll() is not None or copied_a_network(), 120_000)
            relaunch()
            assert studio.workspace.active.name == "Demo", "a running window keeps its copy"
        finally:
            process.kill()
    relaunch()
    workspace = studio.workspace
    network = workspace.models[1]
    assert "restored" in workspace.notice and studio.window.isWindowModified()
    assert studio.window.saved.document.path == saved
    assert network.status == "ready" and not network.history.finished
    workspace.train(network.id)
    studio.wait_until(lambda: step_of(workspace.latest(network.id)) > step_of(network.model))
    assert workspace.latest(network.id).history.training[0] == network.history.training[0]


def test_a_name_with_a_dot_gets_the_suffix_and_replaces_nothing_unasked(studio, saved):
    whole = saved.with_name("week 3.1.lmstudio")
    studio.run("save_as")
    assert not choose(studio, saved.with_name("week 3.1")).exists()
    assert studio.window.saved.document.path == whole

    whole.write_text("another lecture")
    studio.run("save_as")
    choose(studio, saved.with_name("week 3.1"))
    assert shown_dialog(studio, QFileDialog).selectedFiles() == [whole.as_posix()]
    assert whole.read_text() == "another lecture"


def test_an_export_begins_in_the_folder_of_the_work(studio, saved):
    folder = saved.parent / "hall"
    folder.mkdir()
    studio.window.saved.open(saved.rename(folder / saved.name))
    studio.settle()
    studio.run("report")
    assert shown_dialog(studio, QFileDialog).selectedFiles() == [f"{folder.as_posix()}/report.html"]


@pytest.mark.parametrize("in_sentence", [False, True])
def test_the_undo_key_reaches_the_model_from_a_field(studio, saved, in_sentence):
    window = studio.window
    window.activateWindow()
    studio.wait_until(window.isActiveWindow)
    (field,) = (e.field for e in window.findChildren(SettingEditor) if e.setting.name == "k")
    studio.type(field, "0.5", enter=True)
    studio.settle()
    focused = window.sentence_bar.field if in_sentence else field
    focused.setFocus()
    for keys, k in ((QKeySequence.StandardKey.Undo, 1), (QKeySequence.StandardKey.Redo, 0.5)):
        studio.qtbot.keySequence(focused, QKeySequence(keys))
        studio.settle()
        assert float(field.text()) == studio.workspace.models[0].spec.settings.k == k
