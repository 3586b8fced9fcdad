"""What this machine offers the engines, and how each of them does on it."""

import itertools
import platform
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

from .. import __version__
from ..corpus import Chunk
from ..engines.contract import Engine, Task, Weights, first_line
from ..engines.estimates import weigh_up
from ..engines.gpu import driver
from ..engines.selection import open_engine
from ..jit import vector_lanes
from ..threads import usable_cores
from ..training import noise
from ..training.batches import Odds, make_batch
from ..training.shuffling import portions

_LIBRARIES = ("gensim", "numpy", "numba", "torch", "triton")
_WORDS, _SIZE = 50_000, 100
_JOB = "skip-gram on 100M words at gensim's defaults"
_TASK = Task(skip_gram=True, window=5, negative=5, epoch_words=10**8, epochs=5, workers=3)
_TIMED_SECONDS = 2.0
_BROKE = "left the GPU unusable"


def survey() -> dict[str, Any]:
    """In JSON's types."""
    try:
        backends, advice = _backends()
    except Exception as error:  # torch itself is broken
        backends, advice = [("numba", "cpu")], f"{first_line(error)}: install torch again"
    trials = [_trial(engine, device) for engine, device in backends]
    return {
        "versions": {"gensim-torch-sgns": __version__, "Python": platform.python_version()}
        | {
            name: next((found.version for found in metadata.distributions(name=name)), None)
            for name in _LIBRARIES
        },
        "cores": usable_cores(),
        "vector_lanes": vector_lanes(),
        "gpus": [gpu._asdict() for gpu in driver.visible_gpus()],
        "advice": advice if driver.visible_gpus() else None,
        "auto": _automatic_choice(trials),
        "engines": trials,
    }


def _backends() -> tuple[list[tuple[str, str]], str | None]:
    """Each engine and device that may run, in `auto`'s rising order, and what stands in a GPU's way."""
    import torch

    from ..engines.gpu.choice import kernel_suits
    from ..engines.gpu.devices import find_device

    backends = [("numba", "cpu"), ("torch", "cpu"), *[("torch", "mps")] * torch.backends.mps.is_available()]
    try:
        gpu = find_device("cuda")
    except RuntimeError as error:
        return backends, str(error)
    engines = ["torch", "triton"] if kernel_suits(_TASK, _SIZE, gpu) else ["torch"]
    return backends + [(engine, str(gpu)) for engine in engines], None


def _trial(engine: str, device: str) -> dict[str, Any]:
    """`agrees` is None if the engine could not be tried."""
    trial: dict[str, Any] = {"engine": engine, "device": device, "agrees": None, "words_per_second": None}
    try:
        from ..engines.gpu.choice import open_unchecked
        from ..engines.self_check import disagreement

        opener: Callable[[Task, Weights], Engine] = partial(open_engine, engine=engine, device=device)
        if engine != "numba":
            opener = partial(open_unchecked, engine, device)
        faults = (disagreement(opener, _TASK._replace(skip_gram=mode), _SIZE) for mode in (True, False))
        fault = next(filter(None, faults), None)
        trial["agrees"] = not fault
        trial["words_per_second"] = None if fault else _words_per_second(opener)
    except Exception as error:
        needs = " (it needs the triton package and a C compiler)" * (engine == "triton")
        fault = f"could not be tried: {first_line(error)}{needs}"
        if device.startswith("cuda") and _is_broken(device):
            trial["agrees"], fault = False, f"{_BROKE}: {first_line(error)}"
    return trial | {"fault": fault}


def _is_broken(device: str) -> bool:
    from ..engines.gpu.devices import find_device

    try:
        find_device(device)
    except RuntimeError:
        return True
    return False


def _automatic_choice(trials: list[dict[str, Any]]) -> dict[str, str]:
    takes_gpu, reason = weigh_up(_TASK, _weights())
    usable = [trial for trial in trials if trial["device"].startswith("cuda") and not trial["fault"]]
    usable *= not any(_BROKE in (trial["fault"] or "") for trial in trials)
    chosen = usable[-1] if takes_gpu and usable else trials[0]
    reason = "no engine works on the GPU" if takes_gpu and not usable else reason
    return {"job": _JOB, "engine": chosen["engine"], "device": chosen["device"], "reason": reason}


def _words_per_second(opener: Callable[[Task, Weights], Engine]) -> float:
    """On all cores, with words that follow Zipf's law and are not subsampled."""
    random, frequencies = np.random.default_rng(0), 1 / np.arange(10, _WORDS + 10)
    tokens = random.choice(_WORDS, 1 << 20, p=frequencies / frequencies.sum()).astype(np.int32) << 1
    tokens[::25] |= 1
    table = noise.cumulative_table(frequencies**0.75)
    odds = Odds(np.zeros(0, np.uint32), _TASK.window, True, table, noise.alias_table(table))
    with closing(opener(_TASK._replace(workers=usable_cores()), _weights())) as engine:
        dealt = list(portions([Chunk(tokens, 0)], engine.layout.words, len(tokens), random))
        makers = [
            partial(make_batch, part, odds, engine.layout, 0.025, seed) for seed, part in enumerate(dealt)
        ]
        sum(engine.train(makers[:1]))  # compiles
        started = time.perf_counter()
        timed = itertools.takewhile(
            lambda _: time.perf_counter() < started + _TIMED_SECONDS, itertools.cycle(makers)
        )
        batches = sum(1 for _ in engine.train(timed))
        engine.tables()["inputs"][0, 0].item()  # waits for the device
        return batches * len(tokens) / len(dealt) / (time.perf_counter() - started)


def _weights() -> Weights:
    inputs, outputs = np.random.default_rng(0).uniform(-0.1, 0.1, (2, _WORDS, _SIZE)).astype(np.float32)
    return Weights(inputs, np.ones(1, np.float32), outputs)
