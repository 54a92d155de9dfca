"""What the commands write: to files, to the terminal, and to streams that are closed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import lmstudio

MODEL = "--train train.txt --model wb"
WRITERS = ["compare --save", "export --arpa", "export --html"]
MAIN = Path(lmstudio.__file__).parent.parent / "main.py"


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(lmstudio, "train", lambda *_, **__: pytest.fail("trained"), raising=False)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["thesis.txt", "thesis.lmstudio", "thesis.arpa", "thesis.html"])
def test_a_file_of_another_kind_is_not_replaced(command, no_training, writer, name):
    Path(name).write_text("<!DOCTYPE html>My thesis")
    assert command(f"{writer} {name} {MODEL}") == 2
    assert "it exists, and is not" in command.err
    assert Path(name).read_text() == "<!DOCTYPE html>My thesis"


@pytest.mark.parametrize("write", ["save", "export_arpa", "export_html"])
def test_python_replaces_no_other_kind_either(texts, write):
    model = lmstudio.train(lmstudio.dataset(train="train.txt"), "wb")
    with pytest.raises(lmstudio.InputError, match="it exists, and is not"):
        getattr(lmstudio, write)(model, "test.txt")
    assert Path("test.txt").read_text() == "owls fly\n"


def test_a_file_of_the_corpus_folder_is_not_replaced(command):
    Path("books").mkdir()
    Path("books/a.txt").write_text("owls hunt\n")
    assert command("export --corpus books --model wb --arpa books/a.txt") == 2
    assert Path("books/a.txt").read_text() == "owls hunt\n"


def test_an_opened_workspace_does_not_become_an_export(command):
    command(f"compare {MODEL} --save work.lmstudio")
    for option in ("--arpa", "--html"):
        assert command(f"export --open work.lmstudio {option} work.lmstudio") == 2
    assert len(lmstudio.load("work.lmstudio")) == 1


def test_two_outputs_do_not_share_a_file(command):
    assert command(f"export {MODEL} --arpa out --html ./out") == 2


@pytest.mark.parametrize("writer", WRITERS)
def test_an_empty_file_and_an_earlier_output_are_replaced(command, writer):
    Path("out").touch()
    assert command(f"{writer} out {MODEL}") == 0
    first = Path("out").read_bytes()
    assert command(f"{writer} out {MODEL}:order=1") == 0
    assert Path("out").read_bytes() != first


@pytest.mark.parametrize("writer", WRITERS)
def test_a_folder_that_cannot_be_written_fails_before_training(
    command, no_training, monkeypatch, writer
):
    # Permissions do not bind the administrator, as whom tests may run.
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("lmstudio.atomic.os.open", refuse)
    assert command(f"{writer} out {MODEL}") == 2
    assert command.err == "lmstudio: Cannot write out: permission denied.\n"


def test_a_link_is_followed(command):
    command(f"export {MODEL}:order=1 --arpa real.arpa")
    Path("link.arpa").symlink_to("real.arpa")
    assert command(f"export {MODEL}:order=3 --arpa link.arpa") == 0
    assert Path("link.arpa").is_symlink() and "3-grams" in Path("real.arpa").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "generate --model mle --greedy",
        "next --model mle",
        "score odd.csv --model wb",
        "explain --model wb --word \x1bc\x9b",
        "explain --model wb --word \x1bc\x9b --latex",
        "classify --model wb --test odd.csv",
        "next --model maxent:label=true,epochs=1 --label none",
        "compare --model wb --test \x1bc.txt",
    ],
)
def test_terminal_escapes_become_visible(command, line):
    rows = "\x1bc\x9b owls hunt at night,s\x1bcky\n\x1bc\x9b cod swim all day long,sea\x7f\n"
    Path("odd.csv").write_text("text,label\n" + rows, "utf-8")
    command(f"{line} --train odd.csv --tokens space --encoding utf-8")
    printed = command.out + command.err
    assert "␛c" in printed or "U+001B" in printed
    assert not set(printed) & set("\x1b\x9b\x7f")


def shell(line):
    return subprocess.run(
        f'"{sys.executable}" "{MAIN}" {line}', shell=True, capture_output=True, text=True
    )


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    "line",
    [f"score - {MODEL} <&-", "compare --corpus - --model wb <&-", f"next {MODEL} >&-"],
)
def test_a_closed_stream_gives_one_line(texts, line):
    done = shell(line)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1 and "is closed" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_a_reader_that_has_gone_gives_one_line(texts):
    assert shell(f"next {MODEL} | true").stderr.splitlines() == [
        "lmstudio: Standard output was closed before all the results were printed."
    ]


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_notes_stay_out_of_the_results_when_standard_error_is_closed(texts):
    done = shell(f"compare {MODEL} --json 2>&-")
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 1
