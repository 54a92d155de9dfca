"""How an ARPA file spells zero, and tokens that it cannot hold as they are.

A character that would break the format is written as its code point: a space is `<U+0020>`, and
an ordinary word spelled `<s>` is `<U+003C>s>`. Every other token is written unchanged.
"""

import re

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.text.vocabulary import END, START, UNKNOWN, UNKNOWN_SPELLINGS, Vocabulary

#: The log10 that stands for a probability of 0.
LOG_ZERO = -99.0

_UNWRITABLE = re.compile(r"[\x00-\x20]|<(?=U\+00[0-9A-F]{2}>)")
_ESCAPED = re.compile(r"<U\+00([01][0-9A-F]|20|3C)>")


def escape(word: str) -> str:
    if word in (START, END):
        return "<U+003C>" + word[1:]
    return _UNWRITABLE.sub(lambda found: f"<U+{ord(found[0]):04X}>", word)


def unescape(written: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), written)


def vocabulary_of(written: list[str]) -> tuple[Vocabulary, Ints]:
    """The vocabulary, and the id of each word as it is written."""
    present = set(written)
    unknown = UNKNOWN if UNKNOWN in present else min(UNKNOWN_SPELLINGS & present, default="")
    # Some toolkits write every word in capitals, the boundaries too.
    start, end = (mark if mark in present else mark.upper() for mark in (START, END))
    words = {word: unescape(word) for word in written if word not in (unknown, start, end)}
    vocabulary = Vocabulary(words.values(), unknown=bool(unknown))
    ids: dict[str, int | None] = {word: number for number, word in enumerate(words)}
    ids |= {unknown: vocabulary.unknown, start: vocabulary.start, end: vocabulary.end}
    return vocabulary, np.array([ids[word] for word in written], np.int32)
