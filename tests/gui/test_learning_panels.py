import math
from dataclasses import replace

import pytest
from PySide6.QtCore import QRectF

from lmstudio.gui import theme
from lmstudio.gui.export.figure import at_once
from lmstudio.gui.export.panel_copy import PanelCopy
from lmstudio.gui.widgets.cover import CLICK_TO_REVEAL
from lmstudio.gui.widgets.diagram_canvas import Part
from lmstudio.models.trace import Quantity

TOY = "red fox runs\nred hen sits\nthe fox sits"
TINY = "ffnn:order=3,embedding=2,hidden=3,epochs=5"


def start(studio, spec, **settings):
    studio.selection.set(layout="Neural")
    (model_id,) = studio.start(TOY, spec, **settings)
    studio.selection.select_sentence("red fox runs", 8, model_id)
    return studio.workspace.entry(model_id).model


def scored(model):
    """P(runs | red fox) by the batch scorer, which shares no arithmetic with the views."""
    return math.exp(model.log_probs(model.encode(["red fox runs"]))[2])


def target(panel):
    diagram = panel.diagram.canvas.diagram
    return next(outcome for outcome in diagram.outcomes if outcome.word == diagram.target)


def click(studio, canvas, wanted):
    studio.click_mark(canvas, lambda mark: mark.target == wanted)
    studio.settle()


@pytest.mark.parametrize(
    "spec",
    [
        TINY,
        "ffnn:order=20,hidden=40/40/40,epochs=2",
        "ffnn:order=1,epochs=2",
        "lstm:hidden=9/9,epochs=2",
        "maxent:epochs=2",
    ],
)
def test_every_diagram_fits_its_panel_at_any_zoom(studio, spec):
    model = start(studio, spec)
    for zoom in (1, 1.7):
        studio.window.set_theme(replace(theme.current(), zoom=zoom))
        for name in ("forward_pass", "step"):
            panel = studio.panel(name)
            canvas = panel.diagram.canvas
            canvas.grab()
            assert target(panel).probability == pytest.approx(scored(model), rel=1e-4)
            assert any(mark.target == target(panel) for mark in canvas.marks)
            room = QRectF(canvas.rect()).adjusted(-1, -1, 1, 1)
            assert all(room.contains(mark.area) for mark in canvas.marks)


def test_the_diagram_follows_the_sentence_and_opens_into_its_numbers(studio):
    start(studio, TINY)
    panel = studio.panel("forward_pass")
    studio.selection.select_sentence("the hen sits", 8)
    studio.settle()
    canvas = panel.diagram.canvas
    assert canvas.diagram.words == ("the", "hen")
    click(studio, canvas, Quantity("layers.0", 1))
    (hidden,) = panel.blocks.blocks
    assert hidden.values[:, -1] == pytest.approx(canvas.diagram.bands[1].numbers[0])
    assert panel.working.text().startswith("unit 2:") and not panel.diagram.isVisible()
    studio.click(panel.parts.back)
    studio.settle()
    click(studio, canvas, Part("softmax"))
    assert panel.softmax.isVisible() and "Cross-entropy for “sits”" in panel.loss.text()


def test_a_tile_of_an_unrolled_network_opens_the_numbers_of_its_own_token(studio):
    start(studio, "lstm:embedding=2,hidden=3,epochs=3")
    panel = studio.panel("forward_pass")
    canvas, gate = panel.diagram.canvas, "layers.0.forget_gate"
    assert canvas.diagram.words == ("<s>", "red", "fox")
    at_red = next(band for band in canvas.diagram.bands if band.stage.point == gate).numbers[1]
    studio.click_mark(
        canvas, lambda mark: mark.target and mark.target == (gate, at_red.argmax(), 1)
    )
    studio.settle()
    assert panel.blocks.blocks[0].values[:, -1] == pytest.approx(at_red, abs=1e-6)
    assert panel.working.text().startswith("On reading “red”.")


def test_steps_raise_the_probability_on_a_copy(studio):
    model = start(studio, TINY)
    panel, p = studio.panel("step"), scored(model)
    first = target(panel)
    assert first.after > p and f"= {-math.log(p):.3g}." in panel.headline.text()
    panel.slider.setValue(panel.slider.value() + 10)
    studio.settle()
    longer = target(panel)
    assert panel.rate.value() > 0.1 and longer.after > first.after
    studio.click(panel.take)
    studio.settle()
    assert target(panel).probability == longer.after and scored(model) == p
    studio.click(panel.again)
    studio.settle()
    assert target(panel) == longer


