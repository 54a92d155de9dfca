import json
from pathlib import Path

import pytest

from tests.plugin_files import ADD_K, RAISES, TOO_LITTLE, WITTEN_BELL


def test_a_plugin_that_prints_leaves_the_json_whole(command, plugin_file):
    noisy = "import sys\nprint('loading')\n" + ADD_K.replace(
        ":\n", ":\n    sys.stdout.write('.')\n"
    )
    plugin_file(noisy)
    line = "compare --train train.txt --test test.txt --plugin mine.py"
    own, built_in = command.models(f"{line} --model mine:k=2 --model addk:order=2,k=2")
    assert own["perplexity"] == pytest.approx(built_in["perplexity"])
    assert "loading" in command.err and "..." in command.err
    assert [row["spec"] for row in command.models(line)] == ["mine"]
    assert command.json("check --plugin mine.py")["passed"]


def test_check_exits_with_what_it_found(command, plugin_file):
    assert command("check --against wb --plugin", plugin_file(WITTEN_BELL)) == 0
    assert "ok    equals wb:order=3" in command.out
    assert command("check --plugin", plugin_file(TOO_LITTLE)) == 1
    assert "FAIL  sums to 1" in command.out
    assert command("check --model mine:k=1 --train train.txt --plugin mine.py") == 0
    assert command("check --json --plugin", plugin_file(RAISES)) == 1
    assert "mine.py, line 3" in json.loads(command.out)["checks"][0]["detail"]
    assert command("compare --train train.txt --plugin mine.py") == 2
    assert "mine.py, line 3: ZeroDivisionError" in command.err
    assert command("check --plugin absent.py") == 2


def test_a_command_without_opened_models_takes_a_plugin_too(command, plugin_file):
    plugin_file(WITTEN_BELL)
    line = "classify --corpus animals.csv --text-column said --label-column home --plugin mine.py"
    own, built_in = command.models(f"{line} --model mine --model wb")
    assert own["confusion"] == built_in["confusion"]


def test_a_report_shows_the_plugin(command, plugin_file):
    plugin_file(ADD_K)
    assert command("export --train train.txt --plugin mine.py --html r.html") == 0, command.err
    page = Path("r.html").read_text(encoding="utf-8")
    assert "mine.py bigram" in page and "runs no code" not in page


PROSE = " ".join(
    f"Dr. Owl{n % 7} saw, at {n % 11}, a bat. It flew {n % 5} times!" for n in range(60)
)


@pytest.mark.parametrize(
    "data",
    [
        "--corpus prose.txt",
        "--corpus prose.txt --lowercase --min-count 2 --split random --split-seed 3",
        "--corpus prose.txt --sentences none --tokens char",
        "--corpus prose.txt --tokens bpe:60 --no-end-symbol --valid-share 0",
        "--corpus animals.csv --text-column said --label-column home",
    ],
)
def test_the_split_files_repeat_the_figures(command, monkeypatch, data):
    Path("prose.txt").write_text(PROSE)
    (before,) = command.models(f"compare {data} --model wb")
    result = command.json(f"export {data} --split-files class")
    assert all(Path(name).exists() for name in result["files"])
    monkeypatch.chdir("class")
    (after,) = command.models(f"compare {result['options']} --model wb")
    for figure in ("perplexity", "valid_perplexity", "bits_per_char", "vocabulary", "tokens"):
        assert after[figure] == (before[figure] and pytest.approx(before[figure], rel=1e-12))


def test_the_split_files_replace_only_their_own(command):
    Path("prose.txt").write_text(PROSE)
    line = "export --corpus prose.txt --split-files"
    assert command(f"{line} .") == 2 and "train.txt: it exists" in command.err
    assert Path("train.txt").read_text().startswith("owls") and not Path("split.json").exists()
    assert command(f"{line} class") == 0
    assert command(f"{line} class --valid-share 0") == 0
    assert sorted(p.name for p in Path("class").iterdir()) == [
        "split.json",
        "test.txt",
        "train.txt",
    ]
    Path("class/test.txt").write_text("my own sentences")
    assert command(f"{line} class") == 2
    assert Path("class/test.txt").read_text() == "my own sentences"
