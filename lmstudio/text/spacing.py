"""Where spaces go when word tokens are put back into a line.

Word tokens do not record spacing, and it differs by language and by habit: „so“, « so », "so ."
So the training text decides. A gap is spaced as the most similar gaps there were, and where there
were none, by what Unicode says of the two characters.
"""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache

from lmstudio.text.characters import QUOTATION_MARK, UNSPACED_LETTER, is_wide, pattern

_WORD, _UNSPACED = "word", "unspaced letter"
#: How many tokens before a gap are compared, at most.
_LONGEST_MATCH = 6


class Spacing:
    def __init__(self, lines: Iterable[tuple[Sequence[str], Sequence[bool]]] = ()) -> None:
        """Each line is its tokens, and whether a space follows each but the last."""
        #: For each description of a gap: the times it was spaced, less the times it was not.
        self._votes = Counter[Hashable]()
        for tokens, spaces in lines:
            for (descriptions, _), is_spaced in zip(_gaps(tokens), spaces, strict=True):
                for description in descriptions:
                    self._votes[description] += 1 if is_spaced else -1

    def spaces(self, tokens: Sequence[str]) -> Iterator[bool]:
        """Whether a space goes after each token but the last."""
        for descriptions, usual in _gaps(tokens):
            votes = (self._votes[description] for description in descriptions)
            yield next((vote > 0 for vote in votes if vote), usual)


def _gaps(tokens: Sequence[str]) -> Iterator[tuple[list[Hashable], bool]]:
    """For each gap: descriptions of it, the most exact first, and whether it is usually spaced."""
    unclosed: set[str] = set()
    before, before_opens = "", False
    for index, token in enumerate(tokens):
        sort = _sort_of(token)
        opens = token not in unclosed and _may_open(sort)
        if index and (before, sort) == (_WORD, _WORD):
            yield [], True
        elif index:
            starts = range(max(index - _LONGEST_MATCH, 0), index)
            exact: list[Hashable] = [(*tokens[start : index + 1], opens) for start in starts]
            # A sign is described by itself and by whether it opens, a word only as a word.
            yield (
                [*exact, (before, before_opens, sort, opens)],
                _is_usually_spaced(before, before_opens, sort, opens),
            )
        if sort in ('"', "'"):
            unclosed ^= {token}
        before, before_opens = sort, opens


@lru_cache(maxsize=50_000)
def _sort_of(token: str) -> str:
    if pattern(UNSPACED_LETTER).match(token):
        return _UNSPACED
    return _WORD if token[0].isalnum() or token[0] == "<" != token else token


def _may_open(sort: str) -> bool:
    return sort in ('"', "'", "¿", "¡") or unicodedata.category(sort[0]) in ("Ps", "Pi", "Sc")


def _is_usually_spaced(before: str, before_opens: bool, after: str, after_opens: bool) -> bool:
    if before_opens or _UNSPACED in (before, after) or is_wide(before) or is_wide(after):
        return False
    closing = rf"[\p{{Terminal_Punctuation}}\p{{Pe}}{QUOTATION_MARK}%…]"
    return after_opens or not pattern(closing).match(after)
