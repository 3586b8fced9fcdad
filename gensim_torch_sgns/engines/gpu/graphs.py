"""CUDA graphs: the dozens of small kernels of a step, launched as one."""

from collections.abc import Callable, Hashable
from functools import cache
from threading import Lock
from typing import NamedTuple

import torch
from torch import Tensor

Step = Callable[[Tensor, Tensor], None]  # takes a step's slots and the losses; all-zero slots must do nothing

_capturing = Lock()  # torch allows a process one capture at a time


class Captured(NamedTuple):
    graph: torch.cuda.CUDAGraph
    slots: Tensor
    losses: Tensor


class Graphs:
    """A graph for each shape of step. They run one at a time, so they share their working memory."""

    def __init__(self) -> None:
        self._by_shape: dict[Hashable, Captured] = {}
        self._pool = torch.cuda.graph_pool_handle()

    def run(self, shape: Hashable, step: Step, batch: Tensor, losses: Tensor) -> None:
        """Queue `step(slots, losses)` for each step's slots in `batch`, which is on the current GPU."""
        if shape not in self._by_shape:
            self._by_shape[shape] = self._capture(step, torch.zeros_like(batch[0]), torch.zeros_like(losses))
        captured = self._by_shape[shape]
        captured.losses.zero_()
        for slots in batch:
            captured.slots.copy_(slots)
            captured.graph.replay()
        losses += captured.losses

    def _capture(self, step: Step, slots: Tensor, losses: Tensor) -> Captured:
        graph = torch.cuda.CUDAGraph()
        aside, working = _capture_stream(slots.device), torch.cuda.current_stream()
        with _capturing, torch.cuda.stream(aside):
            aside.wait_stream(working)
            step(slots, losses)  # libraries set themselves up on first use, which cannot be captured
            working.wait_stream(aside)
            # The feeder threads go on pinning memory, which the default mode would count as an error.
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                step(slots, losses)
            finally:
                graph.capture_end()
        return Captured(graph, slots, losses)


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """One for the process, as cuBLAS keeps a workspace for each stream that it has seen."""
    return torch.cuda.Stream(device, priority=-1)  # from another pool than the copying stream, so never it
