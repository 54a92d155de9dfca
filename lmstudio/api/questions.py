"""The part of the Python API that asks models questions.

Each function returns the plain data that its command prints with `--json`.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmstudio.analysis import notes
from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.evaluate import as_perplexity, evaluate_on
from lmstudio.analysis.evaluation.leaderboard import Standing, leaderboard
from lmstudio.analysis.evaluation.measurement import counts_ends
from lmstudio.analysis.evaluation.passage import Passage, affordable
from lmstudio.analysis.score import perplexity_of
from lmstudio.analysis.score import score as score_sentences
from lmstudio.api.models import Models, TrainedModel, bases_among, distinct, listed
from lmstudio.arrays import largest
from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress, Sink
from lmstudio.text.corpus import Corpus, Document, Part
from lmstudio.text.dataset import Dataset
from lmstudio.text.formats.base import Record
from lmstudio.text.reading import each_line, read_to_score
from lmstudio.text.tokenizers import PretrainedTokenizer
from lmstudio.text.vocabulary import END, START, UNKNOWN_SPELLINGS

if TYPE_CHECKING:
    from lmstudio.analysis.tasks.classify import Classifier

Result = dict[str, Any]
#: A sentence on each line of a string or of a file, or a list of sentences. To models of running
#: text, a string or a file is one document, and a list has several.
Text = str | os.PathLike[str] | Sequence[str] | Sequence[Record]


def compare(
    models: Models,
    test: Text | None = None,
    *,
    intervals: bool = False,
    exact: bool = False,
    progress: Sink | None = None,
) -> Result:
    """The leaderboard on `test`, or else on each model's test, validation or training part.

    `intervals` adds the bootstrap's intervals, and its verdict on the best two. On a huge text,
    networks give estimates from a sample, unless the figures must be `exact`.
    """
    chosen, stages = models_to_ask(models), Progress(progress)
    contenders = _contenders(chosen)
    common = next((one._dataset for one in chosen if one._dataset), None)
    datasets = [one._dataset or common for one in chosen]
    on_test: list[str] = []
    if test is not None:
        passages = [_test_passage(test, _read_running_text(chosen), on_test)] * len(chosen)
    elif common:
        passages = [_held_out(dataset or common) for dataset in datasets]
    else:
        raise InputError(f"{chosen[0].name} has no text to be measured on. Give a test file.")
    board = leaderboard(contenders, passages, stages, intervals, exact)
    estimated = any(standing.measurement.passage.sample for standing in board.standings)
    validation = _on_validation([one._model for one in chosen], datasets, exact, stages)
    rows = []
    for one, valid, standing in zip(chosen, validation, board.as_given, strict=True):
        figures = _figures(standing, intervals or estimated)
        rows.append(
            {"name": standing.name, "spec": one.spec, **figures, **valid}
            | {"seconds": one.seconds, "notes": list(one.notes)}
        )
    result: Result = {
        "vocabulary": rows[0]["vocabulary"],
        "ranked_by": board.ruling.measure,
        "models": rows,
        "notes": [*on_test, *notes_on_texts(chosen), *board.ruling.notes],
    }
    if estimated or any("valid_perplexity_interval" in row for row in rows):
        result["notes"].append("To score the whole text, use --exact, or exact=True in Python.")
    best = [standing for standing in board.standings if standing.rank][:2]
    if intervals and len(best) == 2:
        from lmstudio.analysis.evaluation.paired_test import paired_test

        paired = paired_test([s.contender for s in best], best[0].measurement.passage, stages)
        result |= {"verdict": paired.verdict, "grounds": paired.grounds}
    return result


def _on_validation(
    models: Sequence[Model], datasets: Sequence[Dataset | None], exact: bool, progress: Progress
) -> Iterator[Result]:
    """Each model's perplexity. Only an estimate comes with an interval."""
    nothing = Passage("", ())
    passages = [Passage.of(dataset, "valid") if dataset else nothing for dataset in datasets]
    if not exact:
        passages = affordable(models, passages, progress)
    for model, passage in zip(models, passages, strict=True):
        if not len(passage):
            yield {"valid_perplexity": None}
            continue
        evaluation = evaluate_on(model, passage, progress, counts_ends(models))
        figures: Result = {"valid_perplexity": evaluation.perplexity}
        if estimate := as_perplexity(evaluation.estimate):
            figures["valid_perplexity_interval"] = estimate.interval and list(estimate.interval)
        yield figures


def _contenders(chosen: Sequence[TrainedModel]) -> list[Contender]:
    names = distinct(one.name for one in chosen)
    return [
        Contender(name, one._model, adopted=one._adopted)
        for name, one in zip(names, chosen, strict=True)
    ]


