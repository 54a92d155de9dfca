import io
import json

import pytest

from lmstudio.cli import run


class Command:
    """Runs command lines in this process, in a folder that holds a few small texts."""

    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def __call__(self, line, *more, stdin=""):
        self._monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        status = run([*line.split(), *map(str, more)])
        self.out, self.err = self._capsys.readouterr()
        return status

    def json(self, line, *more, stdin=""):
        assert self(line, *more, "--json", stdin=stdin) == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    def models(self, line, *more, stdin=""):
        return self.json(line, *more, stdin=stdin)["models"]


@pytest.fixture
def texts(tmp_path, monkeypatch):
    """V = 6 in train.txt: owls, bats, hunt, sleep, <unk> and </s>."""
    monkeypatch.chdir(tmp_path)
    rows = ["sky;the owls hunt", "sky;the bats fly", "sea;the cod swim", "sea;the eels dive"] * 10
    files = {
        "train.txt": "owls hunt\nowls sleep\nbats hunt\n",
        "valid.txt": "bats sleep\n",
        "test.txt": "owls fly\n",
        "animals.csv": "\n".join(["home;said", *rows]),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture
def command(texts, capsys, monkeypatch):
    return Command(capsys, monkeypatch)
