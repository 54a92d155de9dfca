"""The one training loop: steps, measurements, snapshots, and the ways a run can end."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace

import torch

from lmstudio.arrays import Floats
from lmstudio.errors import Cancelled, InputError
from lmstudio.memory import TOO_BIG
from lmstudio.models.history import LossPoint
from lmstudio.models.kind import Fitting
from lmstudio.models.training import layer_watch
from lmstudio.models.training.device import Device, cpu_device, working_on
from lmstudio.models.training.gpu_state import gpu_failure, is_out_of_memory
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.optimiser import MOMENTS, Weights, scheduled
from lmstudio.models.training.options import filled
from lmstudio.models.training.probe import LossProbe, mean_loss
from lmstudio.models.training.run import Run, copied, point_at, weight_groups
from lmstudio.models.training.softmax_model import SoftmaxModel
from lmstudio.progress import Progress

#: The average of the weights is brought up to date once in so many steps, which saves time.
_AVERAGE_EVERY = 4
#: Losses that differ by less than this many nats count as equal.
_TOLERANCE = 0.005


class _Diverged(Exception):
    pass


@dataclass
class _Backup:
    """A recent copy of a run that is on a GPU. Nothing can be read from a GPU that has failed."""

    run: Run | None = None


def train(learner: Learner, model_class: type[SoftmaxModel], fitting: Fitting) -> SoftmaxModel:
    """If a GPU fails, the CPU goes on from the last copy of the run that was taken off it.

    Each random choice follows from the seed and the step, so the CPU takes the same steps again.
    """
    device, backup = learner.device(fitting.device), _Backup()
    if device.is_gpu:
        with working_on(device.where):
            try:
                return Trainer(learner, model_class, fitting, device, backup).train()
            except Cancelled:
                raise
            except Exception as error:
                # Drivers and users' layers raise all sorts. A fault of any other kind will come
                # again on the CPU.
                when = f"from step {backup.run.step:,} on" if backup.run else "instead"
                device = cpu_device(f"Running on the CPU {when}: {gpu_failure(error)}.")
    try:
        return Trainer(learner, model_class, fitting, device, backup).train()
    except (RuntimeError, MemoryError, InputError) as error:
        if backup.run:
            note = f"It stopped at step {backup.run.step:,}, since the CPU failed too: {error}"
            return _rescued(learner, model_class, backup.run, *device.notes, note)
        if is_out_of_memory(error):
            raise InputError(f"There is not enough memory to train this. {TOO_BIG}") from None
        raise


def _rescued(
    learner: Learner, model_class: type[SoftmaxModel], run: Run, *notes: str
) -> SoftmaxModel:
    """A stopped model, which can be saved and trained on later."""
    stopped = replace(run, notes=notes, model_step=run.kept_step)
    return model_class(learner, run.tensors["kept"], stopped)


class Trainer:
    def __init__(
        self,
        learner: Learner,
        model_class: type[SoftmaxModel],
        fitting: Fitting,
        device: Device,
        backup: _Backup,
    ) -> None:
        self.learner, self.settings, self.fitting = learner, learner.settings, fitting
        self.model_class, self.device, self._backup = model_class, device, backup
        self.controls, self.progress = fitting.controls, fitting.progress
        learner.check_memory(self.device)
        self.run = backup.run.copy() if backup.run else self._starting_point()
        self.run.device, self.run.notes = self.device.name, self.device.notes
        self.objective = learner.objective(self.run.tensors["live"], self.device, self.progress)
        moments = {name: self.run.tensors[name] for name in MOMENTS[learner.optimiser]}
        self.optimiser = learner.optimiser_with(moments)
        epochs = self.settings.epochs
        self.steps = math.ceil(epochs * self.objective.steps_per_epoch) if epochs else math.inf
        #: Whether the validation loss chooses the weights. If not, the run ends with its last.
        self.keeps_best = self.settings.early_stopping and learner.validation_probe is not None
        self._clock = self._next_snapshot = time.perf_counter()
        # Measurements made during pauses. They are shown, but must not steer the run.
        self._paused_points: list[tuple[LossPoint, LossPoint | None]] = []
        # How long scoring the whole validation text will take, where a run ends with that.
        self._scoring_seconds = 0.0
        # Whether scoring the whole validation text could take longer than the run.
        self._is_huge = not learner.can_score_validation(epochs=0)

    def train(self) -> SoftmaxModel:
        run = self.run
        try:
            if point_at(run.training, run.kept_step):
                self._align_curves()
            else:
                self._measure()
            self._publish()
            while self._done() < 1 and not self._stalled():
                self._wait_for_turn()
                if self.controls.stopping:
                    return self._stopped()
                self._step()
                if self._measurement_is_due():
                    self._measure()
                # A pause brings a snapshot of its own.
                if time.perf_counter() >= self._next_snapshot and not self.controls.paused:
                    self._publish()
            if run.training[-1].step != run.step:
                self._measure()
            if not self.keeps_best and self._ended_worse():
                return self._abandoned("The loss had risen above its start", self._lower_rate())
            return self._finished()
        except _Diverged:
            return self._abandoned("The loss blew up", self._lower_rate())
        except (RuntimeError, MemoryError) as error:
            if self.device.is_gpu or not (run.training and is_out_of_memory(error)):
                raise
            return self._abandoned("Memory ran out", TOO_BIG)

    def _starting_point(self) -> Run:
        earlier, where = self.fitting.start_from, self.device.where
        rate, groups = filled(self.settings.learning_rate), weight_groups(self.learner)
        if not isinstance(earlier, SoftmaxModel):
            run, weights = Run(rate), self.learner.initial_weights()
        elif earlier.learner.shapes != self.learner.shapes:
            raise InputError("Training cannot go on from a model of another shape. Reset it first.")
        elif set(earlier.run.tensors) == {*groups, "carried"}:
            return earlier.run.copy(where)
        else:
            run, weights = earlier.run, earlier.weights
            run = replace(run, first_step=run.step, first_second=run.seconds, finished=False)
            run.kept_step = run.model_step
            if not earlier.run.finished:
                # The rate that it was abandoned at is not one to go on with.
                run.learning_rate = min(run.learning_rate, rate)
        zeros = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        moments = MOMENTS[self.learner.optimiser]
        run.tensors = {g: copied(zeros if g in moments else weights, where) for g in groups}
        run.tensors["carried"] = {}
        return run

    def _align_curves(self) -> None:
        """A file of format 1 holds its curves of estimates shifted by a constant. Take that off.

        Otherwise the next measurements could not be compared with the earlier ones.
        """
        run = self.run

        def aligned(curve: tuple[LossPoint, ...], probe: LossProbe | None) -> tuple[LossPoint, ...]:
            if probe and probe.is_estimate and (kept := point_at(curve, run.kept_step)):
                shift = kept.loss - probe.loss(self._scores(probe, run.tensors["kept"]))
                if abs(shift) > 1e-5:
                    return tuple(replace(point, loss=point.loss - shift) for point in curve)
            return curve

        run.training = aligned(run.training, self.learner.training_probe)
        run.validation = aligned(run.validation, self.learner.validation_probe)

    def _done(self) -> float:
        """The share of the budget that is spent."""
        run, limit = self.run, 60 * (self.settings.minutes or math.inf)
        by_steps = (run.step - run.first_step) / self.steps
        return min(1.0, max(by_steps, (run.seconds - run.first_second) / limit))

    def _fraction(self) -> float:
        """The share of all the work that is done. With many words, the last scoring is long."""
        done, spent = self._done(), self.run.seconds - self.run.first_second
        if not (done and spent):
            return 0.0
        if self._is_huge and not self.learner.can_score_validation(self._last_epoch()):
            return done
        return done / (1 + done * self._scoring_seconds / spent)

    def _last_epoch(self) -> float:
        """Where the run will end, going by its pace so far."""
        run = self.run
        steps = run.first_step + (run.step - run.first_step) / self._done()
        return steps / self.objective.steps_per_epoch

    def _step(self) -> None:
        run, done = self.run, self._done()
        epoch = run.step // self.objective.steps_per_epoch + 1
        self.progress.report(self._fraction(), f"epoch {epoch}")
        if self.controls.learning_rate is not None:
            run.learning_rate = self.controls.learning_rate
        taken = run.step - run.first_step
        rate = run.learning_rate * scheduled(self.settings.schedule, taken, done)
        gradients = self.objective.gradients(run.step, run.tensors["carried"])
        live, before = run.tensors["live"], None
        if layer_watch.is_due(run.layers, run.step + 1, run.first_step):
            before = copied(live, self.device.where)
        self.optimiser.step(live, gradients, rate, taken)
        run.step += 1
        if before is not None:
            run.layers += layer_watch.measure_layers(
                self.learner, run.step, before, gradients, live
            )
        if self.learner.averages and run.step % _AVERAGE_EVERY == 0:
            self._update_average(run.tensors["average"], _AVERAGE_EVERY)
        self._count_time()

    def _update_average(self, average: Weights, steps: int) -> None:
        """Take in the last `steps` steps. The average reaches back over a tenth of the run."""
        span = 0.1 * (self.run.step - self.run.first_step)
        share = 1.0 if span <= _AVERAGE_EVERY else steps / span
        for name, weight in average.items():
            weight.lerp_(self.run.tensors["live"][name], share)

    def _count_time(self) -> None:
        now = time.perf_counter()
        self.run.seconds += now - self._clock
        self._clock = now

    def _wait_for_turn(self) -> None:
        if self.controls.paused and not self.controls.stopping:
            self._count_time()
            if self.fitting.publish:
                self._paused_points.append(self._points(self._current()))
            self._publish()
            self.controls.wait_for_turn(self.progress)
            self._clock = time.perf_counter()

    def _current(self, up_to_date: bool = True) -> Weights:
        """A copy of the weights that the model now predicts with.

        An average that is not `up_to_date` leaves out the few steps since its last update.
        """
        run = self.run
        weights = copied(
            run.tensors["average" if self.learner.averages else "live"], self.device.where
        )
        waiting = min(run.step % _AVERAGE_EVERY, run.step - run.first_step)
        if self.learner.averages and up_to_date and waiting:
            self._update_average(weights, waiting)
        return self.learner.completed(weights)

    def _measured_step(self, step: int) -> int:
        """The last step that shows in the weights which are measured at `step`."""
        if not self.learner.averages or step - self.run.first_step < _AVERAGE_EVERY:
            return step
        return step - step % _AVERAGE_EVERY

    def _measured(self) -> Weights:
        return self._current(up_to_date=self._measured_step(self.run.step) == self.run.step)

    def _measurement_is_due(self) -> bool:
        """Often at first, when the loss falls fast, and then for about a tenth of the time.

        It goes by steps, never by the clock, because it decides which weights are kept.
        """
        run, probe = self.run, self.learner.validation_probe or self.learner.training_probe
        per_epoch, taken = self.objective.steps_per_epoch, run.step - run.first_step
        # A measurement covers as many tokens as this many steps.
        cost = per_epoch * len(probe.sample.ids) / len(self.learner.dataset.train.ids)
        if self._is_huge:
            # With so many words, scoring a token can be many times the work of training on it.
            cost = max(
                cost, 2 * len(probe.sample.ids) / self.learner.affordable_tokens(1 / per_epoch)
            )
        usual = max(min(40 * cost, per_epoch / 2), 4, run.step / 100)
        return run.step - run.training[-1].step >= min(max(cost, taken / 4), usual)

    def _scores(self, probe: LossProbe, weights: Weights) -> Floats:
        quiet = Progress(cancelled=self.progress.cancelled)
        return self.learner.log_probs(weights, probe.sample, quiet)

    def _points(self, weights: Weights) -> tuple[LossPoint, LossPoint | None]:
        """The present step's points on the training and the validation curve."""
        run, probe = self.run, self.learner.training_probe
        scores = self._scores(probe, weights)
        loss = probe.loss(scores)
        if not loss < 2 * math.log(self.learner.symbols) + 5:
            raise _Diverged
        epoch = run.step / self.objective.steps_per_epoch
        point = LossPoint(
            run.step, epoch, run.seconds, loss, probe.is_estimate, probe.margin(scores)
        )
        if self.learner.validation_probe is None:
            return point, None
        probe, began = self.learner.validation_probe, time.perf_counter()
        scores = self._scores(probe, weights)
        loss = probe.loss(scores)
        if probe.is_estimate:
            scale = len(self.learner.dataset.valid.ids) / len(probe.sample.ids)
            seconds = (time.perf_counter() - began) * scale
            self._scoring_seconds = min(self._scoring_seconds or math.inf, seconds)
        if not math.isfinite(loss):
            raise _Diverged
        return point, replace(
            point, loss=loss, estimate=probe.is_estimate, margin=probe.margin(scores)
        )

    def _measure(self) -> None:
        run, weights = self.run, self._measured()
        training, validation = self._points(weights)
        point = validation if self.keeps_best and validation else training
        if self._criterion(point, weights) < self._kept_criterion():
            run.tensors["kept"], run.kept_step = weights, run.step
        _record(run, training, validation)
        self._paused_points.clear()

    def _criterion(self, point: LossPoint, weights: Weights) -> float:
        """What the kept weights are lowest in: the validation loss, or what training minimises."""
        return point.loss if self.keeps_best else point.loss + self.learner.penalty(weights)

    def _kept_criterion(self) -> float:
        run = self.run
        kept = point_at(run.validation if self.keeps_best else run.training, run.kept_step)
        return self._criterion(kept, run.tensors["kept"]) if kept else math.inf

    def _ended_worse(self) -> bool:
        """Whether the training loss ended above its start, and not to pay for a lower penalty."""
        run, last = self.run, self.run.training[-1]
        start = min(point.loss for point in run.training if point.step <= run.first_step)
        return (
            last.loss > start + _TOLERANCE
            and self._criterion(last, self._measured()) > self._kept_criterion() + _TOLERANCE
        )

    def _stalled(self) -> bool:
        """Whether the validation loss has gone too long without a new best.

        Training further never stalls: its loss rises with the learning rate, and any gain comes
        only as that falls again.
        """
        run = self.run
        patience = max(2 * self.objective.steps_per_epoch, run.kept_step / 2, 100)
        waited = run.training[-1].step - run.kept_step
        return self.keeps_best and not run.first_step and waited > patience

    def _snapshot(self, weights: Weights, step: int, run: Run) -> SoftmaxModel:
        """A model with these weights, which are from `step`."""
        if not all(math.isfinite(weight.sum()) for weight in weights.values()):
            raise _Diverged
        run.model_step = step
        model = self.model_class(self.learner, {name: w.cpu() for name, w in weights.items()}, run)
        shown = replace(run)
        for points in self._paused_points:
            _record(shown, *points)
        model.history = shown.history()
        return model

    def _publish(self) -> None:
        began = time.perf_counter()
        if self.fitting.publish or self.device.is_gpu:
            # Unless it is paused, a snapshot holds the weights that the curve would measure.
            weights = self._current() if self._paused_points else self._measured()
            snapshot = self._snapshot(weights, self.run.step, self.run.copy())
            if self.device.is_gpu and self.run.step:
                self._backup.run = snapshot.run
            if self.fitting.publish:
                self.fitting.publish(snapshot)
        self._next_snapshot = began + max(1.0, 30 * (time.perf_counter() - began))

    def _stopped(self) -> SoftmaxModel:
        run = self.run.copy()
        if self.keeps_best and run.kept_step != run.training[-1].step:
            return self._snapshot(run.tensors["kept"], run.kept_step, run)
        weights = self._current()
        self._points(weights)  # Raises if the last few steps ruined the weights.
        return self._snapshot(weights, run.step, run)

    def _lower_rate(self) -> str:
        return f"Try a learning rate well below {self.run.learning_rate:.3g}."

    def _abandoned(self, cause: str, advice: str) -> SoftmaxModel:
        run, kept = self.run, self._measured_step(self.run.kept_step)
        note = f"{cause} by step {run.step:,}, so the weights of step {kept:,} are kept. {advice}"
        self._paused_points.clear()
        ended = replace(run, tensors={}, notes=(note, *run.notes))
        return self._snapshot(run.tensors["kept"], kept, ended)

    def _finished(self) -> SoftmaxModel:
        if not self.keeps_best:
            self.run.tensors["kept"], self.run.kept_step = self._measured(), self.run.step
        run, weights = replace(self.run, tensors={}, finished=True), self.run.tensors["kept"]
        self._paused_points.clear()
        lowest = f"lowest at epoch {run.kept_step / self.objective.steps_per_epoch:.1f}."
        if self._done() < 1:
            run.notes += (f"Stopped early: the validation loss was {lowest}",)
        elif 0 < run.kept_step <= run.first_step:
            run.notes += (f"Training further did not help: the validation loss was {lowest}",)
        kept = point_at(run.validation, run.kept_step)
        if not self.learner.can_score_validation(run.epochs):
            run.sampling_error = None
            return self._snapshot(weights, run.kept_step, run)
        if not (kept and kept.estimate):
            return self._snapshot(weights, run.kept_step, run)
        valid, outside = self.learner.dataset.valid, self.learner.dataset.vocabulary.outside
        log_probs = self.learner.log_probs(weights, valid, self.progress.part(self._fraction(), 1))
        run.sampling_error = mean_loss(log_probs, valid.ids != outside) - kept.loss
        model = self._snapshot(weights, run.kept_step, run)
        model.validation_log_probs = log_probs
        return model


def _record(run: Run, training: LossPoint, validation: LossPoint | None) -> None:
    """Add a step's points to the curves, in place of any that the step has already."""
    if run.training and run.training[-1].step == training.step:
        run.training, run.validation = run.training[:-1], run.validation[:-1]
    run.training += (training,)
    if validation:
        run.validation += (validation,)
