"""Generating one token at a time: the distribution, the random draw and the choice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QSpinBox

from lmstudio.analysis.decoding.draft import Draft
from lmstudio.analysis.decoding.generate import Sampling
from lmstudio.analysis.decoding.stepwise import Draw, draw_to_the_end, next_draw
from lmstudio.analysis.notation import probability
from lmstudio.analysis.table import Record
from lmstudio.gui import comparing
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.bars import Bar, BarChart, BarRow
from lmstudio.gui.widgets.basics import Label, button, column, row, scrolling, tooltip
from lmstudio.gui.widgets.draw_line import DrawLine
from lmstudio.gui.widgets.token_rows import TokenRow, TokenRows
from lmstudio.models.base import Model
from lmstudio.progress import Progress
from lmstudio.text.vocabulary import END
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.options import Option

#: The tokens taken so far, with the prompt and the tokenizer that they belong to.
_TAKEN = Option[tuple[str, ...]]("stepwise.taken", tuple[str, ...], ())


def _draw(
    model: Model, sentence: Draft, sampling: Sampling, roll: int, progress: Progress
) -> tuple[Draw | None, str]:
    """The next draw unless the sentence has ended, and the text so far."""
    draw = None if sentence.ended else next_draw(model, sentence, sampling, roll)
    return draw, sentence.text(model)


class StepwisePanel(Panel):
    view_state = ("_roll",)

    def build(self) -> None:
        self.model = comparing.selected_model_chooser(self)
        self.temperature = QDoubleSpinBox(minimum=0.1, maximum=10, singleStep=0.1, value=1)
        self.top_k = QSpinBox(maximum=9999)
        self.top_k.setSpecialValueText("all")
        self.top_p = QDoubleSpinBox(minimum=0.05, maximum=1, singleStep=0.05, value=1)
        self.seed = QSpinBox(maximum=999_999)
        for name in ("temperature", "top_k", "top_p", "seed"):
            setting, control = Sampling.setting(name), getattr(self, name)
            self.option(name, control, setting.label).setToolTip(tooltip(setting.help))
        self.reveal = self.reveal_button()
        self.prompt = QLineEdit(placeholderText="The first words, if any")
        self.prompt.setAccessibleName("Prompt")
        self.option("generated.prompt", self.prompt)
        self.tokens = TokenRows("The sentence so far")
        self.tokens.clicked.connect(self._explain)
        self.line, self.bars = DrawLine(), BarChart("The next token", "probability of being drawn")
        self.line.clicked.connect(self._take_word)
        self.bars.clicked.connect(self._take_word)
        self.take = button("Take it", self._take_drawn, "primary", "Add the token that was drawn.")
        self.again = button("Draw again", self._roll_again, "link", "Another random number.")
        self.finish = button("Finish", self._finish, "link", "Keep drawing until the end.")
        self.back = button("Back", lambda: self._keep(self._taken()[:-1]), "link")
        self.clear = button("Clear", lambda: self._keep(()), "link")
        self.note = Label(role="muted", wrap=True)
        buttons = row(self.take, self.again, self.finish, self.back, self.clear, None, spacing=2)
        left = column(self.prompt, scrolling(self.tokens), self.note, buttons, stretch=1)
        sides = row(spacing=12)
        sides.addLayout(left, 1)
        sides.addWidget(self.bars, 1)
        self.body.addLayout(sides, 1)
        self.body.addWidget(self.line)
        self._roll = 0
        self._text = ""
        self._shown: tuple[ModelEntry, Draft, Draw | None] | None = None

    def refresh(self) -> None:
        if self.needs_models("The next token's distribution, and the random draw from it,"):
            return
        entry = self.model.offer(self.workspace.shown, self.selection.model_id)
        assert entry is not None
        sentence = Draft(self.prompt.text(), self._taken(), self.selection.focus.label)
        arguments = entry.model, sentence, self._sampling(), self._roll
        self.ask(_draw, *arguments, then=partial(self._arrived, entry, sentence), lane="quick")
        if self._shown:
            self._show(*self._shown)

    def records(self) -> Iterator[Record]:
        if self._shown and (draw := self._shown[2]):
            for segment in draw.segments:
                yield {
                    "token": self.notation.symbol(self._shown[0].model.vocabulary, segment.word),
                    "probability": segment.probability,
                    "from": segment.start,
                    "to": segment.end,
                }

    def _sampling(self) -> Sampling:
        values = self.temperature.value(), self.top_k.value(), self.top_p.value()
        return Sampling(*values, max_tokens=200, seed=self.seed.value())

    def _start(self) -> tuple[str, str]:
        entry = self.workspace.selected
        return self.prompt.text(), entry.model.tokenizer.name if entry else ""

    def _taken(self) -> tuple[str, ...]:
        kept = self.selection.option(_TAKEN)
        return kept[2:] if kept[:2] == self._start() else ()

    def _keep(self, taken: Sequence[str]) -> None:
        self._roll = 0
        self.selection.set_option(_TAKEN, (*self._start(), *taken))
        self.invalidate()

    def _extend(self, entry: ModelEntry, sentence: Draft, more: Sequence[str]) -> None:
        """Select the newest token as well, so that its probability is explained."""
        self.forget(keep=lambda name: name != "finish")
        if more and (sentence.prompt, sentence.taken) == (self.prompt.text(), self._taken()):
            self._keep(sentence.taken + tuple(more))
            *before, last = *sentence.tokens(entry.model), *more
            self.selection.select_word(last, tuple(before), entry.id)

    def _take_word(self, word: int) -> None:
        if self._shown:
            entry, sentence, _ = self._shown
            self._extend(entry, sentence, [entry.model.vocabulary.symbol(word)])

    def _take_drawn(self) -> None:
        if self._shown and (draw := self._shown[2]) and draw.choice:
            self._take_word(draw.choice.word)

    def _roll_again(self) -> None:
        self._roll += 1
        self.invalidate()

    def _finish(self) -> None:
        if self._shown:
            entry, sentence, _ = self._shown
            arguments = entry.model, sentence, self._sampling(), self._roll
            then = partial(self._extend, entry, sentence)
            self.ask(draw_to_the_end, *arguments, then=then, name="finish")

    def _explain(self, index: int) -> None:
        if self._shown:
            entry, sentence, _ = self._shown
            tokens = sentence.tokens(entry.model)
            self.selection.select_word(tokens[index], tokens[:index], entry.id)

    def _arrived(self, entry: ModelEntry, sentence: Draft, answer: tuple[Draw | None, str]) -> None:
        draw, self._text = answer
        self._show(entry, sentence, draw)

    def _show(self, entry: ModelEntry, sentence: Draft, draw: Draw | None) -> None:
        self._shown, vocabulary = (entry, sentence, draw), entry.model.vocabulary
        tokens = sentence.tokens(entry.model)
        shown = [self.notation.end if token == END else token for token in tokens]
        unknown = [token != END and token not in vocabulary for token in tokens]
        newest = len(tokens) - 1 if sentence.taken else None
        self.tokens.show_rows([TokenRow(shown, unknown, "", "", range(len(tokens)), newest)])
        going = draw is not None and draw.choice is not None
        for widget in (self.take, self.again, self.finish):
            widget.setEnabled(going)
        for widget in (self.back, self.clear):
            widget.setEnabled(bool(sentence.taken))
        for chart in (self.line, self.bars):
            chart.setVisible(not self.cover.hides() and going)
        if draw is None:
            self.note.setText(f"Ended: {self._text}")
        elif not going:
            self.note.setText("The model never saw this context, and has no token to offer.")
        else:
            names = [self.notation.symbol(vocabulary, s.word) for s in draw.segments]
            self.line.show_draw(draw, names, entry.color)
            self.bars.show_rows(rows := _bar_rows(draw, names, entry.color))
            note = "Take the drawn token, or click a bar to choose your own."
            if any(bar_row.reference for bar_row in rows):
                note += " Frames are the model's own probabilities."
            self.note.setText(note)
        self.set_subtitle(f"{draw.possible:,} tokens could be drawn" if draw else "")


def _bar_rows(draw: Draw, names: Sequence[str], color: int) -> list[BarRow]:
    """A frame shows the model's own probability, where the settings have changed it."""
    rows = []
    for segment, name in zip(draw.segments, names, strict=True):
        tip = f"{name}\nChance of being drawn: {probability(segment.width, 5)}"
        tip += f"\nThe model's probability: {probability(segment.probability, 5)}"
        drawn, changed = segment == draw.choice, abs(segment.width - segment.probability) > 1e-6
        text = probability(segment.width)
        bar = Bar(segment.width, color, tip, segment.word, text, not drawn)
        frame = Bar(segment.probability, None, tip, segment.word) if changed else None
        rows.append(BarRow(name, [bar], drawn, frame, optional=not drawn))
    return rows
