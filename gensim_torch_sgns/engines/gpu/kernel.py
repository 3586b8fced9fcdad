"""The fused Triton kernel. Each program is a lane, and takes its tiles through gather, score and update.

A tile's hidden vectors and errors pass between those phases through scratch memory of the lane's own,
small enough to stay in cache. So any size, window and number of targets is a loop over fixed blocks,
and all of a tile's updates come from the weights as they were before it.

Loops to a bound that is not a constexpr use `while`, as Triton's interpreter needs.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from .. import contract
from . import lanes, tiles

# A kernel can read no global but a constexpr.
CUTOFF, TILE, FIELDS = map(tl.constexpr, (contract.CUTOFF, lanes.TILE, tiles.FIELDS))
ROW, CENTRES, RATE, WEIGHT = map(tl.constexpr, (tiles.ROW, tiles.CENTRES, tiles.RATE, tiles.WEIGHT))
BLOCK = tl.constexpr(64)  # slots at a time: at gensim's defaults, all contexts or all targets


class Tile(NamedTuple):
    """Where a tile's slots, weights and scratch memory are."""

    slots: tl.tensor
    first_output: tl.tensor
    first_node: tl.tensor
    width: tl.tensor
    inputs: tl.tensor
    outputs: tl.tensor
    nodes: tl.tensor
    hidden: tl.tensor  # (hidden vectors, size), both rounded up to whole blocks
    errors: tl.tensor  # (hidden vectors, targets), likewise
    hidden_count: tl.tensor


class Slots(NamedTuple):
    """BLOCK slots. Those past the end are unused."""

    rows: tl.tensor
    starts: tl.tensor  # pointers to the rows
    centres: tl.tensor
    rates: tl.tensor
    weights: tl.tensor


@triton.jit(do_not_specialize=["steps", "first_output", "first_node", "width"])
def train_lanes(
    slots: tl.tensor,
    inputs: tl.tensor,
    outputs: tl.tensor,
    nodes: tl.tensor,
    biases: tl.tensor,  # or None, as the next two
    log_noise: tl.tensor,
    losses: tl.tensor,
    hidden: tl.tensor,
    errors: tl.tensor,
    steps: tl.int32,
    first_output: tl.int32,
    first_node: tl.int32,
    width: tl.int32,
    SIZE: tl.constexpr,
    DEPTH: tl.constexpr,  # columns of the weights at a time
    SKIP_GRAM: tl.constexpr,
    MEAN: tl.constexpr,
) -> None:
    HEIGHT: tl.constexpr = BLOCK if SKIP_GRAM else TILE  # hidden vectors at a time
    lane = tl.program_id(0).to(tl.int64)
    hidden_count = _round_up(first_output if SKIP_GRAM else 1, HEIGHT)
    hidden += lane * hidden_count * _round_up(SIZE, DEPTH)
    errors += lane * hidden_count * _round_up(width - first_output, BLOCK)
    loss = 0.0
    step = 0
    while step < steps:
        own = slots + (step * tl.num_programs(0) + lane) * FIELDS * width
        tile = Tile(
            own, first_output, first_node, width, inputs, outputs, nodes, hidden, errors, hidden_count
        )
        if SKIP_GRAM:
            _gather_contexts(tile, SIZE, DEPTH)
        else:
            _gather_windows(tile, SIZE, DEPTH, MEAN)
        tl.debug_barrier()  # each phase reads what other threads wrote in the last, or writes what they read
        loss += _score(tile, biases, log_noise, SIZE, DEPTH, HEIGHT, SKIP_GRAM)
        tl.debug_barrier()
        _update_inputs(tile, SIZE, DEPTH, HEIGHT, SKIP_GRAM, MEAN)
        tl.debug_barrier()
        _update_targets(tile, biases, SIZE, DEPTH, HEIGHT)
        tl.debug_barrier()
        step += 1
    if losses is not None:
        tl.store(losses + lane, loss)


@triton.jit
def _gather_contexts(tile: Tile, SIZE: tl.constexpr, DEPTH: tl.constexpr) -> None:
    """Skip-gram's hidden vectors: one for each context."""
    first = 0
    while first < tile.first_output:
        contexts = _contexts(tile, first, SIZE)
        for column in range(0, SIZE, DEPTH):
            tl.store(_hidden(tile, first, column, SIZE, DEPTH, BLOCK), _read(contexts, column, SIZE, DEPTH))
        first += BLOCK


