"""How hard a rank has pushed each row since the row was last merged, and so which rows are due."""

from typing import NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from ..engines.contract import Batch, Layout, Task
from ..engines.gpu.devices import made_current
from ..engines.overshoot import KAPPA
from .group import group_on

INPUTS, OUTPUTS, NODES = range(3)


class Push(NamedTuple):
    matrix: int
    rows: Tensor
    gain: float  # for each time that a row is listed: equal addends give the same sum in any order


class Pressure:
    """It lives where the ranks' collectives run, so a GPU counts and chooses its rows without the host."""

    def __init__(self, words: int, device: torch.device) -> None:
        self._words, self._device = words, device
        self._flat = torch.zeros(3 * words, dtype=torch.float32, device=device)

    def pushes_of(self, batch: Batch, task: Task, layout: Layout, weight: float) -> list[Push]:
        """In any thread."""
        centres = len(batch.words)
        pairs = int(batch.input_counts().sum(dtype=np.int64))
        if not pairs:
            return []
        gain = KAPPA * weight * batch.alpha * (pairs / centres if task.skip_gram else 1)
        words, targets, pushes = self._staged(batch.words), 0.0, []
        if task.negative:
            targets, uses = 1 + task.negative, layout.reuse * task.negative / layout.set_size
            pushes += [Push(OUTPUTS, words, gain), Push(OUTPUTS, self._staged(batch.negatives), gain * uses)]
        if task.tree:
            nodes = task.tree.paths(batch.words)
            targets += len(nodes) / centres
            pushes.append(Push(NODES, self._staged(nodes), gain))
        if task.window:
            pushes.append(Push(INPUTS, words, gain * targets))
        if task.extras:
            pushes.append(
                Push(INPUTS, self._staged(batch.extras.by_centre()), KAPPA * weight * batch.alpha * targets)
            )
        return pushes

    def add(self, pushes: list[Push]) -> None:
        for matrix, rows, gain in pushes:
            gains = self._flat.new_full([1], gain).expand(len(rows))
            self._flat.view(3, -1)[matrix].index_add_(0, rows.to(self._device, non_blocking=True), gains)

    def due_on_any_rank(self, least: float, has_more: bool) -> tuple[Tensor, bool]:
        """The places that are over `least` on any rank, in order, and whether any has more to train."""
        is_due, group = self._flat > least, group_on(self._device)
        own = is_due.nonzero()[:, 0]
        status = torch.tensor([len(own), has_more], device="cpu").to(self._device)
        dist.all_reduce(status, dist.ReduceOp.MAX, group)
        most, any_has_more = status.tolist()
        if most:
            named = own.new_empty(dist.get_world_size() * most)
            padded = torch.cat([own, own.new_full([most - len(own)], -1)])
            dist.all_gather(list(named.split(most)), padded, group)
            own = is_due.index_fill_(0, named[named >= 0], True).nonzero()[:, 0]
        return own, bool(any_has_more)

    def take(self, due: Tensor) -> tuple[Tensor, list[tuple[slice, Tensor]]]:
        """The pressure on `due`, which is reset. For each matrix, its part of that and its rows."""
        taken = self._flat[due]
        self._flat.index_fill_(0, due, 0)
        ends = torch.searchsorted(due, torch.arange(4, device=self._device) * self._words).tolist()
        spans = map(slice, ends, ends[1:])
        return taken, [(span, due[span] - kind * self._words) for kind, span in enumerate(spans)]

    def _staged(self, rows: np.ndarray) -> Tensor:
        with made_current(self._device):
            staged = torch.empty(rows.size, dtype=torch.int32, device="cpu", pin_memory=self._flat.is_cuda)
        staged.numpy()[:] = rows.ravel()
        return staged
