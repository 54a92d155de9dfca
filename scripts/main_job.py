"""Does the main job in the real window, to check an installation: `PYTHON main_job.py`.

It fits count models and a network, plays a lesson, exports a report, saves and reopens. It leaves
its files in the current folder.
"""

from __future__ import annotations

import argparse
import math
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QApplication, QFileDialog

import lmstudio
from lmstudio.gui.launch import launch, start_qt
from lmstudio.gui.window import MainWindow
from lmstudio.lessons.built_in import built_in
from lmstudio.text import library

SAVED, REPORT = Path("my work.lmstudio").absolute(), Path("report.html").absolute()


def wait_until(done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 600
    while not done():
        assert time.monotonic() < deadline, "The window is still busy after ten minutes."
        QApplication.processEvents()
        time.sleep(0.01)


def settle(window: MainWindow) -> None:
    wait_until(lambda: not window.workspace.jobs.busy and window.up_to_date)


def open_window(path: Path) -> MainWindow:
    window = launch(path, QSettings("preferences.ini", QSettings.Format.IniFormat))
    settle(window)
    return window


def write_by_menu(window: MainWindow, action: str, path: Path) -> None:
    window.menus.actions[action].trigger()
    dialog = next(one for one in window.findChildren(QFileDialog) if one.isVisible())
    dialog.fileSelected.emit(str(path))
    dialog.reject()
    settle(window)


def perplexities(window: MainWindow) -> dict[str, float]:
    shown = window.workspace.shown
    return {e.spec.kind.name: e.evaluation.perplexity or math.nan for e in shown if e.evaluation}


def write_text() -> Path:
    """Each sentence is one of four, and takes four predictions: at best, perplexity is √2."""
    sentences = ["the dog barks", "the dog digs", "the bird sings", "the bird flies"]
    path = Path("animals.txt")
    path.write_text("\n".join(random.Random(0).choices(sentences, k=1500)))
    return path


def play_a_lesson(window: MainWindow) -> None:
    player, lesson = window.teaching.player, built_in()[0]
    player.start(lesson)
    settle(window)
    while not player.at_end:
        player.forward()
        settle(window)
    assert player.step == lesson.steps[-1] and window.workspace.shown, window.workspace.notice
    player.leave()
    settle(window)
    print(f"Played the {len(lesson.steps)} steps of a lesson.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-torch", action="store_true", help="expect the count models alone")
    kinds = ["mkn"] if parser.parse_args().no_torch else ["mkn", "ffnn"]
    assert Path(lmstudio.__file__).is_relative_to(sys.prefix), lmstudio.__file__
    assert len(library.load(library.DEFAULT_CORPUS).documents) > 90
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    app = start_qt("Qt cannot start.")

    window = open_window(write_text())
    trained = perplexities(window)
    print(f"Python {sys.version.split()[0]} on {app.platformName()}: {trained}", flush=True)
    for kind in kinds:
        assert math.isclose(trained[kind], math.sqrt(2), rel_tol=0.1), kind
    play_a_lesson(window)
    write_by_menu(window, "report", REPORT)
    assert "<img" in REPORT.read_text(encoding="utf-8")
    write_by_menu(window, "save", SAVED)
    window.shut_down()

    window = open_window(SAVED)
    reopened = perplexities(window)
    window.shut_down()
    assert all(math.isclose(reopened[kind], trained[kind], rel_tol=1e-5) for kind in trained)
    print("Exported a report, saved, and reopened with the same scores.")


if __name__ == "__main__":
    main()
