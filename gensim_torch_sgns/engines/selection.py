"""Which engine trains a task, and on which device. torch is imported only if it may be used."""

import ctypes
import sys
from functools import cache

from ..threads import usable_cores
from .contract import Engine, Task, Weights

ENGINES = ("auto", "numba", "torch", "triton")

# Pairs times vector size: seconds of one CPU thread, as torch and CUDA take seconds to start.
GPU_WORTHY_WORK = 5e10


def check_choice(engine: str, device: object, deterministic: bool = False) -> None:
    """Raise at once if `engine` cannot run on `device`, a torch device or "auto"."""
    if _needs_torch(engine, device):
        from .gpu import choice

        choice.checked_device(engine, device, deterministic)


def open_engine(task: Task, weights: Weights, engine: str, device: object) -> Engine:
    undecided = engine == "auto" and device == "auto"
    if _needs_torch(engine, device) or (
        undecided and _gains_from_gpu(task, weights) and _has_nvidia_driver()
    ):
        from .gpu import choice

        if opened := choice.open_engine(task, weights, engine, device):
            return opened
    from .cpu import NumbaEngine

    return NumbaEngine(task, weights)


def _needs_torch(engine: str, device: object) -> bool:
    if engine not in ENGINES:
        raise ValueError(f"engine must be one of {', '.join(map(repr, ENGINES))}, not {engine!r}")
    if engine in ("auto", "numba") and str(device) in ("auto", "cpu"):
        return False
    if engine == "numba":
        raise ValueError(f"engine='numba' runs on the CPU only, not on device={device!r}")
    return True


def _gains_from_gpu(task: Task, weights: Weights) -> bool:
    words, size = weights.inputs.shape
    targets = (task.negative + 1 if task.negative else 0) + (words.bit_length() if task.tree else 0)
    pairs_per_word = (task.window + 1) * targets if task.skip_gram else task.window + 1 + targets
    repaid_words = task.epoch_words - words  # each row has to travel there and back
    work = float(repaid_words) * task.epochs * pairs_per_word * size
    return work >= GPU_WORTHY_WORK * min(task.workers, usable_cores())


@cache
def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
