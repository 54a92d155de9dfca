"""What differs from one language to another: letter case, and abbreviations."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from lmstudio.errors import InputError, require_library

#: In these languages I and İ are two letters, whose small forms are ı and i.
_WITH_DOTLESS_I = ("tr", "az")

#: Abbreviations that lead into a name or an example, and so never end a sentence.
_LEADING = {
    "en": "mr mrs ms messrs dr prof st mt ft gen col capt lt sgt maj adm gov sen hon rev pres vs "
    "cf viz e.g i.e",
    "fr": "mme mlle",
    "es": "sra srta",
    "de": "z.b bzw",
    "et": "hr pr prl nt vt nn sh lp dots s.t s.o",
    "ru": "ул им тов проф акад доц см ср напр св пос оз пер гр т.е т.к т.н",
    "hi": "डॉ डा प्रो पं कु स्व",
}
#: Abbreviations that go on when a number or a small letter follows.
_SHORTENED = {
    "en": "no nos nr fig figs vol vols pp ch sec art eq ca approx etc inc co corp ltd jr sr al "
    "dept jan feb mar apr jun jul aug sep sept oct nov dec",
    "et": "lk jne jm jt jms mln tel u",
    "ru": "стр рис табл гл ст гг вв тыс млн млрд руб коп др д п",
    "hi": "रु",
}


def checked_code(code: str) -> str:
    """The language of a code such as `pt-BR`. Empty means that none is named."""
    if not (found := re.fullmatch(r"([a-z]{2,3})(?:[-_]\w+)*|(?:auto)?", code.strip().lower())):
        raise InputError(f"language must be a code such as en, de or tr, not {code!r}.")
    return found[1] or ""


def lower_case(text: str, language: str = "") -> str:
    """Every character stays in its place: İ is the one letter that would grow to two."""
    if language in _WITH_DOTLESS_I:
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


@cache
def common_abbreviations(language: str) -> tuple[frozenset[str], frozenset[str]]:
    """Those that lead into something, and those that may go on. With no language, of all."""

    def of(lists: dict[str, str]) -> frozenset[str]:
        chosen = lists.get(language, "") if language else " ".join(lists.values())
        return frozenset(chosen.split())

    return of(_LEADING), of(_SHORTENED)


@lru_cache(maxsize=10_000)
def reads_on(word: str, following: str, language: str) -> bool:
    """Whether, by the sentencex library's lists, a full stop between these words ends nothing."""
    require_library("sentencex", "Splitting prose by the rules of one language")
    import sentencex

    return len(sentencex.segment(language, f"It is {word}. {following} it is.")) == 1
