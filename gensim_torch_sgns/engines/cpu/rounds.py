"""A thread's round: count the hits on each row, check out the busy ones, train, merge them back."""

from typing import Any

from numba import uint64

from ...jit import compiled, inlined
from ..contract import Batch, Extras, input_count
from .kernel import train_centres
from .state import Rule, Scratch
from .tables import Table, Tables, announce, check_out, count_hits, merge, release


@compiled
def train_in_rounds(
    variant: Any, rule: Rule, tables: Tables, scratch: Scratch, batch: Batch, centres: int, least_uses: int
) -> float:
    """Race the other threads through a batch. Only rows that are rarely hit are written in place."""
    loss = 0.0
    rounds = -(-len(batch.words) // centres)
    run = rule.layout.stride * rule.layout.reuse
    even = -(-len(batch.words) // max(rounds * run, 1)) * run
    for first in range(0, len(batch.words), max(even, 1)):
        last = min(first + even, len(batch.words))
        check_out_round(rule, tables, count_round(rule, tables, batch, first, last), least_uses)
        loss += train_centres(variant, rule, tables, scratch, batch, first, last)
        announce_round(tables, 0, 1)
        merge_round(tables, 0, 1)
    return loss


@compiled
def count_round(rule: Rule, tables: Tables, batch: Batch, first: int, last: int) -> tuple[float, float]:
    """Count each row's hits. Returns what a hit on an input and on a target weighs: its pairs times alpha."""
    inputs, outputs, nodes = tables
    for table in tables:
        release(table)
    stride, reuse, set_size = rule.layout.stride, rule.layout.reuse, rule.layout.set_size
    pairs, targets, hits_per_draw = 0, 0, round(reuse * rule.negative_weight)
    for centre in range(first, last):
        word = batch.words[uint64(centre)]
        pairs += input_count(batch, centre)
        count_hits(inputs, word, 1)
        if set_size:
            count_hits(outputs, word, 1)
            targets += 1 + round(set_size * rule.negative_weight)
    if len(rule.tree.offsets):
        for word in inputs.touched[: inputs.fill[0]]:
            hits = -inputs.slots[word]
            for at in range(rule.tree.offsets[word], rule.tree.offsets[word + 1]):
                count_hits(nodes, rule.tree.nodes[uint64(at)], hits)
                targets += hits
    _count_extras(rule, inputs, batch.extras, first, min(last, len(batch.extras.starts)))
    for noise in range(first // reuse, min(-(-last // (stride * reuse)) * stride, len(batch.negatives))):
        for negative in batch.negatives[noise]:
            count_hits(outputs, negative, hits_per_draw)
    centres = max(last - first, 1)
    per_target = batch.alpha * (pairs / centres if rule.skip_gram else 1)
    return per_target * targets / centres, per_target


@inlined
def _count_extras(rule: Rule, inputs: Table, extras: Extras, first: int, last: int) -> None:
    if not rule.window:  # then the centres' own input rows were counted only for their paths
        release(inputs)
    since = first
    for centre in range(first, last):
        if centre + 1 == last or _span(extras, centre + 1) != _span(extras, centre):
            for row in extras.rows[extras.starts[centre] : extras.stops[centre]]:
                count_hits(inputs, row, centre + 1 - since)
            since = centre + 1


@inlined
def _span(extras: Extras, centre: int) -> tuple[int, int]:
    return extras.starts[uint64(centre)], extras.stops[uint64(centre)]


@compiled
def check_out_round(rule: Rule, tables: Tables, hit_weights: tuple[float, float], least_uses: int) -> None:
    """A negative's hits come in bursts, which count as one use."""
    hits_per_use = (1, rule.layout.reuse, 1)
    for index in range(3):
        check_out(tables[index], least_uses, hits_per_use[index], hit_weights[min(index, 1)])


@compiled
def announce_round(tables: Tables, part: int, parts: int) -> None:
    for table in tables:
        announce(table, part, parts)


@compiled
def merge_round(tables: Tables, part: int, parts: int) -> None:
    for table in tables:
        merge(table, part, parts)
