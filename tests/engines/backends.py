"""Every engine on every device. One that cannot run here shows as skipped."""

from contextlib import closing
from importlib.util import find_spec

import pytest
import torch

from gensim_torch_sgns.engines.selection import open_engine

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")
needs_no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="is for machines with no GPU")


def backend(engine, device, *marks):
    return pytest.param(engine, device, marks=marks, id=f"{engine}-{device}")


TORCH = [backend("torch", "cpu"), backend("torch", "cuda", needs_gpu)]
TRITON = [
    backend("triton", "cpu", needs_triton, needs_no_gpu),
    backend("triton", "cuda", needs_triton, needs_gpu),
]
ALL = [backend("numba", "cpu"), *TORCH, *TRITON]
GPU = [TORCH[1], TRITON[1]]


def on(backends):
    return pytest.mark.parametrize(("engine", "device"), backends)


def train(case, engine, device, weights=None, change=lambda batch: batch):
    """Train on the case's batch. Gives the weights, the loss, the batch and the layout."""
    weights = weights or case.weights()
    with closing(open_engine(case.task(), weights, engine, device)) as opened:
        batch = change(case.batch(opened.layout))
        loss = sum(opened.train([lambda: batch]))
    return weights, loss, batch, opened.layout
