"""CUDA graphs: the dozens of small kernels of a step, launched as one."""

from collections.abc import Callable
from functools import cache
from threading import Lock

import torch
from torch import Tensor

_capturing = Lock()  # torch allows a process one capture at a time


class Graph:
    """Replays `step(slots, losses)` for tensors shaped like the examples. All-zero slots must do nothing."""

    def __init__(self, step: Callable[[Tensor, Tensor], None], slots: Tensor, losses: Tensor) -> None:
        self.slots, self.losses = torch.zeros_like(slots), torch.zeros_like(losses)
        self.graph = torch.cuda.CUDAGraph()
        aside, working = _capture_stream(slots.device), torch.cuda.current_stream(slots.device)
        with _capturing, torch.cuda.stream(aside):
            aside.wait_stream(working)
            step(
                self.slots, self.losses
            )  # libraries set themselves up on first use, which cannot be captured
            # The feeder threads go on pinning memory, which the default mode would count as an error.
            self.graph.capture_begin(capture_error_mode="thread_local")
            try:
                step(self.slots, self.losses)
            finally:
                self.graph.capture_end()
            working.wait_stream(aside)

    def run(self, steps: Tensor, losses: Tensor) -> None:
        self.losses.zero_()
        for slots in steps:
            self.slots.copy_(slots)
            self.graph.replay()
        losses += self.losses


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """One for the process, as cuBLAS keeps a workspace for each stream that it has seen."""
    return torch.cuda.Stream(device, priority=-1)  # from another pool than the copying stream, so never it
