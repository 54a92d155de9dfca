"""The two sorts of plug-in that work with words: a function of counts, and a next-word class."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.base import Context, Model
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.kind import Fitting
from lmstudio.models.ngram.counts import Counts
from lmstudio.models.ngram.lookup import Lookup
from lmstudio.models.plugins import guard as guarding
from lmstudio.models.plugins.every_word import at_once
from lmstudio.models.plugins.guard import BadAnswer, Guard, PluginError, as_probability
from lmstudio.models.plugins.tracing import TracedCounts, with_shares
from lmstudio.models.plugins.trials import SUM_TOLERANCE, in_words, trial_contexts
from lmstudio.models.plugins.word_counts import WordCounts, Words, spellings
from lmstudio.models.terms import Term
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

#: Each fit asks for about so many probabilities, to see whether they sum to 1.
_TRIAL_ANSWERS = 50_000
#: A model with no order is shown at most so many words of a long document.
LONGEST_CONTEXT = 200
_SECONDS_TO_TRAIN = 600.0
_TOKENS_PER_PIECE = 100_000
#: A word, and the context that it follows.
Question = tuple[str, Words]


class WordModel(Model):
    dataset: Dataset

    def __init__(self, guard: Guard, order: int | None, fitting: Fitting) -> None:
        super().__init__(fitting.dataset.tokenizer, fitting.dataset)
        self.guard, self.order = guard, order
        self.words = spellings(self.vocabulary)
        self.ids = {word: number for number, word in enumerate(self.words)}
        self._length = LONGEST_CONTEXT if order is None else order - 1

    @abstractmethod
    def _answers(self, questions: Sequence[Question], progress: Progress) -> Floats: ...

    @abstractmethod
    def _distribution(self, context: Words, progress: Progress) -> Floats: ...

    def try_out(self, progress: Progress) -> None:
        """A model that is found not to sum to 1 gives scores, which are never ranked."""
        contexts = trial_contexts(self.dataset, self.order, _TRIAL_ANSWERS)
        for done, ids in enumerate(contexts):
            stage = progress.part(done / len(contexts), (done + 1) / len(contexts))
            stage.report(0, f"Asking {self.guard.file.name}")
            self._summed(self.visible(ids), stage)
        self.is_distribution = self.is_normalised

    def visible(self, ids: Sequence[int]) -> Words:
        """The context that the user's code is given."""
        history = (self.vocabulary.start, *ids)
        return tuple(self.words[n] for n in history[max(len(history) - self._length, 0) :])

    def distribution(self, context: Context) -> Floats:
        return self._summed(self.visible(context.ids), SILENT)

    def _summed(self, context: Words, progress: Progress) -> Floats:
        p = self._distribution(context, progress)
        if self.is_normalised and abs(p.sum() - 1) > SUM_TOLERANCE:
            self.is_normalised = False
            self.notes += (
                f"It does not sum to 1: after {in_words(context)} the sum is {p.sum():.7g}. "
                "So it is not ranked.",
            )
        return p

    def _log_probs(self, sentences: Sentences, progress: Progress) -> Floats:
        p, total = np.zeros(len(sentences.ids)), len(sentences.ids)
        for first, end in pairwise([*range(0, total, _TOKENS_PER_PIECE), total]):
            stage = progress.part(first / total, end / total)
            places = first + np.flatnonzero(sentences.ids[first:end] != self.vocabulary.outside)
            questions = self._questions(sentences, places.tolist())
            distinct = list(dict.fromkeys(questions))
            answers = dict(zip(distinct, self._answers(distinct, stage).tolist(), strict=True))
            p[places] = [answers[question] for question in questions]
        with np.errstate(divide="ignore"):
            return np.log(p)

    def _questions(self, sentences: Sentences, places: list[int]) -> list[Question]:
        if not places:
            return []
        length, start = self._length, (self.words[self.vocabulary.start],)
        skipped = max(places[0] - length, 0)
        words = tuple(self.words[n] for n in sentences.ids[skipped : places[-1] + 1].tolist())
        questions = []
        for place, before in zip(places, sentences.positions[places].tolist(), strict=True):
            at = place - skipped
            context = (
                words[at - length : at] if before >= length else start + words[at - before : at]
            )
            questions.append((words[at], context))
        return questions


def _worded(question: Question) -> str:
    return f"{in_words(question[:1])} after {in_words(question[1])}"


def _worded_context(context: Words) -> str:
    return f"the word after {in_words(context)}"


