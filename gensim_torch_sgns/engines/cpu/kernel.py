"""The walk through a batch: find each centre's rows, ask memory for them early, and take the steps."""

from typing import Any

import numpy as np
from numba import uint64

from ...jit import compiled, inlined
from ..contract import Batch, input_count
from .inputs import list_inputs, look_up_leg
from .rows import prefetch_row
from .state import GROUP, LEG, Rule, Scratch
from .steps import plan_of, train_group
from .tables import Table, Tables, address

_CACHED_LEVELS = 7  # the top of the tree is used so often that it needs no prefetching


@compiled
def train_centres(
    variant: Any, rule: Rule, tables: Tables, scratch: Scratch, batch: Batch, first: int, last: int
) -> float:
    """Train on `batch.words[first:last]`, where `first` starts a run of shared negatives."""
    inputs, outputs, nodes = tables
    stride, run = rule.layout.stride, rule.layout.stride * rule.layout.reuse
    first_set, place, origin, loss = first // run * stride, 0, 0, 0.0
    for group in range(first - GROUP, last, rule.group):
        for coming in range(group + GROUP, min(group + GROUP + rule.group, last)):
            _plan(variant, rule, outputs, nodes, scratch, batch, coming, first_set, place < stride)
            _prefetch_negatives(variant, rule, outputs, batch, first_set + stride, place)
            place += 1
            if place == run:
                first_set, place = first_set + stride, 0
        if group < first:
            continue
        if (group - first) % LEG == 0:
            origin = look_up_leg(rule, inputs, scratch, batch, group)
        count = min(rule.group, last - group)
        list_inputs(variant, rule, inputs, scratch, batch, group, count, origin)
        loss += train_group(variant, rule, scratch, batch, group, count, origin)
        if rule.stop[0]:
            break
    return loss


@inlined
def _plan(
    variant: Any,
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
    plan, word, count = plan_of(scratch, centre), batch.words[uint64(centre)], 0
    targets, signs = scratch.targets[plan], scratch.signs[plan]
    if rule.layout.set_size:
        negatives = batch.negatives[uint64(first_set) + plan]
        count = 1 + len(negatives)
        if is_new_set:
            for at in range(len(negatives)):
                targets[at + 1] = address(outputs, negatives[at])
        targets[0], signs[0] = address(outputs, word), 1
        prefetch_row(variant, targets[0])
        for at in range(len(negatives)):
            signs[at + 1] = np.float32(-rule.negative_weight) * (negatives[at] != word)
    if len(rule.tree.offsets):
        root = rule.tree.offsets[uint64(word)]
        for at in range(root, rule.tree.offsets[uint64(word + 1)]):
            targets[uint64(count)] = address(nodes, rule.tree.nodes[uint64(at)])
            signs[uint64(count)] = 1 - 2 * np.int32(rule.tree.codes[uint64(at)])
            if at - root >= _CACHED_LEVELS:
                prefetch_row(variant, targets[uint64(count)])
            count += 1
    scratch.target_counts[plan] = count * (input_count(batch, centre) > 0)


@inlined
def _prefetch_negatives(
    variant: Any, rule: Rule, outputs: Table, batch: Batch, first_set: int, place: int
) -> None:
    """The next run's, a few at each centre: in one burst they would stall the processor."""
    column, noise = uint64(place) // uint64(rule.layout.stride), first_set + (place & rule.layout.stride - 1)
    if noise < len(batch.negatives):
        while column < rule.layout.set_size:
            prefetch_row(variant, address(outputs, batch.negatives[uint64(noise), column]))
            column += uint64(rule.layout.reuse)
