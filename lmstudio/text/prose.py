"""Where sentences end in a paragraph of running text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from lmstudio.text.characters import QUOTATION_MARK, STOP, is_wide, members
from lmstudio.text.languages import common_abbreviations, reads_on

#: These have other uses too. The stops of other scripts end a sentence whatever follows.
_UNSURE_STOPS = ".!?…;"
#: Markdown's marks of emphasis open and close as brackets do.
_OPENER = rf"[\p{{Ps}}{QUOTATION_MARK}\p{{Dash}}¿¡_* ]"
_CLOSER = rf"[\p{{Pe}}{QUOTATION_MARK}_*]"
_SURE_CLOSER = r"[\p{Pe}\p{Pf}_*]"
_UNSURE_CLOSER = r"[\p{Pi}\"']"
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")

#: After `U.S.` or `p.m.` a capital proves nothing, unless it is on one of these words.
_SENTENCE_OPENERS = re.compile(
    "A|An|And|As|At|But|For|He|How|However|I|If|In|It|Its|My|Nobody|Now|Our|She|So|That|The|Their|"
    "Then|There|These|They|This|Those|We|What|When|Why|Yet|You|В|Мы|Но|Он|Она|Они|Потом|Это"
)


def _any_of(character_class: str) -> str:
    """The class as `re` writes it, which searches faster than `regex`."""
    return f"[{re.escape(members(character_class))}]"


@cache
def _stop(language: str, astral: bool) -> re.Pattern[str]:
    """Stops, then any closing marks, then any space. Characters past U+FFFF slow the search."""
    stops = "".join(stop for stop in members(STOP) if astral or stop <= "\uffff")
    if language == "el":
        stops += ";"  # The Greek question mark.
    stop = f"[{re.escape(stops)}]"
    # A quotation mark that opens in one language and closes in another closes if a space follows.
    closer = rf"{_any_of(_SURE_CLOSER)}|{_any_of(_UNSURE_CLOSER)}(?![^\s\"')])|\s»(?!\S)"
    return re.compile(rf"({stop}{stop}*)(?:{closer})*(\s*)")


@cache
def _next_word() -> re.Pattern[str]:
    return re.compile(rf"{_any_of(_OPENER)}*(\w+|.?)")


def ends_in_stop(line: str) -> bool:
    last = line.rstrip(members(_CLOSER) + " ")[-1:]
    return bool(last) and last in members(STOP)


def sentences_in(paragraph: str, language: str = "") -> Iterator[str]:
    """The paragraph, cut after each sentence."""
    start = 0
    has_capitals = not paragraph.islower()
    astral = not paragraph.isascii() and bool(_ASTRAL.search(paragraph))
    for stop in _stop(language, astral).finditer(paragraph):
        is_last = stop.end() == len(paragraph)
        if not is_last and _ends_sentence(paragraph, start, stop, has_capitals, language):
            end = stop.end() + (not stop[2] and _closes_quotation(paragraph, stop.end()))
            yield paragraph[start:end]
            start = end
    yield paragraph[start:]


def _closes_quotation(text: str, place: int) -> bool:
    """With no spaces to go by, a straight quotation mark closes if one is open."""
    return text[place] == '"' and sum(map(text[max(place - 2000, 0) : place].count, '"“”')) % 2 == 1


def _ends_sentence(
    text: str, start: int, stop: re.Match[str], has_capitals: bool, language: str
) -> bool:
    marks, space = stop.groups()
    place, end = stop.span()
    if marks[-1] not in _UNSURE_STOPS:
        return not (marks == "．" and text[place - 1].isdigit() and text[end].isdigit())
    if not space:
        return marks[-1] in "!?" and is_wide(text[end])
    found = _next_word().match(text, end)
    following = found[1] if found else ""
    if following in ("", ",", ";", ".") or (has_capitals and following[0].islower()):
        return False
    if marks != "." or place + 1 + len(space) < end:
        return True
    before = text[max(start, place - 30) : place].split()
    return not before or not _is_abbreviation(before, following, language)


def _is_abbreviation(before: list[str], following: str, language: str) -> bool:
    """Whether the full stop between these words belongs to the word before it."""
    word = before[-1].lstrip(members(_OPENER))
    small = word.lower()
    leading, shortened = common_abbreviations(language)
    if small in leading:
        return True
    if small in shortened and (len(word) > 1 or word.islower()):
        return following[0].isdigit() or following[0].islower()
    if language and word and reads_on(word, following.capitalize(), language):
        return True
    if word.replace(".", "").isdigit():
        # The number of a list item, or an ordinal as Estonian writes it: 24. veebruar.
        return len(before) == 1 or following[0].islower()
    if len(word) == 1 and word.isalpha():
        # An initial, unless it is the pronoun or the unit of a number: 1948 г.
        is_unit = not word.isupper() and len(before) > 1 and before[-2][0].isdigit()
        return following[0].islower() or not (is_unit or (word == "I" and len(before) > 1))
    is_dotted = "." in word and all(0 < len(part) <= 2 for part in word.split("."))
    return is_dotted and not _SENTENCE_OPENERS.fullmatch(following)
