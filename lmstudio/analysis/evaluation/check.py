"""What a grader looks for in a user's own model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.errors import InputError
from lmstudio.models.base import Context, Model
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.models.plugins.guard import PluginError
from lmstudio.models.plugins.trials import SUM_TOLERANCE, Ids, in_words, trial_contexts
from lmstudio.models.registry import Spec
from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset
from lmstudio.text.encoded import Sentences

RUNS, SUMS, NO_PEEKING, UNKNOWN_WORDS = "runs", "sums to 1", "no peeking", "unknown words"
#: The contexts that are tried come to about so many probabilities.
_ANSWERS = 500_000
#: Small enough to count by hand, with words and n-grams that occur from once to many times.
_TRAINING = """the cat sat on the mat
the cat sat on the step
the dog sat on the mat
the dog saw the cat
the cat saw a bird
a bird sat on the fence
a dog ran to the gate
the cat ran to the fence
the old dog slept
the cat slept on the mat
birds sing
the bird saw the old cat on the step
a cat and a dog ran home
rain fell on the gate
the dog saw the cat"""
_HELD_OUT = """the dog sat on the fence
a fox saw the bird
the old cat ran to the barn
birds slept"""


@dataclass(frozen=True)
class Finding:
    name: str
    passed: bool
    detail: str


def practice_dataset() -> Dataset:
    documents = (
        Document("training", _TRAINING, part="train"),
        Document("held out", _HELD_OUT, part="valid"),
    )
    return build_dataset(Corpus("practice text", documents), DatasetSettings(sentences="lines"))


def check_model(
    spec: Spec, dataset: Dataset | None = None, against: str = "", progress: Progress = SILENT
) -> list[Finding]:
    """`against` is a spec. A setting that it gives holds for both models, if both have it."""
    dataset = dataset or practice_dataset()
    reference = None
    if against:
        spec, other = _alike(spec, against)
        reference = fit(FitRequest(other, dataset), progress.part(0, 0.1))
        if reference.vocabulary != dataset.vocabulary:
            raise InputError(f"{against} has other tokens, so it cannot be compared word by word.")
    if spec.kind.trains_in_steps:
        # What is checked does not depend on how much it has learned.
        spec = spec.replace(epochs=1, minutes=0.05)
    try:
        model = fit(FitRequest(spec, dataset, device="cpu"), progress.part(0.1, 0.3))
        order = (
            max(model.order, reference.order or 99) if model.order and reference else model.order
        )
        trial = _Trial(model, dataset, trial_contexts(dataset, order, _ANSWERS))
        trial.ask(progress.part(0.3, 0.9))
        findings = [trial.sums(), trial.peeking(progress.part(0.9, 1)), trial.unknown_words()]
    except PluginError as error:
        return [Finding(RUNS, False, str(error))]
    if reference:
        findings.append(trial.difference(reference, str(other)))
    return [Finding(RUNS, True, f"{spec} gave no error on {dataset.corpus.name}."), *findings]


def _alike(spec: Spec, against: str) -> tuple[Spec, Spec]:
    other = Spec.parse(against)
    typed = {
        pair.partition("=")[0].strip().lower() for pair in against.partition(":")[2].split(",")
    }
    spec = spec.taking({name: v for name, v in other.settings.values().items() if name in typed})
    return spec, other.taking({n: v for n, v in spec.settings.values().items() if n not in typed})


class _Trial:
    """A model's whole distribution in each of some contexts."""

    def __init__(self, model: Model, dataset: Dataset, contexts: Sequence[Ids]) -> None:
        self._model, self._dataset, self._contexts = model, dataset, contexts
        self._vocabulary = dataset.vocabulary
        self._answers: dict[Ids, Floats] = {}

    def ask(self, progress: Progress) -> None:
        for done, ids in enumerate(self._contexts):
            progress.report(done / len(self._contexts), "Trying contexts")
            self._answers[ids] = self._model.distribution(Context(ids))

    def _after(self, ids: Sequence[int]) -> str:
        return "after " + in_words(tuple(self._vocabulary.spell([self._vocabulary.start, *ids])))

    def _word(self, word: int) -> str:
        return in_words((self._vocabulary.symbol(word),))

    def _first(self, is_wrong: Callable[[Floats], object]) -> Ids | None:
        return next((ids for ids, p in self._answers.items() if is_wrong(p)), None)

    def sums(self) -> Finding:
        ids = self._first(lambda p: not abs(p.sum() - 1) <= SUM_TOLERANCE)
        if ids is None:
            return Finding(SUMS, True, f"In all {len(self._answers):,} contexts that were tried.")
        total, size = self._answers[ids].sum(), len(self._vocabulary)
        detail = f"The {size:,} probabilities {self._after(ids)} sum to {total:.7g}."
        return Finding(SUMS, False, detail)

    def peeking(self, progress: Progress) -> Finding:
        """A word must score the same within its sentence as when the rest is not there."""
        text = self._dataset.part(self._dataset.tuning_part)
        for index in range(min(len(text), 3)):
            ids = text.sentence(index)[:10]
            within = np.exp(self._model.log_probs(Sentences(ids, np.array([0, len(ids)]), [""])))
            for place, word in enumerate(ids.tolist()):
                progress.report(index / 3, "Hiding later words")
                if word == self._vocabulary.outside:
                    continue
                before = tuple(ids[:place].tolist())
                alone = self._model.distribution(Context(before))[word]
                if not np.isclose(within[place], alone, rtol=1e-4, atol=0):
                    detail = (
                        f"{self._word(word)} {self._after(before)} gets {within[place]:.6g} when "
                        f"the whole sentence is scored, but {alone:.6g} from the words before it. "
                        "It peeks at later words, or remembers what it was asked before."
                    )
                    return Finding(NO_PEEKING, False, detail)
        if notes := [note for note in self._model.notes if "peeks" in note]:
            return Finding(NO_PEEKING, False, notes[0])
        return Finding(NO_PEEKING, True, "No word's probability depends on the words after it.")

    def unknown_words(self) -> Finding:
        if (unknown := self._vocabulary.unknown) is None:
            return Finding(UNKNOWN_WORDS, True, "This text has no <unk>, so none was tried.")
        ids = self._first(lambda p: not p[unknown] > 0)
        if ids is None:
            return Finding(
                UNKNOWN_WORDS, True, "<unk> is possible everywhere, and can be followed."
            )
        detail = f"<unk> gets 0 {self._after(ids)}, so one new word makes the perplexity infinite."
        return Finding(UNKNOWN_WORDS, False, detail)

    def difference(self, reference: Model, spec: str) -> Finding:
        name = f"equals {spec}"
        for ids, p in self._answers.items():
            wanted = reference.distribution(Context(ids))
            if len(differing := np.flatnonzero(~np.isclose(p, wanted, rtol=1e-6, atol=0))):
                word = int(differing[np.argmax(np.abs(p - wanted)[differing])])
                detail = (
                    f"They first differ {self._after(ids)}: {self._word(word)} gets {p[word]:.7g} "
                    f"from yours, and {wanted[word]:.7g} from {spec}."
                )
                return Finding(name, False, detail)
        return Finding(name, True, f"For every word, in all {len(self._answers):,} contexts.")
