"""Grids through the API and the command."""

import csv
import json
import math
import statistics
from fractions import Fraction

import numpy as np
import pytest

import lmstudio
from lmstudio.analysis.experiments import runner
from lmstudio.analysis.experiments.gap import gap_over_seeds
from lmstudio.analysis.experiments.grid import Variant
from lmstudio.analysis.experiments.runs import Figures, GridRun
from lmstudio.analysis.experiments.summary import Summary
from lmstudio.cli import run
from lmstudio.errors import InputError

NETWORK = "ffnn:order=2,embedding=4,epochs=1"


@pytest.fixture
def fits(monkeypatch):
    """The spec of each model that a run fits."""
    fitted, fit = [], runner.fit
    monkeypatch.setattr(runner, "fit", lambda r, p: fitted.append(str(r.spec)) or fit(r, p))
    return fitted


def printed(capsys, *arguments):
    assert run([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_grid_of_k_equals_hand_arithmetic(tmp_path):
    (tmp_path / "train").write_text("a a b\n")
    (tmp_path / "valid").write_text("b\n")
    data = lmstudio.dataset(train=tmp_path / "train", valid=tmp_path / "valid")
    result = lmstudio.experiment(data, "addk:order=1", {"k": [1, 2]})
    # Four tokens with the end, and V = 4 with <unk>. b and the end were each seen once.
    expected = [1 / Fraction(1 + k, 4 + 4 * k) for k in (1, 2)]
    assert [row["mean"] for row in result["summary"]] == pytest.approx(expected)
    assert [row["spec"] for row in result["runs"]] == ["addk:order=1", "addk:order=1,k=2"]


def test_each_run_gives_the_figure_that_it_gives_alone(capsys, text_file):
    models = ["--model=addk", "--model=kn", f"--model={NETWORK}"]
    vary = ["--vary=order=2..3", "--vary=k=0.1,1", "--vary=min-count=1,9", "--seeds=2"]
    result = printed(capsys, "experiment", "--corpus", text_file, *models, *vary)
    # Only add-k has k, and only the network has a seed.
    assert len(result["runs"]) == 2 * 2 * (2 + 1 + 2) and len(result["summary"]) == 2 * 2 * 4
    for row in result["runs"]:
        data = ["--corpus", text_file, "--min-count", row["settings"]["min_count"]]
        (alone,) = printed(capsys, "compare", *data, "--model", row["spec"])["models"]
        assert row["valid_perplexity"] == alone["valid_perplexity"]
    figures = [row["valid_perplexity"] for row in result["runs"][-2:]]
    assert [row["seed"] for row in result["runs"][-2:]] == [0, 1] and len(set(figures)) == 2
    last = result["summary"][-1]
    assert (last["mean"], last["sd"]) == pytest.approx(
        (sum(figures) / 2, statistics.stdev(figures))
    )
    assert {"torch", "threads", "lmstudio"} <= result["runs"][-1]["environment"].keys()


def test_a_smaller_vocabulary_does_not_win_by_perplexity(text_file):
    data = lmstudio.dataset(text_file)
    result = lmstudio.experiment(data, "kn", {"max_vocab": [2, None]})
    tiny, whole = result["summary"]
    assert tiny["mean"] < whole["mean"] and result["ranked_by"] == "bits per character"
    assert result["chosen"][0]["settings"] == {"max_vocab": None}
    other_texts = lmstudio.experiment(data, "kn", {"split_seed": [0, 1], "split": ["random"]})
    assert other_texts["ranked_by"] is None and not other_texts["chosen"]


def test_a_failed_run_has_its_error_and_the_rest_go_on(text_file):
    result = lmstudio.experiment(lmstudio.dataset(text_file), ["lstm:hidden=none", "kn"])
    failed, fine = result["runs"]
    assert "hidden layer" in failed["error"] and failed["valid_perplexity"] is None
    assert fine["error"] is None and [row["runs"] for row in result["summary"]] == [0, 1]


def test_test_figures_are_for_the_chosen_settings_on_request(text_file):
    data, vary = lmstudio.dataset(text_file), {"order": [1, 2]}
    assert "test_mean" not in json.dumps(lmstudio.experiment(data, ["addk", "kn"], vary))
    result = lmstudio.experiment(data, ["addk", "kn"], vary, test=True)
    assert "test_mean" not in json.dumps([result["runs"], result["summary"]])
    assert len(result["chosen"]) == 2
    for row in result["chosen"]:
        (alone,) = lmstudio.compare(lmstudio.train(data, row["spec"]))["models"]
        assert row["test_mean"] == pytest.approx(alone["perplexity"], rel=1e-12)


def test_a_saved_grid_is_resumed_and_its_best_network_is_not_trained_again(
    text_file, tmp_path, fits
):
    file, table = tmp_path / "grid.lmstudio", tmp_path / "runs.csv"

    def interrupt(fraction, message):
        if message == "Run 2 of 2":
            raise KeyboardInterrupt

    vary, told = {"hidden": [4, 8]}, []
    with pytest.raises(KeyboardInterrupt):
        lmstudio.experiment(
            lmstudio.dataset(text_file), NETWORK, vary, save=file, progress=interrupt
        )
    for _ in range(2):
        data = lmstudio.dataset(text_file)
        result = lmstudio.experiment(
            data, NETWORK, vary, test=True, save=file, csv=table, announce=told.append
        )
    assert len(fits) == len(set(fits)) == 2
    assert told[0].startswith("2 runs: 1 done") and told[1] == "2 runs, all done."
    figures = [row["valid_perplexity"] for row in result["runs"]]
    with table.open(encoding="utf-8-sig") as rows:
        assert [float(row["valid_perplexity"]) for row in csv.DictReader(rows)] == figures
    reopened = lmstudio.compare(lmstudio.load(file))["models"]
    assert sorted(row["valid_perplexity"] for row in reopened) == pytest.approx(sorted(figures))


def test_a_saved_cache_opens_on_its_trained_network_and_its_own_text(text_file, tmp_path):
    file, data = tmp_path / "grid.lmstudio", lmstudio.dataset(text_file)
    result = lmstudio.experiment(data, [NETWORK, "cache"], {"min_count": [5]}, save=file)
    reopened = lmstudio.compare(lmstudio.load(file))["models"]
    expected = [row["valid_perplexity"] for row in result["runs"]]
    assert [row["valid_perplexity"] for row in reopened] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"order": "1..20", "k": "1..999", "min_count": "1..999"}, "19,960,020 runs"),
        ({"k": range(1, 10**11)}, "the limit is 5,000"),
        ({"colour": "1"}, "a setting 'colour'"),
        ({"order": "2,x"}, "order must be a whole number"),
        ({"order": ""}, "Give order some values"),
    ],
)
def test_a_bad_grid_is_refused_before_any_run(text_file, fits, vary, message):
    with pytest.raises(InputError, match=message):
        lmstudio.experiment(lmstudio.dataset(text_file), "addk", vary)
    assert not fits


