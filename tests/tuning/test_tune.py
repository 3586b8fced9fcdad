"""`tune`, on a clock that moves only as training does."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from gensim.test.utils import lee_corpus_list

from gensim_torch_sgns import Word2Vec, tune
from gensim_torch_sgns.corpus.remembered import Remembered
from gensim_torch_sgns.evaluation.tasks import read_tasks
from gensim_torch_sgns.tuning import goals, search, trials

from ..spy import Stream
from ..topics import CORPUS, assert_same_weights, sentences

FIXED = {"vector_size": 16, "workers": 1, "min_count": 1}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """A batch takes a second."""
    clock, rate = SimpleNamespace(now=0, monotonic=lambda: clock.now), Word2Vec._get_next_alpha

    def slowly(*arguments):
        clock.now += 1
        return rate(*arguments)

    monkeypatch.setattr(Word2Vec, "_get_next_alpha", slowly)
    for module in search, trials:
        monkeypatch.setattr(module, "time", clock)
    return clock


def wide_windows(model):
    return model.window


def test_it_starts_from_the_defaults_reads_once_and_keeps_to_its_time(clock):
    best = tune(stream := Stream(CORPUS), wide_windows, seconds=200, **FIXED)
    assert 150 < clock.now <= 200 and stream.passes == 1
    assert best.trials[0][0] == {name: value for name, value in trials.DEFAULTS.items() if name not in FIXED}
    assert best.score == max(points for _, points in best.trials) > best.default_score == 5
    assert type(pickle.loads(pickle.dumps(best.model))) is Word2Vec
    assert_same_weights(best.model, Word2Vec(CORPUS, **best.parameters))


def test_a_lucky_seed_is_not_reported():
    best = tune(CORPUS, lambda model: model.window + 100 * (model.seed == 1), seconds=200, **FIXED)
    assert best.score == best.model.window > 5


def test_ctrl_c_returns_the_best_so_far():
    windows = []

    def task(model):
        if len(windows) == 4:
            raise KeyboardInterrupt
        windows.append(model.window)
        return model.window

    best = tune(CORPUS, task, seconds=10**6, **FIXED)
    assert best.model.window == max(windows) and len(best.trials) == 4


def test_the_defaults_are_trained_however_short_the_time():
    assert len(tune(CORPUS, wide_windows, seconds=0.1, **FIXED).trials) == 1


def test_the_next_item_is_chosen_and_reported_on_items_that_training_never_saw():
    goal = goals.next_item_goal(Remembered([["a", "b", "c", "d"], ["e", "f"]]))
    assert list(goal.training) == [["a", "b"], ["e", "f"]]
    model = Word2Vec([list("abc")], min_count=1)
    assert (goal.choose(model), goal.report(model)) == (100, 0)


def test_the_winner_for_the_next_item_is_trained_on_everything(clock):
    corpus = sentences("abcdefgh", count=400)
    best = tune(corpus, "next_item", seconds=150, **FIXED)
    assert best.score > best.default_score + 20 and clock.now <= 150
    assert_same_weights(best.model, Word2Vec(corpus, **best.parameters))


def test_words_are_chosen_and_reported_on_different_halves():
    for task in read_tasks().values():
        one, other = (next(iter(vars(goals._half(task, half)).values())) for half in (0, 1))
        assert one and not set(map(id, one)) & set(map(id, other))
    best = tune(lee_corpus_list, seconds=100, **FIXED)
    assert np.isfinite(best.score) and best.score not in [points for _, points in best.trials]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"task": "next"}, "task must be"),
        ({"seconds": 0}, "seconds must be"),
        ({"window": 0}, "window must be"),
        ({"task": "words"}, "covers too little"),
        ({"task": lambda model: {}}, "must return a number"),
        ({"task": "next_item", "word_pairs": "pairs.tsv"}, "for task='words'"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        tune(CORPUS, **arguments)


def test_a_winner_that_diverges_with_the_next_seed_is_still_returned(monkeypatch):
    def train(model, *arguments, plain=Word2Vec.train, **named):
        if model.seed == 2:
            raise FloatingPointError
        return plain(model, *arguments, **named)

    monkeypatch.setattr(Word2Vec, "train", train)
    best = tune(CORPUS, wide_windows, seconds=200, **FIXED)
    assert best.model.window > 5 and best.score == -np.inf
