"""Where the columns of the per-word grid go: their widths, and how they wrap into bands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from lmstudio.analysis.alignment import AlignedSentence


@dataclass(frozen=True)
class GridLine:
    """One line's worth of a sentence's columns."""

    sentence: int
    first: int
    #: The left edge of each column from `first` on, and the right edge of the last.
    edges: list[float]

    def extent(self, columns: tuple[int, int]) -> tuple[float, float] | None:
        """The left and right of as much of a token as lies in this band."""
        start, end = max(columns[0] - self.first, 0), columns[1] - self.first
        end = min(end, len(self.edges) - 1)
        return (self.edges[start], self.edges[end]) if start < end else None


def column_widths(sentence: AlignedSentence, needed: Callable[[str], float]) -> list[float]:
    """Wide enough that every token of every segmentation has the room it needs."""
    widths = [0.0] * sentence.width
    tokens = (zip(r.tokens, r.columns, strict=True) for r in sentence.segmentations)
    narrowest_first = sorted((t for each in tokens for t in each), key=lambda t: t[1][1] - t[1][0])
    for token, (start, end) in narrowest_first:
        if (missing := needed(token) - sum(widths[start:end])) > 0:
            widths[start:end] = [width + missing / (end - start) for width in widths[start:end]]
    return widths


def wrap(
    number: int, sentence: AlignedSentence, widths: Sequence[float], room: float, growth: float = 1
) -> list[GridLine]:
    """Break where every row's token ends, if possible. Columns may grow to fill the room."""
    clean = set(range(len(widths) + 1))
    for segmentation in sentence.segmentations:
        inside = (range(start + 1, end) for start, end in segmentation.columns)
        clean.difference_update(*inside)
    bands, first = [], 0
    while first < len(widths):
        end, used = first + 1, widths[first]
        while end < len(widths) and used + widths[end] <= room + 0.01:
            end, used = end + 1, used + widths[end]
        end = next((edge for edge in range(end, first, -1) if edge in clean), end)
        scale = min(room / sum(widths[first:end]), growth)
        edges = list(accumulate((width * scale for width in widths[first:end]), initial=0.0))
        bands.append(GridLine(number, first, edges))
        first = end
    return bands
