"""The update rule. A step gathers its inputs, scores them against their targets, and updates both."""

import math
from typing import Any

import numpy as np
from numba import uint64

from ...jit import chosen_by_type, inlined
from ..contract import Batch
from ..overshoot import headroom, overlap, safe_rate
from .inputs import address_of, floats_at, gather, hand_back, inputs_of, set_centre_aside
from .rows import add_products, dot_products, errors_of, spread, weighted_sum
from .state import CONTEXT_BLOCK, GROUP, Rule, Scratch

# Shorter steps cost only time, so where runs of one word fill the window, skip-gram's stop well short of
# their headroom. With half of this, hierarchical softmax on plays falls points under gensim.
REPEAT_MARGIN = 40


def _skip_gram_group(
    variant: Any, rule: Rule, scratch: Scratch, batch: Batch, first: int, count: int, origin: int
) -> float:
    hidden, errors, stride = scratch.hidden, scratch.errors, scratch.errors.shape[1]
    loss, spare_load, scratch.rates[0] = 0.0, headroom(batch.alpha) - np.float32(1), batch.alpha
    for centre in range(first, first + count):
        targets, target_count = _targets_of(scratch, centre)
        start, stop = set_centre_aside(variant, scratch, batch, centre, origin)
        most = _contexts_in_a_step(spare_load, stop - start, batch.repeats[uint64(centre)], target_count)
        while start < stop and not rule.stop[0]:
            block = min(stop - start, most)
            contexts, locks = address_of(scratch.inputs, start), address_of(scratch.locks, start)
            dot_products(variant, contexts, block, targets, target_count, scratch.dots, stride, hidden)
            _errors(variant, rule, scratch, centre, 0, block)
            looks_ahead = block > 1 and _takes_targets_first(rule.lookahead, centre)
            for is_targets_turn in (looks_ahead, not looks_ahead):
                if is_targets_turn:
                    add_products(variant, targets, target_count, None, hidden, block, errors, 1, stride)
                else:
                    add_products(variant, contexts, block, locks, targets, target_count, errors, stride, 1)
            if looks_ahead:
                _take_back_echoes(variant, scratch, start, block, target_count)
            loss += _settle(rule, scratch, centre, 0, block)
            start += block
        set_centre_aside(variant, scratch, batch, centre, origin)
    return loss


@inlined
def _contexts_in_a_step(spare_load: Any, contexts: int, repeats: Any, targets: int) -> Any:
    """A context that repeats brings all its pairs again."""
    further_load = overlap(
        repeats * np.float32(targets) * (np.float32(1) + np.float32(REPEAT_MARGIN) * repeats)
    )
    if np.float32(contexts - 1) * further_load <= spare_load:  # as on text: no loop waits for the division
        return CONTEXT_BLOCK
    return min(1 + np.int64(spare_load / further_load), CONTEXT_BLOCK)


@inlined
def _takes_targets_first(lookahead: float, centre: int) -> Any:
    """One pair at a time, a context sees what half of the others did to the targets. Here it sees what
    all of them did, at every other centre."""
    return np.int64(lookahead / 2 * (centre + 1)) > np.int64(lookahead / 2 * centre)


@inlined
def _take_back_echoes(variant: Any, scratch: Scratch, start: int, block: int, targets: int) -> None:
    """The updated targets also held each context's own change to them, which would inflate it."""
    for row in range(block):
        echo = np.float32(0)
        for target in range(targets):
            echo += scratch.errors[uint64(row), target] * scratch.errors[uint64(row), target]
        scratch.numbers[1] = -echo * scratch.locks[uint64(start + row)]
        spread(
            variant,
            address_of(scratch.inputs, start + row),
            1,
            None,
            address_of(scratch.numbers, 1),
            scratch.hidden[row],
        )


