import numpy as np
import pytest
import torch

import lmstudio
from lmstudio.errors import InputError
from lmstudio.models.capabilities import softmax
from lmstudio.models.pretrained.layouts import LAYOUTS
from lmstudio.models.transformer_pass import Ablation, HasTransformerPass
from tests.models.pretrained.tiny import library_model

TEXT = "The keys to the cabinet are"
#: Each architecture's list of layers, and the map that joins a layer's heads.
PARTS = {"gpt2": ("h", "attn.c_proj"), "gpt_neox": ("layers", "attention.dense")}


@pytest.fixture(params=list(LAYOUTS))
def architecture(request):
    return request.param


@pytest.fixture
def model(architecture, tiny_folder):
    return lmstudio.train(None, f"pretrained:name={tiny_folder(architecture)}")._model


def close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-4)


def library_pass(model, library, **options):
    return library(torch.tensor([[0, *model.context(TEXT).ids]]), **options)


def test_a_recorded_pass_equals_the_librarys_own(model):
    recorded, shape = model.transformer_pass(model.context(TEXT)), model.architecture
    own = library_pass(
        model,
        library_model(model.resolved["name"]),
        output_attentions=True,
        output_hidden_states=True,
    )
    assert isinstance(model, HasTransformerPass)
    assert recorded.tokens == (model.vocabulary.start, *model.context(TEXT).ids)
    close(recorded.logits, own.logits[0, -1, : len(model.vocabulary)])
    close(softmax(recorded.logits), model.distribution(model.context(TEXT)))
    close(recorded.features, own.hidden_states[-1][0])
    positions = 0 if shape.positions == "rotary" else recorded.position_embeddings
    close(recorded.token_embeddings + positions, own.hidden_states[0][0])
    for layer, block in enumerate(recorded.blocks):
        close(block.attention_weights, own.attentions[layer][0])
        close(block.residual_in, own.hidden_states[layer][0])
        close(
            block.residual_in + block.attention_output + block.feedforward_output,
            block.residual_out,
        )
        assert block.keys.shape == (shape.key_heads, 7, shape.head_width)
        assert (block.residual_middle is None) == shape.parallel
        for head in range(shape.heads):
            weights = np.array([softmax(row) for row in block.masked_scores(head)])
            close(weights, block.attention_weights[head])
            close(weights @ block.values[block.key_head(head)], block.head_outputs[head])
    lens = model.logits_from(recorded.residual_stream[:, -1])
    assert lens.shape == (3, len(model.vocabulary))
    close(lens[-1], recorded.logits)


@pytest.mark.parametrize("part", ["head", "layer"])
def test_a_part_that_is_off_equals_the_librarys_model_without_it(model, architecture, part):
    context, library = model.context(TEXT), library_model(model.resolved["name"])
    before = model.distribution(context)
    listed, joining = PARTS.get(architecture, ("layers", "self_attn.o_proj"))
    layers, width = getattr(library.base_model, listed), model.architecture.head_width
    if part == "head":
        changed = model.without(Ablation(heads=frozenset({(1, 2)})))
        weight = layers[1].get_submodule(joining).weight
        (weight if architecture == "gpt2" else weight.T)[2 * width : 3 * width] = 0
    else:
        changed = model.without(Ablation(layers=frozenset({0})))
        del layers[0]
    logits = library_pass(model, library, use_cache=False).logits[0, :, : len(model.vocabulary)]
    expected = logits.log_softmax(-1).numpy()

    close(np.log(changed.distribution(context)), expected[-1])
    close(changed.transformer_pass(context).logits, logits[-1])
    close(changed.log_probs(model.encode([TEXT])), expected[range(6), context.ids])
    cursor = changed.cursor(model.context("The keys to the cabinet")).then(context.ids[-1])
    close(np.log(cursor.distribution()), expected[-1])
    assert not np.allclose(np.log(before), expected[-1], atol=1e-2)
    close(model.cursor(context).distribution(), before)
    close(changed.without(Ablation()).distribution(context), before)
    with pytest.raises(InputError, match="not in this model"):
        model.without(Ablation(layers=frozenset({2})))


def test_another_architecture_says_that_it_cannot_be_looked_inside(tiny_folder):
    trained = lmstudio.train(None, f"pretrained:name={tiny_folder('opt')}")
    assert not isinstance(trained._model, HasTransformerPass)
    assert "do not know its architecture, opt" in trained.notes[0]
