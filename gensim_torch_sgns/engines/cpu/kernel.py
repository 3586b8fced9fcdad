"""Training, one centre at a time: plan its targets, gather its context, score, update."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types, uint64
from numba.extending import intrinsic

from ...jit import inlined
from ..contract import MAX_DEPTH, Batch, Layout, Tree
from .rows import add_products, copy_row, prefetch_row, score, spread, weighted_sum
from .tables import LINE, Table, address, aligned_zeros

AHEAD = 3  # centres between asking memory for a row and using it
_PLANS = 4  # a power of two above AHEAD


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
    """A thread's working memory."""

    targets: np.ndarray  # (plans, targets) addresses, for the next few centres
    signs: np.ndarray  # (plans, targets)
    target_counts: np.ndarray  # (plans,)
    contexts: np.ndarray  # addresses
    locks: np.ndarray  # by context
    hidden: np.ndarray  # addresses of spare rows: the step's inputs, as they were before it
    spare_rows: np.ndarray
    errors: np.ndarray  # (inputs, targets)
    offsets: np.ndarray  # by target
    factor: np.ndarray  # (1,) a number that vector code reads


def new_scratch(rule: Rule) -> Scratch:
    depth = MAX_DEPTH if len(rule.tree.offsets) else 0
    targets = 1 + rule.layout.set_size + depth + LINE  # vector code reads and writes whole blocks
    contexts = 2 * rule.window + 1
    inputs = contexts if rule.skip_gram else 2
    spare_rows = aligned_zeros(inputs, rule.size)
    hidden = spare_rows.ctypes.data + spare_rows.strides[0] * np.arange(inputs, dtype=np.int64)
    return Scratch(
        np.full((_PLANS, targets), hidden[0]),
        aligned_zeros(_PLANS, targets),
        np.zeros(_PLANS + LINE, np.int64),
        np.zeros(contexts + LINE, np.int64),
        np.zeros(contexts + LINE, np.float32),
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
    first_set, place, loss = first // run * stride, 0, 0.0
    for coming in range(first, last + AHEAD):
        if coming < last:
            _plan(width, rule, outputs, nodes, scratch, batch, coming, first_set + (place & stride - 1))
            prefetch_row(width, address(inputs, batch.words[min(coming + rule.window, last - 1)]))
            place += 1
            if place == run:
                first_set, place = first_set + stride, 0
        if coming - AHEAD >= first:
            loss += _step(width, rule, inputs, scratch, batch, coming - AHEAD)
        if stop[0]:
            break
    return loss


@inlined
def _plan(
    width: Any, rule: Rule, outputs: Table, nodes: Table, scratch: Scratch, batch: Batch, centre: int, noise: int
) -> None:
    """List a centre's targets: itself and its negatives, then the nodes on its path."""
    plan, word, count = uint64(centre & _PLANS - 1), batch.words[uint64(centre)], 0
    targets, signs = scratch.targets[plan], scratch.signs[plan]
    if rule.layout.set_size:
        targets[0], signs[0] = address(outputs, word), 1
        prefetch_row(width, targets[0])
        for negative in batch.negatives[uint64(noise)]:
            count += 1
            targets[uint64(count)], signs[uint64(count)] = address(outputs, negative), -np.int32(negative != word)
            prefetch_row(width, targets[uint64(count)])
        count += 1
    if len(rule.tree.offsets):
        for at in range(rule.tree.offsets[word], rule.tree.offsets[word + 1]):
            targets[uint64(count)] = address(nodes, rule.tree.nodes[uint64(at)])
            signs[uint64(count)] = 1 - 2 * np.int32(rule.tree.codes[uint64(at)])
            prefetch_row(width, targets[uint64(count)])
            count += 1
    scratch.target_counts[plan] = count


@inlined
def _step(width: Any, rule: Rule, inputs: Table, scratch: Scratch, batch: Batch, centre: int) -> float:
    plan = uint64(centre & _PLANS - 1)
    targets, signs, target_count = scratch.targets[plan], scratch.signs[plan], scratch.target_counts[plan]
    contexts, hidden, errors, factor = scratch.contexts, scratch.hidden, scratch.errors, scratch.factor
    stride = errors.shape[1]
    context_count = _gather_context(rule, inputs, scratch, batch, centre)
    if not context_count or not target_count:
        return 0.0
    share = np.float32(1) / np.float32(context_count)

    if rule.skip_gram:
        input_count = context_count
        for context in range(context_count):
            copy_row(width, hidden[context], contexts[context])
    else:
        input_count = 1
        factor[0] = share if rule.cbow_mean else 1
        weighted_sum(width, hidden[0], contexts, context_count, factor, 0)

    biased = 1 + rule.layout.set_size if rule.has_biases else 0
    for target in range(biased):
        bias = _float_pointer(targets[target] + 4 * rule.size)
        scratch.offsets[target] = bias[0] - bias[1]
    factor[0] = batch.alpha
    score(width, hidden, input_count, targets, target_count, signs, scratch.offsets, factor, errors, stride)

    if rule.skip_gram:
        add_products(width, contexts, context_count, scratch.locks, targets, target_count, errors, stride, 1)
        add_products(width, targets, target_count, None, hidden, context_count, errors, 1, stride)
    else:
        weighted_sum(width, hidden[1], targets, target_count, errors, 1)
        if not rule.cbow_mean:
            for context in range(context_count):
                scratch.locks[context] *= share
        spread(width, contexts, context_count, scratch.locks, hidden[1])
        spread(width, targets, target_count, errors, hidden[0])
    for target in range(biased):
        bias = _float_pointer(targets[target] + 4 * rule.size)
        for row in range(input_count):
            bias[0] += errors[row, target]
    return _loss(errors, input_count, target_count, batch.alpha) if rule.compute_loss else 0.0


@inlined
def _gather_context(rule: Rule, inputs: Table, scratch: Scratch, batch: Batch, centre: int) -> int:
    start = batch.starts[uint64(centre)]
    count = batch.stops[uint64(centre)] - start - 1
    for place in range(count):
        word = batch.words[uint64(start + place + (start + place >= centre))]
        scratch.contexts[place] = address(inputs, word)
        scratch.locks[place] = rule.locks[uint64(min(word, len(rule.locks) - 1))]
    return count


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
