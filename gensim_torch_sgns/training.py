"""The epoch loop: a corpus's words, in batches, to an engine."""

import time
import warnings
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple
from queue import SimpleQueue
from typing import Any

from .callbacks import Checkpoint, TensorBoard
from .corpus import Corpus
from .distributed import team_of
from .divergence import FAR_ABOVE, HOPELESS, Probe, are_finite
from .engines.contract import Batch, DeviceError, Engine
from .engines.selection import open_engine
from .epoch import Epoch, Tally
from .job import Job, job_of
from .progress import Bar
from .starting import scatter_outputs


def begin_run(model: Any, total_examples: int | None, total_words: int | None) -> None:
    """The state of a run lives on the model, in builtin values, so any save between epochs can resume."""
    model.running_training_loss = 0.0
    model.epoch_losses = []
    model.unfinished_run = {
        "total_examples": total_examples,
        "total_words": total_words,
        "epochs_done": 0,
        "raw_words": 0,
        "effective_words": 0,
        "is_first": not model.total_alpha,
    }
    model.total_alpha += float(model.epochs * (model.alpha + model.min_alpha) / 2)


class Training:
    """Finishes the model's `unfinished_run`."""

    def __init__(self, model: Any, corpus: Corpus, callbacks: Sequence[Any], report_delay: float) -> None:
        self._model, self._corpus, self._callbacks = model, corpus, callbacks
        self._run = model.unfinished_run
        self._report_delay = report_delay
        self._resumed_words = self._run["raw_words"]
        self._team = team_of(model.distributed)
        self._probe: Probe | None = None

    def finish(self) -> tuple[int, int]:
        model, run, started = self._model, self._run, time.perf_counter() - 1e-5
        with self._team.together():
            self._notify("on_train_begin")
            self._bar = Bar(model.progress if self._team.rank == 0 else False, "training", model.epochs)
            with closing(self._bar), closing(self._corpus):
                self._train_with_callbacks(range(run["epochs_done"], model.epochs))
        model._log_train_end(run["raw_words"], run["effective_words"], time.perf_counter() - started, 0)
        model.train_count += 1
        model.unfinished_run = None
        self._notify("on_train_end")
        return run["effective_words"], run["raw_words"]

    def _train_with_callbacks(self, epochs: range) -> None:
        [callbacks] = self._team.total([len(self._callbacks)])  # all ranks pause for those of any
        if callbacks:
            for epoch in epochs:
                self._notify("on_epoch_begin")
                self._train(range(epoch, epoch + 1))
                self._notify("on_epoch_end")
        elif epochs:
            self._train(epochs)

    def _notify(self, event: str) -> None:
        run = self._model.unfinished_run
        for callback in self._callbacks:
            getattr(callback, event)(self._model)
            self._model.unfinished_run = run  # it may have made a `train` call of its own
            if type(callback) not in (Checkpoint, TensorBoard):
                self._corpus.close()

    def _train(self, epochs: range) -> None:
        """Epochs with no callback between them. Everything is read afresh, as one may have changed it."""
        model, team = self._model, self._team
        team.agree_on_model(model)
        recorded_words = self._corpus.prepare(model.wv.key_to_index, len(model.wv))
        job = job_of(model, team.epoch_words(recorded_words, self._expected_words()))
        if self._run.get("is_first") and not epochs.start:
            scatter_outputs(model, job.weights, job.task.tree)
        team.share_weights(job.weights)
        noted = self._noted_state()
        try:
            with (
                closing(open_engine(job.task, job.weights, model.engine, model.device)) as own,
                team.replica(own, job.task) as engine,
            ):
                for number in epochs:
                    self._train_epoch(engine, job, Epoch(model, self._corpus, job, engine, number, team))
        except DeviceError as error:
            for owner, state in noted:
                owner.update(state)
            raise DeviceError(
                f"{error}. The model is as it was after {epochs.start} of {model.epochs} epochs: "
                "set its device to 'cpu', and resume() trains the rest"
            ) from error.__cause__
        finally:
            model._clear_post_train()
        self._check_health(job, is_last=epochs.stop >= model.epochs)

    def _noted_state(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """What epochs change besides the weights, each with where to put it back."""
        model = self._model
        progress = {name: getattr(model, name) for name in ("running_training_loss", "epoch_losses")}
        return [(vars(model), progress), (self._run, dict(self._run))]

    def _expected_words(self) -> int:
        model, run = self._model, self._run
        words, sentences = (
            model.corpus_total_words or 20,
            (model.corpus_total_words and model.corpus_count) or 1,
        )
        return int(run["total_words"] or (run["total_examples"] or 0) * words / sentences)

    def _train_epoch(self, engine: Engine, job: Job, epoch: Epoch) -> None:
        model, run, done = self._model, self._run, epoch.done

        def counts(pace: float = 1.0) -> tuple[Any, ...]:
            return (
                round(pace * done.sentences),
                epoch.total_examples,
                round(pace * done.raw_words),
                epoch.total_words,
                round(pace * done.effective_words),
            )

        def set_probe(batch: Batch) -> None:
            self._probe = Probe(batch, engine.layout, job.task, job.weights)

        started = time.perf_counter() - 1e-5
        next_report, loss = started + 1.0, 0.0
        makers = epoch.makers(None if self._probe else set_probe)
        with closing(makers), closing(engine.train(makers)) as losses:
            for batch_loss in losses:
                loss += batch_loss
                epoch.count_trained_batch()
                pace = self._team.pace(done.raw_words)
                words = run["raw_words"] + round(pace * done.raw_words) - self._resumed_words
                self._bar.show(words, epoch.number + epoch.progress(done))
                if self._team.rank == 0 and done.raw_words and (now := time.perf_counter()) >= next_report:
                    next_report = now + self._report_delay
                    model._log_progress(None, SimpleQueue(), epoch.number, *counts(pace), now - started)

        loss, *totals = self._team.total([loss, *astuple(done)])
        done = Tally(*totals)
        elapsed = time.perf_counter() - started
        model._log_epoch_end(epoch.number, *counts(), elapsed, self._corpus.is_path)
        model.total_train_time += elapsed
        if job.task.compute_loss:
            model.running_training_loss += loss
            model.epoch_losses = [*model.epoch_losses, loss / max(done.examples, 1)]
        run["epochs_done"] = epoch.number + 1
        run["raw_words"] += done.raw_words
        run["effective_words"] += done.effective_words

    def _check_health(self, job: Job, is_last: bool) -> None:
        """The loss is judged at the end only: a run can recover as its learning rate falls."""
        advice = f"Use a lower alpha than {self._model.alpha:g}"
        if job.task.epoch_words >= len(job.weights.inputs) and not are_finite(job.weights):
            raise FloatingPointError(f"training diverged: the weights are not finite. {advice}")
        if not is_last:
            return
        # Each rank with words has its own probe. Half of them decide for all.
        probes, unstable, diverged = self._team.total(self._verdict(job))
        symptom = "the loss is far above an untrained model's"
        if diverged and 2 * diverged >= probes:
            raise FloatingPointError(f"training diverged: {symptom}. {advice}")
        if unstable and 2 * unstable >= probes:
            warnings.warn(f"training was unstable: {symptom}. {advice}", RuntimeWarning, stacklevel=6)

    def _verdict(self, job: Job) -> tuple[bool, bool, bool]:
        """Whether there is a probe, whether it finds the run unstable, and whether diverged."""
        if self._probe and (growth := self._probe.growth(job.weights)) > FAR_ABOVE:
            return True, True, bool(growth > HOPELESS) or not self._probe.has_learned(job.weights)
        return bool(self._probe), False, False
