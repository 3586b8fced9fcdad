"""The trial that an engine gets on a device before it trains there."""

from functools import partial

import pytest

from gensim_torch_sgns.engines import self_check
from gensim_torch_sgns.engines.gpu.choice import open_unchecked
from gensim_torch_sgns.engines.gpu.cutting import measure
from gensim_torch_sgns.engines.gpu.lanes import layout_for
from gensim_torch_sgns.engines.selection import open_engine

from .backends import ALL, TRITON, needs_no_gpu, on
from .cases import Case

kernel = pytest.importorskip("gensim_torch_sgns.engines.gpu.triton_engine")
CASES = [Case(), Case(skip_gram=False, size=130, hs=True, nce=True), Case(size=7, hs=True, negative=0)]


def fault(case, engine, device):
    on_cpu = partial(open_engine, engine=engine, device=device)
    opener = on_cpu if engine == "numba" else partial(open_unchecked, engine, device)
    return self_check.disagreement(opener, case.task(), case.size)


@pytest.mark.parametrize("case", CASES, ids=str)
@on(ALL)
def test_each_engine_passes(case, engine, device):
    assert fault(case, engine, device) is None


@pytest.mark.parametrize("case", CASES, ids=str)
def test_it_has_several_lanes_steps_and_blocks(case):
    task = self_check.trial_task(case.task())
    steps, lanes, widths = measure(self_check.trial_batch(layout_for(task)), task, case.size)
    assert min(steps, lanes) > 1 and min(widths.contexts, widths.outputs + widths.nodes) > kernel.BLOCK.value


@needs_no_gpu
@pytest.mark.parametrize("size", [1, 128])
def test_the_rounding_of_tensor_cores_passes(size, monkeypatch):
    def coarse_product(builder, a, b, total, *_):
        a, b = ((factor.data.view("i4") & -(2**13)).view("f4") for factor in (a, b))
        return type(total)(a @ b + total.data, total.dtype.scalar)

    monkeypatch.setattr("triton.runtime.interpreter.InterpreterBuilder.create_dot", coarse_product)
    assert fault(Case(size=size), "triton", "cpu") is None


@pytest.mark.parametrize(
    "kept",
    [lambda slots: slots[:-1], lambda slots: slots[:, :1].contiguous()],
    ids=["a step", "lanes"],
)
@on(TRITON)
def test_a_kernel_that_skips_work_fails(engine, device, kept, monkeypatch):
    apply = kernel.TritonEngine.apply
    monkeypatch.setattr(
        kernel.TritonEngine, "apply", lambda self, slots, *rest: apply(self, kept(slots), *rest)
    )
    assert fault(Case(), engine, device) == "disagrees with the reference on the inputs"
