"""Placement, falling back and memory, on a stand-in for a GPU."""

import numpy as np
import pytest
import torch

import lmstudio
from lmstudio.errors import Cancelled, InputError
from lmstudio.models.history import Controls
from lmstudio.models.registry import Spec
from lmstudio.models.training.device import device_named
from lmstudio.models.training.gpu_state import gpu_state
from lmstudio.progress import Progress
from tests.models.making import dataset_of, zipfian
from tests.plugin_files import NETWORK
from tests.stand_in_gpu import StandInGpu

SMALL = "embedding=8,hidden=8,epochs=1,batch_size=256"
TRANSFORMER = "transformer:embedding=8,heads=2,layers=1,epochs=1,batch_size=256"
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nMore lines."
LOST = "CUDA error: unspecified launch failure"


@pytest.fixture(autouse=True)
def float32_on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)


@pytest.fixture
def gpu(monkeypatch):
    return StandInGpu(monkeypatch)


@pytest.fixture
def mac(monkeypatch):
    return StandInGpu(monkeypatch, "mps")


def text_of(**settings):
    return dataset_of(zipfian(0, 300, 400, 12), zipfian(1, 200, 400, 12), **settings)


@pytest.fixture(scope="module")
def text():
    return text_of()


@pytest.fixture(scope="module")
def running():
    return text_of(sentences="none")


def at_step(number, act):
    """A progress that acts once, just before this step."""
    steps = []

    def report(fraction, message):
        if message.startswith("epoch"):
            steps.append(message)
            if len(steps) == number:
                act()

    return Progress(report)


def fail(gpu, message=LOST):
    gpu.error = lambda: RuntimeError(message)


def assert_same_weights(model, expected):
    for name, weight in expected.weights.items():
        assert model.weights[name].numpy() == pytest.approx(weight.numpy(), abs=2e-4), name


def assert_runs_on(gpu, spec, dataset, fit, asked="auto"):
    model, expected = fit(spec, dataset, device=asked), fit(spec, dataset, device="cpu")
    assert (model.history.device, model.notes) == (gpu.kind.upper(), expected.notes)
    assert_same_weights(model, expected)
    gpu.operations.clear()
    scores = model.log_probs(dataset.train)
    # A failure on the GPU would be hidden by the CPU, and then nothing would be fetched from it.
    assert gpu.operations["cpu"] > 1 and gpu.left_at_release[-1] == 0
    assert scores == pytest.approx(expected.log_probs(dataset.train), abs=1e-3)
    assert model.distribution(model.context("w1")).sum() == pytest.approx(1)
    assert all(isinstance(array, np.ndarray) for array in model.state().values())


def test_the_stand_in_refuses_what_a_gpu_does(gpu):
    there, here = torch.ones(3, device="cuda"), torch.ones(3)
    for mixing in (
        lambda: there + here,
        lambda: here[there.long()],
        lambda: torch.cat([here, there]),
    ):
        with pytest.raises(RuntimeError, match="same device"):
            mixing()
    with pytest.raises(TypeError):
        (2 * there).numpy()
    assert (there[here.long()] * torch.tensor(2)).cpu().numpy().tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    "spec",
    [
        f"ffnn:{SMALL},negatives=20,direct=true,tied=false,dropout=0.2",
        f"ffnn:{SMALL},negatives=0,optimiser=adagrad,context_noise=0.2",
        f"rnn:{SMALL}",
        f"gru:{SMALL},negatives=20",
        f"lstm:{SMALL}",
        f"lstm:{SMALL},variational=true,dropout=0.3,optimiser=muon",
        f"{TRANSFORMER},positions=rotary,negatives=20",
        f"{TRANSFORMER},positions=learned,optimiser=adamw",
        "maxent:epochs=5,skip_grams=true",
    ],
)
def test_each_kind_trains_and_scores_on_the_gpu(gpu, spec, text, fit):
    assert_runs_on(gpu, spec, text, fit)


