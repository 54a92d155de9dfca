"""A pretrained model on a stand-in for a GPU."""

import gc

import numpy as np
import pytest

import lmstudio
from lmstudio.errors import InputError
from lmstudio.models.pretrained import loading
from tests.stand_in_gpu import StandInGpu

SENTENCES = ["The keys to the cabinet are on the table.", "the", "the dog ran " * 20]


def load(folder, device="auto"):
    return lmstudio.train(None, f"pretrained:name={folder}", device=device)._model


@pytest.mark.parametrize(
    ("architecture", "kind"), [("gpt2", "cuda"), ("llama", "mps"), ("opt", "cuda")]
)
def test_it_scores_and_generates_on_the_gpu(architecture, kind, tiny_folder, monkeypatch):
    expected = load(tiny_folder(architecture), "cpu")
    text, members = expected.encode(SENTENCES), np.arange(len(expected.vocabulary)) % 2 == 0
    gpu = StandInGpu(monkeypatch, kind)
    model = load(tiny_folder(architecture))
    assert (model.network.device.type, model.notes) == (kind, expected.notes)
    assert model.log_probs(text) == pytest.approx(expected.log_probs(text), abs=1e-4)
    assert gpu.operations["logsumexp"] and gpu.left_at_release
    grouped = [one.log_probs_of_group(text, members) for one in (model, expected)]
    assert grouped[0] == pytest.approx(grouped[1], abs=1e-4)
    after = [one.cursor(one.context("the")).then(5).distribution() for one in (model, expected)]
    assert after[0] == pytest.approx(after[1], abs=1e-5)
    del model
    gc.collect()
    assert gpu.left_at_release[-1] == 0


def test_one_that_does_not_fit_the_gpu_runs_on_the_cpu(tiny_folder, monkeypatch):
    folder, read = tiny_folder("gpt_neox"), loading._read_network
    gpu = StandInGpu(monkeypatch)

    def read_and_fill_the_gpu(*arguments):
        gpu.error = lambda: RuntimeError("CUDA out of memory.")
        return read(*arguments)

    monkeypatch.setattr(loading, "_read_network", read_and_fill_the_gpu)
    model = load(folder)
    assert model.notes == ("Running on the CPU instead: the GPU ran out of memory.",)
    assert np.isfinite(model.log_probs(model.encode(SENTENCES))).all()


def test_a_failure_in_scoring_says_what_to_do(tiny_folder, monkeypatch):
    folder = tiny_folder("qwen2")
    gpu = StandInGpu(monkeypatch)
    model = load(folder)
    gpu.error = lambda: RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")
    with pytest.raises(InputError, match=r"ran out of memory\. Choose the device cpu"):
        model.log_probs(model.encode(SENTENCES))
