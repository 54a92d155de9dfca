"""The contexts in which a user's model is tried, chosen to be where smoothers go wrong."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from lmstudio.text.dataset import Dataset

Ids = tuple[int, ...]
#: How far from 1 a sum may be. Rounding in 32 bits stays well inside it.
SUM_TOLERANCE = 1e-6
_LONGEST = 12


def trial_contexts(dataset: Dataset, order: int | None, answers: int) -> list[Ids]:
    """As many as come to about this many probabilities. A model sees each one differently."""
    seen: set[Ids] = set()

    def is_new(context: Ids) -> bool:
        visible = (dataset.vocabulary.start, *context)
        if order is not None:
            visible = visible[max(len(visible) - order + 1, 0) :]
        was_seen = visible in seen
        seen.add(visible)
        return not was_seen

    wanted = min(max(answers // len(dataset.vocabulary), 8), answers // 100)
    return list(islice(filter(is_new, _contexts(dataset)), wanted))


def _contexts(dataset: Dataset) -> Iterator[Ids]:
    vocabulary = dataset.vocabulary
    first = tuple(dataset.train.sentence(0)[:-1][:_LONGEST].tolist())
    common, rare, new = 0, max(len(vocabulary.words) - 1, 0), vocabulary.new_word
    yield from ((), first[:1], first[:2], first)
    # Contexts that were never seen, or only in part.
    yield from ((*first, new), (new, common), (common, rare), (rare, rare, common, common))
    for index in range(500):
        for text in (dataset.train, dataset.valid):
            if index < len(text):
                ids = text.sentence(index)[:-1][:_LONGEST].tolist()
                yield from (tuple(ids[:end]) for end in range(1, len(ids) + 1))


def in_words(words: tuple[str, ...]) -> str:
    """A context, to follow the word "after"."""
    shown = words if len(words) <= _LONGEST + 1 else ("…", *words[-_LONGEST:])
    return f"“{' '.join(shown)}”".replace("\n", "\\n") if words else "the empty context"
