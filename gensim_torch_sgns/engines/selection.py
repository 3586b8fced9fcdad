"""Which engine trains a task, and on which device."""

from .contract import Engine, Task, Weights

ENGINES = ("auto", "numba", "torch", "triton")


def check_choice(engine: str, device: object, deterministic: bool = False) -> None:
    """Raise at once if `engine` cannot run on `device`."""
    if engine not in ENGINES:
        raise ValueError(f"engine must be one of {', '.join(map(repr, ENGINES))}, not {engine!r}")
    if engine == "numba" and str(device) not in ("auto", "cpu"):
        raise ValueError(f"engine='numba' runs on the CPU only, not on device={device!r}")


def open_engine(task: Task, weights: Weights, engine: str, device: object) -> Engine:
    check_choice(engine, device, task.deterministic)
    from .cpu import NumbaEngine

    return NumbaEngine(task, weights)
