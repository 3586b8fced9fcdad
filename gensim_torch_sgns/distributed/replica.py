"""An engine that trains this rank's share in rounds, and merges with the other ranks after each."""

import itertools
import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from ..engines.contract import Batch, Engine, Task
from .exchange import Exchange, Table, due_on_any_rank
from .group import gather
from .pressure import INPUTS, NODES, OUTPUTS, add_pressure

logger = logging.getLogger(__name__)

_KINDS = {"inputs": INPUTS, "outputs": OUTPUTS, "biases": OUTPUTS, "nodes": NODES}
_MERGES_PER_RANK, _MOST_MERGES = 125, 1000  # in a run: more replicas drift apart sooner
_SHORTEST_ROUND = 2000
# A row waits for its merge until all ranks together would have put this pressure on it. Up to
# there changes add up with little loss, so a rare row need not travel each time it is touched.
_DUE_PRESSURE = 0.5
_CROWD = 8  # fewer ranks than this can overshoot less, so their pressure counts for less
_PARTS = 2  # of a round; a merge travels during the first


class Replica:
    def __init__(self, engine: Engine, task: Task) -> None:
        self._engine, self._task = engine, task
        self._ranks = dist.get_world_size()
        round_words = max(
            task.epoch_words * task.epochs // min(_MERGES_PER_RANK * self._ranks, _MOST_MERGES),
            _SHORTEST_ROUND,
        )
        part_words = round_words // _PARTS
        self._batches = -(-part_words // (engine.layout.words * task.workers)) * task.workers  # in a part
        self.layout = engine.layout._replace(words=-(-part_words // self._batches))
        tables = engine.tables()  # whose order depends on the engine, and ranks may differ in that
        self._tables = [_table_of(name, tables[name]) for name in _KINDS if name in tables]
        inputs = torch.as_tensor(self._tables[0].live)
        self._pressure = np.zeros((3, len(inputs)), np.float32)
        self._backend = _backend_for(inputs.device)

    def train(self, makers: Iterable[Callable[[], Batch]]) -> Generator[float, None, None]:
        """A rank that has run out keeps merging until all have. They end the epoch equal."""
        makers, exchange, any_has_more, sent = iter(makers), None, True, 0
        while any_has_more:
            has_more = yield from self._train_part(makers)
            if exchange:
                exchange.finish()
            for _ in range(_PARTS - 1):
                has_more = yield from self._train_part(makers)
            due, any_has_more = due_on_any_rank(self._pressure >= _DUE_PRESSURE / self._ranks, has_more)
            if not any_has_more:
                due, _ = due_on_any_rank(self._pressure > 0, False)
            exchange = Exchange(self._tables, self._pressure, due, self._backend)
            sent += exchange.bytes
        assert exchange
        exchange.finish()
        logger.info("merged %i bytes with the other ranks in this epoch", sent)

    def tables(self) -> dict[str, Any]:
        return self._engine.tables()

    def close(self) -> None:
        """Release the agreed weights. The engine is its opener's to close."""
        self._tables.clear()

    def _train_part(self, makers: Iterator[Callable[[], Batch]]) -> Generator[float, None, bool]:
        """Returns whether the share may hold more."""
        part = list(itertools.islice(makers, self._batches))
        batches: list[Any] = [None] * len(part)

        def keeping(number: int) -> Callable[[], Batch]:
            def make() -> Batch:
                batches[number] = part[number]()
                return batches[number]

            return make

        if part:
            with closing(self._engine.train(map(keeping, range(len(part))))) as losses:
                yield from losses
        for batch in batches:
            add_pressure(self._pressure, batch, self._task, self.layout, min(self._ranks / _CROWD, 1))
        return len(part) == self._batches


def _table_of(name: str, array: Any) -> Table:
    live = torch.as_tensor(array if array.ndim == 2 else array[:, None])
    agreed = live.clone(memory_format=torch.contiguous_format)
    return (
        Table(live.numpy(), agreed.numpy(), _KINDS[name])
        if live.is_cpu
        else Table(live, agreed, _KINDS[name])
    )


def _backend_for(device: torch.device) -> str:
    """NCCL needs every rank on a GPU of its own."""
    gpus = gather(str(torch.cuda.get_device_properties(device).uuid) if device.type == "cuda" else None)
    if None in gpus or len(set(gpus)) < len(gpus) or not dist.is_nccl_available():
        return "gloo"
    torch.cuda.set_device(device)
    return "nccl"
