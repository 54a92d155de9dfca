"""Where sentences end in a paragraph of running text."""

from __future__ import annotations

import re
from collections.abc import Iterator

#: These end a sentence whatever follows: the stops of Chinese, Hindi, Arabic and Urdu.
_SURE_STOPS = "。．！？।॥؟۔"
STOPS = ".!?…" + _SURE_STOPS
CLOSERS = "\"'”’“‘»«)]）」』》_*"
_OPENERS = "\"'“‘„‚«»([¿¡_*—–- "
#: Scripts that put no space between words, or after a stop.
UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]")

# A quotation mark that opens in one language and closes in another closes if a space follows.
_STOP = re.compile(
    rf"([{STOPS}][{STOPS}]*)(?:[”’»)\]）」』》_*]|[\"'“‘«](?![^\s\"')])|\s»(?!\S))*(\s*)"
)
_NEXT_WORD = re.compile(rf"[{re.escape(_OPENERS)}]*(\w+|.?)")


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


#: Abbreviations that lead into a name or an example, and so never end a sentence.
_LEADING = _words(
    "mr mrs ms messrs dr prof st mt ft gen col capt lt sgt maj adm gov sen hon rev pres vs cf viz "
    "e.g i.e mme mlle sra srta z.b bzw "
    "hr pr prl nt vt nn sh lp dots s.t s.o "
    "ул им тов проф акад доц см ср напр св пос оз пер гр т.е т.к т.н "
    "डॉ डा प्रो पं कु स्व"
)
#: Abbreviations that go on when a number or a small letter follows.
_SHORTENED = _words(
    "no nos nr fig figs vol vols pp ch sec art eq ca approx etc inc co corp ltd jr sr al dept "
    "jan feb mar apr jun jul aug sep sept oct nov dec "
    "lk jne jm jt jms mln tel u "
    "стр рис табл гл ст гг вв тыс млн млрд руб коп др д п रु"
)
#: After `U.S.` or `p.m.` a capital proves nothing, unless it is on one of these words.
_SENTENCE_OPENERS = _words(
    "A An And As At But For He How However I If In It Its My Nobody Now Our She So That The Their "
    "Then There These They This Those We What When Why Yet You В Мы Но Он Она Они Потом Это"
)


def sentences_in(paragraph: str) -> Iterator[str]:
    """The paragraph, cut after each sentence."""
    start = 0
    has_capitals = not paragraph.islower()
    for stop in _STOP.finditer(paragraph):
        if stop.end() < len(paragraph) and _ends_sentence(paragraph, start, stop, has_capitals):
            end = stop.end() + (not stop[2] and _closes_quotation(paragraph, stop.end()))
            yield paragraph[start:end]
            start = end
    yield paragraph[start:]


def _closes_quotation(text: str, place: int) -> bool:
    """With no spaces to go by, a straight quotation mark closes if one is open."""
    return text[place] == '"' and sum(map(text[max(place - 2000, 0) : place].count, '"“”')) % 2 == 1


def _ends_sentence(text: str, start: int, stop: re.Match[str], has_capitals: bool) -> bool:
    marks, space = stop.groups()
    place, end = stop.span()
    if marks[-1] in _SURE_STOPS:
        return not (marks == "．" and text[place - 1].isdigit() and text[end].isdigit())
    if not space:
        return marks[-1] in "!?" and bool(UNSPACED.match(text, end))
    found = _NEXT_WORD.match(text, end)
    following = found[1] if found else ""
    if following in ("", ",", ";", ".") or (has_capitals and following[0].islower()):
        return False
    if marks != "." or place + 1 + len(space) < end:
        return True
    before = text[max(start, place - 30) : place].split()
    return not before or not _is_abbreviation(before, following)


def _is_abbreviation(before: list[str], following: str) -> bool:
    """Whether the full stop between these words belongs to the word before it."""
    word = before[-1].lstrip(_OPENERS)
    small = word.lower()
    if small in _LEADING:
        return True
    if small in _SHORTENED and (len(word) > 1 or word.islower()):
        return following[0].isdigit() or following[0].islower()
    if word.replace(".", "").isdigit():
        # The number of a list item, or an ordinal as Estonian writes it: 24. veebruar.
        return len(before) == 1 or following[0].islower()
    if len(word) == 1 and word.isalpha():
        # An initial, unless it is the pronoun or the unit of a number: 1948 г.
        is_unit = not word.isupper() and len(before) > 1 and before[-2][0].isdigit()
        return following[0].islower() or not (is_unit or (word == "I" and len(before) > 1))
    is_dotted = "." in word and all(0 < len(part) <= 2 for part in word.split("."))
    return is_dotted and following not in _SENTENCE_OPENERS
