"""What counts as a word, in any script."""

from __future__ import annotations

import unicodedata
from functools import cache
from typing import TYPE_CHECKING

from lmstudio.text.characters import UNSPACED_LETTER, pattern

if TYPE_CHECKING:
    import regex

#: A saved dataset keeps its tokens, so it keeps the edition of these rules that made them.
EDITION = 2
#: For each edition: the letters that are each a token, since finding their words takes a
#: dictionary; the marks that may stand inside a word; and those that may stand inside a number.
_CLASSES = {
    1: (
        r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]",
        r"['\-‐‑_&]",
        "[.,:٫٬]",
    ),
    2: (
        UNSPACED_LETTER,
        # Stops and colons are left out: typists drop the space after them too often.
        r"[[\p{Word_Break=MidLetter}\p{Word_Break=Single_Quote}\p{Word_Break=ExtendNumLet}"
        r"\p{Hyphen}&]--[\p{Terminal_Punctuation}\p{East_Asian_Width=W}\p{East_Asian_Width=F}]]",
        r"[[\p{Word_Break=MidNum}.:٫]--[;\p{Sm}\p{East_Asian_Width=W}\p{East_Asian_Width=F}]]",
    ),
}


@cache
def _word(edition: int) -> regex.Pattern[str]:
    unspaced, in_word, in_number = _CLASSES[edition]
    # Marks are the vowels of Hindi and Arabic. The two joiners shape letters inside a word.
    letter = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{unspaced}]"
    alternatives = [
        "(?i:<unk>)|</?s>",
        r"(?i:mrs?|ms|dr|prof)\.(?![\p{L}.])",  # Mr.
        r"(?:[\p{Lu}\p{Ll}]\.){2,}",  # U.S.
        rf"{letter}+(?:(?:{in_word}|(?<=\d){in_number}(?=\d)){letter}+)*",  # isn't, e-post, 3.50
        r"\.{2,}|-{2,}",
        r"\p{Regional_Indicator}{2}",  # a flag: \X would count back over all earlier ones
        r"\X",  # one sign, or one emoji
    ]
    return pattern("|".join(alternatives))


def split_words(run: str, edition: int = EDITION) -> list[str]:
    """The words and signs in a run of text between spaces."""
    # Most runs are one plain word. No script without spaces comes before Thai.
    is_word = run.isalpha() and (run.isascii() or max(run) < "\u0e00")
    return [run] if is_word else _word(edition).findall(run, concurrent=False)


def is_right_to_left(text: str) -> bool:
    """Whether most letters near the start are of a script like Arabic or Hebrew."""
    classes = [unicodedata.bidirectional(character) for character in text[:200]]
    return classes.count("R") + classes.count("AL") > classes.count("L")