def test_a_weights_gradient_opens_factor_by_factor_up_to_the_loss(studio):
    start(studio, TINY)
    panel = studio.panel("step")
    click(studio, panel.diagram.canvas, Part("layers.0"))
    before, gradient, after = (block.values for block in panel.matrices.blocks)
    assert after == pytest.approx(before - 0.1 * gradient)
    click(studio, panel.matrices, (1, 2, 0))
    assert panel.chain.working.total == pytest.approx(gradient[2, 0], abs=1e-6)
    opened = [panel.chain.working.factors[0].symbol]
    while factor := next((f for f in panel.chain.working.factors if f.opens), None):
        click(studio, panel.chain, factor.opens)
        opened.append(panel.chain.working.factors[0].symbol)
    assert opened[:3] == ["∂L/∂W[3,1]", "∂L/∂sum_h[3]", "∂L/∂h[3]"]
    assert len(opened) == 4 and opened[3].startswith("∂L/∂z[")


def test_a_small_maxent_models_weights_are_sliders(studio):
    model = start(studio, "maxent:order=2,epochs=3")
    panel, p = studio.panel("step"), scored(model)
    first = panel.shown.features.weights[0]
    assert (first.name, first.observed) == ("runs, after “fox”", 1)
    assert first.expected == pytest.approx(p)
    panel.sliders[0].setValue(70)
    studio.settle()
    odds = p / (1 - p) * math.exp(4 - first.weight)
    assert target(panel).probability == pytest.approx(odds / (1 + odds))
    assert scored(model) == p


def test_hidden_values_stay_hidden_until_they_are_clicked(studio):
    start(studio, TINY)
    studio.selection.set(conceal=True)
    for name in ("forward_pass", "step"):
        panel = studio.panel(name)
        canvas = panel.diagram.canvas
        canvas.grab()
        assert not any("0." in mark.tip for mark in canvas.marks)
        studio.click_mark(canvas, lambda mark: mark.tip == CLICK_TO_REVEAL)
        canvas.grab()
        assert sum("embedding, unit" in mark.tip for mark in canvas.marks) == 4
    assert not panel.headline.isVisible() and panel.chain.cover.hides()


def test_an_export_shows_the_step_that_is_on_screen(studio):
    start(studio, "maxent:order=2,epochs=3")
    panel = studio.panel("step")
    panel.sliders[0].setValue(70)
    studio.settle()
    copy = PanelCopy("step", studio.workspace, panel)
    with copy.drawing():
        list(copy.fill())
        list(copy.lay_out())
        assert target(copy.panel) == target(panel)
        assert b"observed" in at_once(copy.figure.svg())
    copy.close()
    assert [table.title for table in panel.tables()] == ["One step", "Weights"]


def test_running_text_is_unrolled_across_its_lines(studio):
    start(studio, "gru:epochs=3", sentences="none")
    studio.selection.select_page(("red hen sits\n", "red fox runs"))
    studio.selection.select_sentence("red fox runs", 8)
    panel = studio.panel("step")
    assert panel.diagram.canvas.diagram.words == ("<s>", "red", "hen", "sits", "↵", "red", "fox")
    assert target(panel).after > target(panel).probability


def test_the_layers_of_a_run_are_plotted(studio):
    model = start(studio, "ffnn:epochs=30,learning_rate=1e-6")
    panel = studio.panel("layers")
    assert panel.legend.layers == ["embedding", "hidden", "output"]
    assert [len(plot.series) for plot in panel.plots.values()] == [3] * 4
    assert "too low" in panel.verdict.text()
    assert len(panel.tables()[0].rows) == len(model.history.layers)


def test_embeddings_answer_an_analogy(studio):
    model = start(studio, TINY)
    panel = studio.panel("embeddings")
    studio.type(panel.analogy, "Runs - fox + hen")
    studio.settle()
    assert panel.heading.text() == "“fox” is to “runs” as “hen” is to …"
    pairs = zip(model.vocabulary.symbols, model.embeddings(), strict=True)
    unit = {word: vector / math.hypot(*vector) for word, vector in pairs}
    wanted = unit.pop("runs") - unit.pop("fox") + unit.pop("hen")
    assert panel.neighbours.text(0, 0) == max(unit, key=lambda word: unit[word] @ wanted)
    studio.type(panel.analogy, "runs - fox + he")
    studio.settle()
    assert panel.heading.text() == "“he” is not in the vocabulary."


def test_opening_a_panel_leaves_the_keyboard_with_the_window(studio):
    start(studio, TINY)
    studio.window.activateWindow()
    studio.wait_until(studio.window.isActiveWindow)
    for name in ("step", "layers", "forward_pass"):
        studio.panel(name)
        assert studio.window.isActiveWindow()
