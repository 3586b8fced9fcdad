"""A `FastTextKeyedVectors`' n-grams: checked for training, and worked out quickly."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from gensim.models.fasttext import FastTextKeyedVectors

from ..subwords.hashing import hash_ngrams
from ..subwords.parts import Parts, compose
from ..threads import usable_cores
from .job import checked


def parts_of(wv: FastTextKeyedVectors, writable: bool) -> Parts:
    """Its arrays, or copies of those that have another form."""
    words, size = len(wv), int(wv.vector_size)
    offsets = np.fromiter(itertools.accumulate(map(len, wv.buckets_word), initial=0), np.int64)
    buckets = np.concatenate([np.zeros(0, np.uint32), *wv.buckets_word]).astype(np.uint32, copy=False)
    if len(offsets) != words + 1 or (len(buckets) and buckets.max() >= wv.bucket):
        raise ValueError(
            "wv.buckets_word does not fit the vocabulary. To add words, use build_vocab(update=True)"
        )

    def floats(name: str, *shapes: tuple[int, ...]) -> np.ndarray:
        return checked(f"wv.{name}", getattr(wv, name), np.float32, *shapes, writable=writable)

    matrices = floats("vectors_vocab", (words, size)), floats("vectors_ngrams", (wv.bucket, size))
    if not writable:
        return Parts(*matrices, offsets, buckets, *np.ones((2, 1), np.float32))
    locks = floats("vectors_vocab_lockf", (words,), (1,)), floats("vectors_ngrams_lockf", (wv.bucket,), (1,))
    return Parts(*matrices, offsets, buckets, *locks)


def adjust_vectors(wv: FastTextKeyedVectors, vectors: np.ndarray | None = None) -> None:
    """As gensim's. It fills `vectors`, if given."""
    if wv.bucket and len(wv):
        parts = parts_of(wv, writable=False)
        vectors = np.empty_like(parts.own) if vectors is None else vectors
        compose(parts, np.arange(len(wv)), vectors, usable_cores())
        wv.vectors = vectors
    else:
        wv.vectors = wv.vectors_vocab


def _hash_words(wv: FastTextKeyedVectors) -> None:
    offsets, buckets = hash_ngrams(wv.index_to_key, wv.min_n, wv.max_n, wv.bucket)
    wv.buckets_word = [buckets[start:stop] for start, stop in itertools.pairwise(offsets.tolist())]


@contextmanager
def quickly(wv: FastTextKeyedVectors) -> Iterator[None]:
    """For the while, gensim's code calls ours for its two loops over all n-grams."""
    ours = {
        "adjust_vectors": partial(adjust_vectors, wv),
        "recalc_char_ngram_buckets": partial(_hash_words, wv),
    }
    vars(wv).update(ours)
    try:
        yield
    finally:
        for name in ours:
            del vars(wv)[name]
