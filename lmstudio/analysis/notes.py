"""What the user should know about a text, in the same words wherever it is shown.

The notes on a comparison are in `evaluation/fairness.py`.
"""

from __future__ import annotations

from collections.abc import Iterable

from lmstudio.models.base import Model
from lmstudio.text.advice import check_tokens
from lmstudio.text.corpus import PARTS
from lmstudio.text.dataset import Dataset
from lmstudio.text.split import HELD_OUT
from lmstudio.text.vocabulary import UNKNOWN_SPELLINGS, Vocabulary


def on_text(dataset: Dataset) -> list[str]:
    held_out = on_held_out(dataset)
    return [*on_reading(dataset), held_out] if held_out else on_reading(dataset)


def on_reading(dataset: Dataset) -> list[str]:
    """Such as rows and files that were skipped, an encoding that was guessed, or better tokens."""
    advice = check_tokens(dataset.corpus, dataset.settings.tokens)
    return [*dataset.corpus.notes, advice.note] if advice else list(dataset.corpus.notes)


def on_held_out(dataset: Dataset) -> str:
    """Empty where nothing was held out, and where the user gave the parts as separate files."""
    train, valid, test = (len(dataset.part(part).ids) for part in PARTS)
    if not valid + test or dataset.split == "given":
        return ""
    total = train + valid + test
    return (
        f"{(valid + test) / total:.0%} of {dataset.corpus.name} is held out of training, as "
        f"{HELD_OUT[dataset.split]}: "
        f"{valid / total:.0%} for validation and {test / total:.0%} for the test."
    )


def on_cut_documents(dataset: Dataset) -> list[str]:
    """For measuring on whole documents, where the split may have parted them."""
    trained = set(dataset.train.documents.tolist())
    held_out = (dataset.part(part).documents.tolist() for part in ("valid", "test"))
    if all(map(trained.isdisjoint, held_out)):
        return []
    return ["The split cuts through documents, so only the held-out part of each is classified."]


def on_rare_tokens(dataset: Dataset) -> str:
    """Why counts of the text and counts of what models read differ. Empty if they do not."""
    dropped = len(dataset.token_counts) - len(dataset.vocabulary.words)
    if dropped <= 0 or dataset.vocabulary.unknown is None:
        return ""
    rarest = f"{dropped:,} rarest {dataset.tokenizer.unit}s" if dropped > 1 else "rarest one"
    return f"Models read the {rarest} as <unk>."


def on_new_words(model: Model, *texts: str) -> list[str]:
    """A note on the typed tokens that the model does not know, if there are any."""
    tokens = (token for text in texts for token in model.tokenizer.tokenize(text))
    return on_new_tokens(model.vocabulary, tokens)


def on_new_tokens(vocabulary: Vocabulary, tokens: Iterable[str]) -> list[str]:
    new = dict.fromkeys(t for t in tokens if t not in vocabulary and t not in UNKNOWN_SPELLINGS)
    read = "" if vocabulary.unknown is None else ", so read as <unk>"
    return [f"Not in the vocabulary{read}: {', '.join(map(repr, new))}."] if new else []
