import threading
import time

import numpy as np
import pytest
import torch

from lmstudio.errors import Cancelled
from lmstudio.models.history import Controls
from lmstudio.models.registry import Spec
from lmstudio.models.training import device, learner, optimiser
from lmstudio.models.training.optimiser import Optimiser
from lmstudio.progress import Progress
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset

#: With dropout, averaging and sampled words, so that every random choice takes part.
SPECS = [
    "ffnn:epochs=3,negatives=6,context_noise=0.2",
    "lstm:epochs=3,negatives=6",
    "gru:epochs=3,negatives=6,variational=true",
    "transformer:epochs=3,negatives=6,context=3",
    "maxent:epochs=30",
]


def same_weights(one, other):
    first, second = one.state(), other.state()
    return all(np.array_equal(first[n], second[n]) for n in first if n.startswith("weights."))


def restored(model, spec):
    parsed = Spec.parse(spec)
    return parsed.kind.restore(parsed.settings, model.dataset, model.state())


def during_step(number, action):
    """A progress whose sink calls `action` as that step begins."""
    reports = []

    def sink(fraction, message):
        reports.append(message.startswith("epoch"))
        if reports[-1] and sum(reports) == number:
            action()

    return Progress(sink)


def noise(sentences):
    """Random words: whatever a network learns beyond their frequencies is overfitting."""
    words = np.random.default_rng(0).integers(60, size=(sentences, 8))
    text = "\n".join(" ".join(f"w{n}" for n in line) for line in words)
    return build_dataset(Corpus("Noise", (Document("noise", text),)), DatasetSettings("space"))


@pytest.mark.parametrize("spec", SPECS)
def test_pauses_and_single_steps_give_the_weights_of_an_unbroken_run(spec, animals, fit):
    controls, paused_at = Controls(), []

    def watch(snapshot):
        if controls.paused:
            paused_at.append(snapshot.history.training[-1].step)
            torch.rand(3)
            controls.step() if len(paused_at) < 3 else controls.resume()

    progress = during_step(7, controls.pause)
    broken = fit(spec, animals, controls=controls, publish=watch, progress=progress)
    assert sorted(set(paused_at)) == [7, 8, 9]
    assert same_weights(broken, fit(spec, animals))


@pytest.mark.parametrize("spec", SPECS)
def test_a_stopped_and_saved_run_goes_on_to_the_same_weights(spec, animals, fit):
    controls = Controls()
    stopped = fit(spec, animals, controls=controls, progress=during_step(17, controls.stop))
    assert not stopped.history.finished
    resumed, unbroken = fit(spec, animals, start_from=restored(stopped, spec)), fit(spec, animals)
    assert resumed.history.finished and same_weights(resumed, unbroken)
    assert not same_weights(stopped, unbroken)


def test_only_the_seed_decides(animals, fit):
    before = torch.get_rng_state()
    first = fit("gru:epochs=1", animals)
    assert torch.equal(torch.get_rng_state(), before)
    torch.rand(5)
    assert same_weights(first, fit("gru:epochs=1", animals))
    assert not same_weights(first, fit("gru:epochs=1,seed=1", animals))


def test_a_snapshot_comes_at_once_and_never_changes(animals, fit):
    seen = []
    fit("ffnn:epochs=2", animals, publish=lambda m: seen.append((m, m.log_probs(animals.test))))
    first, scores = seen[0]
    assert [point.step for point in first.history.validation] == [0]
    assert np.array_equal(first.log_probs(animals.test), scores)
    assert same_weights(
        fit("ffnn:epochs=2", animals, start_from=first), fit("ffnn:epochs=2", animals)
    )


def test_training_further_adds_a_budget(animals, fit):
    first = fit("ffnn:epochs=1", animals)
    further = fit("ffnn:epochs=1", animals, start_from=first)
    assert further.history.training[-1].epoch == 2
    assert further.history.training[: len(first.history.training)] == first.history.training
    assert further.history.best.loss < first.history.best.loss


def test_the_learning_rate_can_be_changed_mid_run(animals, fit):
    controls = Controls()
    progress = during_step(3, lambda: setattr(controls, "learning_rate", 0.0))
    model = fit("ffnn:epochs=3,average=false", animals, controls=controls, progress=progress)
    assert model.history.learning_rate == 0
    assert len({point.loss for point in model.history.training if point.step >= 2}) == 1


def test_minutes_end_a_run_and_pauses_do_not_count(animals, fit):
    controls = Controls()
    controls.pause()
    timer = threading.Timer(0.6, controls.resume)

    def start_timer(snapshot):
        if timer.ident is None:
            timer.start()

    began = time.perf_counter()
    spec = "ffnn:minutes=0.005,early_stopping=false"
    model = fit(spec, animals, controls=controls, publish=start_timer)
    timer.join()
    assert model.history.finished
    assert 0.29 <= model.history.training[-1].seconds < time.perf_counter() - began - 0.5


