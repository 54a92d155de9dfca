import pytest

from lmstudio.gui.panels import PANELS
from lmstudio.text.corpus import Corpus, Document

ANIMALS = {"sky": ["owl", "bat", "swift"], "sea": ["cod", "eel", "seal"]}
CORPUS = Corpus(
    "Diary",
    tuple(
        Document(
            label,
            "".join(f"The {names[n % 3]} came.\nIt left at {n}.\n\n" for n in range(60)),
            label,
        )
        for label, names in ANIMALS.items()
    ),
)


@pytest.mark.parametrize("tokens", ["word", "char"])
def test_every_view_works_on_a_stretch_of_running_text(studio, tokens):
    specs = "mkn:order=4", "wb:order=2", "gru:epochs=1,embedding=4,hidden=4", "cache"
    studio.start(CORPUS, *specs, tokens=tokens, sentences="none")
    while not (focus := studio.selection.focus).page:
        studio.click(studio.window.sentence_bar.draw)
    assert focus.page[-1] == focus.sentence and "".join(focus.page) in "".join(
        d.text for d in CORPUS.documents
    )
    for name in PANELS:
        panel = studio.panel(name)
        panel.grab()
        assert "error" not in panel.hint_text.lower(), name
        studio.run("reset_layout")
    grid = studio.panel("words").grid
    (segmentation,) = grid.sentences[-1].segmentations
    assert grid._shown_token(segmentation, len(segmentation.tokens) - 1) == "↵"
