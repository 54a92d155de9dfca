"""A look at the tokens that some settings would give, quick however large the corpus is."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset, layout_of

#: The characters in the excerpt that is tokenized first.
EXCERPT = 60_000
_MOST_DOCUMENTS, _SENTENCES_SHOWN, _TOKENS_SHOWN = 400, 40, 120


@dataclass(frozen=True)
class PreviewSentence:
    tokens: list[str]
    #: For each token, whether it is outside the vocabulary. An excerpt cannot tell.
    unknown: list[bool]
    label: str | None


@dataclass(frozen=True)
class Preview:
    layout: str
    sentences: list[PreviewSentence]
    #: How many documents carry each label, most first.
    labels: list[tuple[str, int]]
    #: None where only an excerpt was built.
    dataset: Dataset | None


def size_of(corpus: Corpus) -> int:
    return sum(len(document.text) for document in corpus.documents)


def preview(
    corpus: Corpus, settings: DatasetSettings, whole: bool, progress: Progress = SILENT
) -> Preview:
    """The first training sentences of the `whole` dataset, or else of an excerpt."""
    if whole or size_of(corpus) <= EXCERPT:
        built = dataset = build_dataset(corpus, settings, progress)
    else:
        same_layout = settings.replace(sentences=layout_of(corpus, settings))
        built, dataset = build_dataset(_excerpt(corpus), same_layout, progress), None
    sentences = []
    for index in range(min(len(built.train), _SENTENCES_SHOWN)):
        tokens = built.tokenizer.tokenize(built.train.texts[index])[:_TOKENS_SHOWN]
        unknown = [dataset is not None and token not in built.vocabulary for token in tokens]
        sentences.append(PreviewSentence(tokens, unknown, built.train.label(index)))
    labels = Counter(document.label for document in corpus.documents if document.label)
    return Preview(built.layout, sentences, labels.most_common(), dataset)


def _excerpt(corpus: Corpus) -> Corpus:
    documents, room = [], EXCERPT
    for document in corpus.documents:
        if document.part in (None, "train"):
            documents.append(replace(document, text=document.text[:room]))
            room -= len(document.text)
        if room <= 0 or len(documents) == _MOST_DOCUMENTS:
            break
    return replace(corpus, documents=tuple(documents))
