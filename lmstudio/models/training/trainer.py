"""The one training loop: steps, measurements, snapshots, and the ways a run can end."""

from __future__ import annotations

import math
import time
from dataclasses import replace

import torch

from lmstudio.errors import InputError
from lmstudio.models.history import LossPoint
from lmstudio.models.kind import Fitting
from lmstudio.models.training.device import is_out_of_memory
from lmstudio.models.training.learner import Learner, Weights
from lmstudio.models.training.optimiser import MOMENTS, Optimiser, scheduled
from lmstudio.models.training.probe import probes
from lmstudio.models.training.run import Run, copied, groups
from lmstudio.models.training.trained import TrainedModel

_TOO_BIG = "Try a smaller batch size, smaller layers or a smaller vocabulary."
#: The average of the weights is brought up to date once in so many steps.
_AVERAGE_EVERY = 4


class _Diverged(Exception):
    pass


def train(learner: Learner, fitting: Fitting) -> TrainedModel:
    try:
        return Trainer(learner, fitting).train()
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            raise InputError(f"There is not enough memory to train this. {_TOO_BIG}") from None
        raise


class Trainer:
    def __init__(self, learner: Learner, fitting: Fitting) -> None:
        self.learner, self.settings, self.fitting = learner, learner.settings, fitting
        self.controls, self.progress = fitting.controls, fitting.progress
        self.device = learner.device()
        self.objective = learner.objective(self.device, self.progress)
        self.training_probe, self.validation_probe = probes(learner, self.progress)
        self.run = self._starting_point()
        self.run.device, self.run.notes = self.device.name, self.device.notes
        moments = {name: self.run.tensors[name] for name in MOMENTS[learner.optimiser]}
        self.optimiser = Optimiser(learner.optimiser, learner.weight_decay, moments)
        epochs = self.settings.epochs
        self.steps = math.ceil(epochs * self.objective.steps_per_epoch) if epochs else math.inf
        self.keeps_best = self.settings.early_stopping and self.validation_probe is not None
        self._clock = self._next_snapshot = time.perf_counter()
        # Measurements made during pauses. They are shown, but must not steer the run.
        self._glimpses: list[tuple[LossPoint, LossPoint | None]] = []
        # How long scoring the whole validation text will take, where a run ends with that.
        self._scoring_seconds = 0.0

    def train(self) -> TrainedModel:
        run = self.run
        try:
            if not run.training:
                self._measure()
            self._publish()
            while self._done() < 1 and not self._stalled():
                self._wait_for_turn()
                if self.controls.stopping:
                    return self._stopped()
                self._step()
                if self._measurement_is_due():
                    self._measure()
                if time.perf_counter() >= self._next_snapshot:
                    self._publish()
            if run.training[-1].step != run.step:
                self._measure()
            return self._finished()
        except _Diverged:
            rate = f"{run.learning_rate:.3g}"
            return self._abandoned("The loss blew up", f"Try a learning rate well below {rate}.")
        except (RuntimeError, MemoryError) as error:
            if not (run.training and is_out_of_memory(error)):
                raise
            return self._abandoned("Memory ran out", _TOO_BIG)

    def _starting_point(self) -> Run:
        earlier, where = self.fitting.start_from, self.device.where
        if not isinstance(earlier, TrainedModel):
            run, weights = Run(self.settings.learning_rate), self.learner.initial_weights()
        elif earlier.learner.shapes != self.learner.shapes:
            raise InputError("Training cannot go on from a model of another shape. Reset it first.")
        elif set(earlier.run.tensors) == set(groups(self.learner)):
            return earlier.run.copy(where)
        else:
            run, weights = earlier.run, earlier.weights
            run = replace(run, first_step=run.step, first_second=run.seconds, finished=False)
            if not earlier.run.finished:
                # The rate that it was abandoned at is not one to go on with.
                run.learning_rate = min(run.learning_rate, self.settings.learning_rate)
        zeros = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        moments = MOMENTS[self.learner.optimiser]
        run.tensors = {
            group: copied(zeros if group in moments else weights, where)
            for group in groups(self.learner)
        }
        return run

    def _done(self) -> float:
        """The share of the budget that is spent."""
        run, limit = self.run, 60 * (self.settings.minutes or math.inf)
        by_steps = (run.step - run.first_step) / self.steps
        return min(1.0, max(by_steps, (run.seconds - run.first_second) / limit))

    def _fraction(self) -> float:
        """The share of all the work that is done. With many words, the last scoring is long."""
        done, spent = self._done(), self.run.seconds - self.run.first_second
        return done / (1 + done * self._scoring_seconds / spent) if spent else 0.0

    def _step(self) -> None:
        run, done = self.run, self._done()
        epoch = run.step // self.objective.steps_per_epoch + 1
        self.progress.report(self._fraction(), f"epoch {epoch}")
        if self.controls.learning_rate is not None:
            run.learning_rate = self.controls.learning_rate
        taken, live = run.step - run.first_step, run.tensors["live"]
        rate = run.learning_rate * scheduled(self.settings.schedule, taken, done)
        self.optimiser.step(live, self.objective.gradients(live, run.step), rate, taken)
        run.step += 1
        if self.learner.averages and run.step % _AVERAGE_EVERY == 0:
            # The average reaches back over about the last tenth of the steps.
            share = min(1.0, _AVERAGE_EVERY / (0.1 * (taken + 1)))
            for name, average in run.tensors["average"].items():
                average.lerp_(live[name], share)
        self._count_time()

    def _count_time(self) -> None:
        now = time.perf_counter()
        self.run.seconds += now - self._clock
        self._clock = now

    def _wait_for_turn(self) -> None:
        if self.controls.paused and not self.controls.stopping:
            self._count_time()
            if self.fitting.publish and self.run.training[-1].step != self.run.step:
                self._glimpses.append(self._points(self._current()))
            self._publish()
            self.controls.wait_for_turn(self.progress)
            self._clock = time.perf_counter()

    def _current(self) -> Weights:
        """A copy of the weights that the model now predicts with."""
        weights = self.run.tensors["average" if self.learner.averages else "live"]
        return self.learner.completed(copied(weights, self.device.where))

    def _measurement_is_due(self) -> bool:
        """Often at first, when the loss falls fast, and then for about a tenth of the time.

        It goes by steps, never by the clock, because it decides which weights are kept.
        """
        run, probe = self.run, self.validation_probe or self.training_probe
        per_epoch, taken = self.objective.steps_per_epoch, run.step - run.first_step
        # A measurement covers as many tokens as this many steps.
        cost = per_epoch * len(probe.sample.ids) / len(self.learner.dataset.train.ids)
        usual = max(min(40 * cost, per_epoch / 2), 4, run.step / 100)
        return run.step - run.training[-1].step >= min(max(cost, taken / 4), usual)

    def _points(self, weights: Weights) -> tuple[LossPoint, LossPoint | None]:
        run = self.run
        loss = self.training_probe.loss(self.learner, weights, self.progress)
        if not loss < 2 * math.log(self.learner.symbols) + 5:
            raise _Diverged
        point = LossPoint(run.step, run.step / self.objective.steps_per_epoch, run.seconds, loss)
        probe, began = self.validation_probe, time.perf_counter()
        if probe is None:
            return point, None
        loss = probe.loss(self.learner, weights, self.progress)
        if not probe.is_whole:
            scale = len(self.learner.dataset.valid.ids) / len(probe.sample.ids)
            seconds = (time.perf_counter() - began) * scale
            self._scoring_seconds = min(self._scoring_seconds or math.inf, seconds)
        if not math.isfinite(loss):
            raise _Diverged
        return point, replace(point, loss=loss)

    def _measure(self) -> None:
        run, weights = self.run, self._current()
        training, validation = self._points(weights)
        if not (self.keeps_best and validation and validation.loss >= self._kept_loss()):
            run.tensors["kept"], run.kept_step = weights, run.step
        _record(run, training, validation)
        self._glimpses.clear()

    def _kept_loss(self) -> float:
        run = self.run
        return next((p.loss for p in run.validation if p.step == run.kept_step), math.inf)

    def _stalled(self) -> bool:
        """Whether the validation loss has gone too long without a new best.

        Training further never stalls: its loss rises with the learning rate, and any gain comes
        only as that falls again.
        """
        run = self.run
        patience = max(2 * self.objective.steps_per_epoch, run.kept_step / 2, 100)
        waited = run.training[-1].step - run.kept_step
        return self.keeps_best and not run.first_step and waited > patience

    def _snapshot(self, weights: Weights, run: Run) -> TrainedModel:
        if not all(math.isfinite(weight.sum()) for weight in weights.values()):
            raise _Diverged
        model = self.learner.model({name: w.cpu() for name, w in weights.items()}, run)
        shown = replace(run)
        for points in self._glimpses:
            _record(shown, *points)
        model.history = shown.history()
        return model

    def _publish(self) -> None:
        began = time.perf_counter()
        if self.fitting.publish:
            self.fitting.publish(self._snapshot(self._current(), self.run.copy()))
        self._next_snapshot = began + max(1.0, 30 * (time.perf_counter() - began))

    def _stopped(self) -> TrainedModel:
        run = self.run.copy()
        past_its_best = self.keeps_best and run.kept_step != run.training[-1].step
        if not past_its_best:
            self._points(self._current())  # Raises if the last few steps ruined the weights.
        return self._snapshot(run.tensors["kept"] if past_its_best else self._current(), run)

    def _abandoned(self, cause: str, advice: str) -> TrainedModel:
        run = self.run
        note = f"{cause} by step {run.step:,}, so the weights of step {run.kept_step:,} are kept."
        self._glimpses.clear()
        notes = (f"{note} {advice}", *run.notes)
        ended = replace(run, tensors={}, notes=notes)
        return self._snapshot(run.tensors["kept"], ended)

    def _finished(self) -> TrainedModel:
        run, probe = replace(self.run, tensors={}, finished=True), self.validation_probe
        weights = self.run.tensors["kept"]
        self._glimpses.clear()
        lowest = f"lowest at epoch {run.kept_step / self.objective.steps_per_epoch:.1f}."
        if self._done() < 1:
            run.notes += (f"Stopped early: the validation loss was {lowest}",)
        elif 0 < run.kept_step <= run.first_step:
            run.notes += (f"Training further did not help: the validation loss was {lowest}",)
        if probe is None or probe.is_whole:
            return self._snapshot(weights, run)
        valid = self.learner.dataset.valid
        log_probs = self.learner.log_probs(weights, valid, self.progress.part(self._fraction(), 1))
        run.correction = probe.mean_loss(log_probs, valid) - self._kept_loss()
        model = self._snapshot(weights, run)
        if self.device.name == "CPU":
            model.validation_log_probs = log_probs
        return model


def _record(run: Run, training: LossPoint, validation: LossPoint | None) -> None:
    run.training += (training,)
    if validation:
        run.validation += (validation,)