def _read_running_text(models: Sequence[TrainedModel]) -> bool:
    return all(one._model.tokenizer.running for one in models)


def _test_passage(test: Text, running: bool, oddities: list[str]) -> Passage:
    texts = [item.text for item in _numbered(test, running, oddities)]
    if not running:
        return Passage("test text", texts)
    return Passage.whole(Corpus("test text", tuple(Document("", t) for t in texts)), layout="none")


def _held_out(dataset: Dataset) -> Passage:
    return Passage.of(dataset, "test" if len(dataset.test) else dataset.tuning_part)


def _figures(standing: Standing, intervals: bool) -> Result:
    """A row of the leaderboard."""
    measured, evaluation = standing.measurement, standing.measurement.evaluation
    estimates = {
        "perplexity": measured.perplexity,
        "known_perplexity": measured.known_perplexity,
        "bits_per_char": measured.bits_per_char,
    }
    figures: Result = {"rank": standing.rank}
    for name, estimate in estimates.items():
        figures[name] = estimate.value if estimate else None
        if intervals:
            figures[f"{name}_interval"] = (
                list(estimate.interval) if estimate and estimate.interval else None
            )
    if measured.passage.sample:
        figures["estimate"] = True
    return figures | {
        "measured_on": measured.passage.part or "test",
        "bits_per_token": evaluation.bits_per_token,
        "bits_per_char_comparable": bool(measured.bits_per_char and not measured.literal_unknowns),
        "vocabulary": len(measured.model.vocabulary),
        "tokens": evaluation.tokens,
        "oov": evaluation.unknown,
        "zeros": evaluation.zeros,
        "overlap": standing.overlap,
    }


def score(
    models: Models, text: Text, *, label: str | None = None, progress: Sink | None = None
) -> Result:
    """The log10 probability of each token of each sentence, its end included."""
    models = models_to_ask(models)
    on_file: list[str] = []
    items = _numbered(text, _read_running_text(models), on_file)
    texts = [item.text for item in items]

    def answer(one: TrainedModel) -> Result:
        scores = score_sentences(one._model, texts, label, Progress(progress))
        nats = -sum(s.total for s in scores) / max(sum(len(s.ids) for s in scores), 1)
        sentences = [
            {
                "line": item.line,
                "tokens": list(s.tokens),
                "log10": (s.log_probs.astype(float) / math.log(10)).tolist(),
                "unknown": s.unknown.tolist(),
                "undefined": s.undefined.tolist(),
                "perplexity": s.perplexity,
            }
            for item, s in zip(items, scores, strict=True)
        ]
        perplexity = perplexity_of(nats) if one._model.is_distribution else None
        return {"perplexity": perplexity, "sentences": sentences}

    result = _ask_each(models, answer, label)
    result["notes"] += on_file
    return result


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
        return {
            "next": words,
            "undefined": not p.any(),
            "notes": notes.on_new_words(model, context),
        }

    return _ask_each(models, answer, label)


def explain(models: Models, context: str, word: str, *, label: str | None = None) -> Result:
    """One probability, worked out as text and as LaTeX. `</s>` is the end of the sentence."""
    from lmstudio.analysis.notation import Notation
    from lmstudio.analysis.working.formula import work_out

    def answer(one: TrainedModel) -> Result:
        model = one._model
        explanation = model.explain(model.context(context, label), _word_id(model, context, word))
        working = work_out(explanation, model.vocabulary, Notation())
        undefined = math.isnan(explanation.probability)
        p = 0.0 if undefined else explanation.probability
        known = word == END or word in UNKNOWN_SPELLINGS or word in model.vocabulary
        return {
            "p": p,
            "undefined": undefined,
            "text": working.text(),
            "latex": working.latex(),
            "notes": notes.on_new_words(model, context, "" if known else word),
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
            "notes": notes.on_new_words(one._model, prompt),
        }

    return _ask_each(models, answer, label)


