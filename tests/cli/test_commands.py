import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lmstudio.cli import COMMANDS, meter
from lmstudio.text.dataset import DatasetSettings
from lmstudio.text.reading import ReadingSettings
from tests.models.making import INPUTS

MAIN = Path(__file__).parents[2] / "main.py"
TRAIN = "--train train.txt"
ANIMALS = "--corpus animals.csv --text-column said --label-column home"


def test_compare(command):
    parts = f"{TRAIN} --valid valid.txt --test test.txt"
    result = command.json(f"compare {parts} --model addk:order=1,k=1 --model mle --model stupid")
    add_one, unsmoothed, stupid = result["models"]
    assert result["vocabulary"] == 6
    assert (add_one["name"], add_one["spec"]) == ("Add-k unigram", "addk:order=1,k=1")
    assert add_one["perplexity"] == pytest.approx(15 / (3 * 1 * 4) ** (1 / 3))
    assert add_one["valid_perplexity"] == pytest.approx(15 / (2 * 2 * 4) ** (1 / 3))
    assert add_one["bits_per_token"] == pytest.approx(math.log2(add_one["perplexity"]))
    assert add_one["bits_per_char"] > add_one["bits_per_token"] * 3 / 9
    assert (add_one["tokens"], add_one["oov"], add_one["zeros"]) == (3, 1, 0)
    assert (unsmoothed["perplexity"], unsmoothed["zeros"]) == ("inf", 2)
    assert stupid["perplexity"] is None


def test_training_perplexity_is_called_that(command):
    assert command(f"compare {TRAIN} --model uniform") == 0
    assert "training perplexity" in command.out
    assert " 6.00 " in command.out
    assert "no held-out text" in command.err
    assert command.models(f"compare {TRAIN} --model uniform")[0]["measured_on"] == "train"


def test_score_from_standard_input(command):
    (model,) = command.models(f"score {TRAIN} --model mle:order=2 -", stdin="owls hunt\n\nsleep\n")
    first, second = model["sentences"]
    assert first["tokens"] == ["owls", "hunt", "</s>"]
    assert first["log10"] == pytest.approx([math.log10(2 / 3), math.log10(1 / 2), 0])
    assert (second["log10"], model["perplexity"]) == (["-inf", 0], "inf")


def test_next(command):
    line = f"next {TRAIN} --model addk:order=2 --context bats --top"
    assert command.models(line, 1)[0]["next"] == [{"token": "hunt", "p": 2 / 7}]
    assert [word["p"] for word in command.models(line, 0)[0]["next"]] == [2 / 7] + [1 / 7] * 5


def test_explain(command):
    line = f"explain {TRAIN} --model addk:order=2 --model mle --context hunt --word"
    add_one, unsmoothed = command.models(line, "</s>")
    assert add_one["p"] == 3 / 8
    assert "3/8" in add_one["text"]
    assert (unsmoothed["p"], unsmoothed["undefined"]) == (0, True)
    assert command(line, "</s>", "--latex") == 0
    assert r"\frac{3}{8}" in command.out


def test_generate(command):
    line = f"generate {TRAIN} --model mle --count 20"
    (model,) = command.models(line)
    assert set(model["samples"]) == {"owls hunt", "owls sleep", "bats hunt"}
    assert command.models(line) == [model] != command.models(line, "--seed", 1)
    assert set(command.models(line, "--prompt", "bats")[0]["samples"]) == {"bats hunt"}
    assert set(command.models(line, "--greedy", "--max-tokens", 1)[0]["samples"]) == {"owls"}


def test_cache_builds_on_the_model_before_it_and_mix_on_all(command):
    specs = "--model uniform --model mle:order=1 --model cache:weight=0.5 --model mix"
    models = command.models(f"explain {TRAIN} {specs} --context bats --word bats")
    expected = [1 / 6, 1 / 9, 5 / 9, (1 / 6 + 1 / 9 + 5 / 9) / 3]
    assert [model["p"] for model in models] == pytest.approx(expected)


def test_classify(command):
    (model,) = command.models(
        f"classify {ANIMALS} --split random --test-share 0.25 --model wb:order=1"
    )
    (sea, sea_as_sky), (sky_as_sea, sky) = model["confusion"]
    assert (model["accuracy"], model["labels"]) == (1, ["sea", "sky"])
    assert (sea + sky, sea_as_sky, sky_as_sea) == (10, 0, 0)


def test_a_label_steers_a_model_that_conditions_on_it(command):
    model = "--split random --model maxent:label=true,epochs=30"
    line = f"next {ANIMALS} {model} --context the --top 2 --label"
    assert {word["token"] for word in command.models(line, "sea")[0]["next"]} == {"cod", "eels"}
    assert command(line, "land") == 2
    assert "sea, sky" in command.err


@pytest.mark.parametrize(
    ("flags", "vocabulary"),
    [
        ("--no-end-symbol", 5),
        ("--no-end-symbol --no-unknown-word", 4),
        ("--min-count 2", 4),
        ("--max-vocab 1", 3),
        ("--tokens char", 15),
    ],
)
def test_dataset_flags(command, flags, vocabulary):
    assert command.json(f"compare {TRAIN} {flags} --model uniform")["vocabulary"] == vocabulary


def test_every_setting_has_a_flag():
    from lmstudio.cli.options import Data

    flags = Data(**dict.fromkeys(Data.__dataclass_fields__, 1)).given()
    assert flags.keys() >= {*DatasetSettings.described(), *ReadingSettings.described()}


