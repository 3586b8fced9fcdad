"""The order in which an epoch visits its words."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..corpus import Chunk
from ..corpus.tokens import LONGEST_OVERRUN, cut_points

PIECE_WORDS = 256  # shuffled as one: a few sentences, and far less than an article
LONGEST_PIECE = PIECE_WORDS + LONGEST_OVERRUN


class Portion(NamedTuple):
    """The raw words of one batch: `tokens[start:stop]` for each piece."""

    tokens: np.ndarray
    pieces: np.ndarray
    words: int
    sentences: int
    tags: int = 0  # of the `words`


def portions(
    chunks: Iterable[Chunk], words: int, pool_words: int, random: np.random.Generator
) -> Iterator[Portion]:
    """Fill a pool, and deal it out in shuffled pieces while the next one fills."""
    dealt: deque[Portion] = deque()
    pool: list[Chunk] = []
    pooled = 0
    for chunk in chunks:
        pool.append(chunk)
        pooled += len(chunk.tokens)
        while dealt and pooled + len(dealt) * words > pool_words:
            yield dealt.popleft()
        if pooled > pool_words:
            dealt.extend(_deal(pool, words, random))
            pool, pooled = [], 0
    yield from dealt
    if pool:
        yield from _deal(pool, words, random)


def _deal(pool: list[Chunk], words: int, random: np.random.Generator) -> Iterator[Portion]:
    tokens = np.concatenate([chunk.tokens for chunk in pool]) if len(pool) > 1 else pool[0].tokens
    totals = sum(chunk.sentences for chunk in pool), sum(chunk.tags for chunk in pool)
    cuts = cut_points(tokens, PIECE_WORDS)
    pieces = cuts[random.permutation(len(cuts) - 1)[:, None] + (0, 1)]
    if len(tokens) <= words:
        yield Portion(tokens, pieces, len(tokens), *totals)
        return
    before = np.concatenate([[0], np.cumsum(pieces[:, 1] - pieces[:, 0])])
    shares = np.linspace(0, len(tokens), -(-len(tokens) // words) + 1)
    for first, last in itertools.pairwise(np.unique(np.searchsorted(before, shares)).tolist()):
        start, stop = int(before[first]), int(before[last])
        credits = (total * stop // len(tokens) - total * start // len(tokens) for total in totals)
        yield Portion(tokens, pieces[first:last], stop - start, *credits)