@pytest.mark.parametrize("spec", [f"lstm:{SMALL}", f"{TRANSFORMER},context=16"])
def test_so_does_running_text(gpu, spec, running, fit):
    assert_runs_on(gpu, spec, running, fit)


def test_so_does_a_users_network(gpu, text, fit, plugin_file):
    lmstudio.load_plugin(plugin_file(NETWORK))
    assert_runs_on(gpu, "mine:epochs=1", text, fit)


def test_a_users_network_that_only_works_on_the_cpu_trains_there(gpu, text, fit, plugin_file):
    source = NETWORK.replace("self.embedding(ids)", "self.embedding(ids) + torch.zeros(8)")
    lmstudio.load_plugin(plugin_file(f"import torch\n{source}"))
    model = fit("mine:epochs=1", text)
    assert (model.history.device, model.history.finished) == ("CPU", True)
    assert "mine.py, line 14" in model.notes[0]


@pytest.mark.parametrize(
    "spec", [f"ffnn:{SMALL},negatives=20,direct=true,tied=false", "maxent:epochs=2"]
)
def test_no_sum_depends_on_the_order_of_a_gpus_threads(gpu, spec, text, fit):
    """torch's notes on determinism list these, or their gradients, as varying on CUDA."""
    fit(spec, text)
    varying = {"index_add_", "bincount", "index_select" if "ffnn" in spec else "scatter_add_"}
    assert gpu.operations["__getitem__"] and not varying & set(gpu.operations)


def test_recurrent_layers_run_in_float32_and_the_setting_is_put_back(gpu, text, fit):
    before = torch.backends.cudnn.rnn.fp32_precision
    fit(f"gru:{SMALL}", text).log_probs(text.train)
    assert gpu.recurrent_precisions == {"ieee"}
    assert torch.backends.cudnn.rnn.fp32_precision == before == "tf32"


@pytest.mark.filterwarnings("ignore:at..frobenius_norm")
def test_a_mac_takes_its_gpu_only_for_batches_of_few_shapes(mac, text, running, fit):
    transformer = f"{TRANSFORMER},context=16"
    assert_runs_on(mac, f"ffnn:{SMALL}", text, fit)
    assert_runs_on(mac, transformer, running, fit)
    for spec, dataset in (
        (transformer, text),
        (f"gru:{SMALL}", running),
        ("maxent:epochs=1", text),
    ):
        model = fit(spec, dataset)
        assert (model.history.device, model.notes) == ("CPU", ())
    assert "double precision" in fit("maxent:epochs=1", text, device="mps").notes[0]


def test_an_lstm_on_a_mac_avoids_the_kernel_that_leaks(mac, text, fit):
    assert_runs_on(mac, f"lstm:{SMALL}", text, fit, "mps")
    assert mac.operations["sigmoid"] and not mac.recurrent_precisions


@pytest.mark.parametrize(
    ("error", "condition", "words"),
    [
        (NO_KERNEL, "no kernels", "no code for this model of GPU"),
        (
            "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate",
            "full",
            "out of memory",
        ),
        (LOST, "fails", "unspecified launch failure"),
    ],
)
def test_a_gpu_that_fails_its_trial_is_not_taken(gpu, error, condition, words, text, fit):
    fail(gpu, error)
    state = gpu_state()
    assert (state.condition, state.name, state.capability) == (condition, "Stand-in", (6, 1))
    model = fit(f"ffnn:{SMALL}", text)
    assert model.history.device == "CPU" and words in model.notes[0]
    with pytest.raises(InputError, match=words):
        device_named("cuda")


def test_a_gpu_that_gives_wrong_numbers_is_not_taken(gpu, monkeypatch):
    monkeypatch.setattr("tests.stand_in_gpu.OnGpu.tanh", lambda x: x.sigmoid(), raising=False)
    assert "wrong numbers" in device_named("auto").notes[0]


