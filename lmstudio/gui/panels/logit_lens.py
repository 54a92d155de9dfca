"""What a transformer would predict if it stopped after each layer."""

from __future__ import annotations

from dataclasses import dataclass, replace

from lmstudio.analysis.focus import Focus, Probe
from lmstudio.analysis.inside.logit_lens import Guess, guesses
from lmstudio.analysis.inside.sentence_pass import pass_over
from lmstudio.analysis.notation import Notation, probability
from lmstudio.gui.transformer_view import TransformerView
from lmstudio.gui.widgets.basics import Label, scrolling
from lmstudio.gui.widgets.matrix import Box, Heading, Matrix
from lmstudio.models.base import Model
from lmstudio.models.transformer_pass import HasTransformerPass
from lmstudio.progress import Progress

_VIEWS = {"token": "The selected token", "sentence": "Along the sentence"}
_PLACES = ("likeliest", "second", "third", "fourth")
#: Along the sentence, so many tokens are shown at a time.
_TOKENS = 10
_NOTE = (
    "The logit lens: the stream after each layer goes straight to the output layer. Only the top "
    "row is what the model was trained to predict."
)


@dataclass(frozen=True)
class _Lens:
    corner: str
    columns: list[Heading]
    #: A row for the embedding, and one for each layer.
    boxes: list[list[Box]]


class LogitLensPanel(TransformerView):
    def build(self) -> None:
        super().build()
        self.view = self.choice("view", _VIEWS)
        self.controls.addWidget(self.view)
        self.matrix = Matrix("What each layer would predict", narrowest=64, widest=190)
        self.matrix.clicked.connect(self.go_to)
        self.body.addWidget(scrolling(self.matrix), 1)
        self.body.addWidget(Label(_NOTE, "muted", wrap=True))

    def refresh(self) -> None:
        found = self.transformer("What each layer of a transformer would predict")
        self.view.setVisible(found is not None)
        if found and self.prediction(found[0]):
            work = _for_token if self.view.currentData() == "token" else _along_sentence
            about = found[0].model, self.selection.focus, self.notation
            self.ask(work, *about, then=self._show, interrupt=work is _along_sentence)

    def _show(self, lens: _Lens) -> None:
        if lens.columns != self.matrix.columns:
            self.matrix.cover.hide_again()
        layers = [Heading(f"layer {n}" if n else "embedding") for n in range(len(lens.boxes))]
        self.matrix.show_boxes(lens.corner, layers[::-1], lens.columns, lens.boxes[::-1])


def _box(name: str, p: float, is_right: bool, target: Focus) -> Box:
    return Box(name, probability(p), p, f"“{name}”: {p:.6g}", target, is_right, p)


def _for_token(model: Model, focus: Focus, notation: Notation, progress: Progress) -> _Lens:
    assert isinstance(model, HasTransformerPass)
    passed, vocabulary = pass_over(model, focus, notation), model.vocabulary
    word, context = passed.targets[passed.row], focus.probe.context if focus.probe else None

    def boxes(guess: Guess) -> list[Box]:
        p, rank = guess.probability, f"rank {guess.rank:,}"
        found = [Box(probability(p), rank, p, f"{p:.6g}, {rank}", strong=True, value=p)]
        for symbol, p in guess.likeliest:
            probed = replace(focus, probe=Probe(vocabulary.symbol(symbol), context))
            found.append(_box(notation.symbol(vocabulary, symbol), p, symbol == word, probed))
        return found

    titles = [f"P({notation.symbol(vocabulary, word)})", *_PLACES[: len(vocabulary)]]
    rows = list(map(boxes, guesses(model, passed, passed.row, len(_PLACES))))
    return _Lens("after", list(map(Heading, titles)), rows)


def _along_sentence(model: Model, focus: Focus, notation: Notation, progress: Progress) -> _Lens:
    assert isinstance(model, HasTransformerPass)
    passed, vocabulary = pass_over(model, focus, notation), model.vocabulary
    first = max(min(passed.row // _TOKENS * _TOKENS, len(passed.names) - _TOKENS), 0)
    rows = range(first, min(first + _TOKENS, len(passed.names)))
    columns = []
    for row in rows:
        progress.check()
        likeliest = [guess.likeliest[0] for guess in guesses(model, passed, row, 1)]
        word, target = passed.targets[row], passed.focuses[row]
        columns.append(
            [_box(notation.symbol(vocabulary, top), p, top == word, target) for top, p in likeliest]
        )
    headings = [Heading(f"{passed.names[row]} →") for row in rows]
    return _Lens("next after", headings, [list(layer) for layer in zip(*columns, strict=True)])