def test_cancel(animals, fit):
    progress = during_step(2, lambda: progress.cancelled.set())
    with pytest.raises(Cancelled):
        fit("ffnn", animals, progress=progress)


def test_early_stopping_keeps_the_best_weights(fit):
    dataset = noise(100)
    model = fit("ffnn:epochs=300,dropout=0,weight_decay=0", dataset)
    history = model.history
    assert history.validation[-1].epoch < 100 and "Stopped early" in model.notes[0]
    assert history.validation[-1].loss > history.best.loss + 0.5
    assert -model.log_probs(dataset.valid).mean() == pytest.approx(history.best.loss)


def test_training_further_spends_its_budget_and_says_if_that_did_not_help(fit):
    dataset, spec = noise(100), "ffnn:epochs=60,dropout=0,weight_decay=0"
    first = fit(spec, dataset)
    further = fit(spec, dataset, start_from=first)
    assert further.history.training[-1].epoch == pytest.approx(
        first.history.training[-1].epoch + 60
    )
    assert "did not help" in further.notes[0] and same_weights(first, further)


def test_a_curve_on_a_sample_is_marked_and_shows_the_samples_own_loss(fit):
    dataset = noise(12_000)
    model = fit("ffnn:epochs=0.1,embedding=4,hidden=4", dataset)
    history, sample = model.history, model.learner.validation_probe.sample
    assert all(point.estimate for point in history.training + history.validation)
    assert history.best.loss == pytest.approx(-model.log_probs(sample).mean(), abs=1e-9)
    copy = dataset.valid.select(range(len(dataset.valid)))
    assert history.exact.loss == pytest.approx(-model.log_probs(copy).mean(), abs=1e-9)
    assert (history.exact.step, history.exact.estimate) == (history.step, False)
    assert history.exact.loss != history.best.loss
    assert restored(model, "ffnn:epochs=0.1,embedding=4,hidden=4").history == history


def test_a_curve_on_the_whole_text_is_no_estimate(animals, fit):
    history = fit("ffnn:epochs=1", animals).history
    assert not any(point.estimate for point in history.validation) and history.exact is None


def test_a_run_whose_saved_curves_are_shifted_goes_on_as_if_they_were_not(fit):
    dataset, spec, controls = noise(12_000), "ffnn:epochs=0.3,embedding=4,hidden=4", Controls()
    stopped = fit(spec, dataset, controls=controls, progress=during_step(20, controls.stop))
    state, parsed = dict(stopped.state()), Spec.parse(spec)
    del state["step"]
    state["validation"] = state["validation"] - [0, 0, 0, 0.5]
    resumed = fit(spec, dataset, start_from=parsed.kind.restore(parsed.settings, dataset, state))
    unbroken = fit(spec, dataset)
    assert same_weights(resumed, unbroken)
    assert resumed.history.validation[0].loss == pytest.approx(unbroken.history.validation[0].loss)


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("first", [1, 45])
def test_every_single_step_shows(spec, first, animals, fit):
    controls, seen = Controls(), {}

    def watch(snapshot):
        point = snapshot.history.validation[-1]
        if controls.paused and point.step == snapshot.history.step >= first:
            seen[point.step] = (point.loss, -snapshot.log_probs(animals.valid).mean())
            controls.step() if len(seen) < 6 else controls.stop()

    progress = during_step(first, controls.pause)
    fit(f"{spec},epochs=100", animals, controls=controls, publish=watch, progress=progress)
    shown, true = zip(*seen.values(), strict=True)
    assert len(set(true)) == 6 and shown == pytest.approx(true)


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_a_run_of_a_few_steps_is_trained(steps, animals, fit):
    spec = f"ffnn:epochs={steps},batch_size=5000,average="
    averaged = fit(spec + "true", animals)
    assert averaged.history.step == steps
    assert same_weights(averaged, fit(spec + "false", animals))


@pytest.mark.parametrize("spec", SPECS)
def test_a_checkpoint_holds_the_weights_once_and_can_be_saved(spec, animals, fit):
    controls = Controls()
    stopped = fit(spec, animals, controls=controls, progress=during_step(17, controls.stop))
    light = stopped.checkpoint()
    assert sum(a.size for a in light.state().values() if a.dtype == np.float32) == stopped.size
    reopened = restored(light, spec)
    assert reopened.history == stopped.history and same_weights(reopened, stopped)
    assert restored(light, spec).learner is reopened.learner
    assert fit(spec, animals, start_from=reopened).history.best.loss < stopped.history.best.loss


