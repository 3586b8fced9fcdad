"""`evaluate`, on vectors whose neighbours are known."""

import math

import numpy as np
import pytest
from gensim.models import KeyedVectors

from gensim_torch_sgns import evaluate
from gensim_torch_sgns.comparison.scores import score
from gensim_torch_sgns.evaluation import Score

from ..topics import trained


def on_an_arc(keys):
    """Each is nearer to the next than to any other after it."""
    angles = np.linspace(0, 1, len(keys)) ** 1.1
    vectors = KeyedVectors(2)
    vectors.add_vectors(keys, np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + angles[:, None]))
    return vectors


@pytest.mark.parametrize("key", [str, lambda number: 100 - number])
def test_the_next_item(key):
    histories = [[5, 5, 0, 1], [0, 4], [0, 10], [0, 11], [0, 0], [0, 99], [1, 5], [3]]
    scores = evaluate(
        on_an_arc([key(n) for n in range(20)]), next_item=[list(map(key, h)) for h in histories]
    )
    assert scores["hit rate@10"] == Score(100 * 4 / 7, 6, 7)
    assert scores["MRR@10"].points == pytest.approx(100 * (1 + 1 / 4 + 1 / 10 + 1 / 5) / 7)
    assert scores["most popular: hit rate@10"] == Score(100 * 2 / 7, 7, 7)
    assert scores["most popular: MRR@10"].points == pytest.approx(100 * (1 / 2 + 1 / 2) / 7)


def test_vectors_that_are_all_alike_hit_nothing():
    vectors = on_an_arc(list("abcdefghijklm"))
    vectors.vectors[:] = 0
    assert evaluate(vectors, next_item=[["a", "b"]])["hit rate@10"].points == 0


def test_files_are_scored_alone_and_show_their_coverage(tmp_path):
    (tmp_path / "near.tsv").write_text("a\tb\t3\na\tc\t2\na\td\t1\na\tz\t0\n")
    (tmp_path / "far.tsv").write_text("x\ty\t3\nx\tz\t2\n")
    scores = evaluate(on_an_arc(list("abcd")), word_pairs=sorted(tmp_path.iterdir()))
    assert list(scores) == ["far.tsv", "near.tsv"] and scores["near.tsv"] == Score(100, 3, 4)
    assert math.isnan(scores["far.tsv"].points) and scores["far.tsv"].covered == 0


def test_with_no_task_it_takes_gensims_sets():
    model = trained()
    assert list(evaluate(model)) == ["analogy", "WordSim-353", "SimLex-999"] and score(model.wv) == {}


@pytest.mark.parametrize(("histories", "error"), [([["a"]], ValueError), ("no such file", FileNotFoundError)])
def test_bad_histories(histories, error):
    with pytest.raises(error):
        evaluate(on_an_arc(list("ab")), next_item=histories)
