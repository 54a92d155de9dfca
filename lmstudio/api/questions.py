"""The part of the Python API that asks models questions.

Each function returns the plain data that its command prints with `--json`.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmstudio.analysis.evaluation.evaluate import evaluate, part_for
from lmstudio.analysis.evaluation.spelling import bits_per_char, unpaid
from lmstudio.analysis.score import perplexity_of
from lmstudio.analysis.score import score as score_sentences
from lmstudio.api.models import Models, TrainedModel, bases_among, distinct, listed
from lmstudio.arrays import largest
from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress, Sink
from lmstudio.text.corpus import Part
from lmstudio.text.dataset import Dataset
from lmstudio.text.reading import read_sentences
from lmstudio.text.sentences import normalise, split_sentences
from lmstudio.text.statistics import overlap
from lmstudio.text.vocabulary import END, START, UNKNOWN_SPELLINGS

if TYPE_CHECKING:
    from lmstudio.analysis.tasks.classify import Classifier

Result = dict[str, Any]
#: A sentence on each line of a string or of a file, or a list of sentences.
Text = str | os.PathLike[str] | Sequence[str]


def compare(models: Models, test: Text | None = None, *, progress: Sink | None = None) -> Result:
    """Perplexities on `test`, or else on each model's test, validation or training part."""
    chosen, stages = listed(models), Progress(progress)
    texts = None if test is None else _sentences(test)
    common = next((one._dataset for one in chosen if one._dataset), None)
    yardsticks = set()

    def measure(one: TrainedModel) -> Result:
        model, dataset = one._model, one._dataset or common
        part: Part = "test"
        if texts:
            sentences = model.encode(texts, progress=stages)
        elif dataset:
            part = "test" if len(dataset.test) else dataset.tuning_part
            sentences = part_for(model, dataset, part, stages)
        else:
            raise InputError(f"{one.name} has no text to be measured on. Give a test file.")
        yardsticks.add((model.vocabulary, sentences.ids.tobytes()))
        measured, valid = evaluate(model, sentences, stages), None
        if dataset and len(dataset.valid):
            valid = evaluate(model, part_for(model, dataset, "valid", stages), stages).perplexity
        per_char = bits_per_char(model, sentences, stages)
        return {
            "perplexity": measured.perplexity,
            "measured_on": part,
            "valid_perplexity": valid,
            "bits_per_token": measured.bits_per_token,
            "bits_per_char": per_char.value,
            "bits_per_char_comparable": per_char.comparable,
            "vocabulary": len(model.vocabulary),
            "tokens": measured.tokens,
            "oov": measured.unknown,
            "zeros": measured.zeros,
            "seconds": one.seconds,
        }

    rows = _ask_each(chosen, measure)["models"]
    datasets = dict.fromkeys(one._dataset for one in chosen if one._dataset)
    notes = [note for dataset in datasets for note in dataset.corpus.notes]
    overlaps = [dataset.derived(overlap) for dataset in datasets if not texts]
    notes += [found.warning for found in overlaps if found.is_serious]
    if any(row["measured_on"] == "train" for row in rows):
        notes.append(
            "There is no held-out text, so this is training perplexity: "
            "it rewards memorising, and says little about new text."
        )
    if len(yardsticks) > 1:
        notes.append(
            "These models differ in vocabulary or text, so their perplexities cannot be ranked. "
            "On the same text, compare bits per character."
        )
    free = [set(unpaid(one._model)) for one in chosen]
    if uneven := sorted(set.union(*free) - set.intersection(*free)):
        notes.append(
            f"Only some of these models pay for {' and '.join(uneven)}, "
            "so bits per character favours the others."
        )
    told = {bool(one._model.labels) for one in chosen}
    if texts and any(told):
        notes.append("This text is measured without labels, even by the models that can use them.")
    elif len(told) > 1:
        notes.append("Only some of these models are told each sentence's label, which helps them.")
    return {"vocabulary": rows[0]["vocabulary"], "models": rows, "notes": notes}


def score(
    models: Models, text: Text, *, label: str | None = None, progress: Sink | None = None
) -> Result:
    """The log10 probability of each token of each sentence, its end included."""
    texts = _sentences(text)

    def answer(one: TrainedModel) -> Result:
        scores = score_sentences(one._model, texts, label, Progress(progress))
        nats = -sum(s.total for s in scores) / max(sum(len(s.ids) for s in scores), 1)
        sentences = [
            {
                "tokens": list(s.tokens),
                "log10": (s.log_probs.astype(float) / math.log(10)).tolist(),
                "unknown": s.unknown.tolist(),
                "undefined": s.undefined.tolist(),
                "perplexity": s.perplexity,
            }
            for s in scores
        ]
        perplexity = perplexity_of(nats) if one._model.is_distribution else None
        return {"perplexity": perplexity, "sentences": sentences}

    return _ask_each(models, answer, label)


def next_words(
    models: Models, context: str = "", top: int = 10, *, label: str | None = None
) -> Result:
    """The `top` likeliest tokens after the beginning of a sentence; with 0, all of them."""
    if top < 0:
        raise InputError(f"top must be 0 for the whole vocabulary, or more, not {top}.")

    def answer(one: TrainedModel) -> Result:
        model = one._model
        p = model.distribution(model.context(context, label))
        ranked = largest(p, top or len(p)).tolist()
        words = [{"token": model.vocabulary.symbol(w), "p": float(p[w])} for w in ranked]
        return {"next": words, "undefined": not p.any(), "notes": _new_words(model, context)}

    return _ask_each(models, answer, label)


