"""The views into a transformer, against torch, the library's own model and hand arithmetic."""

import math
import re

import numpy as np
import pytest
import torch
from PySide6.QtCore import Qt

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.inside import sentence_pass
from lmstudio.analysis.inside.parts import PARTS
from lmstudio.analysis.notation import Notation
from lmstudio.errors import InputError
from lmstudio.lessons.built_in import built_in
from scripts.projector import painted_in

TOY = "red fox runs\nred hen sits\nthe fox sits"
SMALL = "transformer:preset=toy,layers=2,heads=2,embedding=8,positions=learned,epochs=30"
VIEWS = ("transformer", "attention", "logit_lens", "ablation")


def start(studio, spec=SMALL, sentence="red fox runs", position=8, **settings):
    studio.selection.set(layout="Transformer")
    (model_id,) = studio.start(TOY, spec, **settings)
    studio.selection.select_sentence(sentence, position, model_id)
    return studio.workspace.entry(model_id).model


def scored(model, sentence="red fox runs"):
    """By the batch scorer, which shares no arithmetic with the views."""
    return np.exp(model.log_probs(model.encode([sentence])))


def click(studio, canvas, target):
    studio.click_mark(canvas, lambda mark: mark.target == target)
    studio.settle()


def texts(panel):
    return [run.text for run in painted_in(panel)]


def test_the_toys_parts_lead_from_one_to_the_next_and_end_in_its_probability(studio):
    model = start(studio, SMALL.replace("layers=2", "layers=1"))
    panel, numbers = studio.panel("transformer"), {}
    for part in PARTS:
        click(studio, panel.diagram, ("part", part))
        numbers[part] = [dict(zip(b.rows, b.values, strict=True)) for b in panel.blocks.blocks]
    (embedding,), (read, made), (mixed,), (added,), (_, fed), (output,) = numbers.values()

    def same(shown, expected):
        assert shown == pytest.approx(np.asarray(expected), abs=1e-4)

    def norm(x):
        return (x - x.mean()) / math.sqrt(x.var() + 1e-5)

    weights = {name: weight.numpy() for name, weight in model.weights.items()}
    same(read["stream"], embedding["token"] + embedding["position 2"])
    same(read["x"], norm(read["stream"]))
    for name in ("query", "key", "value"):
        same(made[name], (weights[f"layers.0.attention.{name}.weight"] @ read["x"])[:4])
    same(mixed["output"], mixed["<s>"] + mixed["red"] + mixed["fox"])
    same(added["new stream"], read["stream"] + added["attention"])
    same(fed["new stream"], added["new stream"] + fed["feedforward"])
    same(output["runs"][3], scored(model)[2])
    click(studio, panel.blocks, (0, 0, 2))
    assert panel.working.text().endswith("exp(0) = 1")


def test_a_weight_opens_into_arithmetic_that_torch_agrees_with(studio):
    model = start(studio)
    panel = studio.panel("attention")
    click(studio, panel.heads, (1, 1))
    click(studio, panel.map, (3, 1))
    assert studio.selection.focus.position == len("red fox runs")
    block = model.transformer_pass(model.context("red fox runs")).blocks[1]
    q, k = torch.tensor(block.queries[1:]), torch.tensor(block.keys[1:])
    attend = torch.nn.functional.scaled_dot_product_attention
    expected = attend(q, k, torch.eye(4)[None], is_causal=True)[0].numpy()
    assert panel.map.weights == pytest.approx(expected, abs=1e-5)
    dot = float(q[0, 3] @ k[0, 1])
    _, product, score, _, weight = (cell.value for cell in panel.keys.table.rows[1])
    assert (product, score, weight) == pytest.approx((dot, dot / 2, expected[3, 1]), abs=1e-4)
    assert panel.products.blocks[0].values[2].sum() == pytest.approx(dot, abs=1e-4)
    assert "/ √4" in panel.steps.text()

    click(studio, panel.map, (1, 3))
    assert "comes later, so it is −∞" in panel.steps.text()
    assert panel.keys.table.rows[3][4].value == 0
    grid = next(
        table for table in panel.tables() if len(table.columns) == 1 + 4 and len(table.rows) == 4
    )
    assert [cell.value for cell in grid.rows[3][1:]] == pytest.approx(expected[3], abs=1e-5)


