import math

import numpy as np
import pytest
import torch

from lmstudio.errors import InputError
from lmstudio.models.base import Context
from lmstudio.models.capabilities import softmax
from lmstudio.models.neural.transformer.batches import ContextBatches
from lmstudio.models.neural.transformer.positions import rotated, rotations, sinusoids
from lmstudio.models.neural.transformer.windows import last_window, scoring_windows
from lmstudio.models.registry import Spec
from lmstudio.models.trace import Quantity
from lmstudio.models.training.device import Device
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.muon import orthogonalised
from lmstudio.models.transformer_pass import Ablation, HasTransformerPass
from tests.models.making import dataset_of

SMALL = "transformer:layers=2,heads=2,embedding=12,context=6,epochs=4,batch_size=128"
SWITCHES = [
    "shift=true",
    "shift=false",
    "positions=learned",
    "positions=sinusoidal,embedding=11",
    "positions=none",
    "norm=post",
    "norm=none",
    "feedforward=gelu",
    "feedforward=swiglu",
    "feedforward=none",
    "optimiser=adamw",
    "optimiser=adagrad",
    "optimiser=sgd",
    "tied=false,negatives=6",
    "heads=5",
    "context=1",
]
LONG = "a goat eats kelp today one seal sleeps late that hen hides well a cod eats corn"


@pytest.fixture(scope="module", params=SWITCHES)
def switched(request, animals, fit):
    return fit(f"{SMALL},{request.param}", animals)


@pytest.fixture(scope="module")
def model(animals, fit):
    return fit(f"{SMALL},shift=false", animals)


def test_every_switch_trains(switched):
    curve = switched.history.validation
    assert switched.history.finished and not switched.notes
    assert curve[-1].loss < curve[0].loss - 0.5
    assert switched.size == switched.learner.config.parameters


def test_no_prediction_depends_on_a_later_token_or_on_the_batch(switched):
    words = LONG.split()
    beginnings = switched.encode([" ".join([*words[:n], "pig", "pig"]) for n in range(1, 15)])
    whole, together = switched.log_probs(switched.encode([LONG])), switched.log_probs(beginnings)
    for n, first in enumerate(beginnings.offsets[:-1], 1):
        assert together[first : first + n] == pytest.approx(whole[:n], abs=1e-4)


def test_beyond_the_context_every_way_of_asking_agrees(switched):
    text = switched.encode([LONG])
    ids, cursor = text.ids.tolist(), switched.cursor(Context())
    for n, log_prob in enumerate(switched.log_probs(text)):
        context, word = Context(tuple(ids[:n])), ids[n]
        uncached = softmax(switched.transformer_pass(context).logits)
        assert uncached[word] == pytest.approx(math.exp(log_prob), rel=1e-3)
        assert cursor.distribution() == pytest.approx(uncached, abs=1e-5)
        assert switched.distribution(context) == pytest.approx(uncached, abs=1e-5)
        assert softmax(switched.logits(context)) == pytest.approx(uncached, abs=1e-5)
        assert switched.explain(context, word).probability == pytest.approx(uncached[word], 1e-3)
        cursor.then(0)  # A branch leaves the cursor as it was.
        cursor = cursor.then(word)


def test_the_chain_rule_adds_up_for_every_point_and_weight(switched):
    context, word = switched.context("a goat"), switched.vocabulary.id_of("eats")
    trace = switched.trace(context, word)
    named = {block.parameter for stage in trace.stages for block in stage.weights}
    assert named == set(trace.weights)
    first_layer = [n for n in (*trace.values, *trace.weights) if n.startswith("layers.0")]
    for name in first_layer[::3]:
        total = sum(
            trace.gradients[found.point][found.row, found.units] @ found.slopes
            for found in switched.dependences(context, Quantity(name, 1))
        )
        gradient = trace.gradients[name]
        expected = gradient[-1, 1] if name in trace.values else gradient.flat[1]
        assert total == pytest.approx(expected, abs=1e-4)
    drawn = [stage.point for stage in trace.stages if stage.drawn]
    assert [layer.point for layer in switched.forward_pass(context).layers] == drawn[1:-1]


