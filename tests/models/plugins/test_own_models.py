import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import lmstudio
from lmstudio.analysis.evaluation.check import practice_dataset
from lmstudio.analysis.experiments.runs import GridRun
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.models.plugins import guard
from lmstudio.models.plugins.templates import TEMPLATES, template
from lmstudio.models.plugins.word_counts import WordCounts
from lmstudio.models.registry import Spec
from tests.plugin_files import ADD_K, NETWORK, PEEKS, RAISES, TOO_LITTLE, WITTEN_BELL

OWLS = "owls hunt\nowls sleep\nbats hunt"


def failures(result):
    assert result["passed"] == all(check["passed"] for check in result["checks"])
    return {check["name"]: check["detail"] for check in result["checks"] if not check["passed"]}


def trained(path, settings="", data=None):
    return lmstudio.train(data or practice_dataset(), f"{lmstudio.load_plugin(path)}:{settings}")


@pytest.mark.parametrize("order", [1, 3, 5])
@pytest.mark.parametrize(
    "settings",
    [{}, {"sentences": "none"}, {"unknown_word": False, "end_symbol": False}, {"tokens": "char"}],
)
def test_ten_lines_of_witten_bell_equal_the_built_in(plugin_file, order, settings):
    assert len(WITTEN_BELL.splitlines()) <= 10
    data = lmstudio.dataset(toy="\n".join(practice_dataset().train.texts), **settings)
    own = trained(plugin_file(WITTEN_BELL), f"order={order}", data)._model
    built_in = lmstudio.train(data, f"wb:order={order}")._model
    text = own.encode(["the cat saw a fox on the mat", "birds"])
    np.testing.assert_allclose(own.log_probs(text), built_in.log_probs(text), rtol=1e-12)
    assert own.is_normalised


def test_kneser_ney_can_be_written_from_the_continuation_counts(plugin_file):
    source = """
def probability(word, context, counts, order=3, discount=0.75):
    lower = 1 / counts.V
    if context:
        lower = probability(word, context[1:], counts, order, discount)
    if len(context) == order - 1:
        count, total = counts.count(context, word), counts.total(context)
    else:
        count, total = counts.continuations(context, word), counts.total_continuations(context)
    if total == 0:
        return lower
    return (max(count - discount, 0) + discount * counts.distinct(context) * lower) / total
"""
    assert failures(lmstudio.check(plugin_file(source), "kn:discount=0.6")) == {}


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_template_passes_the_check_and_works_in_every_question(plugin_file, name):
    path = plugin_file(template(name).decode())
    assert failures(lmstudio.check(path)) == {}
    model = trained(path)
    (row,) = lmstudio.next_words(model, "the", top=0)["models"]
    assert sum(word["p"] for word in row["next"]) == pytest.approx(1)
    p = next(word["p"] for word in row["next"] if word["token"] == "cat")
    assert lmstudio.explain(model, "the", "cat")["models"][0]["p"] == pytest.approx(p)
    scores = lmstudio.score(model, "the cat")["models"][0]["sentences"][0]["log10"]
    assert 10 ** scores[1] == pytest.approx(p, rel=1e-5)
    assert len(lmstudio.generate(model, "the", 2)["models"][0]["samples"]) == 2


def test_one_that_does_not_sum_to_one_is_named_and_never_ranked(plugin_file):
    path, data = plugin_file(TOO_LITTLE), lmstudio.dataset(toy=OWLS)
    # After <s>: (3 + 0.5 * 6) / (3 + 6).
    assert failures(lmstudio.check(path, dataset=data)) == {
        "sums to 1": "The 6 probabilities after “<s>” sum to 0.6666667."
    }
    models = [trained(path, "k=9", data), trained(path, "k=1", data), lmstudio.train(data, "wb")]
    rows = lmstudio.compare(models)["models"]
    assert [row["rank"] for row in rows] == [None, 2, 1]
    assert "does not sum to 1" in rows[0]["notes"][0]


def test_one_that_peeks_is_named_and_never_ranked(plugin_file):
    path = plugin_file(PEEKS)
    assert list(failures(lmstudio.check(path))) == ["no peeking"]
    own = trained(path)
    rows = lmstudio.compare([own, lmstudio.train(own.dataset, "wb")])["models"]
    assert rows[0]["rank"] is None and "peeks" in rows[0]["notes"][0]


