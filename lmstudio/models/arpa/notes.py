"""What the user should know about the tokens of an ARPA file."""

from __future__ import annotations

from collections.abc import Iterator

from lmstudio.models.arpa.tokens import cuts_as_kenlm
from lmstudio.text.tokenizers import Tokenizer

#: A vocabulary of fewer single letters may be a toy's, whose words are a, b and c.
_FEWEST_LETTERS = 10


def on_reading_with(tokenizer: Tokenizer) -> Iterator[str]:
    """Why text as it is usually typed may not find the file's words."""
    words = tokenizer.vocabulary.words
    if tokenizer.name == "space" and len(words) >= _FEWEST_LETTERS and max(map(len, words)) == 1:
        yield "Every token of the file is one character. To score words, choose char as its tokens."
    elif " ".join(words).isupper():
        yield "The file's words are in capitals, so a word with small letters is unknown to it."


def on_exporting(tokenizer: Tokenizer) -> list[str]:
    if cuts_as_kenlm(tokenizer):
        return []
    prepared = "lower-cased and cut" if tokenizer.lowercase else "cut"
    return [
        "Other toolkits split text at spaces: give them text that is already "
        f"{prepared} into this model's tokens."
    ]