@triton.jit
def _gather_windows(tile: Tile, SIZE: tl.constexpr, DEPTH: tl.constexpr, MEAN: tl.constexpr) -> None:
    """CBOW's hidden vectors: one for each centre."""
    for column in range(0, SIZE, DEPTH):
        total = tl.zeros((TILE, DEPTH), tl.float32)
        first = 0
        while first < tile.first_output:
            contexts = _contexts(tile, first, SIZE)
            total = tl.dot(tl.trans(_windows(contexts)), _read(contexts, column, SIZE, DEPTH), total)
            first += BLOCK
        if MEAN:
            total /= _window_sizes(tile, SIZE)[:, None]
        tl.store(_hidden(tile, 0, column, SIZE, DEPTH, TILE), total)


@triton.jit
def _score(
    tile: Tile,
    biases: tl.tensor,
    log_noise: tl.tensor,
    SIZE: tl.constexpr,
    DEPTH: tl.constexpr,
    HEIGHT: tl.constexpr,
    SKIP_GRAM: tl.constexpr,
) -> tl.tensor:
    """Note the error of each hidden vector against each target, and return the loss."""
    loss = 0.0
    first = 0
    while first < tile.hidden_count:
        if SKIP_GRAM:  # noqa: SIM108
            centres = _contexts(tile, first, SIZE).centres
        else:
            centres = 1 << tl.arange(0, TILE)
        target = tile.first_output
        while target < tile.width:
            targets = _targets(tile, target, SIZE)
            logits = tl.zeros((HEIGHT, BLOCK), tl.float32)
            for column in range(0, SIZE, DEPTH):
                vectors = tl.load(_hidden(tile, first, column, SIZE, DEPTH, HEIGHT))
                logits = tl.dot(vectors, tl.trans(_read(targets, column, SIZE, DEPTH)), logits)
            is_output = target + tl.arange(0, BLOCK) < tile.first_node
            if biases is not None:
                logits += tl.load(biases + targets.rows, is_output, 0, cache_modifier=".cg")[None, :]
            if log_noise is not None:
                logits -= tl.load(log_noise + targets.rows, is_output, 0)[None, :]
            pairs = _count_bits(centres[:, None] & targets.centres[None, :]) * targets.weights[None, :]
            inside = tl.abs(logits) < CUTOFF
            pairs = tl.where(inside, pairs, 0)
            odds = tl.exp(tl.where(inside, tl.where(pairs > 0, -logits, logits), 0))  # against the label
            tl.store(_errors(tile, first, target, HEIGHT), pairs * odds / (1 + odds))
            loss += tl.sum(tl.abs(pairs) * tl.log(1 + odds))
            target += BLOCK
        first += HEIGHT
    return loss


@triton.jit
def _update_inputs(
    tile: Tile,
    SIZE: tl.constexpr,
    DEPTH: tl.constexpr,
    HEIGHT: tl.constexpr,
    SKIP_GRAM: tl.constexpr,
    MEAN: tl.constexpr,
) -> None:
    first = 0
    while first < tile.hidden_count:
        for column in range(0, SIZE, DEPTH):
            changes = tl.zeros((HEIGHT, DEPTH), tl.float32)
            target = tile.first_output
            while target < tile.width:
                rows = _read(_targets(tile, target, SIZE), column, SIZE, DEPTH)
                changes = tl.dot(tl.load(_errors(tile, first, target, HEIGHT)), rows, changes)
                target += BLOCK
            if SKIP_GRAM:
                _add(_contexts(tile, first, SIZE), column, changes, SIZE, DEPTH)
            else:
                _spread_over_windows(tile, column, changes, SIZE, DEPTH, MEAN)
        first += HEIGHT


@triton.jit
def _spread_over_windows(
    tile: Tile,
    column: tl.tensor,
    changes: tl.tensor,
    SIZE: tl.constexpr,
    DEPTH: tl.constexpr,
    MEAN: tl.constexpr,
) -> None:
    """As in gensim, each word of a window takes the whole change of a mean, or its share of a sum's."""
    if not MEAN:
        changes /= _window_sizes(tile, SIZE)[:, None]
    first = 0
    while first < tile.first_output:
        contexts = _contexts(tile, first, SIZE)
        _add(contexts, column, tl.dot(_windows(contexts), changes), SIZE, DEPTH)
        first += BLOCK


@triton.jit
def _update_targets(
    tile: Tile, biases: tl.tensor, SIZE: tl.constexpr, DEPTH: tl.constexpr, HEIGHT: tl.constexpr
) -> None:
    target = tile.first_output
    while target < tile.width:
        targets = _targets(tile, target, SIZE)
        for column in range(0, SIZE, DEPTH):
            changes = tl.zeros((BLOCK, DEPTH), tl.float32)
            totals = tl.zeros((BLOCK,), tl.float32)
            first = 0
            while first < tile.hidden_count:
                errors = tl.load(_errors(tile, first, target, HEIGHT))
                vectors = tl.load(_hidden(tile, first, column, SIZE, DEPTH, HEIGHT))
                changes = tl.dot(tl.trans(errors), vectors, changes)
                totals += tl.sum(errors, 0)
                first += HEIGHT
            _add(targets, column, changes, SIZE, DEPTH)
            if biases is not None:
                due = (column == 0) & (target + tl.arange(0, BLOCK) < tile.first_node) & (targets.rates != 0)
                tl.atomic_add(biases + targets.rows, totals * targets.rates, due, sem="relaxed")
        target += BLOCK


