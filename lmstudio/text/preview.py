"""A look at the tokens that some settings would give, quick however large the corpus is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lmstudio.progress import SILENT, Progress
from lmstudio.text.advice import Advice, check_tokens
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset, layout_of
from lmstudio.text.statistics import overlap

#: The characters in the excerpt that is tokenized first.
EXCERPT = 60_000
#: A corpus with more characters is not built whole until the user has decided.
LARGEST_WHOLE = 15_000_000
_MOST_DOCUMENTS, _SENTENCES_SHOWN, _TOKENS_SHOWN = 400, 30, 120


@dataclass(frozen=True)
class PreviewSentence:
    tokens: list[str]
    #: For each token, whether it is outside the vocabulary. An excerpt cannot tell.
    unknown: list[bool]
    label: str | None


@dataclass(frozen=True)
class Preview:
    corpus: Corpus
    layout: str
    sentences: list[PreviewSentence]
    #: How many documents carry each label, most first.
    labels: list[tuple[str, int]]
    #: None where only an excerpt was built.
    dataset: Dataset | None
    warning: str
    #: Where other tokens would suit the text better.
    advice: Advice | None


def size_of(corpus: Corpus) -> int:
    return sum(len(document.text) for document in corpus.documents)


def previews(
    corpus: Corpus, settings: DatasetSettings, progress: Progress = SILENT
) -> Iterator[Preview]:
    """The first training sentences: of an excerpt at once, and then of the whole dataset."""
    size = size_of(corpus)
    if size > EXCERPT:
        same_layout = settings.replace(sentences=layout_of(corpus, settings))
        yield _describe(corpus, build_dataset(_excerpt(corpus), same_layout, progress.part(0, 0)))
    if size <= LARGEST_WHOLE:
        yield _describe(corpus, build_dataset(corpus, settings, progress))


def _describe(corpus: Corpus, built: Dataset) -> Preview:
    whole = built if built.corpus is corpus else None
    sentences = []
    for index in _shown(built):
        tokens = built.tokenizer.tokenize(built.train.stretches.texts[index][:2000])[
            : _TOKENS_SHOWN + 1
        ]
        unknown = [whole is not None and token not in built.vocabulary for token in tokens]
        if len(tokens) > _TOKENS_SHOWN:
            tokens[-1], unknown[-1] = "…", False
        sentences.append(PreviewSentence(tokens, unknown, built.train.stretches.label(index)))
    labels = Counter(document.label for document in corpus.documents if document.label)
    warning = whole.derived(overlap).warning if whole and whole.derived(overlap).is_serious else ""
    advice = check_tokens(corpus, built.settings.tokens)
    return Preview(corpus, built.layout, sentences, labels.most_common(), whole, warning, advice)


def _shown(built: Dataset) -> list[int]:
    """The first training sentences, shared out among the labels so that each can be checked."""
    room = dict.fromkeys(built.labels, max(_SENTENCES_SHOWN // max(len(built.labels), 1), 1))
    chosen: list[int] = []
    for index in range(len(built.train.stretches)):
        if (label := built.train.stretches.label(index)) is not None:
            room[label] -= 1
        if label is None or room[label] >= 0:
            chosen.append(index)
        if len(chosen) == _SENTENCES_SHOWN:
            break
    return chosen


def _excerpt(corpus: Corpus) -> Corpus:
    documents, room = list[Document](), EXCERPT
    for document in corpus.documents:
        if document.part in (None, "train"):
            documents.append(replace(document, text=document.text[:room]))
            room -= len(document.text)
        if room <= 0 or len(documents) == _MOST_DOCUMENTS:
            break
    return replace(corpus, documents=tuple(documents))
