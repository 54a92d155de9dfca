"""Classes of characters in every script, from Unicode's own data.

The names are those of the standard's annexes on line breaks (UAX 14) and on words and sentences
(UAX 29). The `regex` library knows them, and is imported when one is first needed.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

#: Letters of the scripts that put no space between words: Chinese, Japanese, Thai and others.
UNSPACED_LETTER = r"[\p{Han}\p{Hiragana}\p{Word_Break=Katakana}\p{Line_Break=Complex_Context}]"
#: Characters as wide as two letters. No space stands beside them, even at the end of a sentence.
WIDE = r"[[\p{East_Asian_Width=W}\p{East_Asian_Width=F}]--[\p{Hangul}\p{Emoji}\p{Z}]]"
#: What can end a sentence. Burmese ၊ is listed as a stop, but is used as a comma is.
STOP = r"[[\p{Sentence_Break=STerm}\p{Sentence_Break=ATerm}…]--[၊]]"
QUOTATION_MARK = r"\p{Quotation_Mark}"


@cache
def pattern(source: str) -> regex.Pattern[str]:
    import regex

    return regex.compile(source, regex.V1)


@cache
def members(character_class: str) -> str:
    """The characters of a small class, for `str.strip` and its like."""
    import numpy as np

    everything = np.arange(0x20000, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return "".join(pattern(character_class).findall(everything))


def is_wide(character: str) -> bool:
    return not character.isascii() and bool(pattern(WIDE).match(character))
