"""`hf:NAME`: the tokens of a pretrained model, cut by the `tokenizers` library."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from lmstudio import hub
from lmstudio.arrays import tally_of
from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress
from lmstudio.text.bpe import WORD_START
from lmstudio.text.encoded import Tokenized
from lmstudio.text.languages import lower_case
from lmstudio.text.packed import packed
from lmstudio.text.tokenizers.base import Span, Tokenizer
from lmstudio.text.vocabulary import Vocabulary

PREFIX = "hf:"
_TEXTS_PER_PIECE = 500
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
#: `surrogateescape` reads a byte that is only part of a character as one of these.
_LOOSE_BYTES = {0xDC00 + byte: f"<0x{byte:02X}>" for byte in range(0x80, 0x100)}


def _byte_of_each_letter() -> dict[str, int]:
    """GPT-2's files write a printable byte as itself, and the others as letters from U+0100 on."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(0x100) if byte not in printable]
    return {chr(b): b for b in printable} | {chr(0x100 + n): b for n, b in enumerate(others)}


def _readable(data: bytes) -> str:
    return data.decode(errors="surrogateescape").translate(_LOOSE_BYTES)


class TokenSet:
    """A tokenizer.json, read. It is never changed afterwards, so threads can share it."""

    def __init__(self, definition: str) -> None:
        import tokenizers

        self.definition = definition
        try:
            self.library: Any = tokenizers.Tokenizer.from_str(definition)
        except Exception as error:  # The library raises no narrower kind.
            raise InputError(f"The tokenizer cannot be read: {error}.") from None
        library = self.library
        library.no_padding()
        library.no_truncation()
        library.post_processor = None
        # A typed "<|endoftext|>" is text like any other.
        library.encode_special_tokens = True
        if getattr(library.model, "dropout", None):
            library.model.dropout = None
        added = library.get_added_tokens_decoder()
        self.special_ids = frozenset(number for number, token in added.items() if token.special)
        tokens = [library.id_to_token(n) or f"<unused {n}>" for n in range(self._size())]
        #: Each token's bytes, where tokens are made of bytes.
        self.bytes: list[bytes] | None = None
        if isinstance(library.decoder, tokenizers.decoders.ByteLevel):
            byte_of = _byte_of_each_letter()
            self.bytes = [
                token.encode()
                if number in added or not byte_of.keys() >= set(token)
                else bytes(map(byte_of.__getitem__, token))
                for number, token in enumerate(tokens)
            ]
            tokens = [_readable(data) for data in self.bytes]
            tokens = [token.replace(WORD_START, "\\" + WORD_START) for token in tokens]
        symbols: dict[str, None] = {}
        for number, token in enumerate(tokens):
            symbol = token.replace(" ", WORD_START)
            symbols[f"{symbol}<{number}>" if symbol in symbols else symbol] = None
        self.vocabulary = Vocabulary(symbols, unknown=False, end=False)
        steps = library.normalizer, library.pre_tokenizer, library.model
        self._rules = tuple(step and step.__getstate__() for step in steps)

    def _size(self) -> int:
        """Some ids below it may be unused."""
        count: int = self.library.get_vocab_size()
        has_gaps = any(self.library.id_to_token(number) is None for number in range(count))
        return max(self.library.get_vocab().values()) + 1 if has_gaps else count

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, TokenSet)
            and (self._rules, self.vocabulary) == (other._rules, other.vocabulary)
        )

    def __hash__(self) -> int:
        return hash(self.vocabulary)

    def __reduce__(self) -> tuple[Any, ...]:
        return token_set, (self.definition,)


@lru_cache(maxsize=4)
def token_set(definition: str) -> TokenSet:
    return TokenSet(definition)


