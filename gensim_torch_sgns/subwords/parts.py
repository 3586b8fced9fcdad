"""A word's vector is the mean of its parts: its own row, and its n-grams'.

As in gensim, each part takes the whole of its word's update, so that mean moves just as a word2vec row does.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ..engines.cpu.rows import spread, weighted_sum
from ..engines.cpu.simd import Variant
from ..engines.cpu.tables import aligned_zeros
from ..jit import compiled, dot, inlined, prefetch
from ..threads import ordered_map

_WORDS_PER_THREAD = 1000  # about a millisecond, which repays starting it
_SKETCH = 16  # floats for a bucket, a cache line: its load, then the first columns of its summed changes
_MOST_GAIN = 1.0  # on an error that a word's neighbours correct too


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


class Scatterer:
    """Adds each word's change to its parts. Threads make no difference.

    Words that share an n-gram have each moved as if alone, so their sum is damped twice. An n-gram's *load*
    is how far they would pull an error that it alone had, and it bears a load of 1. A word's *gain* is how
    far it would then move along its own change: far, if others share most of its n-grams and contexts.
    """

    def __init__(self, parts: Parts, threads: int) -> None:
        is_used = np.zeros(len(parts.ngrams), np.bool_)
        is_used[parts.buckets] = True
        self.used = np.flatnonzero(is_used)
        places = (np.cumsum(is_used, dtype=np.uint32) - 1)[parts.buckets]
        self._parts, self._threads = parts, threads
        self._sketched = parts._replace(ngrams=aligned_zeros(len(self.used), _SKETCH), buckets=places)
        self._loads = np.empty(len(places), np.float32)

    def scatter(self, words: np.ndarray, changes: np.ndarray, saturations: np.ndarray) -> None:
        _in_shares(_sketch, self._sketched, words, self._threads, changes, saturations)
        _in_shares(_limit_gains, self._sketched, words, self._threads, changes, saturations, self._loads)
        _in_shares(_scatter, self._parts, words, self._threads, changes, self._loads, self._sketched)


class _Share(NamedTuple):
    """One thread's part in a step."""

    variant: Variant
    parts: Parts
    words: np.ndarray
    places: tuple[int, int]  # its range of `words`, where a step writes by word
    buckets: tuple[int, int]  # its range of buckets, where a step writes by bucket
    rows: np.ndarray  # room for the addresses of a word's parts
    scales: np.ndarray  # and for a factor each; at first, ones


def _in_shares(step: Any, parts: Parts, words: np.ndarray, threads: int, *arrays: Any) -> None:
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
def _sketch(share: _Share, changes: np.ndarray, saturations: np.ndarray) -> None:
    _, parts, words, _, (first, stop), _, _ = share
    for place in range(len(words)):
        _ask_for(share, place, first, stop)
        buckets = parts.buckets[_span(parts, words[place])]
        load, sampled = saturations[place] / np.float32(len(buckets) + 1), changes[place, : _SKETCH - 1]
        for bucket in buckets:
            if first <= bucket < stop:
                sketch = parts.ngrams[bucket]
                sketch[0] += load
                for column in range(uint64(len(sampled))):
                    sketch[column + uint64(1)] += sampled[column]


@compiled
def _limit_gains(share: _Share, changes: np.ndarray, saturations: np.ndarray, loads: np.ndarray) -> None:
    """It also notes the load, at least 1, beside each of the words' buckets."""
    _, parts, words, (first, stop), _, _, _ = share
    for place in range(first, stop):
        _ask_for(share, place, 0, len(parts.ngrams))
        change, span = changes[place], _span(parts, words[place])
        sampled = change[: _SKETCH - 1]
        own = along = dot(sampled, sampled)
        for at in range(uint64(span.start), uint64(span.stop)):
            sketch = parts.ngrams[parts.buckets[at]]
            loads[at] = max(sketch[0], np.float32(1))
            along += dot(sampled, sketch[1:]) / loads[at]
        gain = saturations[place] * along / (np.float32(span.stop - span.start + 1) * own)
        if gain > _MOST_GAIN:
            for column in range(len(change)):
                change[column] *= np.float32(_MOST_GAIN / gain)


@compiled
def _scatter(share: _Share, changes: np.ndarray, loads: np.ndarray, sketched: Parts) -> None:
    """It also clears the sketches."""
    variant, parts, words, places, (first, stop), rows, scales = share
    for place, word in enumerate(words):
        _ask_for(share, place, first, stop)
        rows[0], scales[0] = _address(parts.own, word), _lock(parts.own_locks, word)
        count = np.int64(places[0] <= place < places[1] and scales[0] != 0)
        for at in range(uint64(parts.offsets[word]), uint64(parts.offsets[word + 1])):
            bucket = parts.buckets[at]
            if first <= bucket < stop:
                for column in range(_SKETCH):
                    sketched.ngrams[sketched.buckets[at], column] = 0
                rows[count], scales[count] = (
                    _address(parts.ngrams, bucket),
                    _lock(parts.ngram_locks, bucket) / loads[at],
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
