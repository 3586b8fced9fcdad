"""The CPU engine's threads, against the reference: their private rows, and the merge."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from gensim_torch_sgns.engines.cpu import NumbaEngine, pacing, tables
from gensim_torch_sgns.engines.overshoot import KAPPA

from . import reference
from .cases import Case

SKIP_GRAM = Case(size=16, words=192, epoch_words=10**7, vocabulary=300, hs=True, locks="mixed", lookahead=1)
CASES = [SKIP_GRAM, replace(SKIP_GRAM, skip_gram=False, hs=False)]


def replayed(case, batch, layout):
    replay = reference.Replay(case.task(), case.weights(), batch, layout)
    return replay.run(reference.cpu_steps(case.task(), batch, case.size))[0]


def two_workers(case, weights):
    return closing(NumbaEngine(case.task()._replace(workers=2), weights))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_racing_thread_on_its_own_follows_the_reference(case, monkeypatch):
    monkeypatch.setattr(pacing, "usable_cores", lambda: 2)
    monkeypatch.setattr(pacing, "_LONGEST_ROUND", 64)
    monkeypatch.setattr(pacing, "_SHORTEST_ROUND", 64)
    weights = case.weights()
    with two_workers(case, weights) as engine:
        batch = case.batch(engine.layout)
        list(engine.train([lambda: batch]))
        assert engine._traffic[0].any() and not engine._traffic[0].all()  # some rows were private
    for name, table in replayed(case, batch, engine.layout).items():
        np.testing.assert_allclose(getattr(weights, name), table, atol=2e-5, err_msg=name)


def uses_and_pressures(case, batch, layout):
    """By table and row. A set of negatives is one use, and hits its rows once for each centre."""
    task, centres = case.task(), np.bincount(batch.words, minlength=case.vocabulary)
    per_hit = KAPPA * batch.alpha * (np.mean(batch.stops - batch.starts - 1) if case.skip_gram else 1)
    targets = np.mean([reference.target_count(task, word) for word in batch.words])
    hits = centres + layout.reuse * np.bincount(batch.negatives.ravel(), minlength=case.vocabulary)
    found = {
        "inputs": (centres, per_hit * targets * centres),
        "outputs": (np.ceil(hits / layout.reuse), per_hit * hits),
    }
    if task.tree:
        nodes = np.bincount(task.tree.nodes, centres.repeat(np.diff(task.tree.offsets)), case.vocabulary)
        found["nodes"] = nodes, per_hit * nodes
    return found


@pytest.mark.parametrize("case", CASES, ids=str)
def test_threads_in_step_give_the_merge_of_two_reference_runs(case):
    case = replace(case, deterministic=True)
    weights = case.weights()
    with two_workers(case, weights) as engine:
        batches = [case.batch(engine.layout, seed) for seed in (1, 2)]
        list(engine.train([lambda batch=batch: batch for batch in batches]))
    apart = [replayed(case, batch, engine.layout) for batch in batches]
    counted = [uses_and_pressures(case, batch, engine.layout) for batch in batches]
    for name in apart[0]:
        start = getattr(case.weights(), name)
        (_, early), (uses, late) = (count[name] for count in counted)
        scale = ((1e-9 + 1 - np.exp(-early - late)) / (1e-9 + 2 - np.exp(-early) - np.exp(-late)))[:, None]
        first, second = scale * (apart[0][name] - start), apart[1][name] - start
        repeated = (first * second).sum(1) / ((first**2).sum(1) + 1e-30)
        most = (1 - np.exp(-tables._STIFFEST * late)) * np.minimum(uses / tables.BUSY_USES, 1) ** 2
        merged = start + first + scale * (second - repeated.clip(0, most)[:, None] * first)
        np.testing.assert_allclose(getattr(weights, name), merged, atol=2e-5, err_msg=name)
