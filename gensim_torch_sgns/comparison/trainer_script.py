"""Time one constructor call and measure the process's memory: `python trainer_script.py FOLDER`.

It is run by its path and imports nothing from this package, so that gensim's process holds gensim alone.
"""

import ctypes
import importlib
import os
import pickle
import sys
import threading
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any


def peak_memory() -> int:
    """The most bytes that this process has held in RAM."""
    if sys.platform == "linux":  # there ru_maxrss starts from the parent's
        status = Path("/proc/self/status").read_bytes()
        return int(status.split(b"VmHWM:")[1].split()[0]) * 1024
    elif sys.platform == "win32":
        counters = (ctypes.c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS on 64 bits
        this_process = ctypes.c_void_p(-1)
        if not ctypes.windll.psapi.GetProcessMemoryInfo(this_process, counters, ctypes.sizeof(counters)):
            raise ctypes.WinError()
        return counters[1]  # PeakWorkingSetSize
    else:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def compile_timer(durations: list[float]) -> AbstractContextManager[object]:
    from numba.core.event import install_timer

    return install_timer("numba:compile", durations.append)


def read_job(folder: Path) -> tuple[str, str, dict[str, Any]]:
    with open(folder / "job", "rb") as job:
        sys.path[:] = pickle.load(job)
        try:
            return pickle.load(job)
        except (AttributeError, ImportError) as error:
            raise TypeError(
                "compare trains in other processes, so the classes and functions given to it "
                f"must come from a module that they can import: {error}"
            ) from None


def train(folder: Path) -> dict[str, Any]:
    module, name, arguments = read_job(folder)
    trainer = getattr(importlib.import_module(module), name)
    compiles: list[float] = []
    with nullcontext() if module == "gensim.models" else compile_timer(compiles):
        start = time.perf_counter()
        model = trainer(**arguments)
        seconds = time.perf_counter() - start
    measured = {
        "seconds": seconds,
        "compile_seconds": sum(compiles),
        "peak_memory": peak_memory(),
        "callbacks": arguments.get("callbacks", ()),
    }
    model.save(str(folder / "model"))
    return measured


def leave(folder: Path, outcome: object) -> None:
    (folder / "outcome").write_bytes(pickle.dumps(outcome))
    os._exit(0)  # whatever threads are still waiting


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    threading.excepthook = lambda failure: leave(folder, failure.exc_value)  # gensim would wait forever
    try:
        leave(folder, train(folder))
    except Exception as error:
        leave(folder, error)
