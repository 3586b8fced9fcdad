"""Training, one centre at a time: plan its targets, gather its context, score, update."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types, uint64
from numba.extending import intrinsic

from ...jit import inlined
from ..contract import MAX_DEPTH, Batch, Layout, Tree
from .rows import add_products, copy_rows, prefetch_row, score, spread, weighted_sum
from .tables import LINE, Table, address, aligned_zeros

AHEAD = 3  # centres between asking memory for a row and using it
_LEG = 4096  # centres whose input rows are looked up together


class Rule(NamedTuple):
    """What a step computes."""

    skip_gram: bool
    cbow_mean: bool
    compute_loss: bool
    size: int
    has_biases: bool  # then an output row is followed by its bias and its log noise
    window: int
    layout: Layout
    tree: Tree  # empty without hierarchical softmax
    locks: np.ndarray


class Scratch(NamedTuple):
    """A thread's working memory. A plan is a centre's targets; its negatives stay for the next to share them."""

    targets: np.ndarray  # (plans, targets) addresses
    signs: np.ndarray  # (plans, targets)
    target_counts: np.ndarray  # (plans,)
    inputs: np.ndarray  # address of the input row, by position in the leg
    locks: np.ndarray  # by position in the leg
    hidden: np.ndarray  # addresses of spare rows: the step's inputs, as they were before it
    spare_rows: np.ndarray
    errors: np.ndarray  # (inputs, targets)
    offsets: np.ndarray  # by target
    factor: np.ndarray  # (1,) a number that vector code reads


def new_scratch(rule: Rule) -> Scratch:
    depth = MAX_DEPTH if len(rule.tree.offsets) else 0
    targets = 1 + rule.layout.set_size + depth + 8  # vector code reads and writes whole blocks
    plans, positions = rule.layout.stride, _LEG + 2 * rule.window + 2 * AHEAD
    inputs = 2 * rule.window if rule.skip_gram else 2
    spare_rows = aligned_zeros(inputs, rule.size)
    hidden = spare_rows.ctypes.data + spare_rows.strides[0] * np.arange(inputs, dtype=np.int64)
    return Scratch(
        np.full((plans, targets), hidden[0]),
        aligned_zeros(plans, targets),
        np.zeros(plans + LINE, np.int64),
        np.zeros(positions, np.int64),
        np.zeros(positions, np.float32),
        hidden,
        spare_rows,
        aligned_zeros(inputs, targets),
        np.zeros(targets, np.float32),
        aligned_zeros(1, 1)[0],
    )


@inlined
def train_centres(
    width: Any,
    rule: Rule,
    tables: tuple[Table, Table, Table],
    scratch: Scratch,
    batch: Batch,
    first: int,
    last: int,
    stop: np.ndarray,
) -> float:
    """Train on `batch.words[first:last]`, where `first` starts a run of shared negatives."""
    inputs, outputs, nodes = tables
    stride, run = rule.layout.stride, rule.layout.stride * rule.layout.reuse
    first_set, place, origin, loss = first // run * stride, 0, 0, 0.0
    for centre in range(first - AHEAD, last):
        if centre + AHEAD < last:
            _plan(width, rule, outputs, nodes, scratch, batch, centre + AHEAD, first_set, place < stride)
            place += 1
            if place == run:
                first_set, place = first_set + stride, 0
        if centre >= first:
            if (centre - first) % _LEG == 0:
                origin = _look_up_inputs(rule, inputs, scratch, batch, centre)
            prefetch_row(width, scratch.inputs[uint64(centre + min(rule.window, 16) + AHEAD - origin)])
            loss += _step(width, rule, scratch, batch, centre, origin)
        if stop[0]:
            break
    return loss


@inlined
def _look_up_inputs(rule: Rule, inputs: Table, scratch: Scratch, batch: Batch, centre: int) -> int:
    origin = max(centre - rule.window, 0)
    for place in range(min(len(scratch.inputs), len(batch.words) - origin)):
        word = batch.words[uint64(origin + place)]
        scratch.inputs[place] = address(inputs, word)
        scratch.locks[place] = rule.locks[uint64(min(word, len(rule.locks) - 1))]
    return origin


@inlined
def _plan(
    width: Any,
    rule: Rule,
    outputs: Table,
    nodes: Table,
    scratch: Scratch,
    batch: Batch,
    centre: int,
    first_set: int,
    is_new_set: bool,
) -> None:
    """List a centre's targets: itself and its negatives, then the nodes on its path."""
    plan, word, count = centre & rule.layout.stride - 1, batch.words[uint64(centre)], 0
    targets, signs = scratch.targets[uint64(plan)], scratch.signs[uint64(plan)]
    if rule.layout.set_size:
        negatives = batch.negatives[uint64(first_set + plan)]
        count = 1 + len(negatives)
        if is_new_set:
            for at in range(len(negatives)):
                targets[at + 1] = address(outputs, negatives[at])
                prefetch_row(width, targets[at + 1])
        targets[0], signs[0] = address(outputs, word), 1
        prefetch_row(width, targets[0])
        for at in range(len(negatives)):
            signs[at + 1] = -np.int32(negatives[at] != word)
    if len(rule.tree.offsets):
        for at in range(rule.tree.offsets[uint64(word)], rule.tree.offsets[uint64(word + 1)]):
            targets[uint64(count)] = address(nodes, rule.tree.nodes[uint64(at)])
            signs[uint64(count)] = 1 - 2 * np.int32(rule.tree.codes[uint64(at)])
            prefetch_row(width, targets[uint64(count)])
            count += 1
    scratch.target_counts[uint64(plan)] = count


