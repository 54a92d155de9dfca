"""Two small kinds from outside the package, as a plug-in would declare them."""

import threading
from dataclasses import dataclass

import numpy as np

from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.history import History, LossPoint
from lmstudio.models.kind import Kind
from lmstudio.models.terms import Term
from lmstudio.settings import Settings, setting
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import build_dataset


class Flat(Model):
    """Gives each of the V symbols 1/V."""

    size = 10

    def distribution(self, context):
        return np.full(len(self.vocabulary), 1 / len(self.vocabulary))

    def _log_probs(self, sentences, progress):
        return np.full(len(sentences.ids), -np.log(len(self.vocabulary)))

    def _explain(self, context, word):
        p = 1 / len(self.vocabulary)
        return Explanation((), word, (Step("flat", Term(p, "p(w|h)"), "All alike.", p),))


class Oracle(Flat):
    """Brings its own vocabulary, with V = 5, and answers only while `awake` is set."""

    awake = threading.Event()
    loads = 0

    def __init__(self, settings, fitting):
        own = build_dataset(Corpus.toy("a b c"))
        super().__init__(own.tokenizer, None)
        Oracle.loads += 1

    def _wait(self):
        assert Oracle.awake.wait(60)

    def distribution(self, context):
        self._wait()
        return super().distribution(context)

    def _log_probs(self, sentences, progress):
        self._wait()
        return super()._log_probs(sentences, progress)


@dataclass(frozen=True)
class WalkSettings(Settings):
    steps: int = setting(4, "The steps of one run.", low=1, high=5)


class Walk(Flat):
    """After n steps it scores each token 1/(n + 2), and remembers where each step was taken."""

    #: How many runs have begun from nothing.
    fresh_runs = 0

    def __init__(self, dataset, devices, finished):
        super().__init__(dataset.tokenizer, dataset)
        self.devices, steps = devices, len(devices)
        # The curve is of estimates, which are all 1 too high in perplexity.
        curve = tuple(LossPoint(n, n, n, np.log(n + 3), True) for n in range(steps + 1))
        self.history = History(curve, curve, finished=finished, step=steps)

    def _log_probs(self, sentences, progress):
        return np.full(len(sentences.ids), -np.log(len(self.devices) + 2))

    def state(self):
        letters = np.array([ord(letter) for letter in self.devices], np.int64)
        return {"devices": letters, "finished": np.array([int(self.history.finished)])}


def walk(settings, fitting):
    if fitting.device == "mps":
        raise InputError("There is no such device here.")
    earlier, controls = fitting.start_from, fitting.controls
    Walk.fresh_runs += earlier is None
    devices = earlier.devices if earlier else ""
    for _ in range(settings.steps - len(devices) % settings.steps):
        if fitting.publish:
            fitting.publish(Walk(fitting.dataset, devices, False))
        controls.wait_for_turn(fitting.progress)
        if controls.stopping:
            return Walk(fitting.dataset, devices, False)
        devices += {"auto": "a", "cpu": "c", "cuda": "g"}[fitting.device]
    return Walk(fitting.dataset, devices, True)


def restore_walk(settings, dataset, state):
    return Walk(dataset, "".join(map(chr, state["devices"])), bool(state["finished"][0]))


ORACLE = Kind(
    "oracle", "Oracle", "Trained elsewhere.", Settings, Oracle, needs_dataset=False, cost="costly"
)
WALK = Kind(
    "walk",
    "Walk",
    "Counts its steps.",
    WalkSettings,
    walk,
    trains_in_steps=True,
    stored_as="arrays",
    restore=restore_walk,
)