@pytest.mark.parametrize(
    ("spec", "error", "words"),
    [
        (f"ffnn:{SMALL},dropout=0.2", LOST, "launch failure"),
        (f"lstm:{SMALL}", "CUDA out of memory. Tried to allocate 2 GiB", "ran out of memory"),
        (TRANSFORMER, "Invalid buffer size: 18.00 GB", "ran out of memory"),
        ("maxent:epochs=9", LOST, "launch failure"),
    ],
)
def test_the_cpu_ends_a_run_as_if_the_gpu_had_not_failed(gpu, spec, error, words, running, fit):
    model = fit(spec, running, device="cuda", progress=at_step(6, lambda: fail(gpu, error)))
    expected = fit(spec, running, device="cpu")
    assert (model.history.device, model.history.finished) == ("CPU", True)
    assert model.notes[0].startswith("Running on the CPU") and words in model.notes[0]
    assert [p.step for p in model.history.training] == [p.step for p in expected.history.training]
    assert_same_weights(model, expected)


def test_it_goes_on_from_the_last_snapshot(gpu, text, fit):
    controls, snapshots = Controls(), []

    def watch(snapshot):
        snapshots.append((snapshot.history.step, snapshot.history.device))
        if controls.paused:
            fail(gpu)
            controls.resume()

    spec, progress = f"ffnn:{SMALL}", at_step(5, controls.pause)
    model = fit(spec, text, controls=controls, publish=watch, progress=progress)
    assert snapshots[snapshots.index((5, "CUDA")) + 1] == (5, "CPU")
    assert "from step 5 on" in model.notes[0]
    assert_same_weights(model, fit(spec, text, device="cpu"))


def test_a_run_that_the_cpu_cannot_hold_is_kept_to_go_on_with(gpu, text, fit, monkeypatch):
    def refuse(*_):
        raise InputError("This would take too much memory.")

    def lose_both(snapshot):
        if controls.paused:
            fail(gpu)
            patches.setattr("lmstudio.models.neural.learners.require_memory", refuse)
            controls.resume()

    controls = Controls()
    with monkeypatch.context() as patches:
        progress = at_step(5, controls.pause)
        stopped = fit(
            f"ffnn:{SMALL}", text, controls=controls, publish=lose_both, progress=progress
        )
    assert stopped.run.step == 5
    assert "too much memory" in stopped.notes[1] and not stopped.history.finished
    model = fit(f"ffnn:{SMALL}", text, start_from=stopped, device="cpu")
    assert_same_weights(model, fit(f"ffnn:{SMALL}", text, device="cpu"))


def test_a_trained_model_scores_on_the_cpu_once_the_gpu_is_gone(gpu, text, fit):
    spec = Spec.parse(f"ffnn:{SMALL}")
    model = spec.kind.restore(spec.settings, text, fit(f"ffnn:{SMALL}", text).state())
    scores = model.log_probs(text.train)
    fail(gpu)
    assert model.log_probs(text.train) == pytest.approx(scores, abs=1e-5)


@pytest.mark.parametrize("ending", ["finished", "cancelled", "out of memory"])
def test_memory_is_given_back_however_a_run_ends(gpu, ending, text, fit):
    def end():
        if ending == "cancelled":
            raise Cancelled
        if ending == "out of memory":
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")

    try:
        fit(f"lstm:{SMALL}", text, progress=at_step(3, end))
    except Cancelled:
        assert ending == "cancelled"
    assert gpu.left_at_release == [0]


def test_the_api_and_the_commands_tell_of_the_fallback(gpu, text):
    progress = at_step(3, lambda: fail(gpu))
    model = lmstudio.train(text, f"ffnn:{SMALL}", progress=progress.report)
    (note,) = lmstudio.compare(model)["models"][0]["notes"]
    assert note.startswith("Running on the CPU") and LOST in note