def test_a_weight_in_the_diagram_opens_in_the_attention_view(studio):
    start(studio)
    diagram = studio.panel("transformer").diagram
    click(studio, diagram, ("layer", 1))
    click(studio, diagram, ("key", 1))
    panel = studio.window.area.panel("attention")
    assert panel.isVisible() and panel.subtitle == "layer 2, head 1, from “fox”"
    assert panel.products.blocks[0].title == "q of “fox” · k of “red”"


@pytest.mark.parametrize("architecture", ["gpt2", "gpt_neox", "llama"])
def test_a_pretrained_models_views_equal_the_library(studio, tiny_folder, architecture):
    from transformers import AutoModelForCausalLM

    folder = tiny_folder(architecture)
    model = start(studio, f"pretrained:name={folder}")
    library = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager").float()
    ids = model.tokenizer.ids("red fox runs")
    first = library.config.bos_token_id
    with torch.no_grad():
        out = library(torch.tensor([[first, *ids]]), output_attentions=True)
    studio.set_option("attention.head", "2")
    studio.set_option("attention.key", 0)
    panel = studio.panel("attention")
    row, expected = panel.map.query, out.attentions[0][0, 1].numpy()
    assert panel.map.weights == pytest.approx(expected, abs=1e-5)
    shown = [cells[4].value for cells in panel.keys.table.rows[:-1]]
    assert shown == pytest.approx(expected[row], abs=1e-5)
    p = float(out.logits[0, row, : len(model.vocabulary)].softmax(-1)[ids[row]])
    assert studio.panel("logit_lens").matrix.boxes[0][0].value == pytest.approx(p, rel=1e-3)
    diagram = studio.panel("transformer")
    for part in PARTS:
        click(studio, diagram.diagram, ("part", part))
        assert diagram.blocks.blocks and not diagram.hint_text

    # What follows the text is no token of it, and can be selected all the same.
    click(studio, studio.panel("attention").map, (len(ids), 0))
    assert panel.map.query == len(ids)


def test_the_lens_reads_a_layer_as_if_the_later_ones_were_off(studio):
    model = start(studio)
    last, first, _ = (boxes[0].value for boxes in studio.panel("logit_lens").matrix.boxes)
    assert last == pytest.approx(scored(model)[2], rel=1e-4)
    panel = studio.panel("ablation")
    click(studio, panel.switches, (1, None))
    assert [cell.value for cell in panel.plotted.rows[2][1:3]] == pytest.approx([last, first], 1e-4)
    studio.set_option("logit_lens.view", "sentence")
    matrix = studio.panel("logit_lens").matrix
    assert [column.text for column in matrix.columns] == ["<s> →", "red →", "fox →", "runs →"]
    assert matrix.boxes[0][3].text == "</s>" and matrix.boxes[0][3].strong


def test_a_head_that_is_off_equals_one_whose_output_weights_are_zero(studio):
    model = start(studio)
    weights = {name: weight.clone() for name, weight in model.weights.items()}
    weights["layers.0.attention.output.weight"][:, 4:] = 0
    whole, cut = scored(model), scored(type(model)(model.learner, weights, model.run))
    panel = studio.panel("ablation")
    studio.click(panel.each)
    click(studio, panel.switches, (0, 1))
    assert [cells[2].value for cells in panel.plotted.rows] == pytest.approx(cut, rel=1e-4)
    assert not np.allclose(whole, cut, rtol=1e-3)
    assert panel.switches.effects[0, 1] == pytest.approx(np.log2(whole / cut).sum(), abs=1e-4)
    studio.click(panel.reset)
    studio.settle()
    assert [cells[2].value for cells in panel.plotted.rows] == pytest.approx(whole, rel=1e-4)


def test_a_long_sentence_shows_the_window_that_predicts_the_selected_token(studio, monkeypatch):
    sentence = " ".join(["red fox runs"] * 20)
    model = start(studio, SMALL + ",context=8", sentence, len(sentence) - 1)
    top = studio.panel("logit_lens").matrix.boxes[0][0]
    assert top.value == pytest.approx(scored(model, sentence)[59], rel=1e-4)
    panel = studio.panel("attention")
    assert len(panel.map.names) <= 8 and panel.map.names[panel.map.query] == "fox"
    monkeypatch.setattr(sentence_pass, "MOST_TOKENS", 4)
    with pytest.raises(InputError, match="Select an earlier token"):
        sentence_pass.pass_over(model, Focus(sentence, 100), Notation())


