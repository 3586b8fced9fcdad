"""Runs a task's batches on threads: alone, racing, or in step."""

import itertools
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from ...threads import ordered_map
from ..contract import MAX_DEPTH, Batch, Task, Tree, Weights
from .kernel import train_centres
from .pacing import LEAST_USES, PRIVATE_BYTES, pace
from .rounds import announce_round, begin_round, merge_round, train_in_rounds
from .simd import Width
from .state import Rule, Scratch, new_scratch
from .tables import Tables, new_table, padded

_NO_TREE = Tree(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint8))

Maker = Callable[[], Batch]
Replica = tuple[Tables, Scratch]


class NumbaEngine:
    def __init__(self, task: Task, weights: Weights) -> None:
        self._weights = weights
        self._size = size = weights.inputs.shape[1]
        absent = np.zeros((0, size), np.float32)
        self._arrays = [
            absent if array is None else array for array in (weights.inputs, weights.outputs, weights.nodes)
        ]
        self._pace = pace(task, size, sum(map(len, self._arrays)))
        self.layout = self._pace.layout
        self._matrices = (
            [padded(array, size) for array in self._arrays] if self._pace.pads else list(self._arrays)
        )
        if weights.biases is not None:
            self._matrices[1] = padded(self._arrays[1], size + 2)
            self._matrices[1][:, size], self._matrices[1][:, size + 1] = weights.biases, task.log_noise
        self._traffic = [
            np.zeros((len(array) if self._pace.replicas > 1 else 0, 2)) for array in self._arrays
        ]
        self._rule = Rule(
            task.skip_gram,
            task.cbow_mean,
            task.compute_loss,
            size,
            weights.biases is not None,
            task.window,
            self.layout,
            task.tree or _NO_TREE,
            weights.locks,
        )
        self._in_step = task.deterministic and self._pace.replicas > 1
        self._stop = np.zeros(1, np.bool_)
        self._caller = self._new_replica(0)

    def train(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        self._stop.fill(False)
        if self._pace.threads:  # compile in this thread, where Ctrl-C is heard
            nothing = np.zeros(0, np.int32)
            self._train_batch(self._caller, Batch(nothing, nothing, nothing, nothing.reshape(0, 1), 0.0))
        if self._in_step:
            return self._train_in_step(makers)
        local = threading.local()

        def work(make: Maker) -> float:
            if self._pace.replicas == 1:
                return self._train_batch(self._caller, make())
            if not hasattr(local, "replica"):
                local.replica = self._new_replica(PRIVATE_BYTES // (4 * self._size))
            return self._train_batch(local.replica, make())

        return ordered_map(work, makers, self._pace.threads, abort=partial(self._stop.fill, True))

    def close(self) -> None:
        for array, matrix in zip(self._arrays, self._matrices, strict=True):
            if matrix is not array:
                array[:] = matrix[:, : self._size]
        if self._weights.biases is not None:
            self._weights.biases[:] = self._matrices[1][:, self._size]

    def _train_batch(self, replica: Replica, batch: Batch) -> float:
        common = Width(self._size), self._rule, *replica, batch
        if self._pace.replicas > 1 and not self._in_step:
            return float(train_in_rounds(*common, self._pace.round_centres, LEAST_USES, self._stop))
        return float(train_centres(*common, 0, len(batch.words), self._stop))

    def _train_in_step(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        """No race: each replica trains a batch on private rows alone, then all merge in a fixed order."""
        replicas = [self._new_replica(0) for _ in range(self._pace.replicas)]
        capacities = [0] * len(replicas)

        def train_apart(number: int, make: Maker) -> float:
            batch = make()
            rows = len(batch.words) * (MAX_DEPTH if len(self._arrays[2]) else 1) + batch.negatives.size
            if rows > capacities[number]:
                capacities[number] = 2 * rows
                replicas[number] = self._new_replica(2 * rows)
            begin_round(self._rule, replicas[number][0], batch, 0, len(batch.words), 1)
            return self._train_batch(replicas[number], batch)

        def merge(count: int, part: int) -> None:
            for step in (announce_round, merge_round):
                for tables, _ in replicas[:count]:
                    step(tables, part, self._pace.threads)

        makers = iter(makers)
        with ThreadPoolExecutor(self._pace.threads) as pool:
            try:
                group = list(itertools.islice(makers, len(replicas)))
                while group:
                    running = pool.map(train_apart, itertools.count(), group)
                    group = list(itertools.islice(makers, len(replicas)))  # read on while they train
                    losses = list(running)
                    list(pool.map(partial(merge, len(losses)), range(self._pace.threads)))
                    yield from losses
            finally:
                self._stop.fill(True)

    def _new_replica(self, capacity: int) -> Replica:
        inputs, outputs, nodes = map(new_table, self._matrices, self._traffic, [capacity] * 3)
        return (inputs, outputs, nodes), new_scratch(self._rule)
