"""From a document's text to normalised sentences."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence

from lmstudio.text.corpus import Document

_ASCII_SPACE = re.compile(r"[ \t\r\n\f\v]+")


def normalise(sentence: str) -> str:
    """Composed accents, single spaces, and no boundary markers at the edges."""
    sentence = _ASCII_SPACE.sub(" ", unicodedata.normalize("NFC", sentence)).strip(" ")
    return sentence.removeprefix("<s>").removesuffix("</s>").strip(" ")


def guess_layout(documents: Sequence[Document]) -> str:
    """Whether the text looks like "prose" or a sentence on each of its "lines"."""
    return "prose" if re.search(r"[a-z]\. [A-Z]", documents[0].text[:20000]) else "lines"


def split_sentences(text: str, layout: str) -> Iterator[str]:
    """The normalised sentences of `text`, none of them empty."""
    pattern = r"\n" if layout == "lines" else r"\n\s*\n|(?<=[a-z]{3}[.?!])\s+"
    return filter(None, map(normalise, re.split(pattern, text)))