def _cbow_group(
    variant: Any, rule: Rule, scratch: Scratch, batch: Batch, first: int, count: int, origin: int
) -> float:
    """As in gensim, each context row takes a mean's whole error, or its share of a sum's."""
    hidden, errors, numbers = scratch.hidden, scratch.errors, scratch.numbers
    bearable = headroom(batch.alpha)
    for row in range(count):
        start, contexts, own = inputs_of(variant, scratch, batch, first + row, origin)
        numbers[uint64(1 + row)] = np.float32(1) / np.float32(max(contexts, 1))
        _, target_count = _targets_of(scratch, first + row)
        load = _window_load(count, contexts, batch.repeats[uint64(first + row)], target_count)
        scratch.rates[uint64(row)] = batch.alpha
        if load > bearable:  # seldom on text, so the division is saved
            scratch.rates[uint64(row)] = safe_rate(batch.alpha, load)
        scale = address_of(numbers, 1 + row if rule.cbow_mean else 0)
        gather(variant, rule, hidden[row], address_of(scratch.inputs, start), contexts, own, scale)
    for row in range(count):
        targets, target_count = _targets_of(scratch, first + row)
        dot_products(
            variant,
            address_of(hidden, row),
            1,
            targets,
            target_count,
            scratch.dots[row],
            errors.shape[1],
            None,
        )
    for row in range(count):
        _errors(variant, rule, scratch, first + row, row, 1)
    for row in range(count):
        targets, target_count = _targets_of(scratch, first + row)
        scale = address_of(numbers, 0 if rule.cbow_mean else 1 + row)
        weighted_sum(variant, hidden[uint64(GROUP + row)], targets, target_count, None, errors[row], scale)
    loss = 0.0
    for row in range(count):
        targets, target_count = _targets_of(scratch, first + row)
        start, contexts, own = inputs_of(variant, scratch, batch, first + row, origin)
        error = hidden[uint64(GROUP + row)]
        hand_back(
            variant,
            rule,
            address_of(scratch.inputs, start),
            contexts,
            own,
            address_of(scratch.locks, start),
            error,
        )
        if not rule.is_frozen:
            spread(variant, targets, target_count, None, errors[row], hidden[row])
            loss += _settle(rule, scratch, first + row, row, 1)
    return loss


# Trains a few centres. The scratch's inputs start at `origin`. Only the variant's function is compiled.
train_group = chosen_by_type(lambda variant, *_: _skip_gram_group if variant.skip_gram else _cbow_group)


@inlined
def _window_load(windows: int, contexts: int, repeats: Any, targets: int) -> Any:
    """On a CBOW context's row, which takes the error of each of the step's windows each time it is there."""
    times = np.float32(windows) * (np.float32(1) + np.float32(max(contexts - 1, 0)) * repeats)
    return np.float32(1) + (times - np.float32(1)) * np.float32(targets) * overlap(repeats)


@inlined
def plan_of(scratch: Scratch, centre: int) -> Any:
    return uint64(centre & len(scratch.targets) - 1)


@inlined
def _targets_of(scratch: Scratch, centre: int) -> tuple[np.ndarray, int]:
    return scratch.targets[plan_of(scratch, centre)], scratch.target_counts[plan_of(scratch, centre)]


@inlined
def _errors(variant: Any, rule: Rule, scratch: Scratch, centre: int, first_row: int, rows: int) -> None:
    targets, count = _targets_of(scratch, centre)
    if rule.has_biases:
        for target in range(min(1 + rule.layout.set_size, count)):
            bias = floats_at(targets[target] + 4 * rule.size)
            scratch.offsets[target] = bias[0] - bias[1]
    dots, signs = scratch.dots[uint64(first_row)], scratch.signs[plan_of(scratch, centre)]
    errors, stride = scratch.errors[uint64(first_row)], scratch.errors.shape[1]
    errors_of(
        variant,
        dots,
        rows,
        count,
        signs,
        scratch.offsets,
        address_of(scratch.rates, first_row),
        errors,
        stride,
    )


@inlined
def _settle(rule: Rule, scratch: Scratch, centre: int, first_row: int, rows: int) -> float:
    """Update the biases and take the loss, where they are wanted."""
    targets, count = _targets_of(scratch, centre)
    if rule.has_biases:
        for target in range(min(1 + rule.layout.set_size, count)):
            bias = floats_at(targets[target] + 4 * rule.size)
            for row in range(first_row, first_row + rows):
                bias[0] += scratch.errors[uint64(row), target]
    if not rule.compute_loss:
        return 0.0
    # A label's probability is 1 - |error| / (rate * weight). Multiplying them saves nearly every logarithm.
    loss, product, signs = 0.0, 1.0, scratch.signs[plan_of(scratch, centre)]
    per_rate = 1 / np.float64(scratch.rates[uint64(first_row)])
    for target in range(count):
        weight, likelihood = np.abs(np.float64(signs[target])), 1.0
        scale = per_rate / weight if 0 < weight < 1 else per_rate
        for row in range(first_row, first_row + rows):
            likelihood *= 1 - scale * abs(scratch.errors[uint64(row), target])
        if weight == 1 and product > 1e-200:
            product *= likelihood
        else:
            loss -= weight * math.log(likelihood)
    return loss - math.log(product)
