"""A thread's view of a matrix: shared rows, and private copies of those that it hits often.

Threads that write to the same rows spend their time passing cache lines between cores. So for
a round of some thousand words a thread checks out its busy rows, and then merges their changes.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ...jit import inlined, summing
from ..overshoot import KAPPA, merge_scale, saturation

LINE = 16  # floats in a cache line
# The steepest curvature over the typical. At 12 a small vocabulary can oscillate.
_STIFFEST = 30
BUSY_USES = 10  # in a round. Such a row is worth a private copy, and can settle a shared error by itself


class Table(NamedTuple):
    shared: np.ndarray  # (rows, columns)
    traffic: np.ndarray  # (rows, 2) totals over all merges of a row: pressure, saturation
    slots: np.ndarray  # (rows,) 0 if shared, else the row of `private`; minus the hits while counting
    touched: np.ndarray  # the rows counted so far; after check-out, the private ones by slot
    fill: np.ndarray  # (1,) the used length of `touched`
    private: np.ndarray  # (slots, padded columns)
    originals: np.ndarray  # the private rows as they were checked out
    notes: np.ndarray  # (slots, 4) this round's pressure, the traffic at check-out, the cap on `_covered`
    shifts: np.ndarray  # (slots,) bytes from the shared row to the private one: a branch would be a coin toss


Tables = tuple[Table, Table, Table]  # inputs, outputs, nodes


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """Rows padded to whole cache lines, so that no vector straddles two."""
    stride = -(-columns // LINE) * LINE
    floats = np.zeros(rows * stride + LINE, np.float32)
    start = -floats.ctypes.data // 4 % LINE
    return floats[start : start + rows * stride].reshape(rows, stride)


def padded(matrix: np.ndarray, columns: int) -> np.ndarray:
    copy = aligned_zeros(len(matrix), columns)
    copy[:, : matrix.shape[1]] = matrix
    return copy


def new_table(shared: np.ndarray, traffic: np.ndarray, capacity: int) -> Table:
    """A thread that trains alone has no traffic and needs no slots, so its table costs nothing per row."""
    slots, touched = np.zeros(len(traffic), np.int32), np.empty(len(traffic) + 1, np.int32)
    return Table(shared, traffic, slots, touched, np.zeros(1, np.int64), *_private_rows(shared, capacity))


def with_capacity(table: Table, rows: int) -> Table:
    if rows < len(table.private):
        return table
    return Table(*table[:5], *_private_rows(table.shared, 2 * rows))


def _private_rows(shared: np.ndarray, capacity: int) -> tuple[np.ndarray, ...]:
    slots, columns = min(capacity, len(shared)) + 1, shared.shape[1]
    rows = aligned_zeros(2 * slots, columns)
    return rows[:slots], rows[slots:], np.empty((slots, 4)), np.zeros(slots, np.int64)


@inlined
def address(table: Table, row: int) -> int:
    slot = table.slots[uint64(row)] if len(table.slots) else 0
    return np.int64(table.shared.ctypes.data) + row * table.shared.strides[0] + table.shifts[uint64(slot)]


@inlined
def count_hits(table: Table, row: int, hits: int) -> None:
    before = table.slots[uint64(row)]
    table.touched[uint64(table.fill[0])] = row
    table.fill[0] += before == 0
    table.slots[uint64(row)] = before - hits


@inlined
def check_out(table: Table, least_uses: int, hits_per_use: int, pressure_per_hit: float) -> None:
    taken = 0
    for place in range(table.fill[0]):
        row = table.touched[place]
        hits = -table.slots[row]
        table.slots[row] = 0
        uses = -(-hits // hits_per_use)
        if uses >= least_uses and taken + 1 < len(table.private):
            table.touched[taken] = row
            taken += 1
            table.slots[row] = taken
            table.notes[taken, 0] = pressure = KAPPA * pressure_per_hit * hits
            table.notes[taken, 3] = saturation(_STIFFEST * pressure) * min(uses / BUSY_USES, 1) ** 2
    table.fill[0] = taken
    for slot in range(1, taken + 1):
        row = table.touched[slot - 1]
        table.notes[slot, 1], table.notes[slot, 2] = table.traffic[row, 0], table.traffic[row, 1]
        shared, private, original = table.shared[row], table.private[slot], table.originals[slot]
        table.shifts[slot] = np.int64(private.ctypes.data) - np.int64(shared.ctypes.data)
        for column in range(len(shared)):
            private[column] = original[column] = shared[column]


@inlined
def announce(table: Table, part: int, parts: int) -> None:
    """Add this round's pressure to the traffic of the private rows that belong to `part`."""
    for slot in range(1, table.fill[0] + 1):
        row = table.touched[slot - 1]
        if _belongs(row, part, parts):
            table.traffic[row, 0] += table.notes[slot, 0]
            table.traffic[row, 1] += saturation(table.notes[slot, 0])


@inlined
def merge(table: Table, part: int, parts: int) -> None:
    """Add the private changes, scaled by all the traffic that their rows have had since check-out."""
    for slot in range(1, table.fill[0] + 1):
        row = table.touched[slot - 1]
        if _belongs(row, part, parts):
            pressure = table.traffic[row, 0] - table.notes[slot, 1]
            scale = np.float32(merge_scale(pressure, table.traffic[row, 1] - table.notes[slot, 2]))
            shared, private, original = table.shared[row], table.private[slot], table.originals[slot]
            covered = min(_covered(shared, private, original), np.float32(table.notes[slot, 3]))
            for column in range(len(shared)):  # subtracting a zero keeps even a locked -0.0
                own, others = original[column] - private[column], original[column] - shared[column]
                shared[column] -= scale * (own - covered * others)


@summing
def _covered(shared: np.ndarray, private: np.ndarray, original: np.ndarray) -> Any:
    """The multiple of the others' change that this thread's change only repeats.

    An error that many rows share, such as a drift of their mean, is put right far sooner than any
    one row's pressure suggests. Each thread then corrects all of it, and their sum would oscillate.
    A rare row is different: its few changes are evidence that must add up, even if they agree.
    """
    overlap = square = np.float32(0)
    for column in range(len(shared)):
        others = shared[column] - original[column]
        overlap += others * (private[column] - original[column])
        square += others * others
    return max(overlap / (square + np.float32(1e-30)), np.float32(0))


@inlined
def release(table: Table) -> None:
    for place in range(table.fill[0]):
        table.slots[table.touched[place]] = 0
    table.fill[0] = 0


@inlined
def _belongs(row: int, part: int, parts: int) -> bool:
    return parts == 1 or row // 8 % parts == part
