"""Samples with their prompt and their copied stretches marked, by character."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.decoding.copying import CopiedSpan, copied_spans
from lmstudio.analysis.decoding.generate import Sample
from lmstudio.models.base import Model
from lmstudio.text.dataset import Dataset


@dataclass(frozen=True)
class Copy:
    """`text[start:end]` of a sample stands in a training sentence, at `sentence[first:last]`."""

    start: int
    end: int
    document: str
    sentence: str
    first: int
    last: int


@dataclass(frozen=True)
class MarkedSample:
    sample: Sample
    copies: tuple[Copy, ...]


def mark(model: Model, sample: Sample) -> MarkedSample:
    """A stretch that lies wholly in the prompt is the user's own, and is not marked."""

    typed = model.tokenizer.spans(sample.prompt)

    def end_of(count: int) -> int:
        """Where the first `count` tokens end, if they reach past the prompt."""
        drawn = sample.tokens[sample.prompt_length : count]
        return len(model.tokenizer.continued(sample.prompt, drawn))

    def start_of(index: int) -> int:
        start = typed[index][0] if index < len(typed) else end_of(index)
        return len(sample.text) - len(sample.text[start:].lstrip(" "))

    def copy(dataset: Dataset, span: CopiedSpan) -> Copy:
        train, start = dataset.train.stretches, start_of(span.start)
        # In running text, a copy may go on through several stretches.
        last = train.offsets[span.sentence] + span.position + span.end - span.start - 1
        (last_stretch,) = train.sentence_at(np.array([last]))
        sentence = "".join(train.texts[span.sentence : last_stretch + 1])
        spans = model.tokenizer.spans(sentence)[span.position :][: span.end - span.start]
        document = dataset.corpus.documents[train.documents[span.sentence]]
        name = document.name or dataset.corpus.name
        return Copy(start, end_of(span.end), name, sentence, spans[0][0], spans[-1][1])

    copies = []
    if dataset := model.dataset:
        spans = copied_spans(dataset, sample.ids)
        copies = [copy(dataset, span) for span in spans if span.end > sample.prompt_length]
    return MarkedSample(sample, tuple(copies))
