"""Training and scoring where each unit is a whole document."""

import math

import numpy as np
import pytest
import torch

from lmstudio.models.base import Context
from lmstudio.models.history import Controls
from lmstudio.models.neural.batches import StreamBatches
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset
from tests.models.neural.test_trainer import during_step, restored, same_weights

KINDS = ["ffnn", "rnn", "gru", "lstm", "transformer", "maxent"]


def running(**parts):
    documents = tuple(
        Document(f"{part} {n}", text, part=part)
        for part, texts in parts.items()
        for n, text in enumerate(texts)
    )
    settings = DatasetSettings(tokens="char", sentences="none")
    return build_dataset(Corpus("Running", documents), settings)


def echoes(seed, count):
    """Each line's letter comes again at the start of the next line."""
    letters = np.random.default_rng(seed).choice(list("abcd"), count)
    return "".join(f"{letter}\n{letter}-" for letter in letters)


@pytest.fixture(scope="module")
def dataset():
    return running(
        train=[echoes(0, 1500), echoes(1, 3), echoes(2, 400)],
        valid=[echoes(3, 2400), echoes(4, 100), echoes(5, 2)],
    )


@pytest.fixture(scope="module", params=KINDS)
def model(request, dataset, fit):
    epochs = 30 if request.param == "maxent" else 5
    return fit(f"{request.param}:epochs={epochs}", dataset)


def test_every_kind_learns_across_line_ends(model, dataset):
    # One token in four is a free choice among four. Without the line before, two would be.
    assert -model.log_probs(dataset.valid).mean() == pytest.approx(math.log(4) / 4, abs=0.08)


def test_scores_agree_with_distributions_all_along_each_document(model, dataset):
    valid = dataset.valid
    log_probs = model.log_probs(valid.select(range(len(valid))))
    for document, places in enumerate([(0, 129, 2048, 9000, 4100, 2047), (0, 400), (0, 3)]):
        ids = valid.sentence(document).tolist()
        for place in places:
            p = model.distribution(Context(tuple(ids[:place])))[ids[place]]
            found = log_probs[valid.offsets[document] + place]
            assert found == pytest.approx(math.log(p), abs=1e-3)


def test_the_estimate_comes_from_stretches_and_is_close(model, dataset):
    history = model.history
    assert history.best.estimate and model.learner.validation_probe.sample.lengths.max() <= 132
    assert history.best.loss == pytest.approx(history.exact.loss, abs=0.02)


def test_streams_predict_each_token_once_and_go_on_only_within_a_document(dataset):
    train, start = dataset.train, len(dataset.vocabulary)
    batches = StreamBatches(train, start, 256, 0, torch.device("cpu"))
    for epoch in range(2):
        targets, before, starts = [], None, 0
        for turn in range(batches.steps_per_epoch):
            batch = batches[epoch * batches.steps_per_epoch + turn]
            real = (batch.shares > 0).view(batch.read.shape)
            targets += batch.targets[real.flatten()].tolist()
            at_start = batch.read[0] == start
            starts += int((at_start & real[0]).sum())
            assert not (batch.continues & at_start).any()
            if before is None:
                assert not batch.continues.any()
            else:
                assert torch.equal(batch.continues, real[0] & ~at_start)
                assert torch.equal(batch.read[0][batch.continues], before[batch.continues])
            before = batch.targets.view(batch.read.shape)[-1]
        assert sorted(targets) == sorted(train.ids.tolist()) and starts == len(train)


def test_training_carries_the_state_from_one_stretch_to_the_next(fit):
    dataset, controls = running(train=[echoes(0, 100)]), Controls()
    spec = "lstm:batch_size=16,dropout=0,average=false,learning_rate=1e-8,tied=false"
    model = fit(spec, dataset, controls=controls, progress=during_step(5, controls.stop))
    batches = model.learner.batches(16, torch.device("cpu"))
    unbroken = [s for s in range(8) if all(batches[t].continues[s] for t in range(1, 5))]
    _, ((h, c),) = model.network(torch.cat([batches[t].read for t in range(5)]))
    carried = torch.from_numpy(model.state()["carried.0"])
    assert len(unbroken) >= 6
    torch.testing.assert_close(
        carried[:, unbroken], torch.stack([h, c])[:, unbroken], atol=0.02, rtol=0
    )


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_a_stopped_and_saved_run_goes_on_to_the_same_weights(kind, dataset, fit):
    spec, controls = f"{kind}:epochs=1.2,hidden=8/6,batch_size=1024", Controls()
    stopped = fit(spec, dataset, controls=controls, progress=during_step(5, controls.stop))
    resumed = fit(spec, dataset, start_from=restored(stopped, spec))
    assert same_weights(resumed, fit(spec, dataset))


def test_the_features_of_one_long_document_are_estimated_from_stretches():
    spec = Spec.parse("maxent:order=2")
    text = "".join(np.random.default_rng(0).choice(list("abcd"), 120_000))
    # Four letters and their sixteen pairs, and a few features for the start and the end.
    assert 20 <= spec.kind.preview(spec.settings, running(train=[text]))["parameters"] <= 26
