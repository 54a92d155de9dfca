"""The uniform model: p(w|h) = 1/V."""

from __future__ import annotations

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.base import Context, Model
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.terms import Term
from lmstudio.progress import Progress
from lmstudio.settings import Settings
from lmstudio.text.encoded import Sentences


class Uniform(Model):
    order = 1

    def __init__(self, settings: Settings, fitting: Fitting) -> None:
        dataset = fitting.dataset
        super().__init__(dataset.tokenizer, dataset)
        V = Term(float(len(self.vocabulary)), "V", "size of the vocabulary")
        self._p = (1 / V).named("p(w|h)", "probability of any word after any context")

    @property
    def size(self) -> int:
        return 0

    def distribution(self, context: Context) -> Floats:
        return np.full(len(self.vocabulary), float(self._p))

    def _log_probs(self, sentences: Sentences, progress: Progress) -> Floats:
        return np.full(len(sentences.ids), np.log(float(self._p)))

    def _explain(self, context: Context, word: int) -> Explanation:
        step = Step("uniform", self._p, "Every symbol gets the same.", float(self._p))
        return Explanation((), word, (step,))


KIND = Kind(
    "uniform",
    "Uniform",
    "Knows nothing: every word is equally likely. Its perplexity is V.",
    Settings,
    Uniform,
)
