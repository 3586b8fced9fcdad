"""What a search trains on, what it chooses by, and what it reports: data that it never chose on."""

import math
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ..corpus.remembered import Remembered
from ..evaluation.items import HIT_RATE, NextItems
from ..evaluation.tasks import Tasks, score
from ..evaluation.words import Analogies, WordPairs

_MOST_HISTORIES = 10_000  # scored in each trial; they give a hit rate to within half a point
_MOST_ANALOGIES = 4000  # likewise, as all would take longer than a small trial

Scorer = Callable[[Any], float]


class Goal(NamedTuple):
    training: Remembered
    choose: Scorer
    report: Scorer | None  # None: `choose`, on a model of another seed
    first_guesses: list[dict[str, Any]]  # tried after the defaults


def words_goal(corpus: Remembered, tasks: Tasks) -> Goal:
    """Every other item of each set is kept for the report."""

    def scorer(half: int) -> Scorer:
        halves: Tasks = {name: _half(task, half) for name, task in tasks.items()}

        def mean(model: Any) -> float:
            if scores := score(model.wv, halves):
                return fmean(result.points for result in scores.values())
            raise ValueError(
                "the vocabulary covers too little of the word sets: give word_pairs or analogies "
                "in the corpus's language, or choose another task"
            )

        return mean

    # CBOW can afford more epochs, and text repays them.
    thorough = {"sg": 0, "epochs": 15, "negative": 15, "sample": 1e-4, "alpha": 0.05, "window": 8}
    return Goal(corpus, scorer(0), scorer(1), [thorough | {"vector_size": 200}, thorough])


def _half(task: Any, half: int) -> Analogies | WordPairs:
    if isinstance(task, WordPairs):
        return WordPairs(task.pairs[half::2])
    return Analogies(task.questions[half::2][:: 1 + len(task.questions) // (2 * _MOST_ANALOGIES)])


def next_item_goal(corpus: Remembered) -> Goal:
    """Some histories lose their last two items: one to choose by, and one to report."""
    usable = sum(len(history) > 2 for history in corpus)
    if not usable:
        raise ValueError("task='next_item' needs histories of at least three items")
    chosen = set(
        np.random.default_rng(0).choice(usable, min(usable, _MOST_HISTORIES), replace=False).tolist()
    )
    endings = []

    def shortened() -> Iterator[list[Any]]:
        number = -1
        for history in corpus:
            if len(history) > 2 and (number := number + 1) in chosen:
                endings.append(history[-3:])
                history = history[:-2]
            yield history

    training = Remembered(shortened())
    training.read()

    def scorer(histories: Iterable[list[Any]]) -> Scorer:
        steps = NextItems.read(histories)
        return lambda model: steps.score(model.wv)[HIT_RATE].points

    # Baskets are few and their common items crowd out the rest, so they repay a long run that thins those.
    long = {"epochs": 40, "negative": 15, "sample": 1e-4, "alpha": 0.04, "ns_exponent": 0.5}
    return Goal(training, scorer([ending[:2] for ending in endings]), scorer(endings), [long])


def users_goal(corpus: Remembered, function: Callable[[Any], Any]) -> Goal:
    def checked(model: Any) -> float:
        points = function(model)
        if not hasattr(points, "__float__"):
            raise TypeError(f"the task must return a number, higher for a better model, not {points!r:.60}")
        return -math.inf if math.isnan(points) else float(points)

    return Goal(corpus, checked, None, [])
