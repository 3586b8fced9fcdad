"""Whether a task would finish sooner on a GPU, from the hardware alone: a timing would vary between runs.

The rates of the CPU, the feeders and an H100 are measured. Those of other GPUs are guesses, on the low side.
"""

import math
import os
from typing import NamedTuple

from ..jit import vector_lanes
from ..threads import usable_cores
from .contract import Task, Weights
from .gpu import driver
from .gpu.lanes import typical_widths

MAX_KERNEL_SIZE = 1024  # the kernel's scratch grows with the size, and torch's overhead matters less
OLDEST_FOR_THE_KERNEL = (7, 0)  # Triton cannot build it for anything older

_CPU_FLOATS = 1.2e10  # pairs times vector size, for each second of an AVX2 core
_FEEDER_SLOTS = 1.25e8  # for each second of a core
_MOST_FEEDERS = 12  # each keeps two batches of pinned memory
_LONG_FILE_BYTES = 1 << 26  # a shorter one is read before the driver has answered
_START_SECONDS = 8.0  # importing torch, starting CUDA, and checking the engine
_BUS_BYTES = 2e9  # a second, to the GPU and back
_MULTIPROCESSOR_FLOATS = 1.7e8  # slots times vector size, a second, with no tensor cores for float32
_SPEEDS = {8: 2, 9: 7, 10: 7, 12: 2}  # of the kernel, by generation, as multiples of that
_TORCH_SHARE = 1 / 7  # of the kernel's speed


class Verdict(NamedTuple):
    takes_gpu: bool
    reason: str


def weigh_up(task: Task, weights: Weights) -> Verdict:
    on_cpu = _cpu_seconds(task, weights)
    if on_cpu < _START_SECONDS:
        return Verdict(False, "the CPU would finish before a GPU had started")
    if not (gpus := driver.visible_gpus()):
        return Verdict(False, "no NVIDIA driver shows a GPU")
    gpu, words = gpus[int(os.environ.get("LOCAL_RANK", 0)) % len(gpus)], task.epoch_words * task.epochs
    rate = min(_gpu_rate(task, weights, gpu), _cores(task) * _feeder_rate(task))
    on_gpu = _START_SECONDS + weights.nbytes / _BUS_BYTES + words / rate
    return Verdict(
        on_gpu < on_cpu, f"estimates are {on_gpu:.0f} s on the {gpu.name} and {on_cpu:.0f} s on the CPU"
    )


def feeders(task: Task, weights: Weights, gpu: driver.Gpu) -> int:
    """Twice what the estimate needs, as far as this rank's share of the cores goes."""
    needed = math.ceil(2 * _gpu_rate(task, weights, gpu) / _feeder_rate(task))
    return min(max(needed, 2), own_cores(), _MOST_FEEDERS)


def readers(workers: int, file_bytes: int, device: object) -> int:
    """Threads to scan files with. A GPU trains an epoch sooner than `workers` threads can read it."""
    kind = str(device).partition(":")[0]
    has_gpu = file_bytes > _LONG_FILE_BYTES and (kind == "cuda" or (kind == "auto" and driver.visible_gpus()))
    return max(workers, own_cores()) if has_gpu else workers


def _cpu_seconds(task: Task, weights: Weights) -> float:
    words, size = len(weights.inputs), weights.width
    targets = (task.negative + 1 if task.negative else 0) + (words.bit_length() if task.tree else 0)
    # CBOW's rows are not reused within a step, so each costs it more.
    pairs_per_word = (task.window + 1) * targets if task.skip_gram else 1.5 * (task.window + 1 + targets)
    rate = _CPU_FLOATS * math.sqrt(vector_lanes() / 8) * min(task.workers, _cores(task))
    return task.epoch_words * task.epochs * pairs_per_word * size / rate


def _gpu_rate(task: Task, weights: Weights, gpu: driver.Gpu) -> float:
    """In words a second."""
    size = weights.inputs.shape[1]
    is_fused = (
        not (task.deterministic or task.concatenates)
        and size <= MAX_KERNEL_SIZE
        and gpu.capability >= OLDEST_FOR_THE_KERNEL
    )
    speed = _SPEEDS.get(gpu.capability[0], 1) * (1 if is_fused else _TORCH_SHARE)
    return speed * _MULTIPROCESSOR_FLOATS * gpu.multiprocessors / (typical_widths(task).per_word * size)


def _feeder_rate(task: Task) -> float:
    return _FEEDER_SLOTS / typical_widths(task).per_word


def _cores(task: Task) -> int:
    """A deterministic run's choice must not follow the cores that it happens to be given."""
    return task.workers if task.deterministic else own_cores()


def own_cores() -> int:
    return max(usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)
