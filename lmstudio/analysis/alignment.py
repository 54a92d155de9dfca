"""Several models' scores for one sentence, lined up by character whatever their tokens are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.score import ScoredPage, SentenceScore
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress

Span = tuple[int, int]


@dataclass(frozen=True)
class Segmentation:
    """One way of cutting a sentence into tokens, and the rows that cut it that way."""

    tokens: tuple[str, ...]
    #: The characters of each token.
    spans: list[Span]
    #: The columns of each token, from the first to one past the last.
    columns: list[Span]
    rows: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class AlignedSentence:
    text: str
    #: A column ends wherever any model's token does. The space before a word goes with the word.
    width: int
    segmentations: tuple[Segmentation, ...]
    scores: tuple[SentenceScore, ...]

    def segmentation_of(self, row: int) -> Segmentation:
        return next(one for one in self.segmentations if row in one.rows)


def align(
    rows: Sequence[tuple[Model, str | None]], page: ScoredPage, progress: Progress = SILENT
) -> list[AlignedSentence]:
    """Score the sentences of one text under each model and label."""
    scored = [
        page.scores(model, label, progress.part(index / len(rows), (index + 1) / len(rows)))
        for index, (model, label) in enumerate(rows)
    ]
    models = [model for model, _ in rows]
    return [
        _aligned(text, models, scores)
        for text, scores in zip(page.texts, zip(*scored, strict=True), strict=True)
    ]


def _aligned(
    text: str, models: Sequence[Model], scores: tuple[SentenceScore, ...]
) -> AlignedSentence:
    rows_by_tokens: dict[tuple[str, ...], list[int]] = {}
    for row, scored in enumerate(scores):
        rows_by_tokens.setdefault(scored.tokens, []).append(row)
    spans = [Focus(text).spans(models[rows[0]]) for rows in rows_by_tokens.values()]
    ends = [_ends(each) for each in spans]
    column_after = {end: number for number, end in enumerate(sorted(set().union(*ends)), 1)}
    segmentations = []
    for (tokens, rows), own_spans, own_ends in zip(
        rows_by_tokens.items(), spans, ends, strict=True
    ):
        edges = [0, *(column_after[end] for end in own_ends)]
        segmentations.append(Segmentation(tokens, own_spans, list(pairwise(edges)), tuple(rows)))
    return AlignedSentence(text, len(column_after), tuple(segmentations), scores)


def _ends(spans: Sequence[Span]) -> list[tuple[int, int]]:
    """Where each token ends. A number tells apart tokens that end at the same character."""
    seen = Counter[int]()
    ends = []
    for _, end in spans:
        ends.append((end, seen[end]))
        seen[end] += 1
    return ends
