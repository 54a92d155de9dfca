"""Render the real window, with real data, to PNG files.

python scripts/screenshot.py out.png --layout Smoothing --panel worksheet --toy corpus.txt
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--layout", default="Overview")
    parser.add_argument("--panel", action="append", default=[], help="one picture for each")
    parser.add_argument("--size", default="1280x720")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--all", action="store_true", help="light 1280x720 and dark 1920x1080 too")
    parser.add_argument("--file", type=Path, help="a text to open in place of the built-in one")
    parser.add_argument("--toy", type=Path, help="a text to use as a typed corpus")
    parser.add_argument("--tokens", default="word")
    parser.add_argument("--model", action="append", help="a spec; without any, the starters")
    parser.add_argument("--sentence")
    parser.add_argument("--train", type=float, default=0, help="pause networks after these seconds")
    parser.add_argument("--first-run", action="store_true", help="with the offer of the tour")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QSettings

    from lmstudio.gui import theme
    from lmstudio.gui.launch import start_qt
    from lmstudio.gui.window import MainWindow
    from lmstudio.text import library
    from lmstudio.text.corpus import Corpus
    from lmstudio.text.dataset import DatasetSettings, build_dataset
    from lmstudio.text.reading import read_corpus, read_text
    from lmstudio.workspace import starter
    from lmstudio.workspace.options import PROMPT
    from lmstudio.workspace.workspace import Workspace

    app, workspace = start_qt("Qt cannot start."), Workspace()
    if options.toy:
        corpus = Corpus.toy(read_text(options.toy))
    else:
        corpus = (
            read_corpus([options.file]) if options.file else library.load(library.DEFAULT_CORPUS)
        )
    settings = DatasetSettings(options.tokens, min_count=1 if options.toy else 3)
    dataset_id = workspace.put_dataset(build_dataset(corpus, settings))
    for spec in options.model or starter.MODELS[: 4 if options.train else 3]:
        workspace.add_model(spec)
    selection = workspace.selection
    selection.select_sentence(starter.SENTENCE, starter.SENTENCE.index(starter.FIRST_WORD))
    selection.set_option(PROMPT, starter.PROMPT)
    selection.set(layout=options.layout, model_id=workspace.models[0].id)
    starter.welcome(workspace, dataset_id)
    if options.sentence:
        selection.select_sentence(options.sentence, len(options.sentence) // 2)

    def run_until(done: Callable[[], bool]) -> None:
        calm = 0
        while calm < 10:
            app.processEvents()
            time.sleep(0.01)
            calm = calm + 1 if done() else 0

    def trained(seconds: float) -> bool:
        working = [entry for entry in workspace.models if entry.status == "working"]
        return all(e.trains_in_steps and seconds and e.seconds >= seconds for e in working)

    with tempfile.TemporaryDirectory() as folder:
        window = MainWindow(
            workspace, QSettings(f"{folder}/settings.ini", QSettings.Format.IniFormat)
        )
        run_until(partial(trained, options.train))
        for entry in workspace.models:
            workspace.controls(entry.id).pause()
        if options.first_run:
            window.guide.offer_tour()
        window.show()
        looks = (
            [("1280x720", False), ("1920x1080", True)]
            if options.all
            else [(options.size, options.dark)]
        )
        for size, dark in looks:
            window.resize(*map(int, size.split("x")))
            window.set_theme(replace(theme.current(), dark=dark))
            for name in options.panel or [""]:
                if name:
                    window.area.reveal(name)
                run_until(lambda: window.up_to_date)
                parts = [options.out.stem, name, size * options.all]
                path = options.out.with_stem("-".join(filter(None, parts)))
                window.grab().save(str(path))
                print(path)
        workspace.close()


if __name__ == "__main__":
    main()