def test_one_that_leaves_nothing_for_unknown_words_is_named(plugin_file):
    source = "def probability(w, h, counts):\n    return counts.count((), w) / counts.total(())"
    assert list(failures(lmstudio.check(plugin_file(source)))) == ["unknown words"]


def test_the_first_difference_is_found(plugin_file):
    path, data = plugin_file(ADD_K), lmstudio.dataset(toy=OWLS)
    assert failures(lmstudio.check(path, "addk:order=2,k=0.25")) == {}
    # Add-one gives (2 + 1) / (3 + 6), and counting alone 2 / 3.
    assert failures(lmstudio.check(path, "mle", dataset=data))["equals mle:order=2"].startswith(
        "They first differ after “<s>”: “owls” gets 0.3333333 from yours, and 0.6666667 from"
    )


HEAD = "def probability(word, context, counts):\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (RAISES, "mine.py, line 3: ZeroDivisionError: division by zero. It was asked for “the”"),
        (HEAD + "    return (1", "mine.py, line 2: SyntaxError"),
        (HEAD + "    raise SystemExit", "line 2: it calls exit()"),
        ("import sys\nsys.exit(0)", "line 2: it calls exit()"),
        (HEAD + "    return input()", "line 2: it calls input()"),
        (HEAD + "    1 / counts.V", "None, which is not a probability. Is a return missing?"),
        (HEAD + "    return -0.1", "-0.1, which is not a probability"),
        (HEAD + "    return counts.count(word, context)", "line 2: a context is a tuple"),
        (HEAD + "    return probability(word, context[1:], counts)", "line 2: RecursionError"),
        (HEAD + "    while True: pass", "line 2: no answer after 0.3 seconds"),
        ("def probability(word, context, counts, k): pass", "give k a default"),
        ("def prob(): pass", "it must define a function probability"),
        (NETWORK.replace("(ids))", "(ids[:, :1]))"), "forward must return logits of shape"),
    ],
)
def test_a_fault_is_told_with_its_line(plugin_file, monkeypatch, source, message):
    if "while" in source:
        monkeypatch.setattr(guard, "SECONDS_TO_ANSWER", 0.3)
    assert message in failures(lmstudio.check(plugin_file(source)))["runs"]
    assert "plug-in" not in [thread.name for thread in threading.enumerate()]


def test_why_shows_the_counts_and_the_arithmetic(plugin_file):
    model = trained(plugin_file(WITTEN_BELL), "order=2", lmstudio.dataset(toy=OWLS))
    (row,) = lmstudio.explain(model, "owls", "hunt")["models"]
    # The unigram is (2 + 5 / 6) / (9 + 5) = 17 / 84, and the bigram (1 + 2 * 17 / 84) / (2 + 2).
    assert row["p"] == pytest.approx(59 / 168)
    assert "asked for c(h) = 2, T(h) = 2, c(h,w) = 1." in row["text"]
    assert "(c(h,w) + T(h)·p_1)/(c(h) + T(h))".replace(" ", "") in row["text"].replace(" ", "")


def test_each_order_has_its_share_of_the_probability(plugin_file):
    model = trained(plugin_file(WITTEN_BELL), "order=2", lmstudio.dataset(toy=OWLS))._model
    steps = model.explain(model.context("owls"), model.vocabulary.id_of("hunt")).steps
    assert [step.share for step in steps] == pytest.approx([1 / 4, 17 / 168])


@pytest.mark.parametrize(
    ("body", "is_at_once"),
    [
        ("return max(c - 0.5, 0) + 0.1", True),
        ("p = c\n    p += 1\n    return p / (c + 7)", True),
        ("return 0.5 if c == 1 else 0.1", False),
        ("return 0.5 if word == 'dog' else 0.1", False),
        ("try: return len(word) / 20\n    except Exception: return 0.15", False),
    ],
)
def test_a_distribution_equals_a_call_for_each_word(plugin_file, body, is_at_once):
    source = (
        f"calls = []\n{HEAD}    calls.append(1)\n    c = counts.count(context, word)\n    {body}"
    )
    model, plain = trained(plugin_file(source), "order=2")._model, {}
    exec(source, plain)
    counts, calls = WordCounts(model.dataset), sys.modules["lmstudio_plugin_mine"].calls
    calls.clear()
    wanted = [plain["probability"](word, ("the",), counts) for word in counts.vocabulary]
    assert model.distribution(model.context("the")) == pytest.approx(wanted)
    assert (len(calls) < counts.V) == is_at_once


