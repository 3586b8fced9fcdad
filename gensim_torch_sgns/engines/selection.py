"""Which engine trains a task, and on which device. torch is imported only if it may be used."""

import logging
from functools import partial

from .contract import Engine, Task, Weights
from .estimates import weigh_up
from .fallback import Fallback

logger = logging.getLogger(__name__)

ENGINES = ("auto", "numba", "torch", "triton")


def check_choice(engine: str, device: object, deterministic: bool = False) -> None:
    """Raise at once if `engine` cannot run on `device`, a torch device or "auto"."""
    if _needs_torch(engine, device) and (engine, device) != ("torch", "auto"):
        from .gpu import choice

        choice.checked_device(engine, device, deterministic)


def open_engine(task: Task, weights: Weights, engine: str, device: object) -> Engine:
    on = partial(_open_on, task, weights, engine)
    if device != "auto" or engine not in ("auto", "torch"):
        return on(device)
    if engine == "torch":
        return Fallback(partial(on, "auto"), partial(on, "cpu"))
    verdict = weigh_up(task, weights)
    logger.debug("device='auto' takes the %s: %s", "GPU" if verdict.takes_gpu else "CPU", verdict.reason)
    return Fallback(partial(on, "cuda"), partial(on, "cpu")) if verdict.takes_gpu else on("cpu")


def _open_on(task: Task, weights: Weights, engine: str, device: object) -> Engine:
    if _needs_torch(engine, device):
        from .gpu import choice

        return choice.open_checked(task, weights, engine, device)
    from .cpu import NumbaEngine

    return NumbaEngine(task, weights)


def _needs_torch(engine: str, device: object) -> bool:
    if engine not in ENGINES:
        raise ValueError(f"engine must be one of {', '.join(map(repr, ENGINES))}, not {engine!r}")
    if engine in ("auto", "numba") and str(device).partition(":")[0] in ("auto", "cpu"):
        return False
    if engine == "numba":
        raise ValueError(f"engine='numba' runs on the CPU only, not on device={device!r}")
    return True
