"""What the trainer relies on in every engine, besides the arithmetic."""

import itertools
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from gensim_torch_sgns.engines.selection import open_engine

from .backends import ALL, TORCH, on, train
from .cases import Case

CASE = Case(size=33, words=20)


def opened(engine, device, weights=None):
    return closing(open_engine(CASE.task(), weights or CASE.weights(), engine, device))


@on(ALL)
def test_each_batch_yields_once_and_an_empty_one_changes_nothing(engine, device):
    expected, expected_loss, batch, layout = train(CASE, engine, device)
    empty = replace(CASE, words=0).batch(layout)
    weights = CASE.weights()
    with opened(engine, device, weights) as trainer:
        assert list(trainer.train([])) == []
        losses = list(trainer.train([lambda: empty, lambda: batch, lambda: empty]))
    assert len(losses) == 3
    assert sum(losses) == pytest.approx(expected_loss)
    np.testing.assert_allclose(weights.inputs, expected.inputs, atol=1e-6)


@on(ALL)
def test_epochs_go_on_from_each_other(engine, device):
    with opened(engine, device) as trainer:
        batch = CASE.batch(trainer.layout)
        first, second, third = (sum(trainer.train([lambda: batch])) for _ in range(3))
    assert first > second > third > 0


@on(ALL)
def test_an_error_in_a_maker_reaches_the_caller(engine, device):
    threads = threading.active_count()
    with opened(engine, device) as trainer, pytest.raises(ZeroDivisionError):
        list(trainer.train([lambda: CASE.batch(trainer.layout), lambda: 1 / 0]))
    assert threading.active_count() == threads


@on(ALL)
def test_closing_early_leaves_no_thread_and_keeps_what_was_learnt(engine, device):
    threads, weights = threading.active_count(), CASE.weights()
    with opened(engine, device, weights) as trainer:
        endless = trainer.train(itertools.repeat(lambda: CASE.batch(trainer.layout)))
        next(endless)
        endless.close()
        assert threading.active_count() == threads
    assert not np.array_equal(weights.inputs, CASE.weights().inputs)


@on(TORCH)
def test_many_lanes_give_the_same_bits_twice_when_asked(engine, device):
    case = Case(hs=True, nce=True, words=20_000, epoch_words=10**9, deterministic=True)
    (one, one_loss, *_), (other, other_loss, *_) = (train(case, engine, device) for _ in range(2))
    assert [array.tobytes() for array in one] == [array.tobytes() for array in other]
    assert one_loss == other_loss
