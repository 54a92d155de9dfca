"""A corpus with its tokenizer, vocabulary and split."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np

from lmstudio.arrays import Ints, slices, tally_of
from lmstudio.errors import InputError
from lmstudio.memory import require_room_for
from lmstudio.progress import SILENT, Progress
from lmstudio.settings import Settings, setting
from lmstudio.text.corpus import PARTS, Corpus, Part
from lmstudio.text.encoded import Sentences, Tokenized
from lmstudio.text.languages import checked_code
from lmstudio.text.packed import packed, picked
from lmstudio.text.sentences import guess_layout, split_sentences
from lmstudio.text.split import Splitting
from lmstudio.text.tokenizers import (
    RuleTokenizer,
    Tokenizer,
    checked_name,
    make_tokenizer,
    pretrained_name,
)
from lmstudio.text.vocabulary import UNKNOWN_SPELLINGS, Vocabulary

T = TypeVar("T")

#: The peak of building a dataset and counting its bigrams. Each higher order is checked in turn.
_BYTES_TO_COUNT_A_TOKEN = 24
_CHARACTERS_IN_A_WORD = 5
_SENTENCES_AT_ONCE = 2000
#: A pretrained model's vocabulary is taken as it is, so that models on it can be mixed with it.
WHOLE_VOCABULARY = {"min_count": 1, "max_vocab": None, "end_symbol": False, "unknown_word": False}


@dataclass(frozen=True)
class DatasetSettings(Settings):
    tokens: str = setting(
        "word",
        "What a token is: word, space, char, bpe:N for subwords, or hf:NAME for a pretrained "
        "model's.",
    )
    sentences: str = setting(
        "auto",
        "One sentence on each line, prose that is cut at its stops, or none: running text, "
        "which models read straight across sentences and line ends.",
        choices=("auto", "lines", "prose", "none"),
    )
    lowercase: bool = setting(False, "Treat The and the as one word.", label="lower-case")
    language: str = setting(
        "", "A code such as de or tr. It chooses the abbreviations, and the rules of letter case."
    )
    min_count: int = setting(
        1,
        "Tokens seen fewer times in training become the unknown word.",
        label="minimum count",
        low=1,
        slider=(1, 20),
    )
    max_vocab: int | None = setting(
        None,
        "Keep only this many of the most frequent tokens.",
        label="maximum vocabulary",
        low=0,
        automatic="no limit",
    )
    split: str = setting(
        "auto",
        "What is held out: whole documents, the end of each text (contiguous), or random "
        "sentences, which flatters a model that has trained on their neighbours.",
        choices=("auto", "documents", "contiguous", "random"),
    )
    valid_share: float = setting(
        0.1, "The share held out for tuning.", label="validation", low=0, high=0.45
    )
    test_share: float = setting(
        0.1, "The share held out for the final test.", label="test", low=0, high=0.45
    )
    seed: int = setting(
        0,
        "Decides which documents or sentences are held out.",
        low=0,
        high=2**31 - 1,
        slider=(0, 20),
    )
    end_symbol: bool = setting(True, "Predict the end of each sentence, and count it in V.")
    unknown_word: bool = setting(
        True, "Count the unknown word in V. Without it every token is kept, and a new one scores 0."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "tokens", checked_name(self.tokens))
        object.__setattr__(self, "language", checked_code(self.language))
        if pretrained_name(self.tokens):
            for name, value in WHOLE_VOCABULARY.items():
                object.__setattr__(self, name, value)

    def replace(self, **changes: Any) -> Self:
        if pretrained_name(self.tokens):
            # With other tokens, what these ones fixed is back at its default.
            changes = {name: self.setting(name).default for name in WHOLE_VOCABULARY} | changes
        return super().replace(**changes)


@dataclass(frozen=True, eq=False)
class Dataset:
    corpus: Corpus
    settings: DatasetSettings
    tokenizer: Tokenizer
    train: Sentences
    valid: Sentences
    test: Sentences
    #: How often each token occurs in the training part before any is dropped, most frequent first.
    token_counts: Mapping[str, int] = field(repr=False)
    #: "lines", "prose" or "none": what `settings.sentences` came to.
    layout: str = "lines"
    #: What `settings.split` came to: a key of `split.HELD_OUT`.
    split: str = "whole"
    _derived: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False, repr=False)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{part}={len(self.part(part))}" for part in PARTS)
        units = "documents" if self.running else "sentences"
        words = f"{self.tokenizer.name} tokens, V={len(self.vocabulary)}, {units}: {sizes}"
        return f"<Dataset {self.corpus.name!r}: {words}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the dataset itself, and derives the rest again."""
        return Dataset, tuple(getattr(self, one.name) for one in fields(self) if one.init)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.tokenizer.vocabulary

    @property
    def running(self) -> bool:
        """Whether models read whole documents, and not sentences."""
        return self.tokenizer.running

    def part(self, part: Part) -> Sentences:
        return {"train": self.train, "valid": self.valid, "test": self.test}[part]

    @property
    def tuning_part(self) -> Part:
        """Where everyday perplexities are measured: validation text, or else training text."""
        return "valid" if len(self.valid) else "train"

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The labels of the training sentences, sorted."""
        return tuple(sorted(label for label in set(self.train.labels) if label is not None))

    def derived(self, build: Callable[[Dataset], T]) -> T:
        """`build(self)`, computed once and shared by everything that uses this dataset."""
        if build not in self._derived:
            with self._lock:
                if build not in self._derived:
                    self._derived[build] = build(self)
        return cast(T, self._derived[build])

    def trained_on(self, indices: Sequence[int] | Ints) -> Dataset:
        """The same vocabulary and held-out text, with only these of `train.stretches`."""
        return replace(self, train=self.train.select_stretches(indices))


def build_dataset(
    corpus: Corpus, settings: DatasetSettings | None = None, progress: Progress = SILENT
) -> Dataset:
    settings = settings or DatasetSettings()
    _require_room(corpus, settings)
    layout = layout_of(corpus, settings)
    texts, documents = _sentences_of(corpus, layout, settings.language, progress.part(0, 0.3))
    shares = settings.valid_share, settings.test_share
    split, parts = Splitting(corpus, texts, documents, layout, *shares, settings.seed).parts(
        settings.split
    )
    members = {part: np.flatnonzero(parts == number) for number, part in enumerate(PARTS)}
    if not len(members["train"]):
        raise InputError(f"{corpus.name} has no sentences to train on.")

    part_texts = {part: picked(texts, members[part]) for part in PARTS}
    tokenizer = make_tokenizer(
        settings.tokens,
        settings.lowercase,
        part_texts["train"],
        progress.part(0.3, 0.4),
        running=layout == "none",
        language=settings.language,
    )
    stages = {"train": (0.4, 0.9), "valid": (0.9, 0.95), "test": (0.95, 1.0)}
    tokenized = {p: tokenizer.tokenize_all(part_texts[p], progress.part(*stages[p])) for p in PARTS}
    token_counts = _count_tokens(tokenized["train"])
    says_unknown = UNKNOWN_SPELLINGS.intersection(tokenized["train"].types)
    if says_unknown and not settings.unknown_word and isinstance(tokenizer, RuleTokenizer):
        raise InputError("The training text contains <unk>, so the unknown word must stay on.")
    vocabulary = _choose_vocabulary(token_counts, tokenizer, settings)

    def encoded(part: Part) -> Sentences:
        own = documents[members[part]]
        pieces = (own[piece].tolist() for piece in slices(len(own)))
        own_labels = [labels[n] for piece in pieces for n in piece] if any(labels) else ()
        return tokenized.pop(part).encode(vocabulary, own_labels, own, tokenizer.running)

    labels = [document.label for document in corpus.documents]
    train, valid, test = map(encoded, PARTS)
    numbered = tokenizer.with_vocabulary(vocabulary).writing_like(train.stretches.texts)
    return Dataset(corpus, settings, numbered, train, valid, test, token_counts, layout, split)


def _require_room(corpus: Corpus, settings: DatasetSettings) -> None:
    """Refuse a text that could be tokenized, slowly, but then never counted."""
    characters = sum(len(document.text) for document in corpus.documents)
    tokens = characters if settings.tokens == "char" else characters // _CHARACTERS_IN_A_WORD
    advice = f"{corpus.name} has about {tokens:,} tokens. Take a part of it, or larger tokens."
    require_room_for(characters + tokens * _BYTES_TO_COUNT_A_TOKEN, advice)


def layout_of(corpus: Corpus, settings: DatasetSettings) -> str:
    """What `settings.sentences` comes to for this corpus: "lines", "prose" or "none"."""
    if settings.sentences != "auto":
        return settings.sentences
    if settings.tokens == "space" or corpus.typed:
        return "lines"
    return corpus.layout or guess_layout(corpus.documents)


def _sentences_of(
    corpus: Corpus, layout: str, language: str, progress: Progress
) -> tuple[Sequence[str], Ints]:
    """Every sentence, and the index of the document that each came from."""
    ends, total = [0], sum(len(document.text) for document in corpus.documents)

    def batches() -> Iterator[list[str]]:
        batch, given, done = list[str](), 0, 0
        for document in corpus.documents:
            sentences = split_sentences(document.text, layout, language)
            batch += itertools.islice(sentences, _SENTENCES_AT_ONCE)
            while len(batch) >= _SENTENCES_AT_ONCE:
                yield batch
                given, done = given + len(batch), done + sum(map(len, batch))
                progress.report(min(done / total, 1), "Finding sentences")
                batch = list(itertools.islice(sentences, _SENTENCES_AT_ONCE))
            ends.append(given + len(batch))
        yield batch

    texts = packed(itertools.chain.from_iterable(batches()))
    return texts, np.repeat(np.arange(len(corpus.documents), dtype=np.int32), np.diff(ends))


def _count_tokens(training: Tokenized) -> dict[str, int]:
    counts = tally_of(training.numbers, len(training.types))
    order = np.argsort(-counts, kind="stable")
    ranked = zip(
        map(training.types.__getitem__, order.tolist()), counts[order].tolist(), strict=True
    )
    return {token: count for token, count in ranked if token not in UNKNOWN_SPELLINGS}


def _choose_vocabulary(
    token_counts: Mapping[str, int], tokenizer: Tokenizer, settings: DatasetSettings
) -> Vocabulary:
    if not isinstance(tokenizer, RuleTokenizer):
        return tokenizer.vocabulary
    unused = [token for token in dict.fromkeys(tokenizer.inventory) if token not in token_counts]
    if not settings.unknown_word:
        # With no unknown word to stand for them, rare tokens cannot be dropped.
        return Vocabulary([*token_counts, *unused], unknown=False, end=settings.end_symbol)
    kept = [token for token, count in token_counts.items() if count >= settings.min_count]
    if settings.min_count == 1:
        kept += unused
    return Vocabulary(kept[: settings.max_vocab], end=settings.end_symbol)
