"""The interface that every model offers."""

from __future__ import annotations

import math
import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmstudio.arrays import Floats
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.history import History
from lmstudio.models.terms import Term
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences
from lmstudio.text.tokenizers import Tokenizer

#: Named arrays of numbers: all that a saved file keeps of a model, beside its settings.
State = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Context:
    """What a model is told before it predicts."""

    #: The sentence so far or, in running text, the document so far, without `<s>`.
    ids: tuple[int, ...] = ()
    label: str | None = None
    #: The text before this sentence, end symbols included.
    earlier: tuple[int, ...] = ()

    def then(self, word: int) -> Context:
        return Context((*self.ids, word), self.label, self.earlier)


class Cursor(ABC):
    """A model's place in a text that is being generated. It never changes, so it can branch.

    It holds only what the model remembers, so a token costs no more late in a text than early.
    """

    @abstractmethod
    def distribution(self) -> Floats:
        """As `Model.distribution`, after the text so far."""

    @abstractmethod
    def then(self, word: int) -> Cursor:
        """The place after one more word."""


@dataclass(frozen=True)
class _ContextCursor(Cursor):
    model: Model
    context: Context

    def distribution(self) -> Floats:
        return self.model.distribution(self.context)

    def then(self, word: int) -> Cursor:
        context, order = self.context.then(word), self.model.order
        if order is not None:
            context = Context(context.ids[-order:], context.label, context.earlier)
        return _ContextCursor(self.model, context)


class Model(ABC):
    """Immutable once fitted, and safe to ask from several threads at once."""

    #: False where the numbers are scores that do not sum to 1, and so have no perplexity.
    is_distribution = True
    #: False where the numbers are offered as probabilities, but were found not to sum to 1.
    is_normalised = True
    #: Whether its dataset's validation text chose any of its numbers, such as when to stop.
    is_tuned = False
    #: The models that it builds on.
    bases: tuple[Model, ...] = ()
    #: Whether a sentence's score depends on the sentences before it.
    crosses_sentences = False
    #: The labels that the model conditions on.
    labels: tuple[str, ...] = ()
    #: The model sees `order - 1` tokens of context. None where there is no fixed limit.
    order: int | None = None
    #: What the user should know about this fit, such as a fallback that it used.
    notes: tuple[str, ...] = ()
    #: The loss curves of a model that is trained step by step.
    history: History | None = None
    #: What `size` counts.
    size_unit = "parameters"

    def __init__(self, tokenizer: Tokenizer, dataset: Dataset | None) -> None:
        self.vocabulary = tokenizer.vocabulary
        self.tokenizer = tokenizer
        self.dataset = dataset
        #: How its training text was cut into sentences: see `Dataset.layout`.
        self.layout = dataset.layout if dataset else "lines"
        #: The values that settings left on automatic came to, by the setting's name.
        self.resolved: dict[str, Any] = {}
        self._scored: weakref.WeakKeyDictionary[Sentences, Floats] = weakref.WeakKeyDictionary()

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    def affordable_tokens(self) -> float:
        """How many tokens it can score with the work that training took. Counts have no limit."""
        return min((base.affordable_tokens for base in self.bases), default=math.inf)

    def log_probs(self, sentences: Sentences, progress: Progress = SILENT) -> Floats:
        """The natural log of the probability of each id. A zero or an undefined one is -inf."""
        if not len(sentences.ids):
            return np.zeros(0)
        log_probs = self._log_probs(sentences, progress)
        if self.vocabulary.unknown is None:
            return np.where(sentences.ids == self.vocabulary.outside, -np.inf, log_probs)
        return log_probs

    def remembered_log_probs(self, sentences: Sentences, progress: Progress = SILENT) -> Floats:
        """`log_probs`, kept for as long as the sentences are. Callers must not change it."""
        if (log_probs := self._scored.get(sentences)) is None:
            log_probs = self._scored[sentences] = self.log_probs(sentences, progress)
        return log_probs

    def known_log_probs(self, sentences: Sentences) -> Floats | None:
        """`remembered_log_probs`, if they have been worked out already."""
        return self._scored.get(sentences)

    def remember(self, sentences: Sentences, log_probs: Floats) -> None:
        """Take scores that this model gave earlier, and that a file kept."""
        self._scored[sentences] = log_probs

    @abstractmethod
    def distribution(self, context: Context) -> Floats:
        """The probability of each of the V symbols. All 0 where the model is undefined."""

    def cursor(self, context: Context) -> Cursor:
        """For generating from here on. A model with no `order` should offer a cursor of its own."""
        return _ContextCursor(self, context)

    def explain(self, context: Context, word: int) -> Explanation:
        if word != self.vocabulary.outside:
            return self._explain(context, word)
        words = "This word is not in the vocabulary, and there is no unknown word to stand for it."
        return Explanation(context.ids, word, (Step("new word", Term(0.0, "p(w|h)"), words),))

    def defined(self, sentences: Sentences) -> NDArray[np.bool_]:
        """For each id, whether the model has a distribution after its context."""
        return np.ones(len(sentences.ids), bool)

    def state(self) -> State:
        """What fitting learned that is too slow to learn again. See `Kind.restore`."""
        return {}

    def checkpoint(self) -> Model:
        """The same model, without what only further training needs. See `Fitting.publish`."""
        return self

    def encode(
        self, texts: Sequence[str], labels: Sequence[str | None] = (), progress: Progress = SILENT
    ) -> Sentences:
        """Sentences as typed, in this model's ids. In running text, each is a whole document."""
        return self.tokenizer.encode(texts, labels, progress)

    def encode_excerpts(
        self, texts: Sequence[str], labels: Sequence[str | None] = (), progress: Progress = SILENT
    ) -> Sentences:
        """As `encode`, for what a view shows. In running text an excerpt is not asked to end."""
        apart = np.arange(len(texts))
        return self.tokenizer.encode(texts, labels, progress, apart, self.ends_excerpts)

    @property
    def ends_excerpts(self) -> bool:
        """Whether the end symbol is predicted after a typed sentence."""
        return self.vocabulary.end is not None and not self.tokenizer.running

    def context(self, text: str, label: str | None = None) -> Context:
        """The context of a sentence that begins with `text`."""
        return Context(tuple(self.tokenizer.ids(text, unfinished=True)), label)

    @abstractmethod
    def _log_probs(self, sentences: Sentences, progress: Progress) -> Floats:
        """As `log_probs`, for at least one id. What it gives for `outside` ids is ignored."""

    @abstractmethod
    def _explain(self, context: Context, word: int) -> Explanation: ...
