"""Cuts a batch into tiles, on a feeder thread. A slot's RATE holds its load until that becomes a rate."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from ...jit import compiled, inlined, prefetch
from ..contract import NO_TREE, Batch, Extras, Task, Tree, Weights, input_count
from ..overshoot import overlap, safe_rate
from .lanes import TILE, lanes_for, round_up
from .tiles import CENTRES, FIELDS, RATE, ROW, WEIGHT, Tiles, Widths

WIDTH_STEP = 64  # widths that depend on the data are rounded up to this, so that few shapes occur
_FEWEST_EXTRAS = 8  # slots
_LANES_AHEAD = 2  # about a microsecond, in which memory can answer
SHARED_LEVELS = 5  # the top of the tree, which has fewer edges than a tile's paths would repeat


class Pairing(NamedTuple):
    skip_gram: bool
    has_windows: bool
    negative: int
    tree: Tree
    locks: np.ndarray


class Workspace(NamedTuple):
    loads: np.ndarray  # by row
    slot_of: np.ndarray  # by node and code: the slot that it last had, in this tile or an earlier one
    target_loads: np.ndarray  # by centre: on each of its targets
    context_loads: np.ndarray  # by centre: on each of its contexts


class Fields(NamedTuple):
    """A tile's slots, field by field."""

    rows: np.ndarray
    members: np.ndarray
    loads: np.ndarray
    weights: np.ndarray


