"""Cutting running text into stretches that are short enough to show.

A model reads straight across them. They are what a view lists and what an interval resamples.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from lmstudio.text.prose import sentences_in

#: A longer line is cut between its sentences.
_LONGEST_LINE = 300
#: A line, with any blank lines before and after it.
_LINE = re.compile(r"\s*+[^\r\n]*+(?:[^\S\r\n]*+[\r\n])*+")
#: A long sentence is cut at a space. Only text with no spaces at all is cut anywhere else.
_AT_A_SPACE = re.compile(r".{1,600}\Z|.{1,400} (?=\S)|.{1,2000}?\s++|.{1,2000}", re.DOTALL)
_PIECE = re.compile(r".{1,16000}\Z|.{1,16000} (?=\S)|.{1,16000}", re.DOTALL)


def stretches_of(text: str) -> Iterator[str]:
    """Pieces that join up to the text again: a line each, or a sentence of a long line."""
    for found in _LINE.finditer(text):
        line = found[0]
        if len(line) > _LONGEST_LINE:
            for sentence in _spaced_sentences(line):
                yield from _AT_A_SPACE.findall(sentence)
        elif line:
            yield line


def _spaced_sentences(line: str) -> Iterator[str]:
    """A cut where there is no space could fall inside a token, so those sentences stay together."""
    for piece in _PIECE.finditer(line):
        together = ""
        for sentence in sentences_in(piece[0]):
            together += sentence
            if together[-1:].isspace():
                yield together
                together = ""
        if together:
            yield together


def on_one_line(text: str) -> str:
    """The text with a sign in place of each line end, and every character in its place."""
    return text.replace("\n", "↵")
