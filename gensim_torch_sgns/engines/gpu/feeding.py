"""Brings tiles to a device while it works on the ones before."""

from collections import deque
from collections.abc import Generator, Iterable
from contextlib import closing
from functools import cache

import torch
from torch import Tensor

from ...threads import ordered_map, usable_cores
from ..contract import Maker, Task, Weights
from ..estimates import feeders
from .cutting import cut, measure
from .devices import describe, made_current
from .tiles import Widths

QUEUED_BATCHES = 4  # on the device; more would only cost memory and delay an interrupt

Feed = Generator[tuple[Tensor, Widths], None, None]


def feed(makers: Iterable[Maker], task: Task, weights: Weights, device: torch.device) -> Feed:
    """Each batch's slots on `device`. The caller queues its work on them before it asks for the next."""
    cuda = device.type == "cuda"

    def prepare(maker: Maker) -> tuple[Tensor, Widths]:
        batch = maker()
        tiles = measure(batch, task, weights.width)
        # torch keeps pinned buffers for reuse, and holds one back until its copy has finished.
        with made_current(device):
            slots = torch.empty(tiles.shape, dtype=torch.int32, device="cpu", pin_memory=cuda)
        cut(batch, task, weights, tiles.widths, slots.numpy())
        return slots, tiles.widths

    threads = feeders(task, weights, describe(device)) if cuda else min(task.workers, usable_cores())
    with closing(ordered_map(prepare, makers, threads)) as prepared:
        if cuda:
            yield from _copy_aside(prepared, device)
        else:
            yield from ((slots.to(device), widths) for slots, widths in prepared)


def _copy_aside(prepared: Feed, device: torch.device) -> Feed:
    copying, working = _copy_stream(device), torch.cuda.current_stream(device)
    queued: deque[torch.cuda.Event] = deque()
    for number, (pinned, widths) in enumerate(prepared):
        with made_current(device), torch.cuda.stream(copying):
            slots = pinned.to(device, non_blocking=True)
        working.wait_stream(copying)
        slots.record_stream(working)  # or a later copy could take this memory while it is being read
        yield slots, widths
        queued.append(torch.cuda.Event(blocking=True))  # sleeps, and leaves the core to a feeder
        queued[-1].record(working)
        if len(queued) > QUEUED_BATCHES or not number:  # the CPU can still take over from the first
            queued.popleft().synchronize()


@cache
def _copy_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
