"""The CPU engine's replicas, and its code for other processors."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gensim_torch_sgns.engines.cpu import pacing
from gensim_torch_sgns.engines.replicas import merge_scale, saturation
from gensim_torch_sgns.starting import scatter_outputs

from .topics import MODES, purity, sentences, trained

CORPUS = sentences(count=20_000)


@pytest.mark.parametrize(("pressure", "scale"), [(1e-6, 1), (1, 0.19768), (50, 1 / 8)])
def test_eight_replicas_sum_rare_rows_and_average_frequent_ones(pressure, scale):
    assert merge_scale(8 * pressure, 8 * saturation(pressure)) == pytest.approx(scale, rel=1e-4)


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("mode", MODES[:4], ids=str)
def test_many_replicas_of_a_small_vocabulary_learn_as_one_does(monkeypatch, mode, deterministic):
    """Here every replica corrects the same errors, so a sum of their changes would oscillate."""
    monkeypatch.setattr(pacing, "usable_cores", lambda: 16)
    options = {"epochs": 3, "compute_loss": True, **mode}
    many = trained(CORPUS, workers=16, deterministic=deterministic, **options)
    assert many.epoch_losses[-1] == pytest.approx(trained(CORPUS, **options).epoch_losses[-1], rel=0.03)
    assert purity(many.wv) == 1


@pytest.mark.parametrize(("count", "reach"), [(5, 0.1), (30, 0.1), (3000, 1e-5)])
def test_outputs_start_at_random_only_where_words_are_rare(count, reach):
    outputs = np.zeros((50, 100), np.float32)
    scatter_outputs(outputs, np.full(50, count), seed=1)
    assert (-outputs.min(), outputs.max()) == pytest.approx((reach, reach), rel=0.01)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="is for x86 processors")
def test_the_code_for_eight_lanes_follows_the_reference():
    """What AVX2 and NEON get. Plain SSE runs it on any x86."""
    tests = ["tests/engines/test_updates.py", "-k", "numba and updates_and_loss and 130"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests],
        env={**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
