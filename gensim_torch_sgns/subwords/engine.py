"""An engine around another. For each round it composes the words, trains them, and scatters their changes."""

import itertools
import operator
from collections.abc import Generator, Iterable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from ..distributed import Solo
from ..engines.contract import Batch, DeviceError, Engine, Maker, Task
from ..engines.estimates import own_cores
from ..engines.overshoot import KAPPA, saturation
from ..threads import ordered_map, usable_cores
from .parts import Parts, compose, scatter

# In a run. Words learn from each other's n-grams only between rounds; skip-gram needs more to match gensim.
_CBOW_ROUNDS, _SKIP_GRAM_ROUNDS = 100, 250
_SHORTEST_ROUND, _LONGEST_ROUND = 2000, 1 << 21  # words: to repay its set-up; to bound its batches' memory
_SHORTEST_BATCH = 10_000  # that is worth a thread of its own


class SubwordEngine:
    def __init__(self, engine: Engine, task: Task, parts: Parts, team: Solo) -> None:
        self._engine, self._task, self._parts, self._team = engine, task, parts, team
        is_on_gpu = str(engine.tables()["inputs"].device) != "cpu"
        self._threads = own_cores() if is_on_gpu else min(task.workers, usable_cores())
        self._locks = parts.word_locks()
        self._loads = np.empty(len(parts.ngrams), np.float32)
        rounds = _SKIP_GRAM_ROUNDS if task.skip_gram else _CBOW_ROUNDS
        words = min(max(task.epoch_words * task.epochs // rounds, _SHORTEST_ROUND), _LONGEST_ROUND)
        at_once = max(min(task.workers, words // _SHORTEST_BATCH), 1)
        self._batches = -(-words // (engine.layout.words * at_once)) * at_once  # in a round
        self.layout = engine.layout._replace(words=-(-words // self._batches))
        self._before: list[tuple[np.ndarray, Any, np.ndarray]] = []
        if is_on_gpu:  # if it fails, these go back as the outputs do
            used = np.flatnonzero(np.bincount(parts.buckets))
            self._before = [(parts.own, ..., parts.own.copy()), (parts.ngrams, used, parts.ngrams[used])]

    def train(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        """A rank that has run out goes on with empty rounds until all have."""
        makers = iter(makers)
        while True:
            due = list(itertools.islice(makers, self._batches))
            batches = list(ordered_map(operator.call, due, self._threads * (len(due) > 1)))
            pressures, any_due = self._team.total([self._pressures(batches), len(due)])
            if not any_due:
                return
            yield from self._train_round(batches, pressures)

    def tables(self) -> dict[str, Any]:
        return self._engine.tables()

    def close(self) -> None:
        """The inner engine is its opener's to close."""

    def undo_if_lost(self, kind: type[BaseException] | None, *error: object) -> None:
        for array, rows, values in self._before if kind is DeviceError else ():
            array[rows] = values

    def _pressures(self, batches: list[Batch]) -> np.ndarray:
        """On each word. A CBOW context meets its window's targets once for each word of it, but in a mean."""
        task, words = self._task, len(self._parts.own)
        pressures = np.zeros(words)
        targets = task.negative + 1 + words.bit_length() * bool(task.tree)
        for batch in batches:
            contexts = (batch.stops - batch.starts - 1).mean() if task.skip_gram and len(batch.words) else 1
            np.add.at(pressures, batch.words, KAPPA * batch.alpha * targets * max(contexts, 1))
        return pressures

    def _train_round(self, batches: list[Batch], pressures: np.ndarray) -> Generator[float, None, None]:
        words = np.flatnonzero(pressures)
        composed = np.empty((len(words), self._parts.own.shape[1]), np.float32)
        compose(self._parts, words, composed, self._threads)
        inputs = self.tables()["inputs"]
        is_array = isinstance(inputs, np.ndarray)
        inputs[words] = composed if is_array else inputs.new_tensor(composed)
        self._team.note_edit(self._engine, words)
        with closing(self._engine.train([partial(_same, batch) for batch in batches])) as training:
            losses = list(training)
        changes = inputs[words] if is_array else inputs[words].cpu().numpy()
        changes -= composed
        if len(self._locks) > 1:  # each part has a lock of its own
            changes /= np.where(self._locks[words], self._locks[words], 1)[:, None]
        saturations = saturation(pressures[words]).astype(np.float32)
        scatter(self._parts, words, changes, saturations, self._loads, self._threads)
        yield from losses


def _same(batch: Batch) -> Batch:
    return batch
