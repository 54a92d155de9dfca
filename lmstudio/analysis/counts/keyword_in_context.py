"""A concordance: each place where a word or phrase occurs in the training text."""

from __future__ import annotations

from dataclasses import dataclass

from lmstudio.models.ngram.counts import Counts
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.stretches import on_one_line
from lmstudio.text.vocabulary import UNKNOWN_SPELLINGS


@dataclass(frozen=True)
class Hit:
    sentence: str
    start: int
    end: int
    document: str
    label: str | None
    #: The place of the phrase's first token among the sentence's tokens.
    position: int

    @property
    def before(self) -> str:
        return on_one_line(self.sentence[: self.start])

    @property
    def match(self) -> str:
        return on_one_line(self.sentence[self.start : self.end])

    @property
    def after(self) -> str:
        return on_one_line(self.sentence[self.end :])


@dataclass(frozen=True)
class Concordance:
    tokens: list[str]
    total: int
    #: The first hits, in reading order.
    hits: list[Hit]


def phrase_for(dataset: Dataset, token: str) -> str:
    """What to look up to find this token. A space, or a piece from inside a word, is bracketed."""
    spelled = dataset.tokenizer.join([token])
    return spelled if _tokens_of(dataset, spelled) == [token] else f"[{token}]"


def _tokens_of(dataset: Dataset, phrase: str) -> list[str]:
    tokens, inside = dataset.tokenizer.tokenize(phrase), phrase[1:-1]
    is_cut = dataset.tokenizer.unit == "subword" or inside.isspace()
    return [inside] if is_cut and inside and phrase == f"[{inside}]" else tokens


def concordance(
    dataset: Dataset, phrase: str, limit: int = 500, progress: Progress = SILENT
) -> Concordance:
    """A rare word is found by its spelling, and `<unk>` finds every word that it stands for."""
    tokenizer, train = dataset.tokenizer, dataset.train.stretches
    tokens = _tokens_of(dataset, phrase)
    spelled = [(at, token) for at, token in enumerate(tokens) if token not in UNKNOWN_SPELLINGS]
    if not tokens or any(token not in dataset.token_counts for _, token in spelled):
        return Concordance(tokens, 0, [])
    starts = Counts.of(dataset).occurrences(dataset.vocabulary.ids(tokens)) - (len(tokens) - 1)
    sentences = train.sentence_at(starts)
    positions = starts - train.offsets[sentences]

    # Words outside the vocabulary share one id, so only the text can tell them apart.
    rare = [(at, token) for at, token in spelled if token not in dataset.vocabulary]
    if rare:
        kept = []
        for index, (sentence, position) in enumerate(zip(sentences, positions, strict=True)):
            progress.check()
            text = train.texts[sentence]
            if rare[0][1].lstrip("▁") in tokenizer.fold(text):
                # In running text, a phrase may go on in the next stretch.
                following = train.texts[sentence + 1 : sentence + 2] if dataset.running else ()
                found = tokenizer.tokenize(text + "".join(following))[position:]
                if all(found[at : at + 1] == [token] for at, token in rare):
                    kept.append(index)
        sentences, positions = sentences[kept], positions[kept]

    hits = []
    for sentence, position in zip(sentences[:limit], positions[:limit].tolist(), strict=True):
        progress.check()
        text = train.texts[sentence]
        spans = tokenizer.spans(text)[position : position + len(tokens)]
        document = dataset.corpus.documents[train.documents[sentence]]
        hits.append(Hit(text, spans[0][0], spans[-1][1], document.name, document.label, position))
    return Concordance(tokens, len(sentences), hits)
