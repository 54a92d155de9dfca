"""The pieces of a line that may be no text, such as an id, a time or a speaker's name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Piece:
    #: What they are called in a message, in the plural.
    title: str
    #: For a piece at the edge of a line, the group that matches is its value as a label.
    expression: str
    is_at_edge: bool = True
    #: Every line has a first and a last word, so that one is there proves nothing.
    is_telling: bool = True

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.expression)


_DATE = r"\d{1,4}[./-]\d{1,2}[./-]\d{1,4}"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,6})?(?:\s?[AaPp]\.?[Mm]\b\.?|Z|[+-]\d\d:?\d\d)?"
_TIME = rf"(?:{_DATE}(?:,?\s|T))?{_CLOCK}|{_DATE}"
#: A caption has a time at which it starts, and often one at which it ends.
_TIMES = rf"({_TIME})(?: ?(?:,|-->|[-–]) ?{_CLOCK})?"
#: One word with a digit in it.
_ID = r"(?=[\w.:/#-]{0,80}\d)[A-Za-z0-9#][\w.:/#-]{0,80}?"
_GAP = r"(?:\s+[-–|:]\s+|\s+|$)"

#: In the order in which they are looked for.
PIECES = {
    "time": Piece("times", rf"^[\s\u200e]*[\[(]?{_TIMES}(?:[\])]?{_GAP}|[\])])"),
    "prefix": Piece(
        "prefixes",
        r"^\s*(?:__label__(\S+)(?:\s+__label__\S+)*"  # __label__soup
        r"|<(?!/?s>|unk>)([^<>\s/]{1,40})>(?=\s)"  # <anna>
        r"|([^\s|][^\t|]{0,40}?)(?: ?\|{1,3}(?=\s)|\t)"  # 3 |||
        r"|([^\s:：\[(][^\s:：]{0,25}(?: [^\s:：]{1,25}){0,3})(?::(?=\s)|：))\s*",  # Anna Berg:
    ),
    "id": Piece("ids", rf"^\s*[\[(]?({_ID})[\]).:]?{_GAP}"),
    "end-id": Piece("closing ids", rf"(?:\s[\[(]({_ID})[\])]|\t({_ID}))\s*$"),
    "first": Piece("first words", r"^\s*(\S+)\s*", is_telling=False),
    "last": Piece("last words", r"(?<!\S)(\S+)\s*$", is_telling=False),
    "tree": Piece("tree brackets", r"\([^\s()]{0,30} ?(?=\()|\([^\s()]{1,30} |\)", False),
    "tag": Piece("tags", r"(?<=\S)[/_|](?:[^\s/_|]{1,12})(?!\S)", False),
    "markup": Piece("markup tags", r"<(?!/?s>|(?i:unk)>)/?[^\s<>][^<>]{0,300}>", False),
    "brackets": Piece("remarks in brackets", r"\[[^\[\]]{1,80}\]", False, is_telling=False),
}


@dataclass(frozen=True)
class Found:
    """Where a piece at the edge of a line lies."""

    name: str
    start: int
    end: int
    value: str


def at_edges(line: str, names: Iterable[str]) -> tuple[list[Found], int, int]:
    """These pieces in whatever order the line has them, and the start and end of the rest."""
    wanted = [name for name in names if PIECES[name].is_at_edge]
    found, start, end = list[Found](), 0, len(line)
    while True:
        rest = line[start:end]
        for name in wanted:
            if match := _search(name, rest):
                break
        else:
            return found, start, end
        value = match.group(match.lastindex or 0)
        found.append(Found(name, start + match.start(), start + match.end(), value))
        wanted.remove(name)
        if match.start() == 0:
            start += match.end()
        else:
            end = start + match.start()


def _search(name: str, line: str) -> re.Match[str] | None:
    piece = PIECES[name]
    if piece.expression.startswith("^"):
        return piece.pattern.match(line)
    return piece.pattern.search(line, max(len(line) - 200, 0))


def without_pieces(line: str, names: list[str], label_piece: str = "none") -> tuple[str, str]:
    """The text of a line, and the value of its piece called `label_piece` if it has one."""
    found, start, end = at_edges(line, names)
    text = line[start:end]
    for name in names:
        if not PIECES[name].is_at_edge:
            text = PIECES[name].pattern.sub(" ", text)
    if "markup" in names:
        import html

        text = html.unescape(text)
    return text, next((each.value for each in found if each.name == label_piece), "")


def cut_into_pieces(line: str, chosen: Iterable[str] = ()) -> list[tuple[str, str]]:
    """The whole line in stretches, each with the name of the piece that it is, or with none."""
    chosen = list(chosen)
    edges, start, end = at_edges(
        line, [n for n, p in PIECES.items() if p.is_telling or n in chosen]
    )
    spans = [(each.start, each.end, each.name) for each in edges]
    rest = line[start:end]
    for name, piece in PIECES.items():
        if not piece.is_at_edge and (name in chosen or name != "tree" or is_tree(rest)):
            matches = piece.pattern.finditer(rest)
            spans += ((start + match.start(), start + match.end(), name) for match in matches)
    for name in ("first", "last"):
        if name not in chosen and (match := _search(name, rest)):
            spans.append((start + match.start(), start + match.end(), name))
    # Where two overlap, the one that was found first holds.
    names = [""] * len(line)
    for first, last, name in spans:
        if not any(names[first:last]):
            names[first:last] = [name] * (last - first)
    cuts = [at for at in range(len(line)) if at == 0 or names[at] != names[at - 1]]
    return [(line[a:b], names[a]) for a, b in zip(cuts, [*cuts[1:], len(line)], strict=False)]


def is_tree(line: str) -> bool:
    """Whether the line is a part of a parse tree, such as `(NP (DT the) (NN owl))`."""
    return line.lstrip().startswith("(") and line.count("(") >= max(len(line.split()) / 2, 1)
