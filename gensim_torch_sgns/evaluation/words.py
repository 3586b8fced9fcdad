"""Analogy and word-pair scores of any `KeyedVectors`, equal to gensim's and quicker."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import smart_open
from gensim.models import KeyedVectors
from scipy.stats import spearmanr

from .scores import Score, unit_length

FileName = str | os.PathLike[str]

ANALOGY_WORDS = 30_000  # the customary `restrict_vocab` for analogies
PAIR_WORDS = 300_000  # gensim's default for word pairs
GUESSES = 5  # gensim looks this far for an answer that is not a question word in another case
QUESTIONS_AT_ONCE = 256
ENOUGH_ITEMS = 50


@dataclass(frozen=True)
class Analogies:
    """Questions "a is to b as c is to d", in upper case."""

    questions: list[list[str]]

    @classmethod
    def read(cls, path: FileName) -> Self:
        questions = [row for _, row in _rows(path) if len(row) == 4 and row[0] != ":"]
        if not questions:
            raise ValueError(f"{path} holds no analogy: a line must be four words")
        return cls(questions)

    def score(self, wv: KeyedVectors) -> Score:
        words = _upper(wv.index_to_key[:ANALOGY_WORDS])
        row_of = _first_rows(words)
        known = np.array([[row_of[w] for w in q] for q in self.questions if all(w in row_of for w in q)])
        if not _is_covered(len(known), len(self.questions)):
            return Score(math.nan, len(known), len(self.questions))
        unit = unit_length(wv.vectors[:ANALOGY_WORDS])
        first_row = np.array([row_of[word] for word in words])
        right = 0
        for start in range(0, len(known), QUESTIONS_AT_ONCE):
            block = known[start : start + QUESTIONS_AT_ONCE]
            right += int((_answer(block[:, :3], unit, first_row) == block[:, 3]).sum())
        return Score(100 * right / len(known), len(known), len(self.questions))


@dataclass(frozen=True)
class WordPairs:
    """Two words, in upper case, and how similar they were judged."""

    pairs: list[tuple[str, str, float]]

    @classmethod
    def read(cls, path: FileName) -> Self:
        pairs: list[tuple[str, str, float]] = []
        for line, row in _rows(path):
            if len(row) != 3:  # as in gensim, which also finds no vector for a phrase
                continue
            first, second, rating = row
            try:
                similarity = float(rating)
            except ValueError:
                if not pairs and not any(map(str.isdigit, rating)):  # a heading
                    continue
                similarity = math.nan
            if not math.isfinite(similarity):
                raise ValueError(f"{path}, line {line}: a rating must be a number like 7.5, not {rating!r}")
            pairs.append((first, second, similarity))
        if not pairs:
            raise ValueError(f"{path} holds no word pair: a line must be two words and a number, with tabs")
        return cls(pairs)

    def score(self, wv: KeyedVectors) -> Score:
        row_of = _first_rows(_upper(wv.index_to_key[:PAIR_WORDS]))
        known = [(row_of[a], row_of[b], judged) for a, b, judged in self.pairs if a in row_of and b in row_of]
        if not _is_covered(len(known), len(self.pairs)):
            return Score(math.nan, len(known), len(self.pairs))
        first, second, judged = map(list, zip(*known, strict=True))
        cosines = (unit_length(wv.vectors[first]) * unit_length(wv.vectors[second])).sum(axis=1)
        if len(set(judged)) == 1 or len(set(cosines)) == 1:  # no order to compare
            return Score(math.nan, len(known), len(self.pairs))
        return Score(100 * float(spearmanr(judged, cosines)[0]), len(known), len(self.pairs))


def _answer(asked: np.ndarray, unit: np.ndarray, first_row: np.ndarray) -> np.ndarray:
    """For each (a, b, c), the other word nearest to b - a + c."""
    a, b, c = asked.T
    each = np.arange(len(asked))
    nearness = (unit[b] - unit[a] + unit[c]) @ unit.T
    nearness[each[:, None], asked] = -np.inf
    best = nearness.argmax(axis=1)
    for _ in range(GUESSES - 1):
        again = each[(first_row[best, None] == asked).any(axis=1)]
        nearness[again, best[again]] = -np.inf
        best[again] = nearness[again].argmax(axis=1)
    return first_row[best]


def _is_covered(covered: int, total: int) -> bool:
    return covered >= min(ENOUGH_ITEMS, max(total / 2, 2))


def _upper(words: Iterable[object]) -> list[str]:
    return [str(word).upper() for word in words]


def _first_rows(words: list[str]) -> dict[str, int]:
    return {word: row for row, word in reversed(list(enumerate(words)))}


def _rows(path: FileName) -> Iterator[tuple[int, list[str]]]:
    try:
        with smart_open.open(path, encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if not line.startswith("#"):
                    yield number, line.upper().split()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} must be UTF-8: {error}") from None
