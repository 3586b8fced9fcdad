"""Keeps summed updates from overshooting.

Plain SGD sees each update before it makes the next, so a row's error shrinks as the row moves. A step
of many lanes makes all its updates from one snapshot, and a row that it hits a thousand times would
move a thousand times too far. So each row gets its own learning rate, min(alpha, stride / hits),
where `hits` are the pairs that the row takes part in during that step. Most rows keep `alpha`.
"""

import numpy as np
from numba import uint64

from ...jit import inlined
from .tiles import CENTRES, RATE, ROW

# The stride is a row's longest move, in units of its mean gradient.
MAX_STRIDE = 2.0  # random walks overshoot at 4, and text diverges at 8
FULL_HITS = 400  # the stride is at most this many alphas, so the busiest rows also settle as alpha falls

# Where pairs are a poor count of hits. Without either, a vocabulary of 50 diverges.
LEAST_NEGATIVES = 5  # fewer negatives each take a larger error, so they count as this many
MOST_SHARERS = 2  # a CBOW window's words share its hits, but no further: they may all move the same way


@inlined
def damp(ints: np.ndarray, reals: np.ndarray, start: int, stop: int, hits: np.ndarray, alpha: float) -> None:
    """Turn hits into rates, for one table's slots in every lane. `hits` is all zeros, before and after."""
    slots, stride = range(uint64(start), uint64(stop)), np.float32(min(MAX_STRIDE, FULL_HITS * alpha))
    for lane in range(len(ints)):
        for slot in slots:
            hits[uint64(ints[lane, ROW, slot])] += reals[lane, RATE, slot]
    for lane in range(len(ints)):
        members, rates = ints[lane, CENTRES], reals[lane, RATE]
        for slot in slots:
            rates[slot] = hits[uint64(ints[lane, ROW, slot])]
        for slot in slots:
            rate = min(np.float32(alpha), stride / abs(rates[slot]))
            rates[slot] = rate if members[slot] else np.float32(0)
    for lane in range(len(ints)):
        for slot in slots:
            hits[uint64(ints[lane, ROW, slot])] = 0
