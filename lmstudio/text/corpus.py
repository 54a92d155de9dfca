"""Text as it was read, before any choice about sentences or tokens."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from lmstudio.errors import InputError

Part = Literal["train", "valid", "test"]
KnownLayout = Literal["", "lines", "prose"]
PARTS: tuple[Part, ...] = ("train", "valid", "test")
PART_NAMES: dict[Part, str] = {"train": "training", "valid": "validation", "test": "test"}
#: A label ends at the first tab or colon of its line. The colon of 10:30 ends none.
_LABEL_END = re.compile(r"\t|(?<!\d)[:：]|[:：](?!\d)")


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
    #: What was typed for a toy corpus whose lines start with labels. Each line is a document.
    labelled_text: str | None = field(default=None, repr=False)

    @property
    def typed_text(self) -> str:
        """A toy corpus as it stands in its editor."""
        return self.documents[0].text if self.labelled_text is None else self.labelled_text

    #: "lines" or "prose" where the format is certain of it, as CoNLL-U is.
    layout: KnownLayout = ""
    #: Whether the format says that the spaces mark the tokens. `space` is then the default.
    tokenized: bool = False

    @classmethod
    def toy(cls, text: str, name: str = "Toy corpus") -> Corpus:
        """A typed corpus, used whole for training."""
        return cls(name, (Document(name, text, part="train"),), typed=True)

    @classmethod
    def labelled_toy(cls, text: str, name: str = "Toy corpus") -> Corpus:
        """Typed lines such as "spam: win now". A line with no label has the last one."""
        documents, label = [], None
        for line in text.split("\n"):
            *before, sentence = _LABEL_END.split(line, maxsplit=1)
            if before and (before[0].strip() or not line.lstrip(" ").startswith("\t")):
                label = before[0].strip() or None
            if sentence.strip():
                documents.append(Document(name, sentence.strip(), label, "train"))
        empty = (Document(name, "", part="train"),)
        return cls(name, tuple(documents) or empty, typed=True, labelled_text=text)


def labelled_lines(pairs: Iterable[tuple[str, str | Iterable[str]]]) -> str:
    """The text for `Corpus.labelled_toy`, from each label with its lines."""
    lines = []
    for label, texts in pairs:
        if re.search("[:：\t\r\n]", str(label)):
            raise InputError(f"The label {label!r} cannot hold a colon, a tab or a line end.")
        text = texts if isinstance(texts, str) else "\n".join(texts)
        lines += [f"{label}: {line}" for line in text.split("\n")]
    return "\n".join(lines)
