"""From a document's text to its sentences."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from lmstudio.text.characters import WIDE, is_wide, pattern
from lmstudio.text.corpus import Document
from lmstudio.text.normalising import is_blank
from lmstudio.text.prose import ends_in_stop, sentences_in
from lmstudio.text.stretches import stretches_of
from lmstudio.text.vocabulary import START

#: One C call holds the interpreter lock throughout, so long texts go through in pieces this long.
PIECE = 65_536
#: A longer line is a whole text, and no sentence. It is cut at its stops, or else at spaces.
_LONGEST_LINE = 1_000_000
#: Lines wider than this many columns were not wrapped by anyone.
_WIDEST_WRAP = 160
#: Documents of one line and about this length, such as messages, are best left whole.
_LONGEST_MESSAGE = 300

_BLANKS = " \t\f\v"
_LIST_ITEM = re.compile(r"(?:[-*+•]|#{1,6}|\d{1,2}[.)])\s+(\S)")


def split_sentences(text: str, layout: str, language: str = "") -> Iterator[str]:
    """The sentences of `text` as they stand, none of them blank.

    `layout` is "lines" or "prose". With "none" they are the stretches of a running text.
    """
    if layout == "none":
        return stretches_of("" if text.isspace() else text)
    if layout == "lines" and len(text) <= _LONGEST_LINE and "\n" not in text and "\r" not in text:
        # A table has a document in each row, which the rest would take several times as long over.
        line = text.strip(_BLANKS)
        return iter(() if is_blank(line) else (line,))
    pieces = _line_pieces(text)
    sentences: Iterator[str] = itertools.chain.from_iterable(
        map(_cut_short, pieces) if len(text) > _LONGEST_LINE else pieces
    )
    if layout == "prose":
        if "\n" in text and _is_wrapped(_sample_lines(text), known_prose=True):
            sentences = _unwrapped_sentences(sentences, language)
        else:
            sentences = (one for line in sentences for one in sentences_in(line, language))
    stripped = map(str.strip, sentences, itertools.repeat(_BLANKS))
    return itertools.filterfalse(is_blank, stripped)


def _cut_short(lines: list[str]) -> Iterable[str]:
    if max(map(len, lines)) <= _LONGEST_LINE:
        return lines
    cut = (stretches_of(line) if len(line) > _LONGEST_LINE else (line,) for line in lines)
    return (sentence for sentences in cut for sentence in sentences)


def lines_of(text: str) -> Iterator[str]:
    """Each line without its end, which may be that of any system."""
    return itertools.chain.from_iterable(_line_pieces(text))


def _line_pieces(text: str) -> Iterator[list[str]]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + PIECE) + 1 or len(text)
        piece = text[start:end]
        if "\r" in piece:
            piece = piece.replace("\r\n", "\n").replace("\r", "\n")
        yield piece.removesuffix("\n").split("\n")
        start = end


def guess_layout(documents: Sequence[Document]) -> str:
    """Whether the text looks like "prose" or a sentence on each of its "lines"."""
    texts = [document.text for document in documents[:: len(documents) // 20 + 1]]
    if any(len(text) > _LONGEST_LINE and "\n" not in text[:_LONGEST_LINE] for text in texts):
        return "prose"
    size = sum(map(len, texts))
    are_messages = len(texts) > 1 and size < _LONGEST_MESSAGE * len(texts)
    if are_messages and not any("\n" in text for text in texts):
        return "lines"
    prose = sum(len(text) for text in texts if _is_prose(_sample_lines(text)))
    # Splitting as prose does little harm to a list of sentences; the reverse does much.
    return "prose" if prose > size / 4 else "lines"


def _sample_lines(text: str, window: int = 6000) -> list[str]:
    """Stripped lines from the start, the middle and the end of the text."""
    if len(text) <= 3 * window:
        return [line.strip() for line in lines_of(text)]
    lines = []
    for start in (0, len(text) // 2, len(text) - window):
        found = list(lines_of(text[start : start + window]))
        lines += [*(found[1:-1] or found), ""]
    return [line.strip() for line in lines]


def _is_list_item(line: str) -> bool:
    found = _LIST_ITEM.match(line)
    return found is not None and not found[1].islower()


def _is_prose(lines: list[str]) -> bool:
    """Whether sentences run on across lines, or lines often hold several."""
    if any(line.startswith(START) for line in lines[:3]):
        return False
    if _is_wrapped(lines):
        return True
    size = sum(map(len, lines))
    counts = [(line, len(list(sentences_in(line)))) for line in lines]
    several = sum(len(line) for line, count in counts if count > 1)
    punctuated = sum(len(line) for line, count in counts if count > 3 or ends_in_stop(line))
    return several > 0.1 * size and punctuated > 0.3 * size


def _columns(line: str) -> int:
    return len(line) if line.isascii() else len(line) + len(pattern(WIDE).findall(line))


def _is_wrapped(lines: list[str], known_prose: bool = False) -> bool:
    """Whether line ends fall inside sentences, as in hard-wrapped paragraphs and in verse."""
    widths = sorted(_columns(line) for line in lines if line)
    if not widths or (width := widths[len(widths) * 19 // 20]) > _WIDEST_WRAP:
        return False
    stopped = sum(ends_in_stop(line) or next(sentences_in(line)) != line for line in lines)
    if stopped < len(widths) / 12:
        return False
    # In a list of lower-case sentences, a small letter at the start of a line proves nothing.
    capitalised = known_prose or sum(line[:1].isupper() for line in lines) >= stopped / 4

    pairs = [
        (line, following) for line, following in itertools.pairwise(lines) if line and following
    ]
    # Where nearly every line ends a sentence, the longest one is not full, but merely long.
    may_be_full = width >= 30 and sum(ends_in_stop(line) for line, _ in pairs) < 0.75 * len(pairs)

    def runs_on(line: str, following: str) -> bool:
        next_word = min(len(following.split()[0]), 15)
        is_full = may_be_full and _columns(line) + 1 + next_word > 0.9 * width
        return is_full or line[-1] in ",;:،，" or (capitalised and following[0].islower())

    open_ended = [
        runs_on(line, following)
        for line, following in pairs
        if not ends_in_stop(line) and not _is_list_item(following)
    ]
    return sum(open_ended) > max(0.6 * len(open_ended), 0 if known_prose else 0.1 * len(widths))


def _unwrapped_sentences(lines: Iterator[str], language: str) -> Iterator[str]:
    """The sentences of paragraphs that end at an empty line, a heading or a list item."""
    paragraph = ""
    for line in map(str.strip, lines):
        if not line or paragraph.startswith("#") or _is_list_item(line):
            yield from sentences_in(paragraph, language)
            paragraph = ""
        unspaced = is_wide(line[:1]) and is_wide(paragraph[-1:])
        paragraph += line if unspaced or not paragraph else " " + line
        if len(paragraph) > PIECE // 4:
            # The last sentence may be unfinished, and waits for more unless it is all there is.
            *finished, paragraph = sentences_in(paragraph, language)
            yield from finished
            if not finished:
                yield paragraph
                paragraph = ""
    yield from sentences_in(paragraph, language)
