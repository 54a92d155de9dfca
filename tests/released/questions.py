"""Every documented command and function, as a user of commit f3fee11 would call it.

answers.json holds what that commit answered. With it on the path, this script writes the file:

    python tests/released/questions.py
"""

import contextlib
import io
import json
import shlex
import shutil
import tempfile
from pathlib import Path

import lmstudio
from lmstudio.cli import run

HERE = Path(__file__).parent

COUNT_KINDS = "uniform mle addk jm wb absolute backoff gt katz kn mkn stupid"
EVERY_COUNT_KIND = " ".join(f"--model {kind}" for kind in COUNT_KINDS.split())
COMBINED = "--model wb:order=2 --model kn --model mix --model cache:size=20"
HARBOUR = "--corpus harbour.txt SPLIT"
PLACES = "--corpus places.csv SPLIT"
FILES = "--train farm.txt --valid tune.txt --test new.txt"
TWO = "--model addk:order=2,k=0.1 --model mkn"

#: Each is a list of command lines, run in one folder. SPLIT stands for the upgrade step.
COMMANDS = {
    "count kinds": [f"compare {HARBOUR} {EVERY_COUNT_KIND}"],
    "cache and mix": [f"compare {HARBOUR} {COMBINED}"],
    "tokens": [
        f"compare {HARBOUR} --tokens {tokens} --model wb:order=4"
        for tokens in ("space", "char", "bpe:60", "word --lowercase", "bpe:60 --lowercase")
    ],
    "data options": [
        f"compare {HARBOUR} {options} --model wb"
        for options in (
            "--min-count 3",
            "--max-vocab 20",
            "--sentences lines",
            "--valid-share 0.2 --test-share 0.3 --split-seed 7",
            "--test-share 0",
            "--no-end-symbol",
            "--no-unknown-word",
            "--corpus farm.txt",
        )
    ],
    "separate files": [
        f"compare {FILES} --model jm --model katz",
        "compare --train farm.txt " + TWO,
    ],
    "score": [
        f"score new.txt {HARBOUR} --model mle --model stupid {COMBINED.replace('mix', 'jm')}"
    ],
    "next": [
        f"next {HARBOUR} {COMBINED} --context 'The gull' --top 3",
        f"next {HARBOUR} --tokens char --model wb --context 'The ' --top 3",
        f"next {HARBOUR} --model mle --context zebra --top 1",
    ],
    "explain": [
        f"explain {HARBOUR} {TWO} --model katz --context 'The gull' --word waits",
        f"explain {HARBOUR} {COMBINED} --only 4 --context 'The gull' --word '</s>'",
    ],
    "generate": [
        f"generate {HARBOUR} {COMBINED} --count 2 --seed 3",
        f"generate {HARBOUR} --model wb --prompt 'The cook' --greedy --max-tokens 6",
        f"generate {HARBOUR} --model wb --temperature 0.7 --top-k 5 --top-p 0.9 --skip-unknown",
        f"generate {HARBOUR} --tokens char --model kn:order=5 --count 2",
        f"generate {HARBOUR} --tokens bpe:60 --model kn:order=4 --count 2",
    ],
    "classify": [f"classify {PLACES} --test-share 0.3 --model addk:order=1 --model wb --model mix"],
    "saved": [
        f"compare {HARBOUR} {COMBINED} --save a.lmstudio",
        "compare --open a.lmstudio --test new.txt",
        "compare --open a.lmstudio --model absolute --only 5",
    ],
    "arpa": [
        f"export {FILES} --tokens space --model mkn --arpa a.arpa.gz",
        "score new.txt --open a.arpa.gz",
        "compare --open a.arpa.gz --test tune.txt",
    ],
    **{
        f"network {spec.partition(':')[0]}": [f"compare {HARBOUR} --model {spec}"]
        for spec in (
            "maxent:epochs=2",
            "ffnn:embedding=8,hidden=8,epochs=3",
            "rnn:embedding=8,hidden=8,epochs=3",
            "gru:embedding=8,hidden=8,epochs=3",
            "lstm:embedding=8,hidden=8,epochs=3",
        )
    },
    "network with labels": [
        f"next {PLACES} --model maxent:label=true,epochs=2 --context The --label sea --top 1"
    ],
}


def command(line, split):
    option = f"--split {split}" if split else ""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert run([*shlex.split(line.replace("SPLIT", option)), "--json"]) == 0
    return json.loads(printed.getvalue())


def functions(split):
    option = {"split": split} if split else {}
    data = lmstudio.dataset("harbour.txt", min_count=2, seed=1, **option)
    bases = [lmstudio.train(data, "addk:order=2,k=1"), lmstudio.train(data, "kn", name="Mine")]
    mixture = lmstudio.train(data, "mix", bases)
    toy = lmstudio.train(lmstudio.dataset(toy="owls hunt\nowls sleep\nbats hunt"), "wb:order=2")
    pasted = lmstudio.dataset(text=Path("farm.txt").read_text("utf-8"), **option)
    lmstudio.save(mixture, "a.lmstudio")
    lmstudio.export_arpa(toy, "a.arpa")
    return [
        lmstudio.compare([*bases, mixture]),
        lmstudio.compare(lmstudio.load("a.lmstudio"), test=Path("new.txt")),
        lmstudio.compare(lmstudio.train(pasted, "wb")),
        lmstudio.compare(toy, test="bats sleep"),
        lmstudio.score(mixture, ["The gull waits."]),
        lmstudio.next_words(toy, "owls", top=0),
        lmstudio.explain(toy, "owls", "hunt"),
        lmstudio.generate(mixture, "The", count=2, seed=5, max_tokens=8),
        lmstudio.classify(lmstudio.dataset("places.csv", **option), ["wb:order=2"]),
        # Readers skip whatever stands before \data\.
        Path("a.arpa").read_text("utf-8").partition("\\data\\")[2],
    ]


def answers(name, folder, split=None):
    shutil.copytree(HERE / "inputs", folder, dirs_exist_ok=True)
    with contextlib.chdir(folder):
        if name == "functions":
            return functions(split)
        return [command(line, split) for line in COMMANDS[name]]


def lasting(answer):
    """Less the timings, and the notes, whose words are not promised."""
    if isinstance(answer, dict):
        return {k: lasting(v) for k, v in answer.items() if k not in ("seconds", "notes")}
    return list(map(lasting, answer)) if isinstance(answer, list) else answer


if __name__ == "__main__":
    lines = []
    for name in [*COMMANDS, "functions"]:
        with tempfile.TemporaryDirectory() as folder:
            lines.append(f'"{name}": {json.dumps(lasting(answers(name, folder)))}')
    (HERE / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
