"""Each place where a word or phrase occurs in the training text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QResizeEvent
from PySide6.QtWidgets import QLineEdit

from lmstudio.analysis.counts.keyword_in_context import Concordance, Hit, concordance, phrase_for
from lmstudio.analysis.focus import Focus, token_at
from lmstudio.analysis.table import Record
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, scrolling, tooltip
from lmstudio.gui.widgets.canvas import CENTRE, LEFT, RIGHT, Canvas, fill, text_width, write
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.words import is_right_to_left

_ORDERS = {"text": "as in the text", "after": "by what follows", "before": "by what precedes"}
_SORT_KEYS = {
    "text": lambda hit: "",
    "after": lambda hit: hit.after.casefold().split()[:3],
    "before": lambda hit: hit.before.casefold().split()[:-4:-1],
}
#: No line has room for more characters than this on one side.
_CONTEXT = 200


def _search(dataset: Dataset, typed: str, focus: Focus | None, progress: Progress) -> Concordance:
    """With nothing typed, look up the selected token, or else the most frequent."""
    if focus:
        tokenizer, sentence = dataset.tokenizer, focus.sentence
        if spans := tokenizer.spans(sentence):
            token = tokenizer.tokenize(sentence)[token_at(spans, focus.position)]
        else:
            token = next((token for token in dataset.token_counts if token.strip(" ▁\n")), "")
        typed = phrase_for(dataset, token) if token else ""
    return concordance(dataset, typed, progress=progress)


class _Lines(Canvas):
    """The phrase in a column down the middle, with its sentence on either side."""

    def __init__(self) -> None:
        super().__init__("Concordance lines")
        self.hits: Sequence[Hit] = ()
        self.selected = ""

    def show_hits(self, hits: Sequence[Hit]) -> None:
        self.hits = hits
        self.setMinimumHeight(len(hits) * theme.current().px(21))
        self._enlarge()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._enlarge()

    def _enlarge(self) -> None:
        most = self.height() / max(self.minimumHeight(), 1)
        self.enlargement = next((e for e in theme.current().enlargements if e <= most), 1)

    def draw(self, painter: QPainter) -> None:
        look = theme.current()
        height, shown = look.px(21), self.visibleRegion().boundingRect()
        shown = self.exposed if look.printing or shown.isEmpty() else shown
        for index in range(
            shown.top() // height, min(shown.bottom() // height + 1, len(self.hits))
        ):
            hit, line = self.hits[index], QRectF(0, index * height, self.width(), height)
            if hit.sentence == self.selected and not look.printing:
                fill(painter, line, look.color("highlight"))
            self._draw_hit(painter, hit, line.adjusted(4, 0, -4, 0))
            source = " · ".join(filter(None, [hit.document, hit.label]))
            self.mark(line, f"{hit.sentence[:1000]}\n{source}\nClick to score it.", hit)

    def _draw_hit(self, painter: QPainter, hit: Hit, line: QRectF) -> None:
        middle = min(text_width(hit.match, bold=True) + theme.current().px(10), line.width() / 2)
        side = (line.width() - middle) / 2
        left = QRectF(line.left(), line.top(), side, line.height())
        right = left.translated(side + middle, 0)
        metrics = QFontMetricsF(theme.current().font())
        before = metrics.elidedText(
            hit.before[-_CONTEXT:].strip(), Qt.TextElideMode.ElideLeft, side
        )
        after = hit.after[:_CONTEXT].strip()
        mirrored = is_right_to_left(hit.sentence)
        direction = Qt.LayoutDirection.RightToLeft if mirrored else Qt.LayoutDirection.LeftToRight
        painter.setLayoutDirection(direction)
        write(painter, left, after if mirrored else before, RIGHT)
        write(painter, line.adjusted(side, 0, -side, 0), hit.match, CENTRE, "accent", bold=True)
        write(painter, right, before if mirrored else after, LEFT)


class ConcordancePanel(Panel):
    def build(self) -> None:
        self._found: Concordance | None = None
        self.phrase = QLineEdit(placeholderText="selected token", clearButtonEnabled=True)
        self.phrase.setToolTip(tooltip("A word or a phrase. Empty, it follows the selected token."))
        self.option("phrase", self.phrase, "find")
        self.order = self.choice("order", _ORDERS, "sort")
        self.lines, self.nothing = _Lines(), Label(role="hint", wrap=True)
        self.nothing.setAlignment(CENTRE)
        self.lines.clicked.connect(self._open)
        self._area = scrolling(self.lines)
        self.body.addWidget(self.nothing, 1)
        self.body.addWidget(self._area, 1)
        self._sorted_by = ""

    def refresh(self) -> None:
        if self.needs_text("Each place where a word occurs"):
            return
        typed, focus = self.phrase.text().strip(), self.selection.focus
        self.ask(_search, self.workspace.dataset, typed, None if typed else focus, then=self._show)
        if self._found and self._sorted_by != self.order.currentData():
            self._show(self._found)
        self.phrase.setMinimumWidth(theme.current().px(170))
        self.lines.selected = focus.sentence
        self.lines.update()

    def records(self) -> Iterator[Record]:
        for hit in self.lines.hits:
            yield {
                "before": hit.before,
                "match": hit.match,
                "after": hit.after,
                "document": hit.document,
                "label": hit.label or "",
            }

    def _open(self, hit: Hit) -> None:
        self.selection.select_sentence(hit.sentence, hit.start)

    def _show(self, found: Concordance) -> None:
        if self._found and found.tokens != self._found.tokens:
            self._area.verticalScrollBar().setValue(0)
        self._found, self._sorted_by = found, self.order.currentData()
        self.lines.show_hits(sorted(found.hits, key=_SORT_KEYS[self._sorted_by]))
        self._area.setVisible(bool(found.hits))
        absent = f"“{' '.join(found.tokens)}” does not occur in the training text."
        self.nothing.say("" if found.hits else absent)
        first = f"first {len(found.hits)} of " if found.total > len(found.hits) else ""
        self.set_subtitle(f"{first}{found.total:,} in training")
