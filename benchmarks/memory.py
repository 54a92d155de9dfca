"""Whether the window grows as it is used: memory over a long random walk through two windows.

    python benchmarks/memory.py [--steps 4000] [--seed 0]

The peer is the walk's own first half: without a leak, the second half peaks at about the same.
It prints a Markdown table.
"""

from __future__ import annotations

import argparse
import gc
import os
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

MEASUREMENTS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from lmstudio.gui.launch import start_qt
    from lmstudio.models.base import Model
    from tests.gui.walk import Walk

    app, measured = start_qt("Qt cannot start."), []
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as monkeypatch:
        walk = Walk(options.seed, Path(folder), monkeypatch)
        for _ in range(MEASUREMENTS):
            for _ in range(options.steps // MEASUREMENTS):
                walk.step()
            walk.come_to_rest()
            gc.collect()
            models = sum(Model in type(thing).__mro__ for thing in gc.get_objects())
            megabytes = psutil.Process().memory_info().rss / 1e6
            measured.append((megabytes, models, len(app.allWidgets())))
        walk.end()
    print("| Most alive | first half | second half | ratio |\n|---|---:|---:|---:|")
    columns = zip(*measured, strict=True)
    for name, values in zip(("megabytes", "models", "widgets"), columns, strict=True):
        first, second = max(values[: MEASUREMENTS // 2]), max(values[MEASUREMENTS // 2 :])
        print(f"| {name} | {first:,.0f} | {second:,.0f} | {second / first:.2f} |")


if __name__ == "__main__":
    main()
