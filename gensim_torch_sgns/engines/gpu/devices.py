"""From the user's `device` to a torch device that is there."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from ..contract import first_line
from .driver import Gpu

_MATCHING_TORCH = "pip install uv && uv pip install --reinstall --torch-backend auto torch"


def find_device(name: Any) -> torch.device:
    """The device called `name`, once it has run something. Under torchrun, "cuda" is this rank's GPU."""
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError) as error:
        message = f"device must be 'auto' or a torch device such as 'cpu' or 'cuda:0', not {name!r}"
        raise ValueError(message) from error
    if device.type == "cpu":
        return torch.device("cpu")
    try:
        if device.type == "cuda":
            device = _cuda_device(device.index)
        try_out(device)
    except Exception as error:  # each kind of device fails in its own way
        cause = first_line(error)
        advice = f". To get a torch that suits the GPU: {_MATCHING_TORCH}" * ("no kernel image" in cause)
        raise RuntimeError(f"device={name!r} is not available: {cause}{advice}") from error
    return device


def made_current(device: torch.device) -> AbstractContextManager[Any]:
    """Streams, pinned memory, Triton and the allocator use the thread's current GPU, which starts as 0."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


def describe(device: torch.device) -> Gpu:
    facts = torch.cuda.get_device_properties(device)
    return Gpu(facts.name, facts.multi_processor_count, (facts.major, facts.minor))


def free_bytes(device: torch.device) -> int:
    """What a CUDA device can still give, with the memory that torch holds idle."""
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + idle


def _cuda_device(index: int | None) -> torch.device:
    if not torch.cuda.is_available():
        built = f"is for CUDA {torch.version.cuda}" if torch.version.cuda else "is for CPUs only"
        raise RuntimeError(
            f"torch {torch.__version__} {built}, and finds no CUDA GPU. "
            f"To get one that suits the driver: {_MATCHING_TORCH}"
        )
    count = torch.cuda.device_count()
    if index is None:
        rank = os.environ.get("LOCAL_RANK")
        index = torch.cuda.current_device() if rank is None else int(rank) % count
    if index >= count:
        raise RuntimeError(f"the last GPU is cuda:{count - 1}")
    return torch.device("cuda", index)


def try_out(device: torch.device) -> None:
    torch.ones(1, device=device).item()
