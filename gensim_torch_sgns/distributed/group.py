"""Our own process groups, so that our collectives never interleave with the user's."""

import atexit
import os
import weakref
from typing import Any

import torch
import torch.distributed as dist

_groups: "weakref.WeakKeyDictionary[Any, dict[str, Any]]" = weakref.WeakKeyDictionary()  # by default group


def join() -> None:
    """The process group that there is, or the one that torchrun's environment describes."""
    if dist.is_initialized():
        return
    missing = [
        name for name in ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT") if name not in os.environ
    ]
    if missing:
        raise RuntimeError(
            "distributed=True needs a process group: launch with torchrun, or call "
            f"torch.distributed.init_process_group first ({', '.join(missing)} not set)"
        )
    dist.init_process_group("gloo")
    atexit.register(_destroy)


def _destroy() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()


def group(backend: str = "gloo") -> Any:
    groups = _groups.setdefault(dist.group.WORLD, {})
    if backend not in groups:
        groups[backend] = dist.new_group(backend=backend)
    return groups[backend]


def group_on(device: torch.device) -> Any:
    """The one that carries tensors of `device`."""
    return group("nccl" if device.type == "cuda" else "gloo")


def leave() -> None:
    """Hang up, which turns the other ranks' waiting into an error."""
    groups = _groups.pop(dist.group.WORLD, {})
    for backend, ours in groups.items():
        if backend == "nccl":
            ours.abort()
        else:
            dist.destroy_process_group(ours)


def gather(value: Any) -> list[Any]:
    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value, group())
    return values
