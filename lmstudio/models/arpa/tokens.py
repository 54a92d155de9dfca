"""How an ARPA model cuts text into tokens, which the format itself does not say.

Our exports say it in comments above `\\data\\`, which KenLM and other readers pass over:

    # lmstudio {"tokens": "bpe:300", "lowercase": true, "sentences": "prose", "language": ""}
    # lmstudio {"merge": ["t", "h"]}

Any other file is cut at spaces, as in KenLM, unless the user chooses its tokens.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lmstudio.errors import InputError
from lmstudio.text.normalising import normalise
from lmstudio.text.tokenizers import (
    RuleTokenizer,
    SpaceTokenizer,
    Span,
    SubwordTokenizer,
    Tokenizer,
    checked_name,
    make_tokenizer,
)
from lmstudio.text.vocabulary import END, START, Vocabulary

COMMENT = "# lmstudio "
_TOKEN = re.compile(r"[^ \t\r\n\f\v]+")


@dataclass(frozen=True)
class ListedWordTokenizer(SpaceTokenizer):
    """`space`, for a file with words that normalising would change, such as by a soft hyphen.

    A token that the file lists is taken as it stands. Any other is sought by its usual spelling.
    """

    runs_are_tokens = False

    def normalise(self, text: str) -> str:
        return " ".join(text[start:end] for start, end in self.spans(text))

    def spans(self, text: str) -> list[Span]:
        found = list(_TOKEN.finditer(text))
        first = next((n for n, token in enumerate(found) if token[0] != START), len(found))
        while len(found) > first and found[-1][0] == END:
            found.pop()
        return [token.span() for token in found[first:]]

    def split(self, run: str) -> list[str]:
        return [run if run in self.vocabulary else self._listed.get(normalise(run), run)]

    @cached_property
    def _listed(self) -> dict[str, str]:
        """Each word by its usual spelling. Of two that look alike, the one so spelled wins."""
        usual = {normalise(word): word for word in self.vocabulary.words}
        return {key: key if key in self.vocabulary else word for key, word in usual.items()}


def comments_on(tokenizer: Tokenizer, layout: str) -> Iterator[str]:
    """The lines that `tokens_of` reads. There are none for text that is cut as KenLM cuts it."""
    if not isinstance(tokenizer, RuleTokenizer) or (cuts_as_kenlm(tokenizer) and layout == "lines"):
        return
    yield COMMENT + json.dumps(
        {
            "tokens": tokenizer.name,
            "lowercase": tokenizer.lowercase,
            "sentences": layout,
            "language": tokenizer.language,
        }
    )
    for merge in tokenizer.merges if isinstance(tokenizer, SubwordTokenizer) else ():
        yield COMMENT + json.dumps({"merge": merge})


def cuts_as_kenlm(tokenizer: Tokenizer) -> bool:
    return tokenizer.name == "space" and not tokenizer.lowercase and not tokenizer.running


def tokens_of(vocabulary: Vocabulary, comments: Sequence[str]) -> tuple[Tokenizer, str]:
    """The tokenizer and the layout. Damaged comments raise ValueError, LookupError or TypeError."""
    if not comments:
        # Splitting on white space could never yield a space: only a character model has one.
        guessed = make_tokenizer("char" if " " in vocabulary else "space")
        return _for_words(guessed, vocabulary), "lines"
    described, *rest = (json.loads(line.removeprefix(COMMENT)) for line in comments)
    if (layout := described["sentences"]) not in ("lines", "prose", "none"):
        raise ValueError(layout)
    tokenizer = make_tokenizer(
        str(described["tokens"]),
        bool(described["lowercase"]),
        running=layout == "none",
        language=str(described["language"]),
    )
    if isinstance(tokenizer, SubwordTokenizer):
        pairs = (line["merge"] for line in rest)
        tokenizer = replace(tokenizer, merges=tuple((str(a), str(b)) for a, b in pairs))
    return _for_words(tokenizer, vocabulary), layout


def rechosen(tokenizer: Tokenizer, tokens: str | None, lowercase: bool | None) -> Tokenizer:
    """The tokenizer with what the user chose in place of what the file says or suggests."""
    if lowercase is not None:
        tokenizer = replace(tokenizer, lowercase=lowercase)
    if tokens is None or checked_name(tokens) == tokenizer.name:
        return tokenizer
    if checked_name(tokens).startswith("bpe"):
        raise InputError(
            f"This ARPA file does not hold the merges of {tokens}. Choose word, space or char."
        )
    chosen = make_tokenizer(
        tokens, tokenizer.lowercase, running=tokenizer.running, language=tokenizer.language
    )
    return _for_words(chosen, tokenizer.vocabulary)


def _for_words(tokenizer: Tokenizer, vocabulary: Vocabulary) -> Tokenizer:
    if tokenizer.name == "space" and not tokenizer.running:
        beyond_ascii = (word for word in vocabulary.words if not word.isascii())
        if any(normalise(word) != word for word in beyond_ascii):
            tokenizer = ListedWordTokenizer(
                lowercase=tokenizer.lowercase, language=tokenizer.language
            )
    return tokenizer.with_vocabulary(vocabulary)
