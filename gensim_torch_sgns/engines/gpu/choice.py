"""The choice between the torch and Triton engines. No GPU trains with one that it has not passed."""

import logging
from functools import partial

import torch

from ..contract import Engine, Task, Weights, first_line
from ..estimates import MAX_KERNEL_SIZE, OLDEST_FOR_THE_KERNEL
from ..self_check import disagreement
from .devices import describe, find_device, free_bytes, try_out
from .torch_engine import TorchEngine

logger = logging.getLogger(__name__)

CPU = torch.device("cpu")
WORKING_BYTES = 2**29  # room for queued batches and a step's intermediates
_TORCH_TRIAL_SIZE = 100  # its code is the same for every size

_verdicts: dict[tuple[object, ...], str | None] = {}


def checked_device(engine: str, device: object, deterministic: bool) -> torch.device:
    """The device that `engine` will run on. Raises if it cannot."""
    found = find_device(("cuda" if torch.cuda.is_available() else CPU) if device == "auto" else device)
    if engine == "triton":
        _check_triton(found, deterministic)
    if deterministic and found.type not in ("cpu", "cuda"):
        raise ValueError(
            "deterministic=True, which workers=1 implies, needs ordered sums, which are known to work "
            f"only on a CPU and with CUDA, not on {found.type}: use device='cpu', or more workers"
        )
    return found


def open_checked(task: Task, weights: Weights, engine: str, device: object) -> Engine:
    found, size = checked_device(engine, device, task.deterministic), weights.inputs.shape[1]
    if engine == "triton" and task.concatenates:
        raise ValueError("engine='triton' cannot train dm_concat: use engine='torch' or 'auto'")
    if found.type == "cuda":
        _check_room(task, weights, found)
    if engine == "auto":
        engine = "triton" if kernel_suits(task, size, found) else "torch"
        if engine == "triton" and (reason := fault(engine, task, size, found)):
            try_out(found)  # an illegal address leaves the whole context broken
            logger.warning("using the torch engine, as the Triton kernel %s", reason)
            engine = "torch"
    if found != CPU and (reason := fault(engine, task, size, found)):
        raise RuntimeError(f"the {engine} engine on {found} {reason}")
    logger.info("training with the %s engine on %s", engine, found)
    return open_unchecked(engine, found, task, weights)


def kernel_suits(task: Task, size: int, device: torch.device) -> bool:
    """On ROCm, its loads may miss other lanes' updates."""
    is_nvidia = device.type == "cuda" and not torch.version.hip
    is_recent = is_nvidia and describe(device).capability >= OLDEST_FOR_THE_KERNEL
    return is_recent and not task.deterministic and not task.concatenates and size <= MAX_KERNEL_SIZE


def fault(engine: str, task: Task, size: int, device: torch.device) -> str | None:
    """What is wrong with the code that `task` would run, or None. Each variant is tried once."""
    size = size if engine == "triton" else _TORCH_TRIAL_SIZE
    heads = task.negative > 0, task.tree is not None, task.log_noise is not None
    key = engine, device, size, task.skip_gram, task.cbow_mean, task.compute_loss, task.deterministic, *heads
    if key not in _verdicts:
        try:
            _verdicts[key] = disagreement(partial(open_unchecked, engine, device), task, size)
        except Exception as error:  # no Triton, no C compiler, a compiler's bug
            reason = f"failed: {first_line(error.__cause__ or error)}"
            if engine == "torch":  # this may pass, as when memory was short, and is quick to try again
                return reason
            _verdicts[key] = reason
    return _verdicts[key]


def open_unchecked(engine: str, device: torch.device | str, task: Task, weights: Weights) -> Engine:
    device = torch.device(device)
    if engine == "torch":
        return TorchEngine(task, weights, device)
    from .triton_engine import TritonEngine

    return TritonEngine(task, weights, device)


def _check_triton(device: torch.device, deterministic: bool) -> None:
    if device.type == "cuda" and deterministic:
        raise ValueError(
            "engine='triton' adds its updates in a racing order, so it cannot give the same vectors twice, "
            "as deterministic=True and workers=1 promise: use engine='torch' or 'auto'"
        )
    try:
        from .triton_engine import INTERPRETED
    except ImportError as error:
        raise RuntimeError(f"engine='triton' needs the triton package: {error}") from error
    if device.type != "cuda" and not (device == CPU and INTERPRETED):
        raise RuntimeError(
            f"engine='triton' needs a CUDA GPU, and the device is {device}; "
            "on a CPU it runs only for testing, with TRITON_INTERPRET=1"
        )


def _check_room(task: Task, weights: Weights, device: torch.device) -> None:
    needed, free = WORKING_BYTES + task.copies * weights.nbytes, free_bytes(device)
    if needed > free:
        raise MemoryError(
            f"the model needs {needed / 1e9:.1f} GB and {device} has {free / 1e9:.1f} GB free: "
            "use device='cpu', a smaller vector_size or a higher min_count"
        )
