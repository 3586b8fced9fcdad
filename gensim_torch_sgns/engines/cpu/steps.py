"""The update rule. A step gathers its inputs, scores them against their targets, and updates both."""

import math
from typing import Any

import numpy as np
from numba import types, uint64
from numba.extending import intrinsic

from ...jit import chosen_by_type, inlined
from ..contract import Batch
from .rows import add_products, dot_products, errors_of, spread, weighted_sum
from .state import CONTEXT_BLOCK, GROUP, Rule, Scratch


def _skip_gram_group(
    variant: Any, rule: Rule, scratch: Scratch, batch: Batch, first: int, count: int, origin: int
) -> float:
    hidden, errors, stride = scratch.hidden, scratch.errors, scratch.errors.shape[1]
    loss = 0.0
    for centre in range(first, first + count):
        targets, target_count = _targets_of(scratch, centre)
        start, stop = _set_centre_aside(scratch, batch, centre, origin)
        while start < stop and not rule.stop[0]:
            block = min(stop - start, CONTEXT_BLOCK)
            contexts, locks = _at(scratch.inputs, start), _at(scratch.locks, start)
            dot_products(variant, contexts, block, targets, target_count, scratch.dots, stride, hidden)
            _errors(variant, rule, scratch, centre, 0, block)
            add_products(variant, contexts, block, locks, targets, target_count, errors, stride, 1)
            add_products(variant, targets, target_count, None, hidden, block, errors, 1, stride)
            loss += _settle(rule, scratch, centre, 0, block)
            start += block
        _set_centre_aside(scratch, batch, centre, origin)
    return loss


def _cbow_group(
    variant: Any, rule: Rule, scratch: Scratch, batch: Batch, first: int, count: int, origin: int
) -> float:
    """As in gensim, each context row takes a mean's whole error, or its share of a sum's."""
    hidden, errors, numbers = scratch.hidden, scratch.errors, scratch.numbers
    for row in range(count):
        start, contexts, own = _window(batch, first + row, origin)
        numbers[uint64(2 + row)] = np.float32(1) / np.float32(max(contexts, 1))
        scale = _at(numbers, 2 + row if rule.cbow_mean else 1)
        weighted_sum(variant, hidden[row], _at(scratch.inputs, start), contexts, own, None, scale)
    for row in range(count):
        targets, target_count = _targets_of(scratch, first + row)
        dot_products(
            variant, _at(hidden, row), 1, targets, target_count, scratch.dots[row], errors.shape[1], None
        )
    for row in range(count):
        _errors(variant, rule, scratch, first + row, row, 1)
    for row in range(count):
        targets, target_count = _targets_of(scratch, first + row)
        scale = _at(numbers, 1 if rule.cbow_mean else 2 + row)
        weighted_sum(variant, hidden[uint64(GROUP + row)], targets, target_count, None, errors[row], scale)
    loss = 0.0
    for row in range(count):
        targets, target_count = _targets_of(scratch, first + row)
        start, contexts, own = _window(batch, first + row, origin)
        error = hidden[uint64(GROUP + row)]
        spread(variant, _at(scratch.inputs, start), contexts, own, _at(scratch.locks, start), error)
        spread(variant, targets, target_count, None, errors[row], hidden[row])
        loss += _settle(rule, scratch, first + row, row, 1)
    return loss


# Trains a few centres. The scratch's inputs start at `origin`. Only the variant's function is compiled.
train_group = chosen_by_type(lambda variant, *_: _skip_gram_group if variant.skip_gram else _cbow_group)


@inlined
def _window(batch: Batch, centre: int, origin: int) -> tuple[int, int, int]:
    """Where it starts, its number of context words, and the centre's place in it."""
    start = batch.starts[uint64(centre)]
    return start - origin, batch.stops[uint64(centre)] - start - 1, centre - start


@inlined
def plan_of(scratch: Scratch, centre: int) -> Any:
    return uint64(centre & len(scratch.targets) - 1)


@inlined
def _targets_of(scratch: Scratch, centre: int) -> tuple[np.ndarray, int]:
    return scratch.targets[plan_of(scratch, centre)], scratch.target_counts[plan_of(scratch, centre)]


@inlined
def _set_centre_aside(scratch: Scratch, batch: Batch, centre: int, origin: int) -> tuple[int, int]:
    """Swap the centre with its window's first word, so the rest is its context. A second call swaps back."""
    start, stop = batch.starts[uint64(centre)] - origin, batch.stops[uint64(centre)] - origin
    one, other = uint64(start), uint64(centre - origin)
    scratch.inputs[one], scratch.inputs[other] = scratch.inputs[other], scratch.inputs[one]
    scratch.locks[one], scratch.locks[other] = scratch.locks[other], scratch.locks[one]
    return start + 1, stop


@inlined
def _errors(variant: Any, rule: Rule, scratch: Scratch, centre: int, first_row: int, rows: int) -> None:
    targets, count = _targets_of(scratch, centre)
    if rule.has_biases:
        for target in range(min(1 + rule.layout.set_size, count)):
            bias = _float_pointer(targets[target] + 4 * rule.size)
            scratch.offsets[target] = bias[0] - bias[1]
    dots, signs = scratch.dots[uint64(first_row)], scratch.signs[plan_of(scratch, centre)]
    errors, stride = scratch.errors[uint64(first_row)], scratch.errors.shape[1]
    errors_of(variant, dots, rows, count, signs, scratch.offsets, scratch.numbers, errors, stride)


@inlined
def _settle(rule: Rule, scratch: Scratch, centre: int, first_row: int, rows: int) -> float:
    """Update the biases and take the loss, where they are wanted."""
    targets, count = _targets_of(scratch, centre)
    if rule.has_biases:
        for target in range(min(1 + rule.layout.set_size, count)):
            bias = _float_pointer(targets[target] + 4 * rule.size)
            for row in range(first_row, first_row + rows):
                bias[0] += scratch.errors[uint64(row), target]
    if not rule.compute_loss:
        return 0.0
    # A label's probability is 1 - |error| / alpha. Multiplying them saves nearly every logarithm.
    loss, likelihood, scale = 0.0, 1.0, 1 / np.float64(scratch.numbers[0])
    for row in range(first_row, first_row + rows):
        for target in range(count):
            likelihood *= 1 - scale * abs(scratch.errors[uint64(row), target])
            if likelihood < 1e-300:
                loss, likelihood = loss - math.log(likelihood), 1.0
    return loss - math.log(likelihood)


@inlined
def _at(array: np.ndarray, index: int) -> Any:
    return np.int64(array.ctypes.data) + array.itemsize * index


@intrinsic
def _float_pointer(typing: Any, address: Any) -> Any:
    pointer = types.CPointer(types.float32)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(pointer))

    return pointer(types.int64), generate