def test_a_cursor_reads_one_token_until_its_window_moves(model, monkeypatch):
    read, features = [], model.network.features
    monkeypatch.setattr(
        model.network, "features", lambda x, cache: read.append(x.shape[1]) or features(x, cache)
    )
    cursor = model.cursor(Context())
    for _ in range(10):
        cursor = cursor.then(0)
    assert read == [1, 1, 1, 1, 1, 1, 4, 1, 1, 4, 1]


def test_the_window_drops_its_older_half():
    windows = [last_window(tuple(range(n)), 4) for n in range(3, 8)]
    assert windows == [(0, 1, 2), (0, 1, 2, 3), (2, 3, 4), (2, 3, 4, 5), (4, 5, 6)]


@pytest.mark.parametrize("context", [1, 2, 5, 8, 100])
def test_each_token_is_scored_once(model, context):
    text = model.encode([" ".join(["a"] * n) for n in (1, 30, 4, 7, 8, 9)])
    scored = np.concatenate([grid[new] for grid, new in scoring_windows(text, context, 16)])
    assert sorted(scored) == list(range(len(text.ids)))


def test_training_windows_stay_in_their_sentence_and_move_with_each_epoch():
    dataset = dataset_of(" ".join(f"w{n}" for n in range(39)) + "\nx y")
    text, spell = dataset.train, dataset.vocabulary.spell
    lines = [" ".join(["<s>", *spell(text.sentence(n).tolist())]) for n in range(2)]
    batches = ContextBatches(text, dataset.vocabulary.start, 8, 16, 0, torch.device("cpu"))
    seen = set()
    for step in range(6 * batches.steps_per_epoch):
        batch = batches[step]
        rows = (batch.targets.view_as(batch.read), batch.shares.view_as(batch.read) > 0)
        for read, targets, real in zip(batch.read, *rows, strict=True):
            assert read[real][1:].tolist() == targets[real][:-1].tolist()
            seen.add(" ".join(spell([int(read[0]), *targets[real].tolist()])))
    assert all(any(window in line for line in lines) for window in seen)
    assert {"<s> x y </s>", "<s> w0 w1 w2 w3 w4 w5 w6 w7"} < seen and len(seen) > 6


def test_attention_equals_torchs_own(animals, fit):
    model = fit(f"{SMALL},positions=learned", animals)
    block = model.transformer_pass(model.context("a goat eats kelp")).blocks[1]
    ours = model.network.layers[1].attention
    theirs = torch.nn.MultiheadAttention(12, 2, bias=False).requires_grad_(False)
    theirs.in_proj_weight.copy_(torch.cat([d.weight for d in (ours.query, ours.key, ours.value)]))
    theirs.out_proj.weight.copy_(ours.output.weight)
    x, later = torch.tensor(block.attention_input), torch.ones(5, 5).triu(1).bool()
    output, weights = theirs(x, x, x, attn_mask=later, average_attn_weights=False)
    assert block.attention_weights == pytest.approx(weights.detach().numpy(), abs=1e-5)
    assert block.attention_output == pytest.approx(output.detach().numpy(), abs=1e-4)


def test_positions_by_hand():
    # With four numbers, the two angles at position 3 are 3 and 3 / 100.
    three = torch.tensor([3])
    waves = [math.sin(3), math.cos(3), math.sin(0.03), math.cos(0.03)]
    assert sinusoids(three, 4)[0].tolist() == pytest.approx(waves, abs=1e-6)
    turned = rotated(torch.tensor([[[[1.0, 0.0, 0.0, 2.0]]]]), rotations(three, 4))
    by_hand = [math.cos(3), math.sin(3), -2 * math.sin(0.03), 2 * math.cos(0.03)]
    assert turned.flatten().tolist() == pytest.approx(by_hand, abs=1e-6)


def test_one_layer_without_positions_cannot_tell_order(animals, fit):
    def gap(positions):
        model = fit(f"{SMALL},layers=1,positions={positions}", animals)
        one, other = (model.distribution(model.context(t)) for t in ("a hen eats", "hen a eats"))
        return abs(one - other).max()

    assert gap("none") < 1e-6 < 1e-4 < gap("learned")