@dataclass(frozen=True)
class PretrainedTokenizer(Tokenizer):
    """A space is shown as ▁, and a byte that is part of a character as, say, <0xE7>.

    The vocabulary is the model's own, with its numbering: it has no unknown word and no `</s>`.
    """

    unit = "subword"
    brings_vocabulary = True
    name: str = field(default=PREFIX, compare=False)
    #: It matters only to `lowercase`.
    language: str = field(default="", compare=False)
    tokens: TokenSet = field(repr=False, kw_only=True)
    #: The model's start token, or else its end token. None if it has neither.
    start_id: int | None = field(default=None, compare=False)
    #: Its end token. A model that chats may have several.
    stop_ids: tuple[int, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "vocabulary", self.tokens.vocabulary)

    @property
    def end_ids(self) -> tuple[int, ...]:
        return self.stop_ids

    def normalise(self, text: str) -> str:
        """A space around a sentence is no part of it, and would change its tokens."""
        return text if self.running else text.strip()

    def fold(self, text: str) -> str:
        return lower_case(text, self.language) if self.lowercase else text

    def ids(self, text: str, unfinished: bool = False) -> list[int]:
        """The space at the end of an `unfinished` text belongs to the next token."""
        return self._cut([text.rstrip(" ") if unfinished else text])[0][0]

    def spans(self, text: str) -> list[Span]:
        """The space before a word is left out, as in every other tokenizer's spans."""
        shift = 0 if self.running else len(text) - len(text.lstrip())
        spans = []
        for start, end in self._cut([text], with_offsets=True)[0][1]:
            start, end = start + shift, end + shift
            if word := text[start:end].lstrip(" "):
                start = end - len(word)
            spans.append((start, end))
        return spans

    def decode(self, ids: Sequence[int]) -> str:
        known = [int(number) for number in ids if number < len(self.vocabulary)]
        if self.tokens.bytes is None:
            return str(self.tokens.library.decode(known, skip_special_tokens=False))
        return _readable(b"".join(map(self.tokens.bytes.__getitem__, known)))

    def tokenize_all(self, texts: Sequence[str], progress: Progress = SILENT) -> Tokenized:
        pieces, lengths = [np.zeros(0, np.int32)], list[int]()
        for first in range(0, len(texts), _TEXTS_PER_PIECE):
            progress.report(first / len(texts), "Splitting into tokens")
            cut = [ids for ids, _ in self._cut(texts[first : first + _TEXTS_PER_PIECE])]
            pieces.append(np.fromiter(itertools.chain.from_iterable(cut), np.int32))
            lengths += map(len, cut)
        ids = np.concatenate(pieces)
        is_used = tally_of(ids, self.vocabulary.outside + 1) > 0
        return Tokenized(
            packed(self.normalise(text) for text in texts),
            self.vocabulary.spell(np.flatnonzero(is_used).tolist()),
            (np.cumsum(is_used, dtype=np.int32) - 1)[ids],
            np.array(lengths, np.int64),
        )

    def _cut(
        self, texts: Sequence[str], with_offsets: bool = False
    ) -> list[tuple[list[int], list[Span]]]:
        """The ids of each text, and where each lies in the normalised text."""
        prepared = [_HALF_CHARACTER.sub("\ufffd", self.fold(self.normalise(t))) for t in texts]
        # Line ends are cut otherwise at the very end of a text than before a word, and a stretch
        # of running text goes on. So a letter stands in for what follows, and is dropped again.
        followed = [text + "A" if text.endswith("\n") else text for text in prepared]
        encodings = self.tokens.library.encode_batch(followed, add_special_tokens=False)
        cut = []
        for text, encoding in zip(prepared, encodings, strict=True):
            ids = encoding.ids
            if not text.endswith("\n"):
                cut.append((ids, encoding.offsets if with_offsets else []))
                continue
            offsets = [(a, min(b, len(text))) for a, b in encoding.offsets if a < len(text)]
            cut.append((ids[: len(offsets)], offsets))
        return cut


def read_tokenizer(folder: Path, name: str) -> PretrainedTokenizer:
    """From the folder of the model that is called `name`."""
    file = folder / "tokenizer.json"
    definition = file.read_text("utf-8", "replace") if file.exists() else _converted(folder, name)
    tokens = token_set(definition)
    named = hub.read_json(folder / "special_tokens_map.json")
    named |= hub.read_json(folder / "tokenizer_config.json")
    config = hub.read_json(folder / "config.json")

    def ids_of(role: str) -> list[int]:
        """The tokenizer's word comes first: a model's config often keeps another's defaults."""
        token = named.get(role)
        token = token.get("content") if isinstance(token, dict) else token
        if isinstance(token, str) and (number := tokens.library.token_to_id(token)) is not None:
            return [number]
        given = config.get(f"{role}_id")
        listed = given if isinstance(given, list) else [given]
        return [n for n in listed if isinstance(n, int) and 0 <= n < len(tokens.vocabulary)]

    starts, ends = ids_of("bos_token"), ids_of("eos_token")
    return PretrainedTokenizer(
        PREFIX + name, tokens=tokens, start_id=next(iter(starts + ends), None), stop_ids=tuple(ends)
    )


def _converted(folder: Path, name: str) -> str:
    """Older models have no tokenizer.json. `transformers` makes one from what they have."""
    from transformers import AutoTokenizer

    try:
        made: Any = AutoTokenizer.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )
        return str(made.backend_tokenizer.to_str())
    except (ValueError, OSError, ImportError, AttributeError, TypeError):
        raise InputError(
            f"{name} has no tokenizer.json, and its other tokenizer files are damaged or need "
            "code of their own, which is never run here."
        ) from None