def test_an_experiment_runs_again_once_the_file_is_edited(plugin_file):
    data, keys = practice_dataset(), []
    for source in (ADD_K, ADD_K + "# edited", ADD_K):
        spec = Spec.parse(lmstudio.load_plugin(plugin_file(source)))
        keys.append(GridRun(FitRequest(spec, data), data.settings).key)
    assert keys[0] == keys[2] != keys[1]


def test_a_dictionary_may_have_a_default_and_capitals_may_name_a_setting(plugin_file):
    source = """
from collections import defaultdict

class Model:
    def __init__(self, sentences, vocabulary, order=2, Again=0.5):
        self.again, self.rest = Again, (1 - Again) / len(vocabulary)

    def next_word(self, context):
        (last,) = context
        return defaultdict(lambda: self.rest, {last.replace("<s>", "owls"): self.rest + self.again})
"""
    model = trained(plugin_file(source), "Again=0.4", lmstudio.dataset(toy=OWLS))
    scores = lmstudio.score(model, "owls bats bats")["models"][0]["sentences"][0]["log10"]
    assert np.power(10, scores) == pytest.approx([0.5, 0.1, 0.5, 0.1])


def test_a_file_never_takes_the_name_of_another_kind(plugin_file, tmp_path):
    (tmp_path / "other").mkdir()
    names = ["wb.py", "My Model.py", "other/My Model.py", "My Model.py"]
    kinds = [lmstudio.load_plugin(plugin_file(ADD_K, name)) for name in names]
    assert kinds == ["my_wb", "my_model", "my_model_2", "my_model"]


def test_a_network_learns_and_its_seed_decides_how(plugin_file):
    path = plugin_file(NETWORK)
    models = [trained(path, f"epochs=30,learning_rate=0.03,seed={seed}") for seed in (0, 0, 1)]
    first, again, other = (row["perplexity"] for row in lmstudio.compare(models)["models"])
    assert first == again != other
    assert first < 0.6 * len(models[0].dataset.vocabulary)


def test_a_request_takes_its_code_to_another_process(plugin_file):
    path = plugin_file(ADD_K)
    request = FitRequest(
        Spec.parse(f"{lmstudio.load_plugin(path)}:k=2"), lmstudio.dataset(toy=OWLS)
    )
    assert pickle.loads(pickle.dumps(request)).spec == request.spec
    assert fit(request).is_normalised
    path.unlink()
    script = (
        "import pickle, sys; from lmstudio.models.fitting import fit;"
        "model = fit(pickle.load(sys.stdin.buffer));"
        "print(model.distribution(model.context('')).max())"
    )
    root = Path(lmstudio.__file__).parents[1]
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps(request), cwd=root
    )
    assert float(printed) == pytest.approx((2 + 2) / (3 + 2 * 6))


def test_opening_runs_no_code_and_saving_again_keeps_the_weights(plugin_file, tmp_path):
    ran = tmp_path / "ran"
    path = plugin_file(NETWORK)
    own = trained(path)
    lmstudio.save([own, lmstudio.train(own.dataset, "wb")], tmp_path / "a.lmstudio")
    plugin_file(f"{NETWORK}\nopen({str(ran)!r}, 'w').close()")
    opened = lmstudio.load(tmp_path / "a.lmstudio")
    lmstudio.save(opened, tmp_path / "b.lmstudio")
    assert [model.spec for model in opened] == ["wb:order=3"] and not ran.exists()
    again, _ = lmstudio.load(tmp_path / "b.lmstudio", plugins=[path])
    before, after = (row["perplexity"] for row in lmstudio.compare([own, again])["models"])
    assert before == after and ran.exists()
    assert "The file has changed since these weights were trained." in again.notes
