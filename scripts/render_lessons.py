"""Render the steps of the built-in lessons as a 1280x720 projector shows them.

python scripts/render_lessons.py FOLDER [LESSON[.STEP] ...]

It writes a picture of each step before and after its answer, and contact sheets of the answers.
It also prints what tests/gui/test_lessons.py would find wrong with each.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("steps", nargs="*", help="such as 4 or 8.3; without any, all")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--questions", action="store_true", help="sheets of the questions instead")
    options = parser.parse_intermixed_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from projector import HEIGHT, WIDTH, faults, present
    from PySide6.QtCore import QSettings
    from PySide6.QtGui import QImage, QPainter

    from lmstudio.gui import theme
    from lmstudio.gui.launch import start_qt
    from lmstudio.gui.window import MainWindow
    from lmstudio.lessons.built_in import built_in
    from lmstudio.workspace.workspace import Workspace

    app, workspace = start_qt("Qt cannot start."), Workspace()

    def settle() -> None:
        calm = 0
        while calm < 8:
            app.processEvents()
            time.sleep(0.01)
            calm = calm + 1 if window.up_to_date and not workspace.jobs.busy else 0

    def picture(name: str) -> QImage:
        settle()
        image = window.grab().toImage()
        image.save(str(options.folder / f"{name}.png"))
        return image

    with tempfile.TemporaryDirectory() as folder:
        preferences = QSettings(f"{folder}/settings.ini", QSettings.Format.IniFormat)
        window = MainWindow(workspace, preferences)
        window.show()
        window.set_theme(replace(theme.current(), dark=options.dark))
        present(window)
        player, pictures = window.teaching.player, []
        for number, lesson in enumerate(built_in(), 1):
            for index in range(len(lesson.steps)):
                name = f"{number}.{index + 1}"
                if options.steps and not {name, str(number)} & set(options.steps):
                    continue
                if player.lesson is lesson:
                    player.go(index)
                else:
                    player.start(lesson, index)
                question = picture(f"{name}-question")
                found = faults(window)
                player.forward()
                answer = picture(f"{name}-answer")
                pictures.append(question if options.questions else answer)
                print(name, *dict.fromkeys([*found, *faults(window)]), sep="\n    ", flush=True)
        window.shut_down()

    for first in range(0, len(pictures), 4):
        sheet = QImage(2 * WIDTH, 2 * HEIGHT, QImage.Format.Format_RGB32)
        sheet.fill(0)
        with QPainter(sheet) as painter:
            for place, image in enumerate(pictures[first : first + 4]):
                painter.drawImage(place % 2 * WIDTH, place // 2 * HEIGHT, image)
        sheet.save(str(options.folder / f"sheet-{first // 4 + 1}.png"))


if __name__ == "__main__":
    main()