def explain(models: Models, context: str, word: str, *, label: str | None = None) -> Result:
    """One probability, worked out as text and as LaTeX. `</s>` is the end of the sentence."""
    from lmstudio.analysis.notation import Notation
    from lmstudio.analysis.working.formula import work_out

    def answer(one: TrainedModel) -> Result:
        model = one._model
        explanation = model.explain(model.context(context, label), _word_id(model, word))
        working = work_out(explanation, model.vocabulary, Notation())
        undefined = math.isnan(explanation.probability)
        p = 0.0 if undefined else explanation.probability
        known = word == END or word in model.vocabulary
        return {
            "p": p,
            "undefined": undefined,
            "text": working.text(),
            "latex": working.latex(),
            "notes": _new_words(model, context, "" if known else word),
        }

    return _ask_each(models, answer, label)


def generate(
    models: Models,
    prompt: str = "",
    count: int = 1,
    *,
    label: str | None = None,
    progress: Sink | None = None,
    **sampling: Any,
) -> Result:
    """Samples that begin with the prompt.

    `sampling` takes seed, max_tokens, temperature, top_k, top_p, greedy and skip_unknown.
    """
    from lmstudio.analysis.decoding.generate import Sampling
    from lmstudio.analysis.decoding.generate import generate as draw_samples

    settings = Sampling().replace(**sampling)
    if count < 1:
        raise InputError(f"count must be at least 1, not {count}.")

    def answer(one: TrainedModel) -> Result:
        samples = draw_samples(one._model, prompt, settings, count, label, Progress(progress))
        return {
            "samples": [s.text for s in samples],
            "endings": [s.ending for s in samples],
            "notes": _new_words(one._model, prompt),
        }

    return _ask_each(models, answer, label)


def classify(
    dataset: Dataset, specs: str | Sequence[str], *, progress: Sink | None = None
) -> Result:
    """For each spec, train a model per label, and label the held-out sentences by Bayes' rule."""
    from lmstudio.analysis.tasks.classify import train_classifier

    typed, stages = [specs] if isinstance(specs, str) else specs, Progress(progress)
    parsed = [Spec.parse(spec) for spec in typed]
    part: Part = "test" if len(dataset.test) else "valid"
    classifiers: list[Classifier] = []
    rows = []
    for text, spec, name in zip(typed, parsed, distinct(s.title for s in parsed), strict=True):
        classifiers.append(train_classifier(spec, dataset, stages, bases_among(classifiers, spec)))
        confusion = classifiers[-1].confusion(dataset.part(part), stages)
        notes = list(dict.fromkeys(n for model in classifiers[-1].models for n in model.notes))
        if confusion.undecided:
            notes.append(
                f"The prior alone decided {confusion.undecided:,} of {len(confusion.texts):,} "
                "sentences, which scored 0 under every label."
            )
        rows.append(
            {
                "name": name,
                "spec": text,
                "accuracy": confusion.accuracy,
                "baseline": confusion.baseline,
                "measured_on": part,
                "labels": list(confusion.labels),
                "confusion": confusion.counts.tolist(),
                "notes": notes,
            }
        )
    return {"models": rows, "notes": list(dataset.corpus.notes)}


def _ask_each(
    models: Models, answer: Callable[[TrainedModel], Result], label: str | None = None
) -> Result:
    if not (chosen := listed(models)):
        raise InputError("There is no model to ask.")
    known = dict.fromkeys(known for one in chosen for known in one._model.labels)
    if label is not None and label not in known:
        raise InputError(
            f"There is no label {label!r}. The labels are: {', '.join(known)}."
            if known
            else "None of these models uses labels. One that does is maxent:label=true."
        )
    rows = []
    for name, one in zip(distinct(one.name for one in chosen), chosen, strict=True):
        row = {"name": name, "spec": one.spec, **answer(one)}
        rows.append(row | {"notes": [*one.notes, *row.get("notes", ())]})
    return {"models": rows}


def _new_words(model: Model, *texts: str) -> list[str]:
    """A note on the typed tokens that the model does not know, if there are any."""
    tokens = (token for text in texts for token in model.tokenizer.tokenize(normalise(text)))
    new = dict.fromkeys(
        t for t in tokens if t not in model.vocabulary and t not in UNKNOWN_SPELLINGS
    )
    read = "" if model.vocabulary.unknown is None else ", so read as <unk>"
    return [f"Not in the vocabulary{read}: {', '.join(map(repr, new))}."] if new else []


def _sentences(text: Text) -> list[str]:
    if isinstance(text, os.PathLike):
        return read_sentences(Path(text))
    if isinstance(text, str) and Path(text).suffix and os.path.isfile(text):
        raise InputError(
            f"{text!r} names a file. Pass it as a Path to read it, or in a list to score its name."
        )
    sentences = list(split_sentences(text, "lines") if isinstance(text, str) else text)
    if not sentences:
        raise InputError("There is no sentence to score.")
    return sentences


def _word_id(model: Model, word: str) -> int:
    vocabulary, tokenizer = model.vocabulary, model.tokenizer
    if word in vocabulary or (word == END and vocabulary.end is not None):
        return vocabulary.id_of(word)
    if word in (START, END):
        raise InputError(f"This model never predicts {word}.")
    tokens = tokenizer.tokenize(normalise(word))
    if len(tokens) != 1:
        pieces = f" ({' '.join(tokens)})" if tokens else ""
        raise InputError(f"{word!r} is {len(tokens)} tokens{pieces}. Name one to explain.")
    return vocabulary.ids(tokens)[0]
