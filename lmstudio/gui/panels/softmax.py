"""Typed logits or probabilities, worked out to a cross-entropy and a perplexity."""

from __future__ import annotations

from collections.abc import Iterator

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QPlainTextEdit

from lmstudio.analysis.by_hand.softmax import Worked, work_out
from lmstudio.analysis.table import Record, table_of
from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.arithmetic_view import ArithmeticView
from lmstudio.gui.widgets.basics import Label, column, holder, row, scrolling, tooltip
from lmstudio.gui.widgets.slider import Slider
from lmstudio.gui.widgets.softmax_table import SoftmaxTable

_GIVEN = {
    "logits": "logits",
    "distribution": "a distribution",
    "words": "the true words' probabilities",
    "loss": "a cross-entropy or perplexity",
}
_PROMPTS = {
    "logits": "Logits, with or without words",
    "distribution": "Probabilities: 0.4, 2/5 or 40%",
    "words": "A probability for each word of the text",
    "loss": "Such as 6.5 bits, 4 nats, or perplexity 90",
}
#: While the box holds one of these, it follows the choice of what is given.
_EXAMPLES = {
    "logits": "rain 2\nsun 1\nsnow -0.5",
    "distribution": "rain 1/2\nsun 30%\nsnow 0.2",
    "words": "it 0.1\nwill 1/4\nrain 0.02",
    "loss": "6.5 bits",
}


class SoftmaxPanel(Panel):
    view_state = ("opened",)

    def build(self) -> None:
        self.given = self.choice("given", _GIVEN, "Given")
        self.given.activated.connect(self._offer_example)
        self.numbers = self.option("numbers", QPlainTextEdit(_EXAMPLES["logits"]))
        self.numbers.setTabChangesFocus(True)
        self.temperature = self.option(
            "temperature", QDoubleSpinBox(minimum=0.01, maximum=100, singleStep=0.1, value=1)
        )
        self.slider = Slider("Temperature", 0.1, 10, logarithmic=True)
        self.slider.moved.connect(self.temperature.setValue)
        self.target = self.option("target", QLineEdit(placeholderText="the first"))
        self.target.setToolTip(
            tooltip(
                "A word, its place in the list, or a probability for each word. Or click a word."
            )
        )
        self._heat = holder(row(Label("temperature", "muted"), self.slider, self.temperature))
        self._truth = holder(row(Label("true word", "muted"), self.target))
        self.controls.addWidget(self._heat)
        self.controls.addWidget(self._truth)
        self.prompt = Label(role="muted", wrap=True)
        self.error, self.note = Label(role="error", wrap=True), Label(role="warning", wrap=True)
        self._typed = holder(
            column(self.prompt, self.numbers, self.error, self.note, spacing=3, stretch=1)
        )
        self.table, self.working = SoftmaxTable(), ArithmeticView()
        for view in (self.table, self.working):
            view.clicked.connect(self._choose)
        #: The index of the line whose arithmetic is shown. None shows the way to the perplexity.
        self.opened: int | None = None
        sides = row(self._typed, spacing=14)
        sides.addWidget(scrolling(self.table), 1)
        sides.addWidget(scrolling(self.working), 1)
        self.body.addLayout(sides)
        self.reveal = self.reveal_button()

    def refresh(self) -> None:
        px, given = theme.current().px, self.given.currentData()
        self._typed.setFixedWidth(px(130))
        self.slider.setFixedWidth(px(90))
        self.target.setFixedWidth(px(80))
        self.prompt.setText(_PROMPTS[given])
        temperature, is_one_prediction = (
            self.temperature.value(),
            given in ("logits", "distribution"),
        )
        self.slider.show_number(temperature)
        for controls in (self._heat, self._truth):
            controls.setVisible(is_one_prediction)
        text, target = self.numbers.toPlainText(), self.target.text()
        try:
            worked = work_out(given, text, temperature, target, self.notation)
        except InputError as error:
            self.error.say(str(error))
            worked = Worked()
        else:
            self.error.say("")
        self.note.say(worked.note)
        lines, before = worked.sheet.lines, self.table.worked.sheet.lines
        if before and [line.name for line in lines] != [line.name for line in before]:
            self.opened = None
            self.table.cover.hide_again()
        opened = next((line for line in lines if line.index == self.opened), None)
        self.table.show_worked(worked, opened)
        results: list[Record] = [{"result": n, "value": line.value} for n, line in worked.results]
        self.appendix = [table_of("Results", results)]
        if opened:
            self.working.show_lines([opened])
        else:
            self.working.show_lines([] if self.cover.hides() else worked.story, explained=False)
        heat = f"temperature {temperature:g} · " if is_one_prediction and temperature != 1 else ""
        self.set_subtitle(f"{heat}click a number for its arithmetic" if lines else "")

    def records(self) -> Iterator[Record]:
        worked = self.table.worked
        for place, word in enumerate(worked.words):
            yield {"word": word} | {h: lines[place].value for h, lines in worked.columns.items()}

    def _choose(self, clicked: int | str) -> None:
        """A word becomes the true one. A number opens, or closes again."""
        if isinstance(clicked, str):
            self.target.setText(clicked)
            self.opened = None
        else:
            self.opened = None if clicked == self.opened else clicked
        self.invalidate()

    def _offer_example(self) -> None:
        if self.numbers.toPlainText() in _EXAMPLES.values():
            self.numbers.setPlainText(_EXAMPLES[self.given.currentData()])
            self.numbers.selectAll()