@pytest.mark.parametrize(
    "spec",
    [
        "rnn:optimiser=sgd,learning_rate=10,epochs=20",
        "rnn:optimiser=sgd,learning_rate=4,epochs=1,schedule=constant",
        "ffnn:optimiser=sgd,learning_rate=30,epochs=20",
        "maxent:learning_rate=30",
        "maxent:learning_rate=12,epochs=2,schedule=constant",
    ],
)
def test_without_validation_text_a_run_that_diverges_ends_no_worse_than_it_began(
    spec, animals, toy, fit
):
    dataset = toy("\n".join(animals.train.texts))
    model = fit(spec, dataset)
    loss, curve = -model.log_probs(dataset.train).mean(), model.history.training
    assert loss <= curve[0].loss + 1e-6 and not model.history.finished
    assert f"the weights of step {model.history.step} are kept" in model.notes[0]
    controls = Controls()
    if not model.history.step:
        controls.stop()
    progress = during_step(model.history.step, controls.stop)
    assert same_weights(model, fit(spec, dataset, controls=controls, progress=progress))


def test_a_loss_that_a_strong_penalty_raises_is_no_divergence(toy, fit):
    history = fit("maxent:l2=1000", toy()).history
    assert history.finished and history.training[-1].loss > history.training[0].loss + 0.02


def test_progress_only_rises_and_leaves_room_for_the_last_scoring(fit):
    reports = []
    progress = Progress(lambda fraction, message: reports.append((fraction, message)))
    fit("ffnn:epochs=0.1,embedding=4,hidden=4", noise(12_000), progress=progress)
    fractions = [fraction for fraction, _ in reports]
    assert fractions == sorted(fractions)
    assert 0 < next(fraction for fraction, message in reports if message == "Scoring") < 1


@pytest.mark.parametrize("spec", ["ffnn:optimiser=sgd", "lstm", "maxent"])
def test_divergence_keeps_the_last_good_weights(spec, animals, fit):
    controls = Controls()
    progress = during_step(60, lambda: setattr(controls, "learning_rate", 1e5))
    model = fit(spec, animals, controls=controls, progress=progress)
    assert "learning rate well below" in model.notes[0] and not model.history.finished
    loss = -model.log_probs(animals.valid).mean()
    assert loss == pytest.approx(model.history.best.loss)
    assert loss < model.history.validation[0].loss - 0.5
    recovered = fit(spec, animals, start_from=model)
    assert recovered.history.finished and recovered.history.best.loss <= loss


def test_running_out_of_memory_keeps_the_last_good_weights(animals, fit):
    model = fit("ffnn", animals, progress=during_step(30, lambda: torch.empty(2**60)))
    assert "smaller batch size" in model.notes[0]
    assert -model.log_probs(animals.valid).mean() == pytest.approx(model.history.best.loss)


def test_running_out_of_memory_in_the_final_scoring_keeps_the_weights(fit):
    progress = Progress(lambda fraction, message: message == "Scoring" and torch.empty(2**60))
    model = fit("ffnn:epochs=0.02,embedding=4,hidden=4", noise(12_000), progress=progress)
    assert "Memory ran out" in model.notes[0] and model.run.step > 0


@pytest.mark.parametrize("spec", ["ffnn:negatives=8", "ffnn:direct=true", "lstm:hidden=20"])
def test_mixed_precision_learns(spec, animals, fit, monkeypatch):
    monkeypatch.setattr(learner, "device_named", lambda *_: device.Device(device.CPU.where, True))
    history = fit(f"{spec},epochs=6", animals).history
    assert history.best.loss < history.validation[0].loss - 1


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("adamw", lambda weights: torch.optim.AdamW(weights, lr=0.1, weight_decay=0)),
        ("adagrad", lambda weights: torch.optim.Adagrad(weights, lr=0.1)),
        ("sgd", lambda weights: torch.optim.SGD(weights, lr=0.1)),
    ],
)
def test_optimisers_match_those_of_torch(name, peer):
    ours, theirs = torch.ones(2, 3), torch.ones(2, 3, requires_grad=True)
    moments = {moment: {"w": torch.zeros(2, 3)} for moment in optimiser.MOMENTS[name]}
    stepper, reference = Optimiser(name, 0, moments), peer([theirs])
    for step, gradient in enumerate(torch.arange(-9.5, 14).view(4, 2, 3)):
        stepper.step({"w": ours}, {"w": gradient}, 0.1, step)
        theirs.grad = gradient
        reference.step()
    assert ours.numpy() == pytest.approx(theirs.detach().numpy(), abs=1e-6)
