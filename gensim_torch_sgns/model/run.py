"""A `train` call as the model sees it: callbacks, the log, and the state that lets it resume."""

import logging
import math
import time
from collections.abc import Iterable
from contextlib import closing
from queue import SimpleQueue
from typing import Any

from ..corpus import Corpus
from ..distributed import team_of
from ..engines.contract import DeviceError
from ..training.contract import Tally
from ..training.loop import Loop
from ..training.progress import Bar
from .parameters import check_ranks_agree
from .starting import scatter_outputs

logger = logging.getLogger(__name__)

# A reader that keeps ahead of training spends the rest of its time waiting for that.
_MOSTLY, _NOTICEABLE_SECONDS = 0.75, 3.0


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


class TrainCall:
    """Finishes the model's `unfinished_run`, as the loop's `Supervisor`."""

    def __init__(self, model: Any, corpus: Corpus, callbacks: Iterable[Any], report_delay: float) -> None:
        self._model, self._corpus, self._callbacks = model, corpus, tuple(callbacks)
        self._run, self._report_delay = model.unfinished_run, report_delay
        self._resumed_words, self._seconds = self._run["raw_words"], 0.0
        self._team = team_of(model.distributed)

    def finish(self) -> tuple[int, int]:
        model, run, started = self._model, self._run, time.perf_counter() - 1e-5
        with self._team.together():
            self._notify("on_train_begin")
            self._bar = Bar(model.progress if self._team.rank == 0 else False, "training", model.epochs)
            loop, epochs = Loop(self._corpus, self._team, self), range(run["epochs_done"], model.epochs)
            with self._bar, closing(self._corpus):
                if self._team.total([len(self._callbacks)])[0]:  # all ranks pause for those of any
                    for epoch in epochs:
                        self._notify("on_epoch_begin")
                        self._train(loop, range(epoch, epoch + 1))
                        self._notify("on_epoch_end")
                elif epochs:
                    self._train(loop, epochs)
        model._log_train_end(run["raw_words"], run["effective_words"], time.perf_counter() - started, 0)
        model.train_count += 1
        model.unfinished_run = None
        self._notify("on_train_end")
        return run["effective_words"], run["raw_words"]

    def begin_epoch(self) -> int:
        self._started = time.perf_counter() - 1e-5
        self._next_report = self._started + 1.0
        return int.from_bytes(self._model.random.bytes(8), "little")

    def learning_rate(self, epoch: int, progress: float) -> float:
        return float(self._model._get_next_alpha(progress, epoch))

    def note_batch(self, epoch: int, progress: float, done: Tally) -> None:
        self._bar.show(self._run["raw_words"] + done.raw_words - self._resumed_words, epoch + progress)
        if self._team.rank == 0 and done.raw_words and (now := time.perf_counter()) >= self._next_report:
            self._next_report = now + self._report_delay
            self._model._log_progress(None, SimpleQueue(), epoch, *self._counts(done), now - self._started)

    def note_epoch(self, epoch: int, done: Tally, loss: float) -> None:
        model, run, elapsed = self._model, self._run, time.perf_counter() - self._started
        model._log_epoch_end(epoch, *self._counts(done), elapsed, self._corpus.is_path)
        model.total_train_time += elapsed
        self._note_waiting(elapsed)
        if model.compute_loss:
            model.running_training_loss += loss
            model.epoch_losses = [*model.epoch_losses, loss / max(done.examples, 1)]
        run["epochs_done"] = epoch + 1
        run["raw_words"] += done.raw_words
        run["effective_words"] += done.effective_words

    def _note_waiting(self, epoch_seconds: float) -> None:
        self._seconds += epoch_seconds
        share, is_long = self._corpus.waited / self._seconds, self._corpus.waited > _NOTICEABLE_SECONDS
        if is_long and share > _MOSTLY and self._model.epochs > 1 and self._team.rank == 0:
            self._seconds = math.inf  # so that it is said once
            logger.warning(
                "training waits for the corpus: reading it took %.0f%% of the time. "
                "If it is the same on each pass, cache_corpus=True reads it only once",
                100 * share,
            )

    def _counts(self, done: Tally) -> tuple[Any, ...]:
        """In the order of gensim's log methods."""
        run = self._run
        return done.sentences, run["total_examples"], done.raw_words, run["total_words"], done.effective_words

    def _notify(self, event: str) -> None:
        run = self._model.unfinished_run
        for callback in self._callbacks:
            getattr(callback, event)(self._model)
            self._model.unfinished_run = run  # it may have made a `train` call of its own
            if not vars(type(callback)).get("leaves_the_corpus_alone"):  # a subclass may not
                self._corpus.close()

    def _train(self, loop: Loop, epochs: range) -> None:
        """Epochs with no callback between them. Everything is read afresh, as one may have changed it."""
        model, team = self._model, self._team
        check_ranks_agree(model, team)
        recorded_words = model._prepare(self._corpus)
        job = model._job(team.epoch_words(recorded_words, self._expected_words()))
        if self._run.get("is_first") and not epochs.start:
            scatter_outputs(model, job.weights, job.task.tree)
        before = model.running_training_loss, model.epoch_losses, dict(self._run)
        try:
            loop.train(job, epochs)
        except DeviceError as error:
            model.running_training_loss, model.epoch_losses, run = before
            self._run.update(run)
            raise DeviceError(
                f"{error}. The model is as it was after {epochs.start} of {model.epochs} epochs: "
                "set its device to 'cpu', and resume() trains the rest"
            ) from error.__cause__
        finally:
            model._clear_post_train()
        loop.check_health(job, epochs.stop >= model.epochs, model.alpha)

    def _expected_words(self) -> int:
        model, run = self._model, self._run
        if run["total_words"] or not run["total_examples"] or self._corpus.is_recorded:
            return int(run["total_words"] or 0)
        if model.corpus_total_words and run["total_examples"] == model.corpus_count:
            return int(model.corpus_total_words)
        words, sentences = self._team.total(self._corpus.glimpse())
        return int(run["total_examples"] * words / max(sentences, 1))