def test_a_click_in_a_fine_grid_finds_its_cell(studio):
    start(studio, SMALL + ",context=64", " ".join(["red fox runs"] * 20))
    view = studio.panel("attention").map
    view.grab()
    grid = max((mark.area for mark in view.marks), key=lambda area: area.height())
    point = grid.topLeft()
    point += type(point)(grid.width() * 10.5 / 61, grid.height() * 40.5 / 61)
    studio.qtbot.mouseClick(view, Qt.MouseButton.LeftButton, pos=point.toPoint())
    studio.settle()
    assert (view.query, view.key) == (40, 10)


@pytest.mark.parametrize("switches", ["norm=post,positions=rotary", "norm=none,feedforward=none"])
def test_every_part_opens_whatever_the_switches_and_options(studio, switches):
    start(studio, f"transformer:preset=toy,epochs=2,{switches}", "red unseen runs")
    out_of_range = {"attention.layer": "9", "attention.key": 99, "ablation.heads": [[7, 1], [0, 0]]}
    studio.selection.set(panel_state=out_of_range)
    assert [studio.panel(name).hint_text for name in VIEWS] == [""] * 4
    panel = studio.panel("transformer")
    for part in PARTS:
        click(studio, panel.diagram, ("part", part))
        assert all(np.isfinite(block.values).all() for block in panel.blocks.blocks)


def test_hidden_values_stay_hidden_until_a_click(studio):
    start(studio)
    studio.selection.set(conceal=True, panel_state={"attention.key": 1})
    for name in VIEWS[:3]:
        assert not [text for text in texts(studio.panel(name)) if "0." in text], name
    panel = studio.panel("attention")
    studio.click_mark(panel.map, lambda mark: mark.tip == "Click to reveal")
    assert "1.00" in texts(panel) and "?" not in panel.steps.text()


def test_an_empty_view_offers_a_transformer(studio):
    studio.selection.set(layout="Transformer")
    studio.start(TOY, "mle", sentence="red fox")
    panel = studio.panel("transformer")
    assert "will appear here" in panel.hint_text
    studio.click(panel.toy)
    studio.settle()
    assert panel.diagram.isVisible() and not panel.toy.isVisible()


def test_why_multiplies_a_words_tokens_and_corrects_for_its_end(studio):
    # Of the 3 tokens ▁ a b, and the end, counted in "a ab": ▁ 2, a 2, b 1, </s> 1.
    studio.start("a ab", "mle:order=1", tokens="bpe:3", unknown_word=False)
    studio.selection.select_sentence("a ab", 3)
    page = studio.panel("why").view.page
    assert "One of 3 tokens of “ab”, which gets 0.0185." in page.remarks
    text = page.working.text()
    assert "0.3333 · 0.3333 · 0.1667" in text
    # A new word or the end comes with probability 3/6, both before the word and after it.
    assert "0.01852·0.5/0.5" in re.sub(r"[() ]", "", text)


def test_why_and_the_network_view_lead_into_the_transformer(studio):
    model = start(studio)
    studio.selection.set(layout="Overview")
    why = studio.panel("why")
    assert f"{scored(model)[2]:.4g}" in why.view.accessibleDescription()
    studio.click(why.inside)
    studio.settle()
    assert studio.window.area.panel("transformer").isVisible()
    studio.selection.set(layout="Neural")
    studio.click(studio.panel("forward_pass").whole_pass)
    studio.settle()
    assert studio.window.area.panel("transformer").isVisible()


def test_merges_go_one_at_a_time(studio):
    studio.selection.set(layout="Corpus")
    studio.start("low low low lower\nnew new newer", sentence="slow")
    panel = studio.panel("merges")
    assert panel.pairs.text(0, 0).startswith("l + o") and panel.pairs.text(0, 1) == "4"
    for _ in range(2):
        studio.click(panel.forward)
        studio.settle()
    assert panel.sentence.rows[0].tokens == ["▁", "s", "low"]
    assert "9 symbols, and 24 tokens" in panel.state.text()
    panel.done.setValue(1000)
    studio.settle()
    assert "No pair is left" in panel.state.text() and not panel.forward.isEnabled()


def test_the_last_lesson_downloads_only_when_asked(studio, mock_hub, tiny_folder):
    mock_hub.models["distilbert/distilgpt2"] = tiny_folder()
    teaching = studio.window.teaching
    teaching.player.start(built_in()[15], 3)
    studio.settle()
    assert teaching.bar.download.text() == "Download DistilGPT-2"
    assert not mock_hub.requests and not teaching.bar.changed.isVisible()
    studio.click(teaching.bar.download)
    studio.settle()
    assert not teaching.bar.download.isVisible()
    assert studio.window.area.panel("attention").map.isVisible()
