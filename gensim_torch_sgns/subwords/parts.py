"""A word's vector is the mean of its parts: its own row, and its n-grams'.

As in gensim, each part takes the whole of its word's update, so that mean moves just as a word2vec row does.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ..engines.cpu.rows import spread, weighted_sum
from ..engines.cpu.simd import Variant
from ..jit import compiled, inlined, prefetch
from ..threads import ordered_map

_WORDS_PER_THREAD = 1000  # about a millisecond, which repays starting it
# An error that words have in common is then corrected at most twice over, so it cannot grow, even if they
# share all their n-grams, as codes and URLs nearly do.
BEARABLE_LOAD = 2


class Parts(NamedTuple):
    """Word w's n-grams are `buckets[offsets[w]:offsets[w + 1]]`. Locks are one for all, or one a row."""

    own: np.ndarray
    ngrams: np.ndarray
    offsets: np.ndarray
    buckets: np.ndarray
    own_locks: np.ndarray
    ngram_locks: np.ndarray

    def word_locks(self) -> np.ndarray:
        """How far each word's vector follows its update."""
        if (self.own_locks == 1).all() and (self.ngram_locks == 1).all():
            return np.ones(1, np.float32)
        sizes = np.diff(self.offsets)
        locks = self.ngram_locks.take(self.buckets, mode="clip")
        sums = np.bincount(np.arange(len(sizes)).repeat(sizes), locks, len(sizes)) + self.own_locks
        return (sums / (sizes + 1)).astype(np.float32)


def compose(parts: Parts, words: np.ndarray, vectors: np.ndarray, threads: int) -> None:
    """Write these words' means in `vectors`, with the very bits that gensim gives."""
    _in_shares(_compose, parts, words, threads, vectors)


def scatter(
    parts: Parts,
    words: np.ndarray,
    changes: np.ndarray,
    saturations: np.ndarray,
    loads: np.ndarray,
    threads: int,
) -> None:
    """Add each word's change to its parts. Threads make no difference. `loads` is room for each bucket's.

    Words that share an n-gram have each moved as if alone, so their sum is damped by its *load*: the sum
    of their saturations.
    """
    _in_shares(_scatter, parts, words, threads, changes, saturations, loads)


class _Share(NamedTuple):
    """One thread's part in a step."""

    variant: Variant
    parts: Parts
    words: np.ndarray
    places: tuple[int, int]  # its range of `words`, where a step writes by word
    buckets: tuple[int, int]  # its range of buckets, where a step writes by bucket
    rows: np.ndarray  # room for the addresses of a word's parts
    scales: np.ndarray  # and for a factor each; at first, ones


def _in_shares(step: Any, parts: Parts, words: np.ndarray, threads: int, *arrays: np.ndarray) -> None:
    shares = max(min(threads, len(words) // _WORDS_PER_THREAD), 1)
    most = 2 + int((parts.offsets[words + 1] - parts.offsets[words]).max(initial=0))
    variant = Variant(parts.own.shape[1], skip_gram=False, serves_any_size=True)

    def do(share: int) -> None:
        places, buckets = (
            (n * share // shares, n * (share + 1) // shares) for n in (len(words), len(parts.ngrams))
        )
        step(
            _Share(
                variant, parts, words, places, buckets, np.empty(most, np.int64), np.ones(most, np.float32)
            ),
            *arrays,
        )

    for _ in ordered_map(do, range(shares), shares * (shares > 1)):
        pass


@compiled
def _compose(share: _Share, vectors: np.ndarray) -> None:
    variant, parts, words, (first, stop), _, rows, ones = share
    for place in range(first, stop):
        _ask_for(share, place, 0, len(parts.ngrams))
        rows[0], count = _address(parts.own, words[place]), 1
        for bucket in parts.buckets[_span(parts, words[place])]:
            rows[count] = _address(parts.ngrams, bucket)
            count += 1
        vector = vectors[place]
        weighted_sum(variant, vector, rows, count, None, None, ones)
        for column in range(len(vector)):
            vector[column] /= np.float32(count)


@compiled
def _scatter(share: _Share, changes: np.ndarray, saturations: np.ndarray, loads: np.ndarray) -> None:
    variant, parts, words, places, (first, stop), rows, scales = share
    for bucket in range(uint64(first), uint64(stop)):
        loads[bucket] = 0
    for place, word in enumerate(words):
        for bucket in parts.buckets[_span(parts, word)]:
            if first <= bucket < stop:
                loads[bucket] += saturations[place]
    for place, word in enumerate(words):
        _ask_for(share, place, first, stop)
        rows[0], scales[0] = _address(parts.own, word), _lock(parts.own_locks, word)
        count = np.int64(places[0] <= place < places[1] and scales[0] != 0)
        for bucket in parts.buckets[_span(parts, word)]:
            if first <= bucket < stop:
                damping = max(loads[bucket] / np.float32(BEARABLE_LOAD), np.float32(1))
                rows[count], scales[count] = (
                    _address(parts.ngrams, bucket),
                    _lock(parts.ngram_locks, bucket) / damping,
                )
                count += scales[count] != 0
        spread(variant, rows, count, None, scales, changes[place])


@inlined
def _span(parts: Parts, word: int) -> slice:
    return slice(parts.offsets[word], parts.offsets[word + 1])


@inlined
def _address(matrix: np.ndarray, row: int) -> Any:
    return np.int64(matrix.ctypes.data) + np.int64(row) * matrix.strides[0]


@inlined
def _lock(locks: np.ndarray, row: int) -> Any:
    return locks[uint64(min(np.int64(row), len(locks) - 1))]


@inlined
def _ask_for(share: _Share, place: int, first: int, stop: int) -> None:
    """The next word's rows, as most n-grams are in no cache."""
    matrix = share.parts.ngrams
    for bucket in share.parts.buckets[_span(share.parts, share.words[min(place + 1, len(share.words) - 1)])]:
        if first <= bucket < stop:
            for column in range(0, min(matrix.shape[1], 128) + matrix.shape[1] % 16, 16):
                prefetch(matrix, np.int64(bucket) * matrix.shape[1] + column)
