"""`evaluate`: the scores of any `KeyedVectors`."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from ..model.sources import Source
from .items import NextItems
from .scores import Score
from .words import Analogies, FileName, WordPairs

FileNames = FileName | Iterable[FileName]
Tasks = dict[str, Analogies | WordPairs | NextItems]


def evaluate(
    wv: KeyedVectors,
    *,
    analogies: FileNames = (),
    word_pairs: FileNames = (),
    next_item: Source | None = None,
) -> dict[str, Score]:
    """Score vectors on these files and histories or, given none, on the three English sets that gensim ships.

    analogies, word_pairs: files in gensim's formats.
    next_item: histories or their file, each of whose last item was left out of training.
    """
    if not isinstance(wv := getattr(wv, "wv", wv), KeyedVectors):
        raise TypeError(f"evaluate takes KeyedVectors or a model, not {type(wv).__name__}")
    return _all_scores(wv, _given_tasks(analogies, word_pairs, next_item, {}) or read_tasks())


def read_tasks(analogies: FileNames = (), word_pairs: FileNames = (), next_item: Any = None) -> Tasks:
    """The three sets that gensim ships, then the given ones."""
    shipped: Tasks = {
        "analogy": Analogies.read(datapath("questions-words.txt")),
        "WordSim-353": WordPairs.read(datapath("wordsim353.tsv")),
        "SimLex-999": WordPairs.read(datapath("simlex999.txt")),
    }
    return _given_tasks(analogies, word_pairs, next_item, shipped)


def score(wv: KeyedVectors, tasks: Tasks | None = None) -> dict[str, Score]:
    """The score on each task that the vocabulary covers."""
    scores = _all_scores(wv, tasks or read_tasks())
    return {name: result for name, result in scores.items() if not math.isnan(result.points)}


def _given_tasks(analogies: FileNames, word_pairs: FileNames, next_item: Any, tasks: Tasks) -> Tasks:
    """Each file goes under its name."""
    for read, paths in (Analogies.read, analogies), (WordPairs.read, word_pairs):
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
            name = Path(path).name
            tasks[os.fspath(path) if name in tasks else name] = read(path)
    return tasks if next_item is None else tasks | {"next item": NextItems.read(next_item)}


def _all_scores(wv: KeyedVectors, tasks: Tasks) -> dict[str, Score]:
    scores: dict[str, Score] = {}
    for name, task in tasks.items():
        result = task.score(wv)
        scores |= result if isinstance(result, dict) else {name: result}
    return scores
