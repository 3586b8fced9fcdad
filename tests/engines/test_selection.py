"""Which engine is chosen, and what a wrong choice says. A GPU's presence is played by patches."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from gensim_torch_sgns.engines import selection
from gensim_torch_sgns.engines.gpu import choice, devices
from gensim_torch_sgns.engines.selection import check_choice, open_engine

from .backends import needs_no_gpu, needs_triton
from .cases import Case

LARGE = Case(epoch_words=10**9)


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
from tests.engines.cases import Case

for words, driver, device in (10**6, True, "auto"), (10**9, False, "auto"), (10**9, True, "cpu"):
    selection._has_nvidia_driver = lambda: driver
    case = Case(epoch_words=words)
    selection.open_engine(case.task(), case.weights(), "auto", device).close()
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).returncode == 0


@pytest.fixture
def gpus(monkeypatch):
    """Four roomy GPUs, on which engines give their name and device, and train nothing."""
    monkeypatch.setattr(selection, "_has_nvidia_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(devices, "_try_out", lambda device: None)
    monkeypatch.setattr(choice, "free_bytes", lambda device: 10**10)
    monkeypatch.setattr(choice, "kernel_fault", lambda *_: None)
    monkeypatch.setattr(choice, "TorchEngine", lambda task, weights, device: f"torch {device}")
    monkeypatch.setattr("gensim_torch_sgns.engines.cpu.NumbaEngine", lambda *_: "numba")
    kernel = pytest.importorskip("gensim_torch_sgns.engines.gpu.triton_engine")
    monkeypatch.setattr(kernel, "TritonEngine", lambda task, weights, device: f"triton {device}")
    monkeypatch.delenv("LOCAL_RANK", raising=False)
    return monkeypatch


def chosen(case=LARGE, engine="auto", device="auto"):
    return open_engine(case.task(), case.weights(), engine, device)


def test_auto_takes_the_kernel_where_it_gains(gpus):
    assert chosen() == "triton cuda:0"
    assert chosen(Case()) == "numba"
    assert chosen(Case(), device=torch.device("cuda", 2)) == "triton cuda:2"
    assert chosen(device="cpu") == chosen(device="cpu:0") == "numba"
    assert chosen(Case(), engine="torch") == "torch cuda:0"
    assert chosen(Case(size=1025), device="cuda") == "torch cuda:0"


def test_each_rank_takes_its_own_gpu(gpus):
    gpus.setenv("LOCAL_RANK", "3")
    assert chosen() == chosen(device="cuda") == "triton cuda:3"
    assert chosen(device="cuda:1") == "triton cuda:1"


def test_a_deterministic_run_avoids_the_racing_kernel(gpus):
    assert chosen(Case(deterministic=True), device="cuda") == "torch cuda:0"
    with pytest.raises(ValueError, match="racing order"):
        check_choice("triton", "cuda", deterministic=True)
    with pytest.raises(ValueError, match="ordered sums"):
        check_choice("torch", "mps", deterministic=True)


def test_a_faulty_kernel_is_logged_and_passed_over(gpus, caplog):
    gpus.setattr(choice, "kernel_fault", lambda *_: "failed: no C compiler")
    assert chosen() == "torch cuda:0"
    assert "no C compiler" in caplog.text


def test_a_model_too_large_for_the_gpu(gpus, caplog):
    gpus.setattr(choice, "free_bytes", lambda device: choice.WORKING_BYTES + 100)
    assert chosen() == "numba"
    assert chosen(engine="torch") == "torch cpu"
    assert "training on the CPU, as the model needs" in caplog.text
    with pytest.raises(MemoryError, match=r"cuda:0 has 0\.5 GB free"):
        chosen(device="cuda")


def test_a_gpu_that_does_not_work(gpus, caplog):
    def fail(device):
        raise RuntimeError("no kernel image is available\nand more")

    gpus.setattr(devices, "_try_out", fail)
    assert chosen() == "numba"
    assert "no kernel image" in caplog.text
    with pytest.raises(RuntimeError, match=r"not available: no kernel image is available$"):
        chosen(device="cuda")
