"""Commands that write and open workspaces and reports, and what they say when Qt cannot run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lmstudio
from tests.datasets import contents

TEXT = "--train train.txt --valid valid.txt --test test.txt"
MODELS = "--model addk:order=2,k=1 --model kn --model mix"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="others always have a display")


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def no_libgl(texts, monkeypatch):
    """For new processes, Qt fails to load as it does on a bare server."""
    (texts / "PySide6").mkdir()
    (texts / "PySide6" / "__init__.py").write_text("raise ImportError('libEGL.so.1: no such file')")
    monkeypatch.setenv("PYTHONPATH", str(texts))


def in_new_process(*arguments, **environment):
    command = [sys.executable, "-P", "-c", "from lmstudio.cli import main; main()", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_a_saved_comparison_needs_none_of_its_files(command, texts):
    before = command.models(f"compare {TEXT} {MODELS} --save out.lmstudio")
    for text in texts.glob("*.txt"):
        text.unlink()
    after = command.models("compare --open out.lmstudio")
    for name in ("name", "perplexity", "valid_perplexity", "bits_per_char"):
        assert [row[name] for row in after] == [row[name] for row in before]
    (only,) = command.models("explain --open out.lmstudio --only 1 --context owls --word hunt")
    assert only["p"] == pytest.approx(2 / 8)
    more = command.models("compare --open out.lmstudio --model uniform")
    assert more[-1]["perplexity"] == pytest.approx(6)


def test_a_model_is_saved_with_those_it_builds_on(texts):
    data = lmstudio.dataset(train="train.txt")
    cached = lmstudio.train(data, "cache", lmstudio.train(data, "wb"), name="Cached")
    lmstudio.save(cached, "out.lmstudio")
    base, again = lmstudio.load("out.lmstudio")
    assert (again.name, again.bases) == ("Cached", (base,))
    assert contents(again.dataset) == contents(data)


def test_a_damaged_file_is_one_line(command, texts):
    assert command(f"compare {TEXT} --model kn --save out.lmstudio") == 0
    os.truncate("out.lmstudio", 900)
    assert command("compare --open out.lmstudio") == 2
    assert (
        command.err == "lmstudio: out.lmstudio is damaged or cut short. Try another copy of it.\n"
    )


def test_a_report_with_no_display(command, texts, no_display):
    assert command(f"export {TEXT} --split-seed 41 --model uniform --model kn --html r.html") == 0
    page = (texts / "r.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/png;base64,') == page.count("src=") >= 4
    assert not re.search("href=|<script|<link", page)
    assert "<tr><td>seed</td><td>41</td>" in page
    assert re.search(r'<td>Uniform</td><td class="figure">6(\.0+)?</td>', page)


def test_a_report_without_qt_says_what_to_install(command, texts, no_libgl):
    assert command(f"export {TEXT} --model kn --html r.html") == 2
    assert "libEGL.so.1" in command.err and "apt install libegl1" in command.err
    assert not list(texts.glob("*r.html*"))


def test_saving_needs_no_qt_and_the_window_says_what_it_lacks(no_libgl):
    saving = in_new_process(*f"compare {TEXT} --model kn --save out.lmstudio".split())
    assert saving.returncode == 0, saving.stderr
    window = in_new_process("out.lmstudio")
    assert window.returncode == 2 and "apt install libegl1" in window.stderr


@linux_only
def test_the_window_with_no_display_says_so(command, no_display):
    assert command("") == 2
    assert "There is no display" in command.err and "xvfb" in command.err


def test_the_window_with_no_platform_plugin_says_what_to_install(texts):
    window = in_new_process(QT_QPA_PLATFORM="missing")
    assert window.returncode == 2 and "libxcb-cursor0" in window.stderr


def test_the_example_in_the_manual_runs(texts, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    # Add-one gives "bats sleep" 2/9 · 1/7 · 2/7, so its perplexity is the cube root of 441/4.
    assert "Add-k bigram 4.795" in capsys.readouterr().out
    assert len(lmstudio.load("owls.lmstudio")) == 3
