"""The choice between the torch and Triton engines, and what happens when a GPU cannot be used."""

import logging

import torch

from ..contract import Engine, Task, Weights
from .devices import find_device, free_bytes
from .self_check import kernel_fault
from .torch_engine import TorchEngine

logger = logging.getLogger(__name__)

CPU = torch.device("cpu")
WORKING_BYTES = 2**29  # room for queued batches and a step's intermediates
MAX_KERNEL_SIZE = 1024  # the kernel's scratch grows with the size, and torch's overhead matters less


def checked_device(engine: str, device: object, deterministic: bool) -> torch.device:
    """The device that `engine` will run on. Raises if it cannot."""
    found = _automatic_device() if device == "auto" else find_device(device)
    if engine == "triton":
        _check_triton(found, deterministic)
    if deterministic and found.type not in ("cpu", "cuda"):
        raise ValueError(
            "deterministic=True, which workers=1 implies, needs ordered sums, which are known to work "
            f"only on a CPU and with CUDA, not on {found.type}: use device='cpu', or more workers"
        )
    return found


def open_engine(task: Task, weights: Weights, engine: str, device: object) -> Engine | None:
    """None if `engine` is "auto" and the task is left to the CPU."""
    found = checked_device(engine, device, task.deterministic)
    if found.type == "cuda" and (shortage := _shortage(weights, found)):
        if device != "auto" or engine == "triton":
            raise MemoryError(f"{shortage}: use device='cpu', a smaller vector_size or a higher min_count")
        logger.warning("training on the CPU, as %s", shortage)
        found = CPU
    if engine == "auto":
        if found == CPU:
            return None
        engine = "triton" if _kernel_suits(task, weights, found) else "torch"
    logger.info("training with the %s engine on %s", engine, found)
    if engine == "torch":
        return TorchEngine(task, weights, found)
    from .triton_engine import TritonEngine

    return TritonEngine(task, weights, found)


def _automatic_device() -> torch.device:
    if not torch.cuda.is_available():
        logger.info("torch %s finds no CUDA GPU", torch.__version__)
        return CPU
    try:
        return find_device("cuda")
    except RuntimeError as error:  # a GPU that is full, too old for this torch, or inherited through a fork
        logger.warning("training on the CPU, as %s", error)
        return CPU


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


def _shortage(weights: Weights, device: torch.device) -> str | None:
    needed = WORKING_BYTES + sum(array.nbytes for array in weights if array is not None)
    if needed <= (free := free_bytes(device)):
        return None
    return f"the model needs {needed / 1e9:.1f} GB and {device} has {free / 1e9:.1f} GB free"


def _kernel_suits(task: Task, weights: Weights, device: torch.device) -> bool:
    size = weights.inputs.shape[1]
    if device.type != "cuda" or task.deterministic or size > MAX_KERNEL_SIZE:
        return False
    if fault := kernel_fault(task, size, device):
        logger.warning("using the torch engine, as the Triton kernel %s", fault)
    return not fault
