"""Threads that never race, so that their result does not depend on timing.

In a round each worker trains one batch. A row that only one of them hits is trained in place;
the others are trained as private copies, which are then merged in the workers' order.
"""

import itertools
from collections.abc import Callable, Generator, Iterable
from functools import partial

import numpy as np

from ...jit import compiled
from ...threads import thread_pool
from ..contract import Batch, Maker
from .rounds import announce_round, check_out_round, count_round, merge_round
from .state import Rule, Worker
from .tables import Tables, with_capacity


class InStep:
    def __init__(
        self, rule: Rule, workers: list[Worker], threads: int, train: Callable[[Worker, Batch], float]
    ) -> None:
        self._rule, self._workers, self._threads, self._train = rule, workers, threads, train
        # By matrix, worker and row: the last round that hit it. A stale match costs only a copy.
        self._stamps = np.zeros((3, len(workers), len(workers[0].tables[0].shared)), np.uint8)

    def train(self, makers: Iterable[Maker], abort: Callable[[], None]) -> Generator[float, None, None]:
        makers = iter(makers)
        with thread_pool(self._threads) as pool:
            try:
                group = list(itertools.islice(makers, len(self._workers)))
                for stamp in itertools.cycle(range(1, 256)):
                    if not group:
                        return
                    counted = list(pool.map(partial(self._count, stamp), itertools.count(), group))
                    running = pool.map(partial(self._train_apart, stamp), itertools.count(), counted)
                    group = list(itertools.islice(makers, len(self._workers)))  # read on while they train
                    losses = list(running)
                    list(pool.map(partial(self._merge, len(losses)), range(self._threads)))
                    yield from losses
            except BaseException:
                abort()
                raise

    def _count(self, stamp: int, number: int, make: Maker) -> tuple[Batch, tuple[float, float]]:
        batch, tables = make(), self._workers[number].tables
        hit_weights = count_round(self._rule, tables, batch, 0, len(batch.words))
        _stamp_rows(tables, self._stamps, number, stamp)
        return batch, hit_weights

    def _train_apart(self, stamp: int, number: int, counted: tuple[Batch, tuple[float, float]]) -> float:
        batch, hit_weights = counted
        worker = self._workers[number]
        _keep_contested(worker.tables, self._stamps, number, stamp)
        inputs, outputs, nodes = (with_capacity(table, int(table.fill[0])) for table in worker.tables)
        worker = self._workers[number] = worker._replace(tables=(inputs, outputs, nodes))
        check_out_round(self._rule, worker.tables, hit_weights, 1)
        return self._train(worker, batch)

    def _merge(self, workers: int, part: int) -> None:
        for step in (announce_round, merge_round):
            for worker in self._workers[:workers]:
                step(worker.tables, part, self._threads)


@compiled
def _stamp_rows(tables: Tables, stamps: np.ndarray, number: int, stamp: int) -> None:
    for index in range(3):
        for row in tables[index].touched[: tables[index].fill[0]]:
            stamps[index, number, row] = stamp


@compiled
def _keep_contested(tables: Tables, stamps: np.ndarray, number: int, stamp: int) -> None:
    """Forget the hits on rows that no other worker has hit."""
    for index in range(3):
        table, kept = tables[index], 0
        for row in table.touched[: table.fill[0]]:
            contested = False
            for other in range(stamps.shape[1]):
                contested |= (other != number) & (stamps[index, other, row] == stamp)
            table.touched[kept] = row
            table.slots[row] *= contested
            kept += contested
        table.fill[0] = kept