@inlined
def _step(width: Any, rule: Rule, scratch: Scratch, batch: Batch, centre: int, origin: int) -> float:
    plan = uint64(centre & rule.layout.stride - 1)
    targets, signs, target_count = scratch.targets[plan], scratch.signs[plan], scratch.target_counts[plan]
    hidden, errors, factor, stride = scratch.hidden, scratch.errors, scratch.factor, scratch.errors.shape[1]
    start = batch.starts[uint64(centre)]
    context_count = batch.stops[uint64(centre)] - start - 1
    if not context_count or not target_count:
        return 0.0
    # With the window's first word in the centre's place, the rest of the window is the context.
    _swap(scratch, uint64(start - origin), uint64(centre - origin))
    contexts = np.int64(scratch.inputs.ctypes.data) + 8 * (start + 1 - origin)
    locks = np.int64(scratch.locks.ctypes.data) + 4 * (start + 1 - origin)
    share = np.float32(1) / np.float32(context_count)

    if rule.skip_gram:
        input_count = context_count
        copy_rows(width, hidden, contexts, context_count)
    else:
        input_count = 1
        factor[0] = share if rule.cbow_mean else 1
        weighted_sum(width, hidden[0], contexts, context_count, factor, 0, None)

    biased = 1 + rule.layout.set_size if rule.has_biases else 0
    for target in range(biased):
        bias = _float_pointer(targets[target] + 4 * rule.size)
        scratch.offsets[target] = bias[0] - bias[1]
    factor[0] = batch.alpha
    score(width, hidden, input_count, targets, target_count, signs, scratch.offsets, factor, errors, stride)

    if rule.skip_gram:
        add_products(width, contexts, context_count, locks, targets, target_count, errors, stride, 1)
        add_products(width, targets, target_count, None, hidden, context_count, errors, 1, stride)
    else:
        if rule.cbow_mean:
            weighted_sum(width, hidden[1], targets, target_count, errors, 1, None)
        else:
            factor[0] = share
            weighted_sum(width, hidden[1], targets, target_count, errors, 1, factor)
        spread(width, contexts, context_count, locks, hidden[1])
        spread(width, targets, target_count, errors, hidden[0])
    for target in range(biased):
        bias = _float_pointer(targets[target] + 4 * rule.size)
        for row in range(input_count):
            bias[0] += errors[row, target]

    _swap(scratch, uint64(start - origin), uint64(centre - origin))
    return _loss(errors, input_count, target_count, batch.alpha) if rule.compute_loss else 0.0


@inlined
def _swap(scratch: Scratch, one: Any, other: Any) -> None:
    scratch.inputs[one], scratch.inputs[other] = scratch.inputs[other], scratch.inputs[one]
    scratch.locks[one], scratch.locks[other] = scratch.locks[other], scratch.locks[one]


@inlined
def _loss(errors: np.ndarray, input_count: int, target_count: int, alpha: float) -> float:
    """A label's probability is 1 - |error|. Multiplying them saves nearly every logarithm."""
    loss, likelihood, scale = 0.0, 1.0, 1 / alpha
    for row in range(input_count):
        for target in range(target_count):
            likelihood *= 1 - scale * abs(errors[row, target])
            if likelihood < 1e-300:
                loss, likelihood = loss - math.log(likelihood), 1.0
    return loss - math.log(likelihood)


@intrinsic
def _float_pointer(typing: Any, address: Any) -> Any:
    pointer = types.CPointer(types.float32)
    return pointer(types.int64), lambda context, builder, _, args: builder.inttoptr(
        args[0], context.get_value_type(pointer)
    )
