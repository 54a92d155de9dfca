"""Spelling a text one way where it can be typed in several, and finding one's way back."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from lmstudio.text.characters import pattern
from lmstudio.text.vocabulary import END, START

_ASCII_SPACE = re.compile(r"[ \t\r\n\f\v]+")
#: Soft hyphens, word joiners and direction marks: they would make look-alike words differ.
_INVISIBLE = re.compile("[\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
#: Thai, Khmer and others mark the gap between two words with it.
_ZERO_WIDTH_SPACE = "\u200b"
_OPENING_MARKERS = rf"\A\s*(?:{START}\s*)+"
_EDGE_MARKERS = re.compile(rf"{_OPENING_MARKERS}|{END}(?:\s*{END}){{0,20}}\Z")


def normalise(sentence: str) -> str:
    """Composed accents, single spaces, and no boundary markers at the edges."""
    if not sentence.isascii():
        sentence = without_invisibles(sentence)
    sentence = sentence.strip()
    if "  " in sentence or not sentence.isprintable():
        sentence = _ASCII_SPACE.sub(" ", sentence)
    if sentence.startswith(START) or sentence.endswith(END):
        sentence = _EDGE_MARKERS.sub("", sentence).strip()
    return sentence


def are_normal(sentences: Sequence[str]) -> bool:
    """A quick look at many sentences. If it passes, `normalise` would change none of them."""
    # With a space between them, a space at the edge of a sentence shows as two in a row.
    text = " ".join(["", *sentences, ""])
    if not text.isascii():
        return False
    codes = np.frombuffer(text.encode(), np.uint8)
    is_space = codes == ord(" ")
    has_marker = ((codes[:-1] == ord("s")) & (codes[1:] == ord(">"))).any()
    return not (codes.min() < ord(" ") or (is_space[:-1] & is_space[1:]).any() or has_marker)


def normalise_running(text: str) -> str:
    """Composed accents, and one kind of line end. All else stays as it stands."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else _composed(text)


def without_invisibles(text: str) -> str:
    return _composed(_INVISIBLE.sub("", text).replace(_ZERO_WIDTH_SPACE, " "))


def _composed(text: str) -> str:
    """Sorting a stack of accents takes quadratic time, so an endless word goes in pieces."""
    if len(text) < 2000 or unicodedata.is_normalized("NFC", text):
        return unicodedata.normalize("NFC", text)
    return re.sub(r"\S{1,2000}", lambda word: unicodedata.normalize("NFC", word[0]), text)


def is_blank(sentence: str) -> bool:
    """Whether normalising would leave nothing."""
    if sentence[:1].isalnum():
        return False
    return not normalise(sentence)


def origins(normalised: str, text: str) -> list[tuple[int, int]]:
    """For each character of `normalised`, the characters of `text` that it came from."""
    markers = re.match(_OPENING_MARKERS, text)
    first = markers.end() if markers and not normalised.lstrip().startswith(START) else 0
    candidates = _composed_characters(text, first)
    found = []
    for wanted in normalised:
        # Normalising only drops and respells, so what is left comes in the same order.
        matching = (span for character, span in candidates if _is_alike(character, wanted))
        found.append(next(matching, (len(text), len(text))))
    return found


def _is_alike(typed: str, normalised: str) -> bool:
    return typed == normalised or (normalised in " \n" and typed in "\t\r\n\f\v\u200b")


def _composed_characters(text: str, first: int) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each character once accents are composed, with its place in the text."""
    clusters = pattern(rf"\p{{Regional_Indicator}}|\X(?:{_INVISIBLE.pattern}+\p{{M}}+)*")
    for cluster in clusters.finditer(text, first):
        typed = cluster[0]
        composed = normalise_running(typed if len(typed) == 1 else _INVISIBLE.sub("", typed))
        for place, character in enumerate(composed, cluster.start()):
            yield character, (place, place + 1) if composed == typed else cluster.span()
