"""Noticing that a reading does not look like language, and offering the settings that mend it."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from lmstudio.errors import InputError
from lmstudio.text.corpus import Corpus
from lmstudio.text.pieces import PIECES, at_edges, is_tree, without_pieces
from lmstudio.text.reading_settings import ReadingSettings
from lmstudio.text.tokenizers import make_tokenizer

#: How many lines are looked at, and how much of each.
_LINES, _WIDTH = 300, 1000
#: Language has no id or time on this share of its lines.
_MOST_LINES = 0.7
#: No word has these signs inside it.
_CODE = re.compile(r"\S[:@|_=#]\w")
_FINAL_NUMBER = re.compile(r"[^\s\d] +-?\d+$")
#: How HTML spells a character, such as `&amp;`.
_ENTITY = re.compile(r"&(?:amp|quot|apos|lt|gt|nbsp|#\d+|#x[\dA-Fa-f]+);")
#: What programs, LaTeX and encoded mail have in their lines, and language has not.
_SYNTAX = re.compile(r'\\[A-Za-z]+[{\[]|[{}][,;]?\s*$|^\s*"\w+":|=[\dA-F]{2}=[\dA-F]{2}|\w=$|\);$')


@dataclass(frozen=True)
class Offer:
    """Other settings, and the words on the button that takes them."""

    title: str
    changes: Mapping[str, Any]

    @property
    def options(self) -> str:
        """The same on the command line."""
        values = {n: "/".join(v) if isinstance(v, tuple) else v for n, v in self.changes.items()}
        return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in values.items())


@dataclass(frozen=True)
class Advice:
    cause: str
    offers: tuple[Offer, ...] = ()

    @property
    def note(self) -> str:
        """The advice where there are no buttons."""
        return " ".join([self.cause, *(f"{each.title}: {each.options}." for each in self.offers)])


class Ambiguous(InputError):
    """A file can be read in several ways, and the user must choose."""

    def __init__(self, message: str, advice: Advice) -> None:
        super().__init__(message)
        self.advice = advice


def sample_lines(texts: Sequence[str]) -> list[str]:
    """Lines from all over the texts, none of them empty."""
    texts = texts[:: len(texts) // _LINES + 1]
    each, lines = max(_LINES // max(len(texts), 1) // 3, 1), []
    for text in texts:
        window = each * _WIDTH // 4 + _WIDTH
        starts = (0,) if len(text) < 3 * window else (0, len(text) // 3, 2 * len(text) // 3)
        for start in starts:
            found = text[start : start + 3 * window // len(starts)].split("\n")
            whole = found[1:] if start else found
            lines += [line[:_WIDTH] for line in whole if line.strip()][: 3 * each // len(starts)]
    return lines


def check_language(lines: list[str], name: str, settings: ReadingSettings) -> Advice | None:
    """Advice if nearly every line has a piece that is no word, or if there are few letters."""
    names = _recurring_pieces(lines, settings) if len(lines) > 1 else []
    rest = "".join(without_pieces(line, names)[0] for line in lines)
    signs = [unicodedata.category(sign)[0] for sign in "".join(rest[:6000].split())]
    if len(signs) > 100 and sum(kind in "LM" for kind in signs) < 0.4 * len(signs):
        return Advice(f"{name} does not look like language: it is mostly digits and signs.")
    if not names:
        if sum(bool(_SYNTAX.search(line)) for line in lines) > max(len(lines) / 5, 2):
            return Advice(f"{name} does not look like language: it has the signs of source code.")
        return None
    label = settings.label_piece
    for candidate in ("prefix", "first", "last"):
        if label == "none" and candidate in names:
            values = {without_pieces(line, names, candidate)[1] for line in lines} - {""}
            label = candidate if 1 < len(values) < 0.8 * len(lines) else label
    changes: dict[str, Any] = {}
    steps = []
    if dropped := [each for each in names if each != label]:
        changes["drop"] = (*settings.drop, *dropped)
        steps.append(f"drop the {_listed(dropped)}")
    if label != settings.label_piece:
        changes["label_piece"] = label
        steps.append(f"make the {_listed([label])} labels")
    example = next(line for line in lines if without_pieces(line, names)[0] != line).strip()
    what = "codes" if names in (["first"], ["last"]) else _listed(names)
    return Advice(
        f"{name} has {what} among its words, as in “{_shortened(example)}”.",
        (Offer(", and ".join(steps).capitalize(), changes),),
    )


def _recurring_pieces(lines: list[str], settings: ReadingSettings) -> list[str]:
    unused = [n for n, piece in PIECES.items() if piece.is_telling and n not in settings.pieces]
    counts = Counter[str]()
    if _holds_for_most(lines, lambda line: at_edges(line, unused)[0]):
        counts.update(each.name for line in lines for each in at_edges(line, unused)[0])
    names = [name for name in unused if counts[name] >= _MOST_LINES * len(lines)]
    # A transcript puts each time on a line of its own, above a line or two of what is said.
    alone = sum(bool(PIECES["time"].pattern.fullmatch(line)) for line in lines)
    if "time" in unused and "time" not in names and alone > max(len(lines) / 5, 2):
        names.insert(0, "time")
    rests = [without_pieces(line, names)[0] for line in lines]
    if sum(bool(rest.strip()) for rest in rests) < len(lines) / 3:
        return []  # With those pieces gone nothing is left, so they are the text.
    words = sum(len(rest.split()) for rest in rests)
    inside = {
        "tree": _holds_for_most(rests, is_tree),
        "tag": sum(len(PIECES["tag"].pattern.findall(rest)) for rest in rests) > 0.8 * words,
        "markup": sum(bool(PIECES["markup"].pattern.search(r)) for r in rests) > len(lines) / 3
        or sum(bool(_ENTITY.search(rest)) for rest in rests) > max(len(lines) / 50, 2),
    }
    names += [name for name, recurs in inside.items() if recurs and name in unused]
    if names:
        return names
    for name in ("first", "last"):
        if words > 3 * len(lines) and _holds_for_most(lines, partial(_has_code, name)):
            return [name]
    # A list of words with their counts, or of texts with numbered labels.
    numbered = len(lines) > 5 and _holds_for_most(lines, _FINAL_NUMBER.search, 0.9)
    return ["last"] if numbered and "last" not in settings.pieces else []


def _has_code(piece: str, line: str) -> bool:
    return bool(_CODE.search(without_pieces(line, [piece], piece)[1]))


def _holds_for_most(
    lines: list[str], test: Callable[[str], object], share: float = _MOST_LINES
) -> bool:
    """It stops at the first miss too many, which in ordinary text comes soon."""
    allowed = len(lines) - math.ceil(share * len(lines))
    return not list(itertools.islice(itertools.filterfalse(test, lines), allowed, allowed + 1))


def check_tokens(corpus: Corpus, tokens: str) -> Advice | None:
    """Advice if the text is cut into tokens already, which `word` tokens would cut further."""
    if tokens != "word" or corpus.typed:
        return None
    if corpus not in _TOKEN_ADVICE:
        _TOKEN_ADVICE[corpus] = _on_tokens(corpus)
    return _TOKEN_ADVICE[corpus]


#: The text's card asks each time that it is drawn.
_TOKEN_ADVICE: WeakKeyDictionary[Corpus, Advice | None] = WeakKeyDictionary()


def _on_tokens(corpus: Corpus) -> Advice | None:
    lines = sample_lines([document.text for document in corpus.documents])
    text = "\n".join(lines)
    apart = len(re.findall(r"(?<= )(?:[.,!?。、，]|'s)(?!\S)", text))
    attached = len(re.findall(r"(?<=\w)(?:[.,!?](?!\S)|[。、，])", text))
    if apart <= 3 * attached or apart < len(lines) / 10:
        return None
    cut = make_tokenizer("word").tokenize
    words = Counter(text.split()).most_common(500)
    example = next((word for word, _ in words if len(cut(word)) > 1), "")
    if not example:
        return None
    return Advice(
        f"{corpus.name} is already cut into tokens, and “word” tokens cut them further, "
        f"“{_shortened(example)}” for one.",
        (Offer("Split at spaces", {"tokens": "space"}),),
    )


def _listed(names: list[str]) -> str:
    return " and ".join(PIECES[name].title for name in names)


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 45 else text[:44] + "…"