def test_the_recorded_points_follow_from_one_another(model):
    assert isinstance(model, HasTransformerPass)
    recorded = model.transformer_pass(model.context(LONG))
    assert (len(recorded.tokens), recorded.skipped) == (6, 12)
    assert recorded.residual_stream[0] == pytest.approx(recorded.token_embeddings)
    for block in recorded.blocks:
        weights = np.array([softmax(row) for row in block.masked_scores(1)])
        assert block.attention_weights[1] == pytest.approx(weights, abs=1e-5)
        assert block.head_outputs[1] == pytest.approx(weights @ block.values[1], abs=1e-4)
        added = block.attention_output + block.feedforward_output
        assert block.residual_out == pytest.approx(block.residual_in + added, abs=1e-5)
    lens = model.logits_from(recorded.residual_stream[:, -1])
    assert lens[-1] == pytest.approx(recorded.logits, abs=1e-5)


def test_a_head_that_is_off_is_one_whose_output_weights_are_zeros(model):
    name, valid = "layers.0.attention.output.weight", model.dataset.valid
    before, change = model.log_probs(valid), -model.weights[name].numpy()
    change[:, :6] = 0
    ablated = model.without(Ablation(heads=frozenset({(0, 1)})))
    assert ablated.log_probs(valid) == pytest.approx(
        model.moved({name: change}).log_probs(valid), abs=1e-5
    )
    assert abs(ablated.log_probs(valid) - before).max() > 0.01
    assert not ablated.transformer_pass(Context()).blocks[0].head_outputs[1].any()
    assert np.array_equal(ablated.without(Ablation()).log_probs(valid), before)


def test_without_its_last_layer_it_predicts_what_the_one_before_would(model):
    context = model.context("a goat")
    lens = model.logits_from(model.transformer_pass(context).residual_stream[1, -1])
    ablated = model.without(Ablation(layers=frozenset({1})))
    assert ablated.distribution(context) == pytest.approx(softmax(lens), abs=1e-5)
    assert ablated.explain(context, 0).probability == pytest.approx(softmax(lens)[0], rel=1e-3)
    with pytest.raises(InputError, match="not in this model"):
        model.without(Ablation(heads=frozenset({(0, 2)})))


def test_why_splits_the_logit_by_part(model):
    logit = model.explain(model.context("a goat"), 0).steps[1].term
    named = [term.symbol for term in logit.walk() if term.symbol]
    assert named == ["z_w", "e", "a_1", "f_1", "a_2", "f_2", "b_w"]


@pytest.mark.parametrize("shape", [(16, 64), (64, 16)])
def test_muon_keeps_the_directions_and_evens_their_sizes(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    gradient = u @ torch.diag(torch.logspace(-3, -4.3, 16)) @ v
    step, none = orthogonalised(torch.stack([gradient, torch.zeros(shape)]))
    sizes = u.T @ step @ v.T
    assert torch.allclose(sizes, sizes.diag().diag(), atol=1e-3)
    assert 0.6 < sizes.diag().min() < sizes.diag().max() < 1.3
    assert not none.any()


@pytest.mark.parametrize("switch", ["shift=true", "norm=post,positions=learned,feedforward=swiglu"])
def test_it_trains_in_bfloat16(switch, animals, fit, monkeypatch):
    monkeypatch.setattr(Learner, "device", lambda *_: Device(torch.device("cpu"), bfloat16=True))
    curve = fit(f"{SMALL},epochs=2,{switch}", animals).history.validation
    assert curve[-1].loss < curve[0].loss - 0.3


def test_the_toy_learns_a_toy_text_and_stays_small_on_any(toy, animals, fit):
    model = fit("transformer", toy())
    p = model.distribution(model.context("old fox"))
    assert p[model.vocabulary.id_of("sits")] > 0.9
    spec = Spec.parse("transformer:preset=toy")
    assert spec.kind.preview(spec.settings, animals)["parameters"] < 1200


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("layers=48,embedding=2048", "parameters, and the limit"),
        ("layers=48,embedding=512,context=2048,batch_size=65536", "GB of memory"),
    ],
)
def test_what_cannot_fit_is_refused(settings, message, fit, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 16e9}))
    with pytest.raises(InputError, match=message):
        fit(f"transformer:{settings}", dataset_of("a b c d " * 20_000))
