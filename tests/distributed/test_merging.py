"""What a rank notes of its rows, and merges between ranks that share a process."""

from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from gensim_torch_sgns.distributed import exchange, group
from gensim_torch_sgns.distributed.pressure import Pressure, Push
from gensim_torch_sgns.distributed.replica import Replica
from gensim_torch_sgns.engines.contract import Batch, Layout, Task, Tree
from gensim_torch_sgns.engines.gpu.torch_engine import TorchEngine
from gensim_torch_sgns.engines.overshoot import KAPPA

from ..engines.backends import needs_no_gpu
from ..engines.cases import Case
from ..engines.simulated_cuda import simulation
from .simulated_ranks import join_twins

CPU = torch.device("cpu")


@pytest.mark.parametrize(("skip_gram", "contexts"), [(True, 4 / 3), (False, 1)])
def test_pressure_counts_each_rows_pairs(skip_gram, contexts):
    tree = Tree(np.array([0, 1, 3, 5]), np.int32([1, 1, 0, 1, 0]), np.zeros(5, np.uint8))
    task = Task(skip_gram, window=1, negative=1, epoch_words=3, epochs=1, tree=tree)
    words, starts, stops = np.int32([[0, 1, 0], [0, 0, 1], [2, 3, 3]])
    batch = Batch(words, starts, stops, np.zeros(3, np.float32), np.int32([[2, 0]]), alpha=0.5)
    pressure = Pressure(3, CPU)
    pressure.add(pressure.pushes_of(batch, task, Layout(3, set_size=2, stride=1, reuse=3), weight=0.25))
    inputs, outputs, nodes = pressure.take(torch.arange(9))[0].view(3, 3) / (KAPPA * 0.5 * 0.25 * contexts)
    assert inputs == pytest.approx(np.array([2, 1, 0]) * (2 + 4 / 3))  # times a centre's mean targets
    assert outputs == pytest.approx([2 + 1.5, 1, 1.5])  # a negative serves 3 centres at half weight
    assert nodes == pytest.approx([1, 3, 0])


@pytest.fixture
def merge(monkeypatch):
    """Gives each rank's table and pressure after a merge of rows 0 and 1, during which they learn `since`."""
    calls, sent = [], defaultdict(list)

    def all_reduce(tensor, group, async_op):
        calls.append(None)
        parts = sent[len(calls) % 2]  # a rank sends its traffic, then its table
        parts.append(tensor.clone())
        return SimpleNamespace(wait=lambda: tensor.copy_(sum(parts)))

    monkeypatch.setattr(exchange.dist, "all_reduce", all_reduce)
    monkeypatch.setattr(group, "group", lambda *backend: None)

    def run(changes, pressure, since=(0, 0)):
        tables = [exchange.Copies(1 + np.float32([c] * 3), np.ones((3, 2), np.float32), 0) for c in changes]
        pressures = [Pressure(3, CPU) for _ in tables]
        for own in pressures:
            own.add([Push(0, torch.arange(3), pressure)])
        begun = [exchange.Exchange([t], p, torch.arange(2)) for t, p in zip(tables, pressures, strict=True)]
        for table, merging, more in zip(tables, begun, since, strict=True):
            table.live[:] += more
            merging.finish()
        return tables, [own.take(torch.arange(3))[0].numpy() for own in pressures]

    return run


@pytest.mark.parametrize(
    ("changes", "pressure", "merged"),
    [
        ([[1, 0], [0, 1]], 1e-5, [1, 1]),  # rare rows add up
        ([[1, 0], [0, 1]], 50, [0.5, 0.5]),  # frequent ones are averaged
        ([[1, 0], [1, 0]], 1e-5, [1.5, 0]),  # one error that both put right
    ],
)
def test_ranks_agree_on_the_due_rows_and_keep_what_they_learn_meanwhile(merge, changes, pressure, merged):
    tables, pressures = merge(changes, pressure, since=(0.25, -0.5))
    for table, change, since in zip(tables, changes, (0.25, -0.5), strict=True):
        np.testing.assert_allclose(table.agreed - 1, [merged, merged, [0, 0]], atol=1e-3)
        np.testing.assert_allclose(table.live - 1 - since, [merged, merged, change], atol=1e-3)
    np.testing.assert_allclose(pressures, [[0, 0, pressure]] * 2)


@needs_no_gpu
class TestOnASimulatedGpu:
    CASE = Case(size=8, hs=True, nce=True, vocabulary=3000, compute_loss=False, alpha=0.1)

    def trained(self, device, cuda=None, batches=7):
        """Gives the weights, and the tensors that each copy to the host was from."""
        task, weights, fetched = self.CASE.task(), self.CASE.weights(), []
        with (
            closing(TorchEngine(task, weights, torch.device(device))) as engine,
            closing(Replica(engine, task)) as replica,
        ):
            if cuda:
                cuda.on_operation = lambda _, args, target: target == CPU and fetched.append(args[0].numel())
            makers = [
                partial(replace(self.CASE, words=40).batch, replica.layout, seed) for seed in range(batches)
            ]
            assert len(list(replica.train(makers))) == batches
            return weights, list(fetched)

    def test_merges_stay_on_the_device_and_give_the_cpus_weights(self, monkeypatch):
        join_twins(monkeypatch, 8, backends := set())
        expected, _ = self.trained("cpu")
        with simulation(monkeypatch) as cuda:
            weights, fetched = self.trained("cuda:1", cuda)
        assert backends == {("gloo", "cpu"), ("nccl", "cuda")}
        assert cuda.contexts == {1}
        assert 0 < max(fetched) <= 4
        for found, right in zip(weights, expected, strict=True):
            np.testing.assert_allclose(found, right, atol=1e-6)

    def test_a_large_merge_in_pieces_gives_the_same_weights(self, monkeypatch):
        join_twins(monkeypatch, 8, set())
        monkeypatch.setattr(self, "CASE", replace(self.CASE, vocabulary=60))
        expected, _ = self.trained("cpu", batches=1)
        monkeypatch.setattr("gensim_torch_sgns.distributed.replica._SMALL_FLOATS", 0)
        for found, right in zip(self.trained("cpu", batches=1)[0], expected, strict=True):
            np.testing.assert_allclose(found, right, atol=1e-6)

    def test_feeders_run_on_through_the_merges(self, monkeypatch):
        join_twins(monkeypatch, 8, set())
        calls, train = [], TorchEngine.train
        monkeypatch.setattr(TorchEngine, "train", lambda *args: calls.append(None) or train(*args))
        self.trained("cpu")
        assert len(calls) == 1