@triton.jit
def _contexts(tile: Tile, first: tl.tensor, SIZE: tl.constexpr) -> Slots:
    return _slots(tile, first, tile.first_output, tile.inputs, SIZE)


@triton.jit
def _targets(tile: Tile, first: tl.tensor, SIZE: tl.constexpr) -> Slots:
    tables = tl.where(first + tl.arange(0, BLOCK) < tile.first_node, tile.outputs, tile.nodes)
    # torch aligns both tables. Triton 3.9 forgets that in a `where`, and would add one float at a time.
    return _slots(tile, first, tile.width, tl.multiple_of(tables, 16), SIZE)


@triton.jit
def _slots(tile: Tile, first: tl.tensor, stop: tl.tensor, table: tl.tensor, SIZE: tl.constexpr) -> Slots:
    slot = first + tl.arange(0, BLOCK)
    fields, used = tile.slots + slot, slot < stop
    rows = tl.load(fields + ROW * tile.width, used, 0).to(tl.int64)  # offsets may pass 2**31
    centres = tl.load(fields + CENTRES * tile.width, used, 0)
    rates = tl.load(fields + RATE * tile.width, used, 0).to(tl.float32, bitcast=True)
    weights = tl.load(fields + WEIGHT * tile.width, used, 0).to(tl.float32, bitcast=True)
    return Slots(rows, table + rows * SIZE, centres, rates, weights)


@triton.jit
def _read(slots: Slots, column: tl.tensor, SIZE: tl.constexpr, DEPTH: tl.constexpr) -> tl.tensor:
    columns = column + tl.arange(0, DEPTH)[None, :]
    wanted = (slots.centres != 0)[:, None] & (columns < SIZE)
    # Past the L1 cache, where other lanes' updates would never arrive.
    return tl.load(slots.starts[:, None] + columns, wanted, 0, cache_modifier=".cg")


@triton.jit
def _add(
    slots: Slots, column: tl.tensor, changes: tl.tensor, SIZE: tl.constexpr, DEPTH: tl.constexpr
) -> None:
    columns = column + tl.arange(0, DEPTH)[None, :]
    wanted = (slots.rates != 0)[:, None] & (columns < SIZE)
    tl.atomic_add(slots.starts[:, None] + columns, changes * slots.rates[:, None], wanted, sem="relaxed")


@triton.jit
def _windows(contexts: Slots) -> tl.tensor:
    """(BLOCK, TILE): 1 where the context is in the centre's window."""
    return (contexts.centres[:, None] >> tl.arange(0, TILE)[None, :] & 1).to(tl.float32)


@triton.jit
def _window_sizes(tile: Tile, SIZE: tl.constexpr) -> tl.tensor:
    sizes = tl.zeros((TILE,), tl.float32)
    first = 0
    while first < tile.first_output:
        sizes += tl.sum(_windows(_contexts(tile, first, SIZE)), 0)
        first += BLOCK
    return tl.maximum(sizes, 1)


@triton.jit
def _hidden(
    tile: Tile,
    first: tl.tensor,
    column: tl.tensor,
    SIZE: tl.constexpr,
    DEPTH: tl.constexpr,
    HEIGHT: tl.constexpr,
) -> tl.tensor:
    rows = first + tl.arange(0, HEIGHT)[:, None]
    return tile.hidden + rows * _round_up(SIZE, DEPTH) + column + tl.arange(0, DEPTH)[None, :]


@triton.jit
def _errors(tile: Tile, first: tl.tensor, target: tl.tensor, HEIGHT: tl.constexpr) -> tl.tensor:
    """Each block is contiguous."""
    block = first * _round_up(tile.width - tile.first_output, BLOCK) + (target - tile.first_output) * HEIGHT
    return tile.errors + block + tl.arange(0, HEIGHT)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]


@triton.jit
def _count_bits(masks: tl.tensor) -> tl.tensor:
    """The usual sum by halves, which the compiler turns into one instruction."""
    bits = masks.to(tl.uint32, bitcast=True)
    bits -= bits >> 1 & 0x55555555
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333)
    return ((bits + (bits >> 4) & 0x0F0F0F0F) * 0x01010101 >> 24).to(tl.float32)


@triton.jit
def _round_up(number: tl.tensor, MULTIPLE: tl.constexpr) -> tl.tensor:
    return (number + MULTIPLE - 1) // MULTIPLE * MULTIPLE
