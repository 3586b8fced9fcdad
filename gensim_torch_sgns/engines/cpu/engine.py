"""Runs a task's batches on threads: alone, racing, or in step."""

from collections.abc import Generator, Iterable
from functools import partial
from queue import SimpleQueue

import numpy as np

from ...threads import ordered_map
from ..contract import NO_TREE, Batch, Maker, Task, Weights
from .in_step import InStep
from .kernel import train_centres
from .pacing import PRIVATE_BYTES, pace
from .rounds import train_in_rounds
from .simd import Variant
from .state import Rule, Worker, group_for, new_scratch
from .tables import BUSY_USES, new_table, padded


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
            group_for(task, size),
            weights.biases is not None,
            task.window,
            task.lookahead,
            self.layout,
            task.negative / max(self.layout.set_size, 1),
            task.tree or NO_TREE,
            weights.locks,
            stop=np.zeros(1, np.bool_),
        )
        self._variant = Variant(size, task.skip_gram, serves_any_size=not self._pace.repays_compiling)
        self._is_racing = self._pace.replicas > 1 and not task.deterministic
        capacity = PRIVATE_BYTES // (4 * size) if self._is_racing else 0
        self._workers = [self._new_worker(capacity) for _ in range(self._pace.replicas)]
        if self._pace.threads:  # compile in this thread, where Ctrl-C is heard
            nothing = np.zeros(0, np.int32)
            empty = Batch(nothing, nothing, nothing, nothing.view(np.float32), nothing.reshape(0, 1), 0.0)
            self._train_batch(self._workers[0], empty)

    def train(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        self._rule.stop.fill(False)
        abort = partial(self._rule.stop.fill, True)
        if len(self._workers) > 1 and not self._is_racing:
            for traffic in self._traffic:  # earlier epochs' totals would round a resumed run otherwise
                traffic.fill(0)
            return InStep(self._rule, self._workers, self._pace.threads, self._train_batch).train(
                makers, abort
            )
        idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self._workers:
            idle.put(worker)

        def work(make: Maker) -> float:
            worker = idle.get()
            try:
                return self._train_batch(worker, make())
            finally:
                idle.put(worker)

        return ordered_map(work, makers, self._pace.threads, abort=abort)

    def tables(self) -> dict[str, np.ndarray]:
        tables = {
            name: matrix[:, : self._size]
            for name, matrix in zip(("inputs", "outputs", "nodes"), self._matrices, strict=True)
            if len(matrix)
        }
        biases = {} if self._weights.biases is None else {"biases": self._matrices[1][:, self._size]}
        return tables | biases

    def close(self) -> None:
        for name, table in self.tables().items():
            array = getattr(self._weights, name)
            if not np.may_share_memory(array, table):
                array[:] = table

    def _train_batch(self, worker: Worker, batch: Batch) -> float:
        common = self._variant, self._rule, *worker, batch
        if self._is_racing:
            return float(train_in_rounds(*common, self._pace.round_centres, BUSY_USES))
        return float(train_centres(*common, 0, len(batch.words)))

    def _new_worker(self, capacity: int) -> Worker:
        inputs, outputs, nodes = map(new_table, self._matrices, self._traffic, [capacity] * 3)
        return Worker((inputs, outputs, nodes), new_scratch(self._rule))
