"""Every random choice within a batch, for all engines: subsampling, windows and negatives."""

from typing import Any, NamedTuple

import numpy as np
from numba import types, uint64

from ..engines.contract import NO_EXTRAS, Batch, Extras, Layout
from ..jit import chosen_by_type, compiled, inlined
from .extras import Tagging, close_windows, read_tags
from .shuffling import Portion

_BUCKETS = 1024  # words are told apart by their last bits: a rare mix-up is one repeat too many


class Odds(NamedTuple):
    """What the choices are made from."""

    keep: np.ndarray  # gensim's sample_int; empty to keep every word
    window: int
    shrink_windows: bool
    cumulative: np.ndarray  # of the noise
    aliases: np.ndarray  # the same noise, quicker to draw from; empty if the job would not repay it
    tagging: Tagging | None = None


def make_batch(portion: Portion, odds: Odds, layout: Layout, alpha: float, seed: int) -> Batch:
    room = room_for(portion.words, odds, layout)
    kept, sets = choose(portion.tokens, portion.pieces, odds, layout, seed, room, new_tally())
    return filled(room, kept, sets, alpha)


def room_for(tokens: int, odds: Odds, layout: Layout) -> Batch:
    words, starts, stops, repeats = np.empty((4, tokens), np.int32)
    negatives = np.empty((_sets(tokens, layout.stride, layout.reuse), layout.set_size), np.int32)
    extras = odds.tagging.room(tokens) if odds.tagging else NO_EXTRAS
    return Batch(words, starts, stops, repeats.view(np.float32), negatives, 0.0, extras)


def new_tally() -> np.ndarray:
    return np.zeros(_BUCKETS, np.int32)


@inlined
def filled(room: Batch, kept: int, sets: int, alpha: float) -> Batch:
    words, starts, stops, repeats, negatives, _, (rows, firsts, lasts) = room
    extras = Extras(rows[: lasts[kept - 1] if kept and len(lasts) else 0], firsts[:kept], lasts[:kept])
    return Batch(words[:kept], starts[:kept], stops[:kept], repeats[:kept], negatives[:sets], alpha, extras)


@compiled
def choose(
    tokens: np.ndarray,
    pieces: np.ndarray,
    odds: Odds,
    layout: Layout,
    seed: int,
    room: Batch,
    tally: np.ndarray,
) -> tuple[int, int]:
    """One call, as each return to Python may have to wait for the GIL."""
    kept, state = _keep(odds.tagging, tokens, pieces, odds.keep, uint64(seed), room)
    stop = kept
    while stop:
        start = room.starts[uint64(stop - 1)]
        _count_repeats(room, start, stop, odds.window, tally)
        state = _cut_windows(room, start, stop, odds, state)
        stop = start
    _close(odds.tagging, room, kept, odds.window)
    sets = _sets(kept, layout.stride, layout.reuse)
    for noise in range(sets):
        for column in range(layout.set_size):
            state = advance(state)
            room.negatives[noise, column] = _draw(odds, state)
    return kept, sets


@inlined
def _sets(centres: int, stride: int, reuse: int) -> int:
    return centres // (stride * reuse) * stride + min(centres % (stride * reuse), stride)


@inlined
def advance(state: Any) -> Any:
    """Knuth's 64-bit linear congruential generator. Its high bits are the good ones."""
    return state * uint64(6364136223846793005) + uint64(1442695040888963407)


@inlined
def _below(state: Any, bound: Any) -> Any:
    return np.int64((state >> uint64(32)) * uint64(bound) >> uint64(32))


@inlined
def _subsample(tokens: np.ndarray, keep: np.ndarray, state: Any, room: Batch, kept: int) -> tuple[int, Any]:
    """Drop unknown and subsampled words, and note where each survivor's sentence starts."""
    start = kept
    for at in range(uint64(len(tokens))):
        token = tokens[at]
        word = token >> 1
        start = kept if token & 1 else start
        room.words[uint64(kept)], room.starts[uint64(kept)] = word, start
        state = advance(state)
        survives = len(keep) == 0 or state >> uint64(32) <= keep[uint64(max(word, 0))]
        kept += survives & (word >= 0)
    return kept, state


def _keep_sentences(
    tagging: Any, tokens: np.ndarray, pieces: np.ndarray, keep: np.ndarray, state: Any, room: Batch
) -> tuple[int, Any]:
    kept = 0
    for piece in range(len(pieces)):
        kept, state = _subsample(tokens[pieces[piece, 0] : pieces[piece, 1]], keep, state, room, kept)
    return kept, state


def _keep_documents(
    tagging: Any, tokens: np.ndarray, pieces: np.ndarray, keep: np.ndarray, state: Any, room: Batch
) -> tuple[int, Any]:
    """One with no survivor leaves no tags, and one whose tags do not fill their places no words."""
    (rows, starts, stops), kept, listed = room.extras, 0, len(room.words) * tagging.places
    for piece in range(len(pieces)):
        stop = pieces[piece, 0]
        while stop < pieces[piece, 1]:
            start, stop, end = read_tags(tokens, stop, pieces[piece, 1], tagging, rows, listed)
            if not tagging.places or end - listed == tagging.tags:
                before = kept
                kept, state = _subsample(tokens[start:stop], keep, state, room, kept)
                for centre in range(uint64(before), uint64(kept)):
                    starts[centre], stops[centre] = listed, end
                listed = end if kept > before else listed
    return kept, state


def _leave_open(tagging: Any, room: Batch, kept: int, window: int) -> None:
    pass


_keep = chosen_by_type(lambda tagging, *_: _keep_sentences if tagging == types.none else _keep_documents)
_close = chosen_by_type(lambda tagging, *_: _leave_open if tagging == types.none else close_windows)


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
        state = advance(state)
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
