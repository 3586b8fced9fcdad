"""One merge of the ranks' replicas: begun after a round, and finished while they train on."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist

from ..engines.overshoot import merge_scale, saturation
from .group import group_on
from .pressure import Pressure

_MOST_GAIN = 1.5  # on an error that every rank corrects in full; at 2 it would never settle


class Copies(NamedTuple):
    """Matrices: NumPy's on a CPU, where it moves rows faster than torch, and tensors elsewhere."""

    live: Any  # what the engine trains
    agreed: Any  # the same on every rank: the result of all finished merges
    kind: int  # which row of the pressure is its own

    def here(self, array: Any) -> Any:
        is_numpy = isinstance(self.live, np.ndarray)
        return np.asarray(array) if is_numpy else torch.as_tensor(array, device=self.live.device)


class Exchange:
    """Changes travel as `agreed - live`, and are subtracted: that leaves even a locked -0.0 as it is."""

    def __init__(self, tables: list[Copies], pressure: Pressure, due: torch.Tensor) -> None:
        own, matrices = pressure.take(due)
        group = group_on(due.device)
        self._traffic = torch.stack([own, saturation(own, torch)])
        self._works = [dist.all_reduce(self._traffic, group=group, async_op=True)]
        self._parts = []
        self.bytes = due.nbytes + self._traffic.nbytes
        for table in tables:
            span, rows = matrices[table.kind]
            rows = table.here(rows)
            agreed, live = table.agreed[rows], table.live[rows]
            lag = torch.as_tensor(live).new_empty(len(rows), live.shape[1] + 1)
            torch.sub(torch.as_tensor(agreed), torch.as_tensor(live), out=lag[:, :-1])
            lag[:, -1] = _squares(lag[:, :-1])
            lag = lag.to(due.device)
            self._works.append(dist.all_reduce(lag, group=group, async_op=True))
            self._parts.append((table, span, rows, agreed, live, lag))
            self.bytes += lag.nbytes

    def finish(self) -> None:
        """Replace this rank's change by the merged one, and keep what it has learned since."""
        for work in self._works:
            work.wait()
        scales = merge_scale(*self._traffic, torch)
        while self._parts:  # which frees each, and leaves nothing to a second call
            table, span, rows, agreed, live, lag = self._parts.pop()
            # Changes that point the same way correct one shared error: more than their mean would overshoot.
            independence = lag[:, -1] / (_squares(lag[:, :-1]) + 1e-30)
            merged = table.here(lag[:, :-1])
            merged *= table.here(torch.minimum(scales[span], _MOST_GAIN * independence)[:, None])
            agreed -= merged
            table.agreed[rows] = agreed
            live -= table.live[rows]
            agreed -= live
            table.live[rows] = agreed


def _squares(rows: torch.Tensor) -> torch.Tensor:
    return torch.linalg.vector_norm(rows, dim=1).square_()
