"""What every tokenizer does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from lmstudio.arrays import Bools, Ints
from lmstudio.progress import SILENT, Progress
from lmstudio.text.bpe import WORD_START
from lmstudio.text.encoded import Sentences, Tokenized
from lmstudio.text.stretches import stretches_of
from lmstudio.text.vocabulary import LINE_END, Vocabulary

#: Characters of a text, from the first to one past the last.
Span = tuple[int, int]


@dataclass(frozen=True)
class Tokenizer(ABC):
    """Takes text as it stands: any normalising is the tokenizer's own business.

    A new one supplies `ids`, `spans` and `decode`, and a vocabulary, which declares the ids of the
    start, the end and the unknown word. Two tokenizers are equal if they cut every text alike,
    however their vocabularies number the tokens.
    """

    #: What to call one token: "word", "subword" or "character".
    unit: ClassVar[str] = "word"
    #: Whether the vocabulary comes from elsewhere, so that training may show little of it.
    brings_vocabulary: ClassVar[bool] = False

    name: str = ""
    lowercase: bool = False
    #: Whether a text is a whole document, in which each line end is a token.
    running: bool = False
    #: A code such as "tr", for languages with their own rules of letter case.
    language: str = ""
    vocabulary: Vocabulary = field(default=Vocabulary(()), compare=False, repr=False, kw_only=True)

    @abstractmethod
    def ids(self, text: str, unfinished: bool = False) -> list[int]:
        """Without a start or an end. A space at the end of an `unfinished` text may be a token."""

    @abstractmethod
    def spans(self, text: str) -> list[Span]:
        """Where each token lies in the text. The parts of one character all have its span."""

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """The text that these ids spell."""

    @property
    def discards(self) -> tuple[str, ...]:
        """What the tokens do not record, so that no model pays for predicting it."""
        return ("letter case",) if self.lowercase else ()

    @property
    def end_ids(self) -> tuple[int, ...]:
        """The symbols at which generation stops."""
        return () if self.vocabulary.end is None else (self.vocabulary.end,)

    @cached_property
    def word_starts(self) -> Bools | None:
        """The symbols that show a word to be over: the end, and those that begin with a space.

        In running text, so does a line end. None where each token is a whole word.
        """
        if self.unit == "word":
            return None
        space = WORD_START if self.unit == "subword" else " "
        marks = (space, LINE_END) if self.running else (space,)
        starts = np.array([symbol.startswith(marks) for symbol in self.vocabulary.symbols], bool)
        starts[list(self.end_ids)] = True
        return starts

    def with_vocabulary(self, vocabulary: Vocabulary) -> Self:
        return replace(self, vocabulary=vocabulary)

    def writing_like(self, texts: Sequence[str]) -> Self:
        """The same tokenizer, restoring what it discards in the manner of these training texts."""
        return self

    def may_follow(self, text: str) -> Bools | None:
        """Which symbols can come next, where the end of a text says more than its tokens do."""
        is_after_a_space = text.endswith(" ") and not text.isspace()
        return self.word_starts if is_after_a_space and self.unit == "subword" else None

    def continued(self, prompt: str, tokens: Sequence[str]) -> str:
        """The prompt as it was typed, and then these tokens."""
        typed = self.tokenize(prompt, unfinished=True)
        more = self.join([*typed, *tokens])[len(self.join(typed)) :]
        is_spaced_twice = prompt.endswith(" ") and self.unit != "character"
        return prompt + (more.removeprefix(" ") if is_spaced_twice else more)

    def normalise(self, text: str) -> str:
        """The text less the differences that this tokenizer does not see, letter case aside."""
        return text

    def fold(self, text: str) -> str:
        """A normalised text spelled as its tokens are, with every character in its place."""
        return text

    def tokenize(self, text: str, unfinished: bool = False) -> list[str]:
        """Each token as it is shown. One outside the vocabulary may keep its own spelling."""
        return self.vocabulary.spell(self.ids(text, unfinished))

    def join(self, tokens: Sequence[str]) -> str:
        """The text that these tokens spell."""
        return self.decode(self.vocabulary.ids(tokens))

    def tokenize_all(self, texts: Sequence[str], progress: Progress = SILENT) -> Tokenized:
        """Many texts at once, keeping the spelling of every token."""
        numbering: dict[str, int] = {}
        numbers, lengths = list[int](), []
        for index, text in enumerate(texts):
            progress.report(index / len(texts), "Splitting into tokens")
            tokens = self.tokenize(text)
            numbers += (numbering.setdefault(token, len(numbering)) for token in tokens)
            lengths.append(len(tokens))
        return Tokenized(
            [self.normalise(text) for text in texts],
            list(numbering),
            np.array(numbers, np.int32),
            np.array(lengths, np.int64),
        )

    def encode(
        self,
        texts: Sequence[str],
        labels: Sequence[str | None] = (),
        progress: Progress = SILENT,
        documents: Ints | None = None,
        ends: bool = True,
    ) -> Sentences:
        """Texts as the ids that a model predicts, with the end symbol unless `ends` is off.

        `documents` numbers the document of each text. In running text, the texts of one document
        are its stretches, and are read as one. Without it, each text is a document.
        """
        if self.running and documents is None:
            stretches = [list(stretches_of(text)) or [""] for text in texts]
            documents = np.repeat(np.arange(len(texts)), [len(each) for each in stretches])
            texts = [stretch for each in stretches for stretch in each]
            labels = [labels[document] for document in documents.tolist()] if labels else ()
        tokenized = self.tokenize_all(texts, progress)
        return tokenized.encode(self.vocabulary, labels, documents, self.running, ends)
