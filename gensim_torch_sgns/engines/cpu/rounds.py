"""A thread's rounds: check out the busy rows, train, merge them back."""

from typing import Any

import numpy as np
from numba import uint64

from ...jit import compiled
from ..contract import Batch
from .kernel import train_centres
from .state import Rule, Scratch
from .tables import Tables, announce, check_out, count_hits, merge, release


@compiled
def train_in_rounds(
    width: Any,
    rule: Rule,
    tables: Tables,
    scratch: Scratch,
    batch: Batch,
    centres: int,
    least_uses: int,
    stop: np.ndarray,
) -> float:
    """Race the other threads through a batch. Only rows that are rarely hit are written in place."""
    loss = 0.0
    for first in range(0, len(batch.words), centres):
        last = min(first + centres, len(batch.words))
        begin_round(rule, tables, batch, first, last, least_uses)
        loss += train_centres(width, rule, tables, scratch, batch, first, last, stop)
        announce_round(tables, 0, 1)
        merge_round(tables, 0, 1)
    return loss


@compiled
def begin_round(rule: Rule, tables: Tables, batch: Batch, first: int, last: int, least_uses: int) -> None:
    """Check out the rows that these centres come back to at least `least_uses` times."""
    inputs, outputs, nodes = tables
    for table in tables:
        release(table)
    stride, reuse, set_size = rule.layout.stride, rule.layout.reuse, rule.layout.set_size
    pairs = targets = 0
    for centre in range(first, last):
        word = batch.words[uint64(centre)]
        pairs += batch.stops[uint64(centre)] - batch.starts[uint64(centre)] - 1
        count_hits(inputs, word, 1)
        if set_size:
            count_hits(outputs, word, 1)
            targets += 1 + set_size
        if len(rule.tree.offsets):
            for at in range(rule.tree.offsets[word], rule.tree.offsets[word + 1]):
                count_hits(nodes, rule.tree.nodes[uint64(at)], 1)
                targets += 1
    for noise in range(first // reuse, min(-(-last // (stride * reuse)) * stride, len(batch.negatives))):
        for negative in batch.negatives[noise]:
            count_hits(outputs, negative, reuse)

    contexts = pairs / max(last - first, 1)
    per_target = batch.alpha * (contexts if rule.skip_gram else 1)
    per_input = per_target * targets / max(last - first, 1)
    least = (least_uses, 1 + (least_uses - 1) * reuse, least_uses)
    for index in range(3):
        check_out(tables[index], least[index], per_target if index else per_input)


@compiled
def announce_round(tables: Tables, part: int, parts: int) -> None:
    for table in tables:
        announce(table, part, parts)


@compiled
def merge_round(tables: Tables, part: int, parts: int) -> None:
    for table in tables:
        merge(table, part, parts)
