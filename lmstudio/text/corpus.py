"""Text as it was read, before any choice about sentences or tokens."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Part = Literal["train", "valid", "test"]
KnownLayout = Literal["", "lines", "prose"]
PARTS: tuple[Part, ...] = ("train", "valid", "test")
PART_NAMES: dict[Part, str] = {"train": "training", "valid": "validation", "test": "test"}


@dataclass(frozen=True)
class Document:
    """One file, or a natural unit of one: a row of a table, a story, an article or a chapter."""

    name: str
    text: str = field(repr=False)
    label: str | None = None
    #: Set where the user gave separate files. A corpus without parts is split by a seed.
    part: Part | None = None


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    documents: tuple[Document, ...] = field(repr=False)
    #: Who made the text, and on what terms it is used.
    credit: str = ""
    #: A toy corpus, edited in place.
    typed: bool = False
    #: What the user should know about the reading, such as files that were passed over.
    notes: tuple[str, ...] = ()
    #: "lines" or "prose" where the format is certain of it, as CoNLL-U is.
    layout: KnownLayout = ""
    #: Whether the format says that the spaces mark the tokens. `space` is then the default.
    tokenized: bool = False

    @classmethod
    def toy(cls, text: str, name: str = "Toy corpus") -> Corpus:
        """A typed corpus, used whole for training."""
        return cls(name, (Document(name, text, part="train"),), typed=True)
