"""The trial that `engine="auto"` gives the kernel."""

import numpy as np
import pytest

from gensim_torch_sgns.engines.gpu import self_check
from gensim_torch_sgns.engines.gpu.devices import find_device

from .backends import TRITON, needs_no_gpu, on
from .cases import Case

pytest.importorskip("triton")


def fault(case, device):
    self_check._fault.cache_clear()
    try:
        return self_check.kernel_fault(case.task(), case.size, find_device(device))
    finally:
        self_check._fault.cache_clear()


@pytest.mark.parametrize("case", [Case(), Case(skip_gram=False, size=130, hs=True, nce=True)], ids=str)
@on(TRITON)
def test_the_kernel_passes(case, engine, device):
    assert fault(case, device) is None


@needs_no_gpu
@pytest.mark.parametrize("size", [1, 128])
def test_the_rounding_of_tensor_cores_passes(size, monkeypatch):
    def coarse_product(builder, a, b, total, *_):
        a, b = ((factor.data.view(np.int32) & -(2**13)).view(np.float32) for factor in (a, b))
        return type(total)(a @ b + total.data, total.dtype.scalar)

    monkeypatch.setattr("triton.runtime.interpreter.InterpreterBuilder.create_dot", coarse_product)
    assert fault(Case(size=size), "cpu") is None
    monkeypatch.setattr(self_check, "TOLERANCE", 1e-5)
    assert "disagrees" in fault(Case(size=size), "cpu")


@on(TRITON)
def test_a_kernel_that_skips_a_tile_fails(engine, device, monkeypatch):
    from gensim_torch_sgns.engines.gpu.triton_engine import TritonEngine

    apply = TritonEngine.apply
    monkeypatch.setattr(TritonEngine, "apply", lambda self, slots, *rest: apply(self, slots[:-1], *rest))
    assert fault(Case(), device) == "disagrees with it on the inputs"


@on(TRITON)
def test_a_kernel_that_cannot_be_built_fails(engine, device, monkeypatch):
    def fail(*_):
        raise RuntimeError("no C compiler")

    monkeypatch.setattr("gensim_torch_sgns.engines.gpu.triton_engine.TritonEngine.apply", fail)
    assert fault(Case(), device) == "failed: RuntimeError: no C compiler"
