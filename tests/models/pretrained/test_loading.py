import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

import lmstudio
from lmstudio import hub
from lmstudio.errors import Cancelled, InputError
from lmstudio.progress import Progress
from tests.models.pretrained.mock_hub import COMMIT, GATED
from tests.models.pretrained.tiny import library_model, tiny_tokenizer


def load(name):
    return lmstudio.train(None, f"pretrained:name={name}")


def log10(model):
    return lmstudio.score(model, "the cat sat")["models"][0]["sentences"][0]["log10"]


@pytest.fixture
def folder(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder(), tmp_path / "copy")


def edit_config(folder, **changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def pickle_weights(folder):
    torch.save(safetensors.torch.load_file(folder / hub.WEIGHTS), folder / "pytorch_model.bin")
    (folder / hub.WEIGHTS).unlink()


def ask_for_code(folder, **changes):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(folder, auto_map=classes, **changes)


def drop_a_weight(folder):
    weights = safetensors.torch.load_file(folder / hub.WEIGHTS)
    del weights["transformer.h.1.mlp.c_fc.weight"]
    safetensors.torch.save_file(weights, folder / hub.WEIGHTS)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (pickle_weights, "only pickled weights"),
        (lambda f: ask_for_code(f, model_type="own"), "asks to run code of its own"),
        (drop_a_weight, "lacks weights .* transformer.h.1.mlp.c_fc.weight"),
        (lambda f: edit_config(f, n_inner=8), "lacks weights"),
        (lambda f: edit_config(f, n_layer="many"), "cannot load"),
        (lambda f: edit_config(f, model_type="t5"), "not a causal language model"),
        (lambda f: edit_config(f, model_type="unheard"), "does not know the architecture"),
        (lambda f: edit_config(f, quantization_config={"bits": 4}), "quantised"),
        (lambda f: (f / hub.WEIGHTS).write_bytes(b"half"), "damaged or cut short"),
        (lambda f: (f / "config.json").write_text("{"), "damaged"),
        (lambda f: (f / "config.json").unlink(), "no config.json"),
        (lambda f: (f / "tokenizer.json").unlink(), "no tokenizer"),
        (lambda f: (f / "tokenizer.json").write_text("{}"), "tokenizer cannot be read"),
        (shutil.rmtree, "There is no folder"),
    ],
)
def test_a_folder_that_is_unsafe_or_unfit_is_refused_plainly(folder, spoil, message, capfd):
    spoil(folder)
    capfd.readouterr()
    with pytest.raises(InputError, match=message):
        load(folder)
    assert not (folder / "ran").exists()
    assert capfd.readouterr() == ("", "")


def test_a_known_architecture_runs_the_librarys_code_and_not_its_own(folder, tiny_folder):
    ask_for_code(folder, attn_implementation="someone/kernel")
    assert log10(load(folder)) == pytest.approx(log10(load(tiny_folder())))
    assert not (folder / "ran").exists()


def test_a_model_that_sees_later_tokens_is_refused(tiny_folder):
    with pytest.raises(InputError, match="not a causal language model"):
        load(tiny_folder("bert"))


def test_shards_and_an_older_tokenizer_load_alike(folder, tiny_folder):
    for name in (hub.WEIGHTS, "tokenizer.json", "tokenizer_config.json"):
        (folder / name).unlink()
    library_model(tiny_folder()).save_pretrained(folder, max_shard_size="20KB")
    tiny_tokenizer().backend_tokenizer.model.save(str(folder))
    assert len(hub.weight_files(folder)) > 1
    assert log10(load(folder)) == pytest.approx(log10(load(tiny_folder())))


def test_a_download_reports_progress_and_then_works_offline(mock_hub, tiny_folder):
    with pytest.raises(hub.NotDownloaded):
        hub.find("tiny/gpt2")
    assert not mock_hub.requests
    reports = []
    first = lmstudio.train(None, "pretrained:name=tiny/gpt2", progress=lambda *r: reports.append(r))
    assert (1, "Downloading 1 MB") in reports
    assert (first.name, first._model.resolved["revision"]) == ("gpt2", COMMIT)
    mock_hub.go_down()
    for name in ("tiny/gpt2", f"tiny/gpt2,revision={COMMIT}"):
        assert log10(load(name)) == pytest.approx(log10(load(tiny_folder())))


def test_cancel_stops_a_download_in_the_middle_of_a_file(mock_hub, folder):
    (folder / hub.WEIGHTS).write_bytes(bytes(5_000_000))
    mock_hub.models["tiny/large"], fractions = folder, []

    def cancel_once_begun(fraction, message):
        fractions.append(fraction)
        if fraction > 0:
            progress.cancelled.set()

    progress = Progress(cancel_once_begun)
    with pytest.raises(Cancelled):
        hub.download("tiny/large", progress=progress)
    assert 0 < max(fractions) < 0.1
    with pytest.raises(hub.NotDownloaded):
        hub.find("tiny/large")
    assert hub.download("tiny/large") == hub.find("tiny/large")


def test_what_cannot_be_downloaded_or_run_is_refused_before_its_weights(mock_hub, folder):
    def refusal(name):
        with pytest.raises(InputError) as raised:
            load(name)
        return str(raised.value)

    mock_hub.models |= {GATED: folder, "tiny/bad": folder}
    assert "no public model of that name" in refusal("tiny/gtp2")
    assert "is gated" in refusal(GATED)
    assert "no such revision" in refusal("tiny/gpt2,revision=v9")
    assert "Name a model" in refusal("")
    ask_for_code(folder, model_type="own")
    assert "code of its own" in refusal("tiny/bad")
    mock_hub.forget_downloads()
    pickle_weights(folder)
    assert "pickled" in refusal("tiny/bad")
    mock_hub.parameters = 10**13
    assert "50,000.0 GB of memory" in refusal("tiny/gpt2")
    assert not mock_hub.sent_weights
    assert not any(path.endswith((".bin", ".py")) for path in mock_hub.requests)
    mock_hub.go_down()
    assert "cannot be reached" in refusal("tiny/gpt2")


def test_unpacking_writes_only_a_models_files_and_replaces_no_other(mock_hub, tiny_folder):
    with pytest.raises(InputError, match="no part of a model"):
        hub.unpack({"own.py/000000": np.zeros(1, np.uint8)}, COMMIT)
    real = hub.download("tiny/gpt2")
    revision = hub.unpack(hub.packed(tiny_folder("llama")), COMMIT)
    assert hub.find("tiny/gpt2", COMMIT) == real != hub.find("tiny/gpt2", revision)
