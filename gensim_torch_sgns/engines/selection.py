"""Which engine trains a task, and on which device. torch is imported only if it may be used."""

import ctypes
import sys
from functools import cache

from .contract import Engine, Task, Weights

ENGINES = ("auto", "numba", "torch", "triton")

# Pairs times vector size. The CPU engine does this much in about the time that torch and CUDA take to start.
GPU_WORTHY_WORK = 1e11


def check_choice(engine: str, device: object, deterministic: bool = False) -> None:
    """Raise at once if `engine` cannot run on `device`, a torch device or "auto"."""
    if engine not in ENGINES:
        raise ValueError(f"engine must be one of {', '.join(map(repr, ENGINES))}, not {engine!r}")
    if engine in ("auto", "numba") and str(device) in ("auto", "cpu"):
        return
    if engine == "numba":
        raise ValueError(f"engine='numba' runs on the CPU only, not on device={device!r}")
    from .gpu import choice

    choice.checked_device(engine, device, deterministic)


def open_engine(task: Task, weights: Weights, engine: str, device: object) -> Engine:
    check_choice(engine, device, task.deterministic)
    if engine == "auto" and str(device) == "auto":
        wants_torch = _work(task, weights) >= GPU_WORTHY_WORK and _has_nvidia_driver()
    else:
        wants_torch = engine != "numba" and (engine, str(device)) != ("auto", "cpu")
    if wants_torch:
        from .gpu import choice

        if opened := choice.open_engine(task, weights, engine, device):
            return opened
    from .cpu import NumbaEngine

    return NumbaEngine(task, weights)


def _work(task: Task, weights: Weights) -> float:
    """Roughly, the multiplications that score the task, less the cost of moving the weights each epoch."""
    words, size = weights.inputs.shape
    targets = (task.negative + 1 if task.negative else 0) + (words.bit_length() if task.tree else 0)
    pairs_per_word = (task.window + 1) * targets if task.skip_gram else task.window + 1 + targets
    return float(max(task.epoch_words - words, 0) * task.epochs * pairs_per_word * size)


@cache
def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
