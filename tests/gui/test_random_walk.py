"""A seeded walk through two real windows. For a long one, or to replay a failure:

LMSTUDIO_WALK_STEPS=5000 LMSTUDIO_WALK_SEED=1 python run.py test tests/gui/test_random_walk.py
"""

import logging
import os

import pytest

from tests.gui.walk import Walk

STEPS = int(os.environ.get("LMSTUDIO_WALK_STEPS", "400"))
SEED = int(os.environ.get("LMSTUDIO_WALK_SEED", "0"))


def walk(seed, steps, folder):
    """Returns its log, and the number of rows of figures that were checked."""
    folder.mkdir()
    with pytest.MonkeyPatch.context() as monkeypatch:
        walker, checked = Walk(seed, folder, monkeypatch), 0
        try:
            for step in range(1, steps + 1):
                walker.step()
                if step % 25 == 0:
                    checked += walker.check_the_numbers()
        finally:
            print(f"Seed {seed} ended with:", *walker.log[-12:], sep="\n")
            walker.end()
    return walker.log, checked


def test_a_random_walk_leaves_no_error_or_stale_number(qtbot, tmp_path, caplog):
    log, checked = walk(SEED, STEPS, tmp_path / "walk")
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
    assert checked > STEPS / 50
    assert all(action in log for action in ("undo", "rewind", "change_window", "save"))


def test_a_seed_gives_the_same_walk_again(qtbot, tmp_path):
    first, again = (walk(SEED + 1, 50, tmp_path / name) for name in ("first", "again"))
    assert first == again
    assert walk(SEED + 2, 10, tmp_path / "other")[0][:20] != first[0][:20]
