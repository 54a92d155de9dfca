"""What the commands say, or refuse, where a figure could mislead."""

import errno
from pathlib import Path

import pytest

import lmstudio
from tests.models.making import INPUTS

TRAIN = "--train train.txt"


@pytest.mark.parametrize(
    "line",
    ["next --context Owls", "generate --prompt Owls", "explain --context bats --word Owls"],
)
def test_a_typed_word_that_is_unknown_is_named(command, line):
    (model,) = command.models(f"{line} {TRAIN} --model wb")
    assert model["notes"] == ["Not in the vocabulary, so read as <unk>: 'Owls'."]
    assert command.models(f"{line} {TRAIN} --model wb --lowercase")[0]["notes"] == []


def test_undefined_is_not_shown_as_zero(command):
    command(f"score - {TRAIN} --model mle", stdin="sleep")
    assert [line.split()[-1] for line in command.out.splitlines()[2:4]] == ["0", "undefined"]


def test_a_test_text_that_was_trained_on_is_warned_about(command):
    (note,) = command.json(f"compare {TRAIN} --test train.txt --model wb")["notes"]
    assert "100% of this text is also in the training text" in note
    assert command.json(f"compare {TRAIN} --test test.txt --model wb")["notes"] == []


def test_what_only_some_models_pay_for_is_named(command):
    command(f"compare {TRAIN} --lowercase --model wb --open", INPUTS / "clean.arpa")
    assert "pays nothing for letter case" in command.err
    assert "pays nothing for spacing" in command.err


def test_an_opened_model_may_be_told_what_it_does_anyway(command):
    line, arpa = "score - --tokens space --sentences lines --open", INPUTS / "clean.arpa"
    (model,) = command.models(line, arpa, stdin="rain falls")
    assert sum(model["sentences"][0]["log10"]) == pytest.approx(-0.505846)
    assert command(line, arpa, "--min-count", 2, stdin="rain falls") == 2
    assert "--min-count needs" in command.err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("new.txt", "Owls hunt. Bats\nsleep. Owls sleep.\n"),
        ("new.csv", "text,label\nOwls hunt. Bats sleep.,night\nOwls sleep.,night\n"),
    ],
)
def test_an_opened_model_reads_a_test_file_as_a_new_model_does(command, name, text):
    Path(name).write_text(text)
    command(f"compare {TRAIN} --test test.txt --sentences prose --model wb --save w.lmstudio")
    again = f"{TRAIN} --sentences prose --model wb"
    rows = [
        *command.models(f"compare {again} --test {name}"),
        *command.models(f"compare --open w.lmstudio --test {name}"),
        *command.models(f"compare --open w.lmstudio {again} --test {name}"),
    ]
    # Three sentences of two words, a stop and an end.
    assert [row["tokens"] for row in rows] == [12] * 4
    assert len({row["perplexity"] for row in rows}) == 1


def test_a_table_is_scored_by_its_texts(command):
    Path("new.csv").write_text('Text;Label\n"owls hunt";night\nbats sleep;day\n')
    (model,) = command.models(f"score new.csv {TRAIN} --model wb")
    scored = [" ".join(sentence["tokens"]) for sentence in model["sentences"]]
    assert scored == ["owls hunt </s>", "bats sleep </s>"]


def test_a_classifier_says_when_it_only_guessed(command):
    Path("old.csv").write_text("text,label\nowls hunt,sky\nbats fly,sky\ncod swim,sea\n")
    Path("new.csv").write_text("text,label\nowls hunt,sky\nelk graze,sea\n")
    (model,) = command.models("classify --train old.csv --test new.csv --model mle")
    assert "The prior alone decided 1 of 2" in model["notes"][0]


@pytest.mark.parametrize("line", ["export --arpa", "export --html", "compare --save"])
def test_the_text_is_never_written_over(command, line):
    assert command(f"{line} ./train.txt {TRAIN} --model wb") == 2
    assert Path("train.txt").read_text().startswith("owls hunt")


@pytest.mark.parametrize(("tokens", "lost"), [("word", True), ("bpe:20", True), ("space", False)])
def test_an_export_says_when_other_toolkits_need_its_tokens(command, tokens, lost):
    assert command(f"export {TRAIN} --tokens {tokens} --model wb --arpa out") == 0
    assert ("Other toolkits split" in command.err) == lost


