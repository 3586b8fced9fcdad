"""What a rank notes of its rows, and one merge between two ranks that share a process."""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from gensim_torch_sgns.distributed import exchange
from gensim_torch_sgns.distributed.pressure import INPUTS, NODES, OUTPUTS, add_pressure
from gensim_torch_sgns.engines.contract import Batch, Layout, Task, Tree
from gensim_torch_sgns.engines.overshoot import KAPPA


@pytest.mark.parametrize(("skip_gram", "contexts"), [(True, 4 / 3), (False, 1)])
def test_pressure_counts_each_rows_pairs(skip_gram, contexts):
    tree = Tree(np.array([0, 1, 3, 5]), np.int32([1, 1, 0, 1, 0]), np.zeros(5, np.uint8))
    task = Task(skip_gram, window=1, negative=1, epoch_words=3, epochs=1, tree=tree)
    words, starts, stops = np.int32([[0, 1, 0], [0, 0, 1], [2, 3, 3]])
    batch = Batch(words, starts, stops, np.zeros(3, np.float32), np.int32([[2, 0]]), alpha=0.5)
    pressure = np.zeros((3, 3), np.float32)
    add_pressure(pressure, batch, task, Layout(3, set_size=2, stride=1, reuse=3), weight=0.25)
    pairs = pressure / (KAPPA * 0.5 * 0.25 * contexts)
    assert pairs[INPUTS] == pytest.approx(np.array([2, 1, 0]) * (2 + 4 / 3))  # times a centre's mean targets
    assert pairs[OUTPUTS] == pytest.approx([2 + 1.5, 1, 1.5])  # a negative serves 3 centres at half weight
    assert pairs[NODES] == pytest.approx([1, 3, 0])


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
    monkeypatch.setattr(exchange, "group", lambda *backend: None)

    def run(changes, pressure, since=(0, 0)):
        tables = [exchange.Table(1 + np.float32([c] * 3), np.ones((3, 2), np.float32), 0) for c in changes]
        pressures = np.full((2, 1, 3), pressure, np.float32)
        begun = [
            exchange.Exchange([t], p, np.arange(2), "gloo") for t, p in zip(tables, pressures, strict=True)
        ]
        for table, merging, more in zip(tables, begun, since, strict=True):
            table.live[:] += more
            merging.finish()
        return tables, pressures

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
    np.testing.assert_allclose(pressures, [[[0, 0, pressure]]] * 2)