def classify(
    dataset: Dataset,
    specs: str | Sequence[str],
    *,
    documents: bool = False,
    prior: str | Mapping[str, float] = "training",
    device: str = "auto",
    progress: Sink | None = None,
) -> Result:
    """For each spec, train a model per label, and label the held-out sentences by Bayes' rule.

    With `documents`, each held-out document gets one label. `prior` is "training" for each label's
    share of the training text, "equal", or weights such as `{"spam": 1, "ham": 4}`.
    """
    from lmstudio.analysis.tasks.classify import check_labels, train_classifier
    from lmstudio.analysis.tasks.priors import log_prior_of

    typed, stages = [specs] if isinstance(specs, str) else specs, Progress(progress)
    parsed = [Spec.parse(spec) for spec in typed]
    part: Part = "test" if len(dataset.test) else "valid"
    check_labels(dataset)
    log_prior = log_prior_of(prior, dataset, documents)
    classifiers: list[Classifier] = []
    rows = []
    for text, spec, name in zip(typed, parsed, distinct(s.title for s in parsed), strict=True):
        bases = bases_among(classifiers, spec)
        trained = train_classifier(spec, dataset, stages, bases, device)
        classifiers.append(replace(trained, log_prior=log_prior))
        confusion = classifiers[-1].confusion(dataset.part(part), stages, documents)
        rows.append(
            {
                "name": name,
                "spec": text,
                "accuracy": confusion.accuracy,
                "baseline": confusion.baseline,
                "measured_on": part,
                "labels": list(confusion.labels),
                "confusion": confusion.counts.tolist(),
                "notes": classifiers[-1].notes(confusion),
            }
        )
    return {
        "models": rows,
        "classified": "documents" if documents else "sentences",
        "prior": dict(zip(dataset.labels, map(math.exp, log_prior.tolist()), strict=True)),
        "notes": [*notes.on_text(dataset), *(notes.on_cut_documents(dataset) if documents else [])],
    }


def _ask_each(
    models: Models, answer: Callable[[TrainedModel], Result], label: str | None = None
) -> Result:
    chosen = models_to_ask(models, label)
    rows = []
    for name, one in zip(distinct(one.name for one in chosen), chosen, strict=True):
        row = {"name": name, "spec": one.spec, **answer(one)}
        rows.append(row | {"notes": [*one.notes, *row.get("notes", ())]})
    return {"models": rows, "notes": notes_on_texts(chosen)}


def models_to_ask(models: Models, label: str | None = None) -> list[TrainedModel]:
    if not (chosen := listed(models)):
        raise InputError("There is no model to ask.")
    known = dict.fromkeys(known for one in chosen for known in one._model.labels)
    if label is not None and label not in known:
        raise InputError(
            f"There is no label {label!r}. The labels are: {', '.join(known)}."
            if known
            else "None of these models uses labels. One that does is maxent:label=true."
        )
    return chosen


def notes_on_texts(models: Sequence[TrainedModel]) -> list[str]:
    datasets = dict.fromkeys(one._dataset for one in models if one._dataset)
    on_texts = [note for dataset in datasets for note in notes.on_text(dataset)]
    return list(dict.fromkeys(on_texts + [note for one in models for note in one._file_notes]))


def _numbered(text: Text, running: bool, oddities: list[str]) -> list[Record]:
    """What a model reads one by one: sentences or, in running text, documents.

    What is odd about a file joins `oddities`.
    """
    if isinstance(text, os.PathLike):
        records = read_to_score(Path(text), notes=oddities)
        return records if running else each_line(records)
    if isinstance(text, str) and Path(text).suffix and os.path.isfile(text):
        raise InputError(
            f"{text!r} names a file. Pass it as a Path to read it, or in a list to score its name."
        )
    if isinstance(text, str) and text.strip() and running:
        return [Record(text)]
    if isinstance(text, str):
        sentences = each_line([Record(text)])
    else:
        given: list[str | Record] = list(text)
        sentences = [Record(s, line=n) if isinstance(s, str) else s for n, s in enumerate(given, 1)]
    if not sentences:
        raise InputError("There is no sentence to score.")
    return sentences


def _word_id(model: Model, context: str, word: str) -> int:
    vocabulary, tokenizer = model.vocabulary, model.tokenizer
    if isinstance(tokenizer, PretrainedTokenizer) and context.strip() and word[:1].isalpha():
        # A word that follows others has a space before it, which is a part of its token.
        spaced = tokenizer.tokenize(f"{context.rstrip()} {word}")[len(model.context(context).ids) :]
        if len(spaced) == 1:
            return vocabulary.id_of(spaced[0])
    if word in vocabulary or (word == END and vocabulary.end is not None):
        return vocabulary.id_of(word)
    if word in UNKNOWN_SPELLINGS:
        return vocabulary.new_word
    if word in (START, END):
        raise InputError(f"This model never predicts {word}.")
    tokens = tokenizer.tokenize(word)
    if len(tokens) != 1:
        pieces = f" ({' '.join(tokens)})" if tokens else ""
        raise InputError(f"{word!r} is {len(tokens)} tokens{pieces}. Name one to explain.")
    return tokenizer.ids(word)[0]
