"""What counts as a word, in any script, and how words are put back into a line."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from lmstudio.text.prose import UNSPACED

if TYPE_CHECKING:
    import regex

#: Scripts written without spaces. Finding their words takes a dictionary, so each character
#: is a token.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
#: Marks are the vowels of Hindi and Arabic. The two joiners shape letters inside a word.
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{_UNSPACED}]"
_WORD = rf"""
    (?i:<unk>) | </?s>
  | (?i:mrs?|ms|dr|prof)\.(?![\p{{L}}.])                          # Mr.
  | (?:[\p{{Lu}}\p{{Ll}}]\.){{2,}}                                # U.S.
  | {_LETTER}+ (?: (?:['\-‐‑_&] | (?<=\d)[.,:٫٬](?=\d)) {_LETTER}+ )*   # isn't, e-post, 3.50
  | \.{{2,}} | -{{2,}}
  | \X                                                            # one sign, or one emoji
"""


@cache
def _pattern() -> regex.Pattern[str]:
    import regex

    return regex.compile(_WORD, regex.VERBOSE | regex.V1)


def split_words(run: str) -> list[str]:
    """The words and signs in a run of text between spaces."""
    # Most runs are one plain word. No script without spaces comes before Thai.
    is_word = run.isalpha() and (run.isascii() or max(run) < "\u0e00")
    return [run] if is_word else _pattern().findall(run, concurrent=False)


def join_words(tokens: Sequence[str]) -> str:
    """The tokens with spaces where a writer puts them, and wherever two would fuse without."""
    runs: list[list[str]] = []
    in_quotes = after_opener = False
    for token in tokens:
        in_quotes ^= token == '"'
        opens = in_quotes if token == '"' else _opens(token)
        if runs and (after_opener or _clings(runs[-1][-1], token, opens)):
            # Only the last few tokens can fuse with a new one.
            tail = [*runs[-1][-6:], token]
            if split_words("".join(tail)) == tail:
                runs[-1].append(token)
                after_opener = opens
                continue
        runs.append([token])
        after_opener = opens
    return " ".join("".join(run) for run in runs)


def _opens(token: str) -> bool:
    return token in ("¿", "¡") or unicodedata.category(token[0]) in ("Ps", "Pi", "Sc")


def _clings(previous: str, token: str, opens: bool) -> bool:
    """Whether `token` is written straight after `previous`."""
    if UNSPACED.match(token) or UNSPACED.match(previous):
        return True
    closes = token[0] in '.,;:!?%…"।॥،؛؟۔' or unicodedata.category(token[0]) in ("Pe", "Pf")
    return closes and not opens


def is_right_to_left(text: str) -> bool:
    """Whether most letters near the start are of a script like Arabic or Hebrew."""
    classes = [unicodedata.bidirectional(character) for character in text[:200]]
    return classes.count("R") + classes.count("AL") > classes.count("L")
