"""Small cases of the quality benchmark, on which shortcuts that suit text have cost many points."""

import gensim.models
import numpy as np
import pytest

from gensim_torch_sgns import Word2Vec

from .benchmarks.quality import HS, Cell
from .planted import Planted

PLAYS = Planted(words=60_000, items=200, groups=10, loyalty=0.8, repeats=6)
BASKETS = Planted(words=30_000, items=1000)
CELLS = [
    Cell(PLAYS, {"sg": 1, "alpha": 0.1}),
    Cell(PLAYS, {"sg": 1, "window": 20, "negative": 20, "alpha": 0.05, "epochs": 2}),
    Cell(PLAYS, {"sg": 1, "window": 10, "alpha": 0.05, **HS}),
    Cell(PLAYS, {"window": 10, "alpha": 0.1}),
    Cell(BASKETS, {"epochs": 50}),
    Cell(BASKETS, {"alpha": 0.25}),
    Cell(
        Planted(words=30_000, items=200), {"sg": 1, "negative": 2, "window": 20, "alpha": 0.05, "epochs": 20}
    ),
    Cell(Planted(words=20_000, loyalty=0.7), {"min_count": 1}, updates=150),
]


def lead(cell, **options):
    return cell.score(Word2Vec, workers=1, **options) - cell.score(gensim.models.Word2Vec, workers=1)


@pytest.mark.parametrize("cell", CELLS, ids=str)
def test_within_a_point_of_gensim(cell):
    assert lead(cell) > -1


@pytest.mark.parametrize("cell", CELLS[:2], ids=str)
def test_tiles_on_repeats(cell):
    assert lead(cell, engine="torch", device="cpu") > -1


@pytest.mark.parametrize("loss", [{}, HS], ids=str)
def test_a_brief_run_gains_from_its_start(loss):
    assert lead(Cell(BASKETS, loss)) > 10


def start_of_outputs(change=lambda model: None, epochs=5):
    """The rows of a frequent word and a rare one, which an empty corpus leaves as they began."""
    model = Word2Vec(workers=1, sample=0)
    model.build_vocab_from_freq({"the": 10**6} | dict.fromkeys(range(9), 10))
    change(model)
    model.train([], total_examples=0, epochs=epochs)
    return np.linalg.norm(model.syn1neg[[0, -1]], axis=1)


def test_the_start_follows_how_far_the_run_moves_each_row():
    frequent, rare = start_of_outputs()
    assert frequent > 1 > 0.1 > rare > 0
    assert start_of_outputs(epochs=500).max() < 0.01


def test_weights_that_the_user_has_set_get_no_random_start():
    assert not start_of_outputs(lambda model: model.wv.vectors.fill(0.3)).any()
    assert start_of_outputs(lambda model: model.syn1neg.fill(0.3)) == pytest.approx([3, 3])