def seeds_with(name, bits_per_token):
    """Twenty blocks of 100 tokens, on each of which a seed has the same loss."""
    blocks = [np.array([[100 * bits], [100], [100 * bits], [500]]) for bits in bits_per_token]
    figures = tuple(Figures(2.0, blocks=np.tile(one, 20)) for one in blocks)
    runs = tuple(GridRun(None, None, seed=seed) for seed in range(len(figures)))
    return Summary(Variant(0, name, {}, {}, runs), figures, figures, ())


def test_the_gap_covers_the_seed():
    steady, close, far = seeds_with("A", [5] * 3), [5.1, 5.2, 5.3], [5.9, 6, 6.1]
    gap = gap_over_seeds(steady, seeds_with("B", close), "test")
    # Student's t for two degrees of freedom is 4.303, and the three seeds have s = 0.1.
    margin = 4.303 * 0.1 / math.sqrt(3)
    assert gap.saving.interval == pytest.approx((0.2 - margin, 0.2 + margin), abs=0.01)
    assert gap.winner is None and "could be chance" in gap.verdict
    assert gap_over_seeds(seeds_with("B", far), steady, "test").winner == 1
    assert gap_over_seeds(steady, seeds_with("B", far), "valid").winner is None
    assert "one seed" in gap_over_seeds(steady, seeds_with("B", [6]), "test").verdict
