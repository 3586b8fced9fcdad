"""The CPU engine's replicas, and its code for other processors."""

import os
import platform
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from gensim_torch_sgns.engines.cpu import NumbaEngine, pacing
from gensim_torch_sgns.engines.overshoot import merge_scale, saturation

from ..engines.cases import Case
from ..topics import MODES, purity, sentences, trained

CORPUS = sentences(count=20_000)
MANY_TOPICS = [chr(0x4E00 + topic) for topic in range(200)]
WIDE_CORPUS = sentences(MANY_TOPICS, count=40_000)


@pytest.mark.parametrize(("pressure", "scale"), [(1e-6, 1), (1, 0.19768), (50, 1 / 8)])
def test_eight_replicas_sum_rare_rows_and_average_frequent_ones(pressure, scale):
    assert merge_scale(8 * pressure, 8 * saturation(pressure)) == pytest.approx(scale, rel=1e-4)


@pytest.mark.usefixtures("replicas_on_short_runs")
@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("mode", MODES[:4], ids=str)
def test_many_replicas_of_a_small_vocabulary_learn_as_one_does(monkeypatch, mode, deterministic):
    """Here every replica corrects the same errors, so a sum of their changes would oscillate."""
    monkeypatch.setattr(pacing, "usable_cores", lambda: 16)
    options = {"epochs": 3, "compute_loss": True, **mode}
    many = trained(CORPUS, workers=16, deterministic=deterministic, **options)
    assert many.epoch_losses[-1] == pytest.approx(trained(CORPUS, **options).epoch_losses[-1], rel=0.03)
    assert purity(many.wv) == 1


def test_a_short_run_learns_with_many_workers():
    """Its few merges could not carry what 32 replicas had learnt apart."""
    model = trained(WIDE_CORPUS, sg=1, epochs=1, workers=32, deterministic=True)
    assert purity(model.wv, MANY_TOPICS) > 0.95


def test_earlier_epochs_leave_no_trace_in_a_merge_in_step():
    """A resumed run has none of their totals, and must round as the unbroken one does."""

    def inputs_after(earlier_traffic):
        case = Case(size=16, epoch_words=10**7, deterministic=True)
        weights = case.weights()
        with closing(NumbaEngine(case.task()._replace(workers=2), weights)) as engine:
            for traffic in engine._traffic:
                traffic += earlier_traffic
            list(engine.train([partial(case.batch, engine.layout, seed) for seed in range(4)]))
        return weights.inputs

    np.testing.assert_array_equal(inputs_after(1e12), inputs_after(0))


def test_replicas_that_agree_on_rare_rows_add_up():
    def change(replicas):
        case = Case(size=16, vocabulary=5000, words=16, epoch_words=10**7, deterministic=True)
        weights = case.weights()
        with closing(NumbaEngine(case.task()._replace(workers=2), weights)) as engine:
            list(engine.train([partial(case.batch, engine.layout)] * replicas))
        return np.linalg.norm(weights.inputs - case.weights().inputs)

    assert change(2) / change(1) > 1.7


def test_a_word_that_fills_wide_windows_does_not_overshoot():
    random = np.random.default_rng(0)
    corpus = [np.where(random.random(40) < 0.8, "x", s).tolist() for s in sentences(count=4000, length=40)]
    model = trained(corpus, window=40, hs=1, negative=15, alpha=0.05, epochs=3)
    assert purity(model.wv) > 0.95


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="is for x86 processors")
def test_the_code_for_eight_lanes_follows_the_reference():
    """What AVX2 and NEON get. Plain SSE runs it on any x86."""
    tests = ["tests/engines/test_updates.py", "-k", "numba and (130 or repeats) or each_others"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests],
        env={**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
