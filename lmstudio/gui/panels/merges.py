"""Byte-pair encoding on the training text, one merge at a time."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider

from lmstudio.analysis.merges import MOST_MERGES, Merge, MergeHistory, merge_history
from lmstudio.analysis.notation import visible
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, button, row, scrolling
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.gui.widgets.token_rows import TokenRow, TokenRows
from lmstudio.progress import Progress

_TOKENS_SHOWN = 600
_COUNT = Column("count", "How often it occurs in the training text.", True)


class MergesPanel(Panel):
    def build(self) -> None:
        self.done = QSlider(Qt.Orientation.Horizontal)
        self.done.setMaximum(MOST_MERGES)
        self.option("done", self.done, "Merges")
        self.back = button("◀ Undo one", lambda: self._step(-1))
        self.forward = button("Merge the next ▶", lambda: self._step(1))
        self.controls.addWidget(self.back)
        self.controls.addWidget(self.forward)
        self.sentence = TokenRows("The sentence after these merges")
        self.sentence.clicked.connect(lambda position: self.selection.select_token(position))
        self.state = Label(wrap=True)
        self.pairs, self.words = TableView("Commonest pairs"), TableView("Words with the next pair")
        self.body.addWidget(self.state)
        self.body.addWidget(scrolling(self.sentence), 1)
        self.body.addLayout(row(self.pairs, self.words, spacing=12), 2)
        self._history: MergeHistory | None = None

    def refresh(self) -> None:
        if self.needs_text("How subwords are learned"):
            self._history = None
            return
        self.done.setFixedWidth(theme.current().px(150))
        dataset = self.workspace.dataset
        self.ask(merge_history, dataset, then=self._keep, lane="slow", interrupt=True)
        if history := self._history:
            arguments = history, self._merged(history), self.selection.focus.sentence
            self.ask(_cut, *arguments, then=self._show, lane="quick", name="sentence")

    def _merged(self, history: MergeHistory) -> int:
        return min(self.done.value(), len(history.merges))

    def _step(self, by: int) -> None:
        if self._history:
            self.done.setValue(self._merged(self._history) + by)

    def _keep(self, history: MergeHistory) -> None:
        if history is not self._history:
            self._history = history
            self.invalidate()

    def _show(self, answer: tuple[MergeHistory, int, TokenRow]) -> None:
        history, done, cut = answer
        coming = history.merges[done] if done < len(history.merges) else None
        self.back.setEnabled(done > 0)
        self.forward.setEnabled(coming is not None)
        self.sentence.show_rows([cut] if cut.tokens else [])
        words = (
            f"After {done:,} {'merge' if done == 1 else 'merges'}: {history.symbols[done]:,} "
            f"symbols, and {history.tokens[done]:,} tokens of training text."
        )
        if coming is None and history.is_complete:
            words += " No pair is left that occurs twice."
        elif coming is None:
            words += " The rest go the same way."
        self.state.setText(words)
        self.pairs.setVisible(coming is not None)
        self.words.setVisible(coming is not None and not self.cover.on)
        if coming:
            self.pairs.show_table(_pairs_table(coming, self.cover.on))
            self.words.show_table(_words_table(coming))


def _cut(
    history: MergeHistory, done: int, sentence: str, progress: Progress
) -> tuple[MergeHistory, int, TokenRow]:
    tokenizer = history.tokenizer(done)
    tokens, remark = tokenizer.tokenize(sentence), "▁ starts a word"
    newest = "".join(history.merges[done - 1].pair) if done else None
    if newest:
        remark = f"the newest symbol is “{visible(newest)}” · {remark}"
    cut = TokenRow(
        tokens[:_TOKENS_SHOWN],
        title=f"{len(tokens):,} tokens",
        remark=remark,
        targets=[start for start, _ in tokenizer.spans(sentence)],
        selected=tokens.index(newest) if newest in tokens else None,
    )
    return history, done, cut


def _pairs_table(merge: Merge, conceal: bool) -> Table:
    """While values are hidden, the order must not give the winner away."""
    rows = []
    for pair, count in sorted(merge.leaders) if conceal else merge.leaders:
        wins = pair == merge.pair and not conceal
        text = " + ".join(map(visible, pair))
        text += f"  →  {visible(''.join(pair))}" if wins else ""
        rows.append([Cell(text, strong=wins), Cell(f"{count:,}", count, strong=wins)])
    title = Column("commonest pairs", "The commonest is merged next. Of equals, the first by code.")
    return Table([title, _COUNT], rows, "Commonest pairs")


def _words_table(merge: Merge) -> Table:
    title = f"words with {' + '.join(map(visible, merge.pair))}"
    rows = [
        [Cell(" ".join(map(visible, word))), Cell(f"{count:,}", count)]
        for word, count in merge.words
    ]
    return Table([Column(title, "The commonest of them, as they are cut so far."), _COUNT], rows)
