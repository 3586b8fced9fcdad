"""One merge of the ranks' replicas: begun after a round, and finished while they train on."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist

from ..engines.overshoot import merge_scale, saturation
from .group import group

_MOST_GAIN = 1.5  # on an error that every rank corrects in full; at 2 it would never settle


class Table(NamedTuple):
    """Matrices: NumPy's on a CPU, where it moves rows faster than torch, and tensors elsewhere."""

    live: Any  # what the engine trains
    agreed: Any  # the same on every rank: the result of all finished merges
    kind: int  # which row of the pressure is its own

    def here(self, array: Any) -> Any:
        is_numpy = isinstance(self.live, np.ndarray)
        return np.asarray(array) if is_numpy else torch.as_tensor(array, device=self.live.device)


def due_on_any_rank(is_due: np.ndarray, has_more: bool) -> tuple[np.ndarray, bool]:
    """The places in the flat `is_due` that any rank has set, and whether any has more to train."""
    own = np.flatnonzero(is_due)
    status = torch.tensor([len(own), has_more])
    dist.all_reduce(status, dist.ReduceOp.MAX, group())
    most, any_has_more = status.tolist()
    if most:
        padded = torch.full((most,), -1)
        padded[: len(own)] = torch.from_numpy(own)
        named = torch.empty((dist.get_world_size(), most), dtype=padded.dtype)
        dist.all_gather(list(named), padded, group())
        is_due.ravel()[named[named >= 0].numpy()] = True
    return np.flatnonzero(is_due), bool(any_has_more)


class Exchange:
    """Changes travel as `agreed - live`, and are subtracted: that leaves even a locked -0.0 as it is."""

    def __init__(self, tables: list[Table], pressure: np.ndarray, due: np.ndarray, backend: str) -> None:
        """`due` indexes the flat `pressure`, which is reset there."""
        own = pressure.ravel()[due]
        pressure.ravel()[due] = 0
        self._traffic = np.stack([own, saturation(own)]).astype(np.float32)
        self._works = [dist.all_reduce(torch.from_numpy(self._traffic), group=group(), async_op=True)]
        self._parts = []
        self.bytes = due.nbytes + self._traffic.nbytes
        words = pressure.shape[1]
        for table in tables:
            span = slice(*np.searchsorted(due, [table.kind * words, (table.kind + 1) * words]))
            rows = table.here(due[span] - table.kind * words)
            agreed, live = table.agreed[rows], table.live[rows]
            lag = torch.empty((len(rows), live.shape[1] + 1), device=torch.as_tensor(live).device)
            torch.sub(torch.as_tensor(agreed), torch.as_tensor(live), out=lag[:, :-1])
            lag[:, -1] = _squares(lag[:, :-1])
            lag = lag if backend == "nccl" else lag.cpu()
            self._works.append(dist.all_reduce(lag, group=group(backend), async_op=True))
            self._parts.append((table, span, rows, agreed, live, lag))
            self.bytes += lag.nbytes

    def finish(self) -> None:
        """Replace this rank's change by the merged one, and keep what it has learned since."""
        for work in self._works:
            work.wait()
        scales = merge_scale(*self._traffic)
        for table, span, rows, agreed, live, lag in self._parts:
            # Changes that point the same way correct one shared error: more than their mean would overshoot.
            independence = (lag[:, -1] / (_squares(lag[:, :-1]) + 1e-30)).cpu().numpy()
            merged = table.here(lag[:, :-1])
            merged *= table.here(np.minimum(scales[span], _MOST_GAIN * independence)[:, None])
            agreed -= merged
            table.agreed[rows] = agreed
            live -= table.live[rows]
            agreed -= live
            table.live[rows] = agreed


def _squares(rows: torch.Tensor) -> torch.Tensor:
    return torch.linalg.vector_norm(rows, dim=1).square_()
