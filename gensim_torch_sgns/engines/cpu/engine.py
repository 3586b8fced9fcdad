"""Runs a task's batches on threads: alone, racing, or in step."""

from collections.abc import Generator, Iterable
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

import numpy as np

from ...threads import ordered_map
from ..contract import NO_TREE, Batch, Layout, Maker, Task, Weights
from .in_step import InStep
from .kernel import train_centres
from .pacing import PADDED_BYTES, PRIVATE_BYTES, pace, variant_for
from .rounds import train_in_rounds
from .state import Rule, Worker, group_for, new_scratch
from .tables import BUSY_USES, new_table, padded


def kernel_parts(task: Task, weights: Weights, layout: Layout, pads: bool) -> tuple[Rule, list[np.ndarray]]:
    """The rule, and the inputs, outputs and nodes. If it `pads`, they are aligned copies where that pays."""
    width, absent = weights.width, np.zeros((0, weights.width), np.float32)
    arrays = [
        absent if array is None else array for array in (weights.inputs, weights.outputs, weights.nodes)
    ]
    room = PADDED_BYTES * pads
    matrices = list(arrays)
    for index in 2, 1, 0:  # the inputs come last, as with tags they are many and each is seldom hit
        if arrays[index].nbytes <= room and task.epoch_words >= 20 * len(arrays[index]):
            matrices[index], room = padded(arrays[index], arrays[index].shape[1]), room - arrays[index].nbytes
    if weights.biases is not None:
        matrices[1] = padded(arrays[1], width + 2)
        matrices[1][:, width], matrices[1][:, width + 1] = weights.biases, task.log_noise
    rule = Rule(
        task.skip_gram,
        task.cbow_mean,
        task.compute_loss,
        width,
        group_for(task, width),
        weights.biases is not None,
        task.window,
        task.lookahead,
        layout,
        task.negative / max(layout.set_size, 1),
        task.tree or NO_TREE,
        weights.locks,
        stop=np.zeros(1, np.bool_),
    )
    return rule, matrices


class NumbaEngine:
    def __init__(self, task: Task, weights: Weights) -> None:
        self._task, self._weights, size = task, weights, weights.width
        self._pace = pace(task, size)
        self.layout = self._pace.layout
        self._rule, self._matrices = kernel_parts(task, weights, self.layout, pads=True)
        self._traffic = [
            np.zeros((len(rows) if self._pace.replicas > 1 else 0, 2)) for rows in self._matrices
        ]
        self._variant = variant_for(task, size, task.epoch_words * task.epochs)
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
            name: matrix[:, : getattr(self._weights, name).shape[1]]
            for name, matrix in zip(("inputs", "outputs", "nodes"), self._matrices, strict=True)
            if len(matrix)
        }
        biases = {} if self._weights.biases is None else {"biases": self._matrices[1][:, self._rule.size]}
        return tables | biases

    def close(self) -> None:
        for name, table in self.tables().items():
            array = getattr(self._weights, name)
            if not np.may_share_memory(array, table):
                array[:] = table

    def _train_batch(self, worker: Worker, batch: Batch) -> float:
        variant = self._variant
        if not self._task.window and batch.input_counts().max(initial=0) <= 1:
            variant = replace(variant, skip_gram=False)  # the same for a lone tag, and it overlaps centres
        common = variant, self._rule, *worker, batch
        if self._is_racing:
            return float(train_in_rounds(*common, self._pace.round_centres, BUSY_USES))
        return float(train_centres(*common, 0, len(batch.words)))

    def _new_worker(self, capacity: int) -> Worker:
        inputs, outputs, nodes = map(new_table, self._matrices, self._traffic, [capacity] * 3)
        return Worker((inputs, outputs, nodes), new_scratch(self._rule, self._task.extras))
