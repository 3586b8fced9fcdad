"""An engine that trains this rank's share in rounds, and merges with the other ranks after each."""

import itertools
import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import torch
import torch.distributed as dist

from ..engines.contract import Batch, Engine, Maker, Task
from ..engines.overshoot import MOST_MERGES
from .exchange import Copies, Exchange
from .group import gather
from .pressure import INPUTS, NODES, OUTPUTS, Pressure, Push

logger = logging.getLogger(__name__)

_KINDS = {"inputs": INPUTS, "outputs": OUTPUTS, "biases": OUTPUTS, "nodes": NODES}
_MERGES_PER_RANK = 125  # in a run: half as many as threads make, as they cost more
_SHORTEST_ROUND = 2000  # words, to repay the collectives
# A row waits for its merge until all ranks together would have put this pressure on it. Up to
# there changes add up with little loss, so a rare row need not travel each time it is touched.
_DUE_PRESSURE = 0.5
_CROWD = 8  # fewer ranks than this can overshoot less, so their pressure counts for less
_SMALL_FLOATS = 1 << 24  # a merge that is larger goes in pieces, so as to need no more room than the weights


class Replica:
    def __init__(self, engine: Engine, task: Task) -> None:
        self._engine, self._task = engine, task
        self._ranks = dist.get_world_size()
        merges = min(_MERGES_PER_RANK * self._ranks, MOST_MERGES)
        round_words = max(task.epoch_words * task.epochs // merges, _SHORTEST_ROUND)
        part_words = round_words // 2  # a merge travels during a round's first part
        tables = engine.tables()  # whose order depends on the engine, and ranks may differ in that
        self._tables = [_table_of(name, tables[name]) for name in _KINDS if name in tables]
        inputs = torch.as_tensor(self._tables[0].live)
        self._runs_ahead = all(map(torch.is_tensor, tables.values()))
        at_once = 1 if self._runs_ahead else task.workers
        self._batches = -(-part_words // (engine.layout.words * at_once)) * at_once  # in a part
        self.layout = engine.layout._replace(words=-(-part_words // self._batches))
        self._most_due = max(len(inputs) // 2, _SMALL_FLOATS // inputs.shape[1])  # a merge holds four copies
        self._pressure = Pressure(len(inputs), _meeting_place(inputs.device))

    def train(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        """A rank that has run out keeps merging until all have. They end the epoch equal."""
        exchange, any_has_more, sent = None, True, 0
        with closing(self._train_pushing(makers)) as losses:
            while any_has_more:
                has_more = yield from self._part_of(losses)
                if exchange:
                    exchange.finish()
                has_more = yield from self._part_of(losses)
                due, any_has_more = self._pressure.due_on_any_rank(_DUE_PRESSURE / self._ranks, has_more)
                if not any_has_more:
                    due, _ = self._pressure.due_on_any_rank(0, False)
                for piece in due.split(self._most_due):  # all but the last wait for each other
                    if exchange:
                        exchange.finish()
                    exchange = Exchange(self._tables, self._pressure, piece)
                    sent += exchange.bytes
        assert exchange
        exchange.finish()
        logger.info("merged %i bytes with the other ranks in this epoch", sent)

    def tables(self) -> dict[str, Any]:
        return self._engine.tables()

    def agree_on_inputs(self, rows: Any) -> None:
        inputs = self._tables[0]
        inputs.agreed[inputs.here(rows)] = inputs.live[inputs.here(rows)]

    def close(self) -> None:
        """Release the agreed weights. The engine is its opener's to close."""
        self._tables.clear()
        del self._pressure

    def _part_of(self, losses: Iterator[float]) -> Generator[float, None, bool]:
        """Returns whether the share may hold more."""
        batches = 0
        for loss in itertools.islice(losses, self._batches):
            batches += 1
            yield loss
        return batches == self._batches

    def _train_pushing(self, makers: Iterable[Maker]) -> Generator[float, None, None]:
        """The engine is still after each part. A GPU's feeders go on, so that a merge leaves no gap."""
        pushes: dict[int, list[Push]] = {}
        trained, weight = itertools.count(), min(self._ranks / _CROWD, 1)

        def make_and_count(number: int, make: Maker) -> Batch:
            batch = make()
            pushes[number] = self._pressure.pushes_of(batch, self._task, self.layout, weight)
            return batch

        counting = (partial(make_and_count, *numbered) for numbered in enumerate(makers))
        for part in [counting] if self._runs_ahead else itertools.batched(counting, self._batches):
            with closing(self._engine.train(part)) as losses:
                for loss in losses:
                    self._pressure.add(pushes.pop(next(trained)))
                    yield loss


def _table_of(name: str, array: Any) -> Copies:
    live = torch.as_tensor(array if array.ndim == 2 else array[:, None])
    agreed = live.clone(memory_format=torch.contiguous_format)
    pair: Any = (live.numpy(), agreed.numpy()) if live.is_cpu else (live, agreed)
    return Copies(pair[0], pair[1], _KINDS[name])


def _meeting_place(device: torch.device) -> torch.device:
    """Where the ranks' tensors travel from. NCCL needs every rank on a GPU of its own."""
    gpus = gather(str(torch.cuda.get_device_properties(device).uuid) if device.type == "cuda" else None)
    if None in gpus or len(set(gpus)) < len(gpus) or not dist.is_nccl_available():
        return torch.device("cpu")
    torch.cuda.set_device(device)
    return device
