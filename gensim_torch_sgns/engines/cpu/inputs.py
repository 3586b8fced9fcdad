"""Which input rows predict a centre: its window's, and in Doc2Vec its extras'. They are listed by address."""

from typing import Any

import numpy as np
from numba import types, uint64
from numba.extending import intrinsic

from ...jit import chosen_by_type, inlined
from ..contract import Batch
from .rows import prefetch_row, spread, weighted_sum
from .state import FRESH, GROUP, Rule, Scratch
from .tables import Table, address


@inlined
def look_up_leg(rule: Rule, inputs: Table, scratch: Scratch, batch: Batch, centre: int) -> int:
    """Returns the position in the batch that the leg's lists start at."""
    origin = max(centre - rule.window, 0)
    for place in range(min(scratch.joined[0, 0], len(batch.words) - origin) if rule.window else 0):
        _list(rule, inputs, scratch, place, batch.words[uint64(origin + place)])
    return origin


@inlined
def _list(rule: Rule, inputs: Table, scratch: Scratch, place: int, row: int) -> None:
    scratch.inputs[uint64(place)] = address(inputs, row)
    scratch.locks[uint64(place)] = rule.locks[uint64(min(row, len(rule.locks) - 1))]


def _ask_for_windows(
    variant: Any,
    rule: Rule,
    inputs: Table,
    scratch: Scratch,
    batch: Batch,
    first: int,
    count: int,
    origin: int,
) -> None:
    for entering in range(rule.group):
        prefetch_row(
            variant, scratch.inputs[uint64(first + entering + min(rule.window, 16) + GROUP - origin)]
        )


_ask_ahead = inlined(_ask_for_windows)


def _join_extras(
    variant: Any,
    rule: Rule,
    inputs: Table,
    scratch: Scratch,
    batch: Batch,
    first: int,
    count: int,
    origin: int,
) -> None:
    """Each centre gets a list of its own, after the leg's."""
    rows, starts, stops = batch.extras
    if rule.window:
        _ask_ahead(variant, rule, inputs, scratch, batch, first, count, origin)
    for centre in range(first, first + count):
        coming = stops[uint64(min(centre + GROUP, len(stops) - 1))]
        if coming != stops[uint64(centre)]:
            prefetch_row(variant, address(inputs, rows[uint64(coming - 1)]))
        joined, start = scratch.joined[uint64(centre & GROUP - 1)], batch.starts[uint64(centre)]
        place = joined[0]
        for other in range(start, batch.stops[uint64(centre)] - 1):
            at = uint64(other + (other >= centre) - origin)
            scratch.inputs[uint64(place)], scratch.locks[uint64(place)] = (
                scratch.inputs[at],
                scratch.locks[at],
            )
            place += 1
        for row in rows[starts[uint64(centre)] : stops[uint64(centre)]]:
            if row < len(inputs.shared):
                _list(rule, inputs, scratch, place, row)
            else:
                scratch.inputs[uint64(place)], scratch.locks[uint64(place)] = scratch.hidden[FRESH], 1
            place += 1
        joined[1] = place - joined[0]


def _window(variant: Any, scratch: Scratch, batch: Batch, centre: int, origin: int) -> tuple[int, int, int]:
    start = batch.starts[uint64(centre)]
    return start - origin, batch.stops[uint64(centre)] - start - 1, centre - start


def _joined(variant: Any, scratch: Scratch, batch: Batch, centre: int, origin: int) -> tuple[int, int, int]:
    joined = scratch.joined[uint64(centre & GROUP - 1)]
    return joined[0], joined[1], joined[1]


def _swap_centre(variant: Any, scratch: Scratch, batch: Batch, centre: int, origin: int) -> tuple[int, int]:
    start, stop = batch.starts[uint64(centre)] - origin, batch.stops[uint64(centre)] - origin
    one, other = uint64(start), uint64(centre - origin)
    scratch.inputs[one], scratch.inputs[other] = scratch.inputs[other], scratch.inputs[one]
    scratch.locks[one], scratch.locks[other] = scratch.locks[other], scratch.locks[one]
    return start + 1, stop


def _joined_span(variant: Any, scratch: Scratch, batch: Batch, centre: int, origin: int) -> tuple[int, int]:
    joined = scratch.joined[uint64(centre & GROUP - 1)]
    return joined[0], joined[0] + joined[1]


# Gets the lists ready for a step's centres.
list_inputs = chosen_by_type(lambda variant, *_: _join_extras if variant.has_extras else _ask_for_windows)
# Where a centre's list starts, its number of inputs, and the place in it to skip, which is the centre's own.
inputs_of = chosen_by_type(lambda variant, *_: _joined if variant.has_extras else _window)
# The list's start and stop, with the centre swapped out of it. A second call swaps back.
set_centre_aside = chosen_by_type(lambda variant, *_: _joined_span if variant.has_extras else _swap_centre)


def _add_up(variant: Any, rule: Rule, hidden: int, rows: int, count: int, gap: int, scale: int) -> None:
    weighted_sum(variant, hidden, rows, count, gap, None, scale)


def _concatenate(variant: Any, rule: Rule, hidden: int, rows: int, count: int, gap: int, scale: int) -> None:
    size = rule.size // count
    for place in range(count):
        part, row = floats_at(hidden + 4 * size * place), floats_at(_addresses_at(rows)[place])
        for column in range(size):
            part[column] = row[column]


def _give_all(variant: Any, rule: Rule, rows: int, count: int, gap: int, locks: int, change: int) -> None:
    spread(variant, rows, count, gap, locks, change)


def _give_parts(variant: Any, rule: Rule, rows: int, count: int, gap: int, locks: int, change: int) -> None:
    size = rule.size // count
    for place in range(count):
        part, row = floats_at(change + 4 * size * place), floats_at(_addresses_at(rows)[place])
        lock = floats_at(locks)[place]
        for column in range(size if lock else 0):
            row[column] += lock * part[column]


# From a list of inputs to a hidden vector, and from its change back to them.
gather = chosen_by_type(lambda variant, *_: _concatenate if variant.concatenates else _add_up)
hand_back = chosen_by_type(lambda variant, *_: _give_parts if variant.concatenates else _give_all)


@inlined
def address_of(array: np.ndarray, index: int) -> Any:
    return np.int64(array.ctypes.data) + array.itemsize * index


def _pointer_to(item: Any) -> Any:
    pointer = types.CPointer(item)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(pointer))

    return intrinsic(lambda typing, address: (pointer(types.int64), generate))


floats_at, _addresses_at = _pointer_to(types.float32), _pointer_to(types.int64)
