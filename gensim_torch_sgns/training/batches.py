"""Every random choice within a batch, for all engines: subsampling, windows and negatives."""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ..engines.contract import Batch, Layout
from ..jit import compiled, inlined
from .shuffling import Portion

_BUCKETS = 1024  # words are told apart by their last bits: a rare mix-up is one repeat too many


class Odds(NamedTuple):
    """What the choices are made from."""

    keep: np.ndarray  # gensim's sample_int; empty to keep every word
    window: int
    shrink_windows: bool
    cumulative: np.ndarray  # of the noise
    aliases: np.ndarray  # the same noise, quicker to draw from; empty if the job would not repay it


def make_batch(portion: Portion, odds: Odds, layout: Layout, alpha: float, seed: int) -> Batch:
    words, starts, stops, repeats = np.empty((4, portion.words), np.int32)
    negatives = np.empty((_sets(portion.words, layout.stride, layout.reuse), layout.set_size), np.int32)
    room = Batch(words, starts, stops, repeats.view(np.float32), negatives, alpha)
    kept, sets = _choose(
        portion.tokens, portion.pieces, odds, layout, seed, room, np.zeros(_BUCKETS, np.int32)
    )
    return Batch(words[:kept], starts[:kept], stops[:kept], room.repeats[:kept], negatives[:sets], alpha)


@compiled
def _choose(
    tokens: np.ndarray,
    pieces: np.ndarray,
    odds: Odds,
    layout: Layout,
    seed: int,
    room: Batch,
    tally: np.ndarray,
) -> tuple[int, int]:
    """One call, as each return to Python may have to wait for the GIL."""
    kept, state = _subsample(tokens, pieces, odds.keep, uint64(seed), room.words, room.starts)
    stop = kept
    while stop:
        start = room.starts[uint64(stop - 1)]
        _count_repeats(room, start, stop, odds.window, tally)
        state = _cut_windows(room, start, stop, odds, state)
        stop = start
    sets = _sets(kept, layout.stride, layout.reuse)
    for noise in range(sets):
        for column in range(layout.set_size):
            state = _advance(state)
            room.negatives[noise, column] = _draw(odds, state)
    return kept, sets


@inlined
def _sets(centres: int, stride: int, reuse: int) -> int:
    return centres // (stride * reuse) * stride + min(centres % (stride * reuse), stride)


@inlined
def _advance(state: Any) -> Any:
    """Knuth's 64-bit linear congruential generator. Its high bits are the good ones."""
    return state * uint64(6364136223846793005) + uint64(1442695040888963407)


@inlined
def _below(state: Any, bound: Any) -> Any:
    return np.int64((state >> uint64(32)) * uint64(bound) >> uint64(32))


@inlined
def _subsample(
    tokens: np.ndarray,
    pieces: np.ndarray,
    keep: np.ndarray,
    state: Any,
    words: np.ndarray,
    starts: np.ndarray,
) -> tuple[int, Any]:
    """Drop unknown and subsampled words, and note where each survivor's sentence starts."""
    kept = 0
    for piece in range(len(pieces)):
        start = kept
        for at in range(pieces[piece, 0], pieces[piece, 1]):
            token = tokens[uint64(at)]
            word = token >> 1
            start = kept if token & 1 else start
            words[uint64(kept)], starts[uint64(kept)] = word, start
            state = _advance(state)
            survives = len(keep) == 0 or state >> uint64(32) <= keep[uint64(max(word, 0))]
            kept += survives & (word >= 0)
    return kept, state


@inlined
def _count_repeats(room: Batch, start: int, stop: int, window: int, tally: np.ndarray) -> None:
    """Slide the widest window along a sentence, and keep count of its pairs of equal words."""
    reach, twins = min(window, stop - start - 1), 0
    for centre in range(start - reach, stop + reach):
        if centre + reach < stop:
            entering = uint64(room.words[uint64(centre + reach)] & _BUCKETS - 1)
            twins += tally[entering]
            tally[entering] += 1
        if start <= centre < stop:
            width = min(centre + reach + 1, stop) - max(centre - reach, start)
            room.repeats[uint64(centre)] = np.float32(2 * twins) / np.float32(max(width * (width - 1), 1))
        if centre - reach >= start:
            leaving = uint64(room.words[uint64(centre - reach)] & _BUCKETS - 1)
            tally[leaving] -= 1
            twins -= tally[leaving]


@inlined
def _cut_windows(room: Batch, start: int, stop: int, odds: Odds, state: Any) -> Any:
    for centre in range(stop - 1, start - 1, -1):
        state = _advance(state)
        reach = odds.window - _below(state, odds.window) * odds.shrink_windows
        room.starts[uint64(centre)] = max(start, centre - reach)
        room.stops[uint64(centre)] = min(stop, centre + reach + 1)
    return state


@inlined
def _draw(odds: Odds, state: Any) -> Any:
    if len(odds.aliases):
        column = _below(state, len(odds.aliases))
        entry = odds.aliases[uint64(column)]  # in one load, or the compiler would branch on a coin toss
        return column if np.uint32(state) < np.uint32(entry) else np.int64(entry >> uint64(32))
    point = _below(state, odds.cumulative[-1])
    low, count = 0, len(odds.cumulative)
    while count > 1:
        half = count // 2
        low += half * (odds.cumulative[uint64(low + half - 1)] <= point)
        count -= half
    return low
