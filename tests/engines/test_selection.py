"""Where `auto` sends a job, and what a wrong choice says."""

import ctypes
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from gensim_torch_sgns.engines import estimates
from gensim_torch_sgns.engines.gpu import devices, driver, lanes
from gensim_torch_sgns.engines.selection import check_choice

from .backends import needs_no_gpu, needs_triton
from .cases import Case

T4, H100 = driver.Gpu("T4", 40, (7, 5)), driver.Gpu("H100", 132, (9, 0))


@pytest.mark.parametrize(
    ("engine", "device", "error", "words"),
    [
        ("cython", "auto", ValueError, "engine must be one of 'auto'"),
        ("numba", "cuda", ValueError, "CPU only"),
        ("auto", "gpu", ValueError, "device must be 'auto' or a torch device"),
        ("torch", None, ValueError, "device must be 'auto' or a torch device"),
        ("auto", "cuda:99", RuntimeError, "'cuda:99' is not available"),
        ("torch", "meta", RuntimeError, "'meta' is not available"),
        pytest.param("auto", "cuda", RuntimeError, "finds no CUDA GPU", marks=needs_no_gpu),
    ],
)
def test_a_choice_that_cannot_run_names_the_cause(engine, device, error, words):
    with pytest.raises(error, match=words):
        check_choice(engine, device)


@needs_triton
def test_the_kernel_needs_a_gpu_or_the_interpreter(monkeypatch):
    monkeypatch.setattr("gensim_torch_sgns.engines.gpu.triton_engine.INTERPRETED", False)
    with pytest.raises(RuntimeError, match="needs a CUDA GPU"):
        check_choice("triton", "cpu")


def test_the_kernel_needs_triton(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim_torch_sgns.engines.gpu.triton_engine", None)
    with pytest.raises(RuntimeError, match="needs the triton package"):
        check_choice("triton", "cpu")


def test_torch_is_not_imported_for_a_small_job_or_without_a_driver():
    script = """
import sys
from gensim_torch_sgns.engines import selection
from gensim_torch_sgns.engines.gpu import driver
from tests.engines.cases import Case

for words, gpus, device in (10**6, True, "auto"), (10**9, False, "auto"), (10**9, True, "cpu"):
    driver.visible_gpus = lambda: (driver.Gpu("H100", 132, (9, 0)),) * gpus
    case = Case(epoch_words=words)
    selection.open_engine(case.task(), case.weights(), "auto", device).close()
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).returncode == 0


def test_a_deterministic_run_needs_ordered_sums(monkeypatch):
    monkeypatch.setattr(devices, "try_out", lambda device: None)
    with pytest.raises(ValueError, match="ordered sums"):
        check_choice("torch", "mps", deterministic=True)


@pytest.fixture
def takes_gpu(monkeypatch):
    def weigh(gpu, cores, words, **changes):
        monkeypatch.setattr(driver, "visible_gpus", lambda: (gpu,))
        monkeypatch.setattr(estimates, "usable_cores", lambda: cores)
        monkeypatch.setattr(estimates, "vector_lanes", lambda: 8)
        task = Case(epoch_words=int(words)).task()._replace(**{"workers": 3} | changes)
        return estimates.weigh_up(task, Case().weights()).takes_gpu

    return weigh


def test_the_choice_follows_the_gpu_and_the_cores(takes_gpu):
    assert not takes_gpu(T4, 2, 3e7) and takes_gpu(T4, 2, 1e8)
    assert not takes_gpu(T4, 32, 1e10, workers=32) and takes_gpu(H100, 32, 1e10, workers=16)


def test_a_deterministic_run_takes_a_gpu_only_where_it_gains_whatever_the_cores(takes_gpu):
    for cores in 1, 64:
        assert not takes_gpu(T4, cores, 1e10, deterministic=True)
        assert takes_gpu(H100, cores, 1e10, deterministic=True)


def test_a_fast_gpu_gets_more_feeders_than_workers(monkeypatch):
    monkeypatch.setattr(estimates, "usable_cores", lambda: 32)
    task, weights = Case().task()._replace(workers=3), Case().weights()
    assert estimates.feeders(task, weights, T4) == 2 and estimates.feeders(task, weights, H100) >= 4
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "16")
    assert estimates.feeders(task, weights, H100) == 2


@pytest.mark.parametrize(
    ("file_bytes", "device", "gpus", "threads"),
    [
        (1e9, "auto", (T4,), 32),
        (1e9, "cuda:1", (), 32),
        (1e9, "auto", (), 3),
        (1e9, "cpu", (T4,), 3),
        (1e6, "auto", None, 3),
    ],
)
def test_a_long_file_is_read_on_all_cores_for_a_gpu(monkeypatch, file_bytes, device, gpus, threads):
    monkeypatch.setattr(estimates, "usable_cores", lambda: 32)
    monkeypatch.setattr(driver, "visible_gpus", gpus if gpus is None else lambda: gpus)
    assert estimates.readers(3, file_bytes, device) == threads


@pytest.mark.parametrize("size", [100, 512, 1024])
def test_long_vectors_get_all_lanes(size):
    task = Case(epoch_words=10**9).task()
    assert lanes.lanes_for(task, lanes.typical_widths(task), size) == lanes.MAX_LANES


@pytest.mark.parametrize(("status", "gpus"), [(0, (T4, T4)), (100, ())])
def test_the_drivers_answers_are_read(monkeypatch, status, gpus):
    def put(pointer, value):
        pointer.contents.value = value

    library = SimpleNamespace(
        cuInit=lambda flags: status,
        cuDeviceGetCount=lambda count: put(count, 2),
        cuDeviceGet=put,
        cuDeviceGetName=lambda name, length, device: setattr(name, "value", b"T4"),
        cuDeviceGetAttribute=lambda value, number, device: put(value, {16: 40, 75: 7, 76: 5}[number]),
    )
    monkeypatch.setattr(ctypes, "CDLL", lambda name: library)
    assert driver.visible_gpus.__wrapped__() == gpus
