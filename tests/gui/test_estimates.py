import math

import pytest

from lmstudio.models import held_out_sample
from lmstudio.text.corpus import Corpus, Document
from tests.models.making import zipfian


def test_a_network_on_a_huge_text_estimates_until_the_whole_is_asked_for(studio, monkeypatch):
    monkeypatch.setattr(held_out_sample, "MOST_TOKENS", 600)
    parts = {"train": zipfian(0, 200, 100), "valid": zipfian(1, 900, 100)}
    corpus = Corpus("Huge", tuple(Document(part, text, part=part) for part, text in parts.items()))
    specs = "wb:order=2", "ffnn:order=2,embedding=4,hidden=4,negatives=10,epochs=1"
    counts, network = studio.start(corpus, *specs, sentences="lines")
    panel, entry = studio.panel("leaderboard"), studio.workspace.entry

    def figures():
        return {row[1].target: row[3] for row in panel.table.table.rows}

    assert (entry(counts).caption, entry(network).caption) == ("", "estimate")
    assert all(cell.text.startswith("≈") and "±" in cell.text for cell in figures().values())
    assert figures()[network].value == pytest.approx(entry(network).perplexity)
    assert "a sample of 120 of the 900 sentences" in panel.warning.text()

    studio.click(panel.whole)
    studio.settle()
    model = entry(network).model
    whole = math.exp(-model.log_probs(model.dataset.valid).mean())
    assert (figures()[network].value, entry(network).perplexity) == pytest.approx((whole, whole))
    assert not entry(network).is_estimate and "≈" not in figures()[network].text
