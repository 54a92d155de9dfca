"""The selected sentence under each tokenizer."""

from __future__ import annotations

from collections.abc import Iterator

from lmstudio.analysis.focus import token_at
from lmstudio.analysis.table import Record
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import scrolling
from lmstudio.gui.widgets.token_rows import TokenRow, TokenRows
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.statistics import Tokenization, tokenizations

_TITLES = {"space": "Split at spaces", "word": "Words", "char": "Characters"}
_TOKENS_SHOWN = 600


def _measure(dataset: Dataset, sentence: str, progress: Progress) -> list[Tokenization]:
    return tokenizations(dataset, sentence)


def _row(split: Tokenization, position: int) -> TokenRow:
    tokenizer, count = split.tokenizer, len(split.tokens)
    remarks = [f"{count:,} token{'' if count == 1 else 's'}"]
    if split.unknown is not None:
        remarks.append("this dataset's tokens")
        if any(split.unknown):
            remarks.append(f"{sum(split.unknown)} unknown (dashed)")
    if tokenizer.unit == "subword":
        remarks.append("▁ starts a word")
    if tokenizer.discards:
        remarks.append("throws away " + " and ".join(tokenizer.discards))
    is_on_token = bool(split.spans) and position < split.spans[-1][1]
    return TokenRow(
        split.tokens[:_TOKENS_SHOWN],
        split.unknown or (),
        _TITLES.get(tokenizer.name, f"Subwords, {tokenizer.name}"),
        " · ".join(remarks),
        [start for start, _ in split.spans],
        token_at(split.spans, position) if is_on_token else None,
    )


class TokenizersPanel(Panel):
    def build(self) -> None:
        self._splits: list[Tokenization] = []
        self.rows = TokenRows("The sentence under each tokenizer")
        self.rows.clicked.connect(lambda position: self.selection.select_token(position))
        self.body.addWidget(scrolling(self.rows))

    def refresh(self) -> None:
        if self.needs_text("The sentence under each tokenizer"):
            return
        sentence = self.selection.focus.sentence
        if sentence.strip():
            self.ask(_measure, self.workspace.dataset, sentence, then=self._show)
            self._show(self._splits)
        else:
            self.hint("Type a sentence above to see how each tokenizer cuts it.")

    def records(self) -> Iterator[Record]:
        for split in self._splits:
            for token in split.tokens:
                yield {"tokenizer": split.tokenizer.name, "token": token}

    def _show(self, splits: list[Tokenization]) -> None:
        self._splits = splits
        self.rows.show_rows([_row(split, self.selection.focus.position) for split in splits])