def test_a_corpus_from_standard_input_is_split_by_the_seed(command):
    line = "compare --corpus - --tokens space --lowercase --model uniform --split-seed"
    text = "\n".join("A a " * length for length in range(1, 41))
    results = [command.json(line, seed, stdin=text) for seed in (0, 0, 1)]
    tokens = [result["models"][0]["tokens"] for result in results]
    assert results[0]["vocabulary"] == 3
    assert tokens[0] == tokens[1] != tokens[2]


def test_an_exported_model_opens_with_the_same_perplexity(command):
    (trained,) = command.models(f"compare {TRAIN} --test test.txt --model kn")
    assert command(f"export {TRAIN} --model wb --model kn --only 2 --arpa kn.arpa.gz") == 0
    (opened,) = command.models("compare --open kn.arpa.gz --test test.txt")
    assert opened["perplexity"] == pytest.approx(trained["perplexity"], rel=1e-5)
    beside = command.json(f"compare --open kn.arpa.gz {TRAIN} --test test.txt --model kn")
    assert beside["models"][0]["perplexity"] == opened["perplexity"]
    assert not any("cannot be ranked" in note for note in beside["notes"])


def test_other_vocabularies_are_not_ranked(command):
    command(f"compare {TRAIN} --model kn --open", INPUTS / "clean.arpa")
    assert "cannot be ranked" in command.err


def test_what_is_odd_about_a_file_goes_to_standard_error(command):
    (model,) = command.models("score - --open", INPUTS / "wrong-count.arpa", stdin="rain falls")
    assert sum(model["sentences"][0]["log10"]) == pytest.approx(-0.505846)
    assert "promises 6 2-grams, but the file lists 4" in command.err


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (f"score {TRAIN} --model mle test.txt", "fly (unknown)"),
        (f"next {TRAIN} --model mle", "owls   0.6667"),
        (f"next {TRAIN} --model mle --context hunt", "undefined"),
        (f"generate {TRAIN} --model mle --max-tokens 1", "[length limit]"),
        (f"classify {ANIMALS} --split random --model addk", "accuracy 100.0%"),
        ("compare --corpus harbour --model kn --model kn", "training perplexity"),
        ("--version", "Language Model Studio"),
        *((f"{name} --help", "--json") for name in COMMANDS),
    ],
)
def test_text_for_people(command, line, shown):
    assert command(line) == 0
    assert shown in command.out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compre", "neither a file nor a command"),
        ("train.txt test.txt", "one file"),
        ("--fast", "--fast"),
        (f"compare {TRAIN}", "--model"),
        ("compare --model kn", "--corpus"),
        (f"compare {TRAIN} --corpus harbour --model kn", "either"),
        ("compare --corpus train.txt --test test.txt --model kn", "training file"),
        ("compare --corpus nowhere --model kn", "no text 'nowhere'"),
        ("compare --train gone.txt --model kn", "gone.txt does not exist"),
        (f"compare {TRAIN} --model gpt", "no model kind 'gpt'"),
        (f"compare {TRAIN} --model kn:order=0", "order must be"),
        (f"compare {TRAIN} --model mix", "two or more"),
        (f"compare {TRAIN} --model kn --min-count few", "--min-count"),
        (f"compare {TRAIN} --model kn --tokens morphemes", "tokens must be"),
        (f"compare {TRAIN} --model kn --encoding klingon", "no encoding"),
        (f"compare {TRAIN} --model kn --save gone/work.lmstudio", "folder does not exist"),
        (f"score {TRAIN} --model kn -", "standard input is empty"),
        (f"next {TRAIN} --model kn --top -1", "--top"),
        (f"next {TRAIN} --model kn --label sea", "uses labels"),
        (f"next {TRAIN} --model kn --only 2", "no model '2'"),
        (f"compare {TRAIN} --model kn --valid-share 0.2", "used whole"),
        ("compare --train - --model kn", "Only --corpus"),
        ("score - --corpus - --model kn", "not both"),
        ("next --open gone.arpa", "gone.arpa"),
        (f"explain {TRAIN} --model kn", "--word"),
        (f"explain {TRAIN} --model kn --word owls,", "2 tokens"),
        (f"explain {TRAIN} --model kn --word <s>", "never predicts"),
        (f"generate {TRAIN} --model kn --temperature -1", "temperature must be"),
        (f"generate {TRAIN} --model lstm:minutes=99 --count 1000000000", "the limit is"),
        (f"export {TRAIN} --model kn", "--arpa"),
        (f"export {TRAIN} --model stupid --arpa out", "scores"),
        (f"export {TRAIN} --model kn --model wb --arpa out", "holds one model"),
        (f"classify {TRAIN} --model kn", "two or more labels"),
    ],
)
def test_bad_input_is_one_line_and_status_2(command, line, cause):
    assert command(line) == 2
    assert command.out == ""
    (message,) = command.err.splitlines()
    assert cause in message


def test_progress_stays_off_standard_output(command, monkeypatch):
    monkeypatch.setattr(meter, "SECONDS_BETWEEN_LINES", 0)
    assert command.json(f"compare {TRAIN} --model kn")["vocabulary"] == 6
    assert "kn: Counting 3-grams" in command.err


@pytest.mark.parametrize("arguments", ["", "train.txt"])
def test_with_no_command_the_window_opens(command, monkeypatch, arguments):
    opened = []
    monkeypatch.setattr("lmstudio.gui.app.run", lambda path: opened.append(path) or 0)
    assert command(arguments) == 0
    assert opened == [Path(arguments) if arguments else None]


def test_a_real_process_prints_any_script_whatever_the_code_page(texts):
    arguments = f"score {TRAIN} --model kn -".split()
    finished = subprocess.run(
        [sys.executable, MAIN, *arguments],
        input="сова охотится ночью\n".encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert finished.returncode == 0
    assert "сова (unknown)" in finished.stdout.decode()
