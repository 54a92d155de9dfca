import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import lmstudio

SURNAMES = [f"Zeller{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]


def words_of(page):
    return re.sub(r'base64,[^"]*', "", page.read_text(encoding="utf-8"))


def test_a_report_holds_no_more_of_a_private_text_than_its_figures_show(tmp_path):
    lines = [f"the patient came in on day {day} and the nurse came too" for day in range(9)] * 12
    lines += [f"nurse {name} wrote this about {name} in the night, alone" for name in SURNAMES]
    (tmp_path / "ward\x9b.txt").write_text("\n".join(lines))
    data = lmstudio.dataset(tmp_path / "ward\x9b.txt")
    lmstudio.export_html([lmstudio.train(data, "kn", name="a\x1bc")], tmp_path / "report.html")
    page = words_of(tmp_path / "report.html")
    assert "Zeller" not in page and "patient" not in page and "Table: Zipf" not in page
    assert 'alt="Zipf' in page and ">against<" not in page
    assert "a␛c" in page and not re.search("[\x1b\x9b]|<U", page)


def test_a_report_of_one_long_sentence_draws_its_start(tmp_path):
    data = lmstudio.dataset(toy=" ".join(f"w{number}" for number in range(8000)))
    lmstudio.export_html([lmstudio.train(data, "kn")], tmp_path / "report.html")
    page = words_of(tmp_path / "report.html")
    assert "training 1 sentence (8,001 predictions)" in page
    assert 'alt="Per-word probability' in page and "To repeat it" not in page and len(page) < 1e5


def test_a_report_of_a_saved_file_has_its_lessons(shared, tmp_path):
    models = lmstudio.load(shared / "inputs" / "saved" / "lecture.lmstudio")
    lmstudio.export_html(models, tmp_path / "report.html")
    assert "<h2>Lesson: My lesson</h2>" in words_of(tmp_path / "report.html")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signals between processes")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_stopped_export_leaves_no_process_and_no_copy(tmp_path, name):
    (temporary := tmp_path / "temporary").mkdir()
    (tmp_path / "owls.txt").write_text("owls hunt\nowls sleep\nbats hunt\n" * 20)
    run = "from lmstudio.cli import main; main()"
    arguments = ["export", "--corpus", tmp_path / "owls.txt", "--model", "kn"]
    arguments += ["--html", tmp_path / "report.html"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-c", run, *arguments], env=environment) as command:
        while not list(temporary.glob("*/work.lmstudio")):
            assert command.poll() is None
            time.sleep(0.01)
        assert all(folder.stat().st_mode & 0o077 == 0 for folder in temporary.iterdir())
        (drawing,) = psutil.Process(command.pid).children()
        command.send_signal(getattr(signal, name))
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while drawing.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert {path.name for path in tmp_path.rglob("*")} == {"owls.txt", "temporary"}