def measure(batch: Batch, task: Task, size: int) -> Tiles:
    """The extent that holds `batch`, for vectors of `size`."""
    span, deep_nodes = _widest(batch.words, batch.starts, batch.stops, (task.tree or NO_TREE).offsets)
    widths = Widths(
        contexts=min(round_up(span, WIDTH_STEP), TILE + 2 * task.window) * bool(task.window)
        + _extra_slots(batch.extras, task),
        outputs=TILE + batch.negatives.shape[1] if task.negative else 0,
        nodes=round_up(deep_nodes + 2 ** (SHARED_LEVELS + 1), WIDTH_STEP) if task.tree else 0,
    )
    lanes = lanes_for(task, widths, size)
    return Tiles(-(-len(batch.words) // (lanes * TILE)), lanes, widths)


def _extra_slots(extras: Extras, task: Task) -> int:
    """A power of two, so that few shapes occur."""
    if task.concatenates or not task.extras:
        return TILE * task.extras
    firsts = np.arange(0, len(extras.starts), TILE)
    spans = extras.stops.take(firsts + TILE - 1, mode="clip") - extras.starts[firsts]
    return 1 << (int(spans.max(initial=_FEWEST_EXTRAS)) - 1).bit_length()


def cut(batch: Batch, task: Task, weights: Weights, widths: Widths, slots: np.ndarray) -> None:
    """Write `batch` into `slots`, an array of the shape that `measure` gave."""
    pairing = Pairing(
        bool(task.skip_gram), bool(task.window), int(task.negative), task.tree or NO_TREE, weights.locks
    )
    words = len(weights.inputs)
    by_centre = np.empty((2, TILE), np.float32)
    workspace = Workspace(np.zeros(words, np.float32), np.zeros(2 * words, np.uint32), *by_centre)
    first_output, first_node = int(widths.contexts), int(widths.contexts + widths.outputs)
    _cut(slots, slots.view(np.float32), first_output, first_node, batch, pairing, workspace)


@compiled
def _widest(words: np.ndarray, starts: np.ndarray, stops: np.ndarray, offsets: np.ndarray) -> tuple[int, int]:
    """The most words that a tile's windows span, and the most nodes on its paths below the shared levels."""
    span, deep_nodes = 1, 0
    for first in range(0, len(words), TILE):
        tile = slice(first, first + TILE)
        origin, end = _span(starts[tile], stops[tile])
        span = max(span, end - origin)
        if len(offsets):
            nodes = 0
            for word in words[tile]:
                nodes += max(offsets[word + 1] - offsets[word] - SHARED_LEVELS, 0)
            deep_nodes = max(deep_nodes, nodes)
    return span, deep_nodes


@inlined
def _span(starts: np.ndarray, stops: np.ndarray) -> tuple[int, int]:
    origin, end = starts[0], stops[0]
    for centre in range(uint64(len(starts))):
        origin, end = min(origin, starts[centre]), max(end, stops[centre])
    return origin, end


@compiled
def _cut(
    ints: np.ndarray,
    reals: np.ndarray,
    first_output: int,
    first_node: int,
    batch: Batch,
    pairing: Pairing,
    workspace: Workspace,
) -> None:
    steps, lanes, _, width = ints.shape
    for step in range(steps):
        for lane in range(lanes):
            _ask_for_tile(batch, (lane + _LANES_AHEAD) * steps + step)
            own, own_reals = ints[step, lane], reals[step, lane]
            for field in range(uint64(FIELDS)):
                for slot in range(uint64(width)):
                    own[field, slot] = 0
            number = lane * steps + step
            first, last = number * TILE, min(number * TILE + TILE, len(batch.words))
            if first >= last:
                continue
            tile = Fields(own[ROW], own[CENTRES], own_reals[RATE], own_reals[WEIGHT])
            centres = batch.words[first:last]
            _weigh_pairs(batch, first, last, pairing, workspace)
            _place_inputs(tile, batch, first, last, pairing, workspace.context_loads)
            if pairing.negative:
                _place_outputs(
                    tile, first_output, centres, batch.negatives[number], pairing.negative, workspace
                )
            if len(pairing.tree.offsets):
                _place_nodes(tile, first_node, centres, pairing.tree, workspace)
        for start, stop in (0, first_output), (first_output, first_node), (first_node, width):
            _damp(ints[step], reals[step], start, stop, workspace.loads, batch.alpha)
        if len(pairing.locks) > 1 or pairing.locks[0] != 1:
            _lock(ints[step], reals[step], first_output, pairing.locks)


@inlined
def _ask_for_tile(batch: Batch, number: int) -> None:
    """A step's tiles lie too far apart in the batch for the processor to see them coming."""
    for at in range(number * TILE, number * TILE + TILE + 1, 16):
        prefetch(batch.words, at)
        prefetch(batch.starts, at)
        prefetch(batch.stops, at)
        prefetch(batch.repeats, at)
        prefetch(batch.negatives, at + number * (batch.negatives.shape[1] - TILE))


@inlined
def _weigh_pairs(
    batch: Batch,
    first: int,
    last: int,
    pairing: Pairing,
    workspace: Workspace,
) -> None:
    """In skip-gram each context meets each target. In CBOW a target meets the whole window once."""
    offsets, targets = pairing.tree.offsets, np.float32(pairing.negative + (pairing.negative > 0))
    centres, repeats = batch.words[first:last], batch.repeats[first:last]
    most = np.int32(2**30 if pairing.skip_gram else 1)
    for centre in range(uint64(len(centres))):
        contexts, share = np.int32(input_count(batch, uint64(first) + centre)), overlap(repeats[centre])
        workspace.target_loads[centre] = share * np.float32(min(contexts, most))
        workspace.context_loads[centre] = share * targets
    if len(offsets):
        for centre, word in enumerate(centres):
            workspace.context_loads[centre] += overlap(repeats[centre]) * (offsets[word + 1] - offsets[word])


@inlined
def _place_inputs(
    tile: Fields, batch: Batch, first: int, last: int, pairing: Pairing, context_loads: np.ndarray
) -> None:
    """The windows' words, then the extras."""
    free, (rows, starts, stops) = 0, batch.extras
    if pairing.has_windows:
        origin, free = _place_spans(
            tile, 0, batch.words, batch.starts[first:last], batch.stops[first:last], context_loads
        )
        for centre in range(last - first):  # a centre is not its own context
            own = uint64(first - origin + centre)
            tile.members[own] ^= 1 << centre
            tile.loads[own] -= context_loads[centre]
    if len(starts):
        # Among other inputs, an extra moves only its share of the hidden vector. Damped as if it were the
        # whole, a tag falls behind the words, which seldom repeat within a step.
        for centre in range(0 if pairing.skip_gram else last - first):
            context_loads[centre] /= max(input_count(batch, first + centre), 1)
        _place_spans(tile, free, rows, starts[first:last], stops[first:last], context_loads)


@inlined
def _place_spans(
    tile: Fields,
    free: int,
    listed: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    context_loads: np.ndarray,
) -> tuple[int, int]:
    """A slot for each row from the first span's start to the last one's end. Gives the start and count."""
    rows, members, loads = tile.rows[free:], tile.members[free:], tile.loads[free:]
    origin, end = _span(starts, stops)
    # Spans are marked only where they open and close, and a running total fills them in.
    for centre in range(len(starts)):
        opens, closes = uint64(starts[centre] - origin), uint64(stops[centre] - origin)
        members[opens] ^= 1 << centre
        loads[opens] += context_loads[centre]
        members[closes] ^= 1 << centre  # may be the first target's slot, which is cleared below
        loads[closes] -= context_loads[centre]
    inside, total = np.int32(0), np.float32(0)
    for slot, row in enumerate(listed[origin:end]):
        inside ^= members[uint64(slot)]
        total += loads[uint64(slot)]
        rows[uint64(slot)], members[uint64(slot)], loads[uint64(slot)] = row, inside, total
    members[end - origin] = loads[end - origin] = 0
    return origin, end - origin


@inlined
def _place_outputs(
    tile: Fields, start: int, centres: np.ndarray, negatives: np.ndarray, negative: int, workspace: Workspace
) -> None:
    """A slot for each centre, then one for each negative, with the centres that it is not.

    Every negative is compared with every centre, which vectorises, and is quicker than looking them up.
    """
    rows, members, loads, weights = tile
    weight, first_negative = np.float32(negative / len(negatives)), uint64(start + TILE)
    everyone, total = np.int32(0), np.float32(0)
    for centre in range(uint64(len(centres))):
        slot, load = uint64(start) + centre, workspace.target_loads[centre]
        own = np.int32((load > 0) << centre)
        rows[slot], members[slot], loads[slot], weights[slot] = centres[centre], own, load, 1
        everyone, total = np.int32(everyone | own), total + load
    for number in range(uint64(len(negatives))):
        slot = first_negative + number
        rows[slot], members[slot] = negatives[number], everyone
        loads[slot], weights[slot] = total * weight, -weight
    for centre in range(uint64(len(centres))):
        word, matches = centres[centre], np.int32(0)
        for number in range(uint64(len(negatives))):
            matches = np.int32(matches | (negatives[number] == word))
        if matches:
            for number in range(uint64(len(negatives))):
                if negatives[number] == word:
                    members[first_negative + number] &= ~(1 << centre)
                    loads[first_negative + number] -= workspace.target_loads[centre] * weight


@inlined
def _place_nodes(tile: Fields, start: int, centres: np.ndarray, tree: Tree, workspace: Workspace) -> None:
    """A slot for each edge of the tree that a centre's path takes."""
    free = start
    for centre, word in enumerate(centres):
        if workspace.target_loads[centre]:
            for at in range(uint64(tree.offsets[word]), uint64(tree.offsets[word + 1])):
                free = _join(tile, start, free, tree.nodes[at], tree.codes[at], centre, workspace)


@inlined
def _join(tile: Fields, start: int, free: int, row: int, code: int, centre: int, workspace: Workspace) -> int:
    """Add `centre` to the slot of `row` with the label 1 - `code`, or the `free` one. Gives the next free."""
    key, weight = uint64(2 * row + code), np.float32(1 - 2 * np.int32(code))
    last = workspace.slot_of[key]
    known = (start <= last) & (last < free) & (tile.rows[last] == row) & (tile.weights[last] == weight)
    slot = workspace.slot_of[key] = last if known else np.uint32(free)
    tile.rows[slot], tile.weights[slot] = row, weight
    tile.members[slot] |= 1 << centre
    tile.loads[slot] += workspace.target_loads[centre]
    return free + (not known)


@inlined
def _damp(
    ints: np.ndarray, reals: np.ndarray, start: int, stop: int, loads: np.ndarray, alpha: float
) -> None:
    """Turn loads into rates, for one table's slots in every lane. `loads` is all zeros, before and after."""
    slots = range(uint64(stop - start))
    for lane in range(len(ints)):
        rows, rates = ints[lane, ROW, start:stop], reals[lane, RATE, start:stop]
        for slot in slots:
            loads[np.uint32(rows[slot])] += rates[slot]
    for lane in range(len(ints)):
        rows, members = ints[lane, ROW, start:stop], ints[lane, CENTRES, start:stop]
        rates = reals[lane, RATE, start:stop]
        for slot in slots:
            rates[slot] = loads[np.uint32(rows[slot])]
        for slot in slots:
            rates[slot] = safe_rate(alpha, abs(rates[slot])) * np.float32(members[slot] != 0)
    for lane in range(len(ints)):
        for row in ints[lane, ROW, start:stop]:
            loads[np.uint32(row)] = 0


@inlined
def _lock(ints: np.ndarray, reals: np.ndarray, contexts: int, locks: np.ndarray) -> None:
    for lane in range(len(ints)):
        for slot in range(contexts):
            reals[lane, RATE, slot] *= locks[uint64(min(ints[lane, ROW, slot], len(locks) - 1))]
