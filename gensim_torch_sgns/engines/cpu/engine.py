"""Runs a task's batches on threads: alone, racing, or in step."""

import itertools
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

import numpy as np

from ...threads import ordered_map
from ..contract import MAX_DEPTH, NO_TREE, Batch, Task, Weights
from .kernel import train_centres
from .pacing import LEAST_USES, PRIVATE_BYTES, pace
from .rounds import announce_round, begin_round, merge_round, train_in_rounds
from .simd import Width
from .state import Rule, Scratch, new_scratch
from .tables import Tables, new_table, padded

Maker = Callable[[], Batch]
Replica = tuple[Tables, Scratch]


class NumbaEngine:
    def __init__(self, task: Task, weights: Weights) -> None:
        self._weights = weights
        self._size = size = weights.inputs.shape[1]
        absent = np.zeros((0, size), np.float32)
        arrays = [
            absent if array is None else array for array in (weights.inputs, weights.outputs, weights.nodes)
        ]
        self._pace = pace(task, size, sum(map(len, arrays)))
        self.layout = self._pace.layout
        self._matrices = [padded(array, size) for array in arrays] if self._pace.pads else list(arrays)
        if weights.biases is not None:
            self._matrices[1] = padded(arrays[1], size + 2)
            self._matrices[1][:, size], self._matrices[1][:, size + 1] = weights.biases, task.log_noise
        self._traffic = [np.zeros((len(array) if self._pace.replicas > 1 else 0, 2)) for array in arrays]
        self._rule = Rule(
            task.skip_gram,
            task.cbow_mean,
            task.compute_loss,
            size,
            weights.biases is not None,
            task.window,
            self.layout,
            task.tree or NO_TREE,
            weights.locks,
        )
        self._in_step = task.deterministic and self._pace.replicas > 1
        self._stop = np.zeros(1, np.bool_)
        is_racing = self._pace.replicas > 1 and not self._in_step
        capacity = PRIVATE_BYTES // (4 * size) if is_racing else 0
        self._replicas = [self._new_replica(capacity) for _ in range(self._pace.replicas)]
        self._capacities = [capacity] * len(self._replicas)
        if self._pace.threads:  # compile in this thread, where Ctrl-C is heard
            nothing = np.zeros(0, np.int32)
            self._train_batch(self._replicas[0], Batch(nothing, nothing, nothing, nothing.reshape(0, 1), 0.0))

    def train(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        self._stop.fill(False)
        if self._in_step:
            return self._train_in_step(makers)
        idle: SimpleQueue[Replica] = SimpleQueue()
        for replica in self._replicas:
            idle.put(replica)

        def work(make: Maker) -> float:
            replica = idle.get()
            try:
                return self._train_batch(replica, make())
            finally:
                idle.put(replica)

        return ordered_map(work, makers, self._pace.threads, abort=partial(self._stop.fill, True))

    def tables(self) -> dict[str, np.ndarray]:
        tables = {
            name: matrix[:, : self._size]
            for name, matrix in zip(("inputs", "outputs", "nodes"), self._matrices, strict=True)
            if len(matrix)
        }
        return (
            tables if self._weights.biases is None else tables | {"biases": self._matrices[1][:, self._size]}
        )

    def close(self) -> None:
        for name, table in self.tables().items():
            array = getattr(self._weights, name)
            if not np.may_share_memory(array, table):
                array[:] = table

    def _train_batch(self, replica: Replica, batch: Batch) -> float:
        common = Width(self._size), self._rule, *replica, batch
        if self._pace.replicas > 1 and not self._in_step:
            return float(train_in_rounds(*common, self._pace.round_centres, LEAST_USES, self._stop))
        return float(train_centres(*common, 0, len(batch.words), self._stop))

    def _train_in_step(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        """No race: each replica trains a batch on private rows alone, then all merge in a fixed order."""
        replicas, capacities = self._replicas, self._capacities

        def train_apart(number: int, make: Maker) -> float:
            batch = make()
            rows = len(batch.words) * (MAX_DEPTH if len(self._matrices[2]) else 1) + batch.negatives.size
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