def test_a_guessed_encoding_of_the_scored_text_is_named(command):
    Path("old.txt").write_bytes("Die Straße ist schön\n".encode("cp1252"))
    assert command(f"score old.txt {TRAIN} --model wb") == 0
    assert "choose the encoding" in command.err


def test_control_characters_do_not_reach_the_terminal(command):
    command(f"score - {TRAIN} --model wb", stdin="owls \x07 hunt")
    assert "␇ (unknown)" in command.out


def test_a_full_disk_is_one_line(command, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("lmstudio.cli.output.show", full)
    assert command(f"next {TRAIN} --model wb") == 2
    assert command.err == "lmstudio: [Errno 28] No space left on device\n"


def test_python_never_scores_a_files_name_in_place_of_the_file(texts):
    model = lmstudio.train(lmstudio.dataset(train="train.txt"), "uniform")
    with pytest.raises(lmstudio.InputError, match="names a file"):
        lmstudio.compare(model, "test.txt")
    assert lmstudio.compare(model, Path("test.txt"))["models"][0]["tokens"] == 3


def test_a_test_text_is_said_to_be_measured_without_labels(tmp_path):
    (tmp_path / "old.csv").write_text("text,label\nowls hunt,sky\ncod swim,sea\n")
    data = lmstudio.dataset(train=tmp_path / "old.csv")
    for spec, said in (("maxent:label=true,epochs=1", True), ("wb", False)):
        notes = lmstudio.compare(lmstudio.train(data, spec), ["owls swim"])["notes"]
        assert any("without labels" in note for note in notes) == said


@pytest.mark.parametrize(
    "line", ["next", "score test.txt", "explain --word owls", "generate", "export --arpa out"]
)
def test_every_command_gives_the_notes_on_its_text(command, line):
    rows = [f"Die Straße {n} ist schön,a" for n in range(40)]
    Path("old.csv").write_bytes("\n".join(["text,label", *rows, ",a"]).encode("cp1252"))
    notes = command.json("compare --corpus old.csv --model wb")["notes"]
    assert "choose the encoding" in " ".join(notes) and "20% of old" in notes[-1]
    assert command.json(f"{line} --corpus old.csv --model wb")["notes"][: len(notes)] == notes
    assert all(f"Note: {note}" in command.err for note in notes)


def test_an_opened_model_is_not_flattered_by_its_training_text(command):
    command(f"compare {TRAIN} --test test.txt --model wb --save w.lmstudio")
    result = command.json("compare --open w.lmstudio --test train.txt")
    assert result["models"][0]["overlap"] == 1
    assert "100% of this text is also in the training text" in result["notes"][0]
    assert lmstudio.compare(lmstudio.load("w.lmstudio"), ["owls hunt"])["notes"] == result["notes"]


def test_perplexity_is_given_with_and_without_unknown_words(command):
    # Add-one unigrams over 9 tokens and 6 symbols: owls 3/15, <unk> 1/15, </s> 4/15.
    line = f"compare {TRAIN} --test test.txt --model addk:order=1,k=1"
    (model,) = command.models(line)
    assert model["perplexity"] == pytest.approx(15 / 12 ** (1 / 3))
    assert model["known_perplexity"] == pytest.approx(15 / 12 ** (1 / 2))
    command(line)
    assert "without <unk>" in command.out and "6.55" in command.out and "4.33" in command.out


def test_compare_resamples_only_when_asked(command, monkeypatch):
    Path("long.txt").write_text("bats sleep\n" * 12)
    line = f"compare {TRAIN} --test long.txt --model uniform --model mle:order=1"
    assert command(f"{line} --intervals") == 0
    assert "6.00 to 6.00" in command.out and "The gap is real" in command.out
    monkeypatch.setattr("lmstudio.analysis.evaluation.bootstrap.resampled", None)
    assert command(line) == 0


@pytest.mark.parametrize("tokens", ["bpe:300", "word", "char"])
def test_the_unknown_word_can_be_explained(command, tokens):
    line = f"{TRAIN} --tokens {tokens} --model uniform"
    (model,) = command.models(f"explain {line} --word <unk>")
    assert model["p"] == pytest.approx(1 / command.json(f"compare {line}")["vocabulary"])
    assert model["notes"] == []