class CountsModel(WordModel):
    """`probability(word, context, counts, **settings)`."""

    size_unit = "n-grams"
    order: int

    def __init__(
        self,
        guard: Guard,
        function: Callable[..., Any],
        keywords: dict[str, Any],
        order: int,
        fitting: Fitting,
    ) -> None:
        super().__init__(guard, order, fitting)
        self._function, self._keywords = function, keywords
        self.counts = Counts.of(self.dataset)
        self.counts.level(order, fitting.progress)
        self._word_counts = self.dataset.derived(WordCounts)
        self.try_out(fitting.progress)

    @property
    def size(self) -> int:
        levels = map(self.counts.level, range(1, self.order + 1))
        return sum(int(np.count_nonzero(level.count)) for level in levels)

    def probabilities(self, lookup: Lookup) -> Floats:
        """For a lookup of n-grams that were seen in training."""
        matches = lookup.matches(self.order)
        assert matches is not None and matches.ngrams.min(initial=0) >= 0
        rows = self.counts.ngrams(self.order, matches.ngrams).tolist()
        ngrams = (tuple(self.words[n] for n in row) for row in rows)
        return self._answers([(ngram[-1], ngram[:-1]) for ngram in ngrams], SILENT)

    def _answers(self, questions: Sequence[Question], progress: Progress) -> Floats:
        function, counts, keywords = self._function, self._word_counts, self._keywords

        def answer(question: Question) -> float:
            return as_probability(function(*question, counts, **keywords))

        return np.array(self.guard.each(answer, questions, progress, _worded))

    def _distribution(self, context: Words, progress: Progress) -> Floats:
        counts = self._word_counts, self.counts
        work = partial(at_once, self._function, context, self._keywords, counts, self.ids)
        if (p := self.guard.run(work, guarding.SECONDS_TO_ANSWER, progress)) is not None:
            return p
        return self._answers([(word, context) for word in self._word_counts.vocabulary], progress)

    def _explain(self, context: Context, word: int) -> Explanation:
        question = self.words[word], self.visible(context.ids)
        p = float(self._answers([question], SILENT)[0])
        seen = tuple(self.ids[token] for token in question[1])
        counts = TracedCounts(self._word_counts, self.ids)
        try:
            # Under a guard of its own: code that cannot take traced numbers is not at fault.
            steps = Guard(self.guard.file).run(
                lambda: counts.steps(self._function, *question, self._keywords),
                guarding.SECONDS_TO_ANSWER,
            )
        except PluginError:
            steps = []
        if not steps or not math.isclose(float(steps[0].term), p, rel_tol=1e-9):
            term = Term(p, "p(w|h)", "what your function returned")
            steps = [Step("your function", term, "Its arithmetic could not be followed.")]
        top, *lower = with_shares(steps)
        return Explanation(seen, word, (replace(top, ngram=(*seen, word)), *lower))


class NextWordModel(WordModel):
    """A class with `__init__(sentences, vocabulary, **settings)` and `next_word(context)`."""

    size_unit = "training tokens"

    def __init__(
        self, guard: Guard, made: Callable[..., Any], keywords: dict[str, Any], fitting: Fitting
    ) -> None:
        super().__init__(guard, keywords.get("order"), fitting)
        train, words = self.dataset.train, self.words
        self._symbols = words[: len(self.vocabulary)]
        sentences = [
            [words[self.vocabulary.start], *(words[n] for n in train.sentence(index).tolist())]
            for index in range(len(train))
        ]
        fitting.progress.report(0, f"Training {guard.file.name}")
        self._model = guard.run(
            lambda: made(sentences, list(self._symbols), **keywords),
            _SECONDS_TO_TRAIN,
            fitting.progress,
        )
        self.try_out(fitting.progress)

    @property
    def size(self) -> int:
        return len(self.dataset.train.ids)

    def _read(self, answer: Any, words: Sequence[str]) -> list[float]:
        """The probabilities of these words. A dictionary that lacks one gives it 0."""
        if isinstance(answer, Mapping):
            return [as_probability(_looked_up(answer, word)) for word in words]
        if not hasattr(answer, "__len__") or len(answer) != len(self._symbols):
            raise BadAnswer(
                "next_word must return a dictionary from words to probabilities, or a list of "
                f"{len(self._symbols):,} numbers in the vocabulary's order, not {answer!r:.40}."
            )
        return [as_probability(answer[self.ids[word]]) for word in words]

    def _answers(self, questions: Sequence[Question], progress: Progress) -> Floats:
        wanted = defaultdict[Words, list[str]](list)
        for word, context in questions:
            wanted[context].append(word)
        rows = self.guard.each(
            lambda context: self._read(self._model.next_word(context), wanted[context]),
            list(wanted),
            progress,
            _worded_context,
        )
        answers = {context: iter(row) for context, row in zip(wanted, rows, strict=True)}
        return np.array([next(answers[context]) for _, context in questions])

    def _distribution(self, context: Words, progress: Progress) -> Floats:
        def ask(context: Words) -> Floats:
            answer = self._model.next_word(context)
            if isinstance(answer, np.ndarray) and answer.shape == (len(self._symbols),):
                p = answer.astype(np.float64)
                if np.isfinite(p).all() and p.min() >= 0:
                    return p
            return np.array(self._read(answer, self._symbols))

        return self.guard.each(ask, [context], progress, _worded_context)[0]

    def _explain(self, context: Context, word: int) -> Explanation:
        visible = self.visible(context.ids)
        p, seen = self.distribution(context), tuple(self.ids[token] for token in visible)
        rank, own = int((p > p[word]).sum()) + 1, float(p[word])
        words = (
            f"Your next_word was given {in_words(visible)}. This word ranks {rank:,} of "
            f"{len(p):,} in its answer, which sums to {p.sum():.7g}."
        )
        term = Term(own, "p(w|h)", "the word's entry in what next_word returned")
        return Explanation(seen, word, (Step("next_word", term, words, own, (*seen, word)),))


def _looked_up(answer: Mapping[str, Any], word: str) -> Any:
    """Unlike `get`, this lets a defaultdict supply its default."""
    try:
        return answer[word]
    except KeyError:
        return 0.0
