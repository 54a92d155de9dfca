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
            pieces = [piece for s in _spaced_sentences(line) for piece in _AT_A_SPACE.findall(s)]
            yield from _with_spaces_in_front(pieces)
        elif line:
            yield line


def _with_spaces_in_front(pieces: list[str]) -> list[str]:
    """A pretrained model's token holds the space before its word, so no cut may part the two."""
    for index in range(1, len(pieces)):
        if pieces[index - 1].endswith(" ") and pieces[index - 1] != " ":
            pieces[index - 1], pieces[index] = pieces[index - 1][:-1], " " + pieces[index]
    return pieces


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
