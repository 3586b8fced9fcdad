"""The small matrix products of a step, over rows given by their addresses.

These functions run at compile time and emit the code, so their Python loops are unrolled.
"""

from collections.abc import Callable, Sequence

from ..contract import CUTOFF
from .simd import Machine, Value, transposed_sums, vector_code

# Two inputs by six targets is twelve sums, which with their operands fill AVX2's registers.
TARGET_BLOCK = 6
_HALF = 8  # lanes that hold one input's scores
_PREFETCHED_FLOATS = 512  # past these, the processor sees the pattern by itself
_ANY_SIZE_VECTORS = 4  # at a time, in code for any size

Size = int | Value  # a value, in code for any size


@vector_code
def prefetch_row(machine: Machine, floats: Size, row: Value) -> None:
    if isinstance(floats, Value):
        return machine.prefetch(row, 0)
    last = min(floats, _PREFETCHED_FLOATS) - 1
    for at in (*range(0, last, 16), last):
        machine.prefetch(row, at)


@vector_code
def dot_products(
    machine: Machine,
    floats: Size,
    inputs: Value,
    count: Value,
    targets: Value,
    target_count: Value,
    dots: Value,
    stride: Value,
    copies: Value | None,
) -> None:
    """Every input by every target, in blocks that `errors_of` reads. On the way it can copy the inputs.

    Targets are read in whole blocks, so the addresses after the last must be valid too.
    """

    def multiply(first: Value, rows: int, at: Value, place: Value) -> None:
        left = [machine.address_at(inputs, first + r) for r in range(rows)]
        right = [machine.address_at(targets, at + t) for t in range(TARGET_BLOCK)]
        kept = [machine.address_at(copies, first + r) for r in range(rows)] if copies else []
        machine.store(dots, place, _HALF * rows, _dot_products(machine, floats, left, right, kept))

    _in_blocks(machine, count, target_count, stride, multiply)


@vector_code
def errors_of(
    machine: Machine,
    floats: Size,
    dots: Value,
    count: Value,
    target_count: Value,
    signs: Value,
    offsets: Value,
    alpha: Value,
    errors: Value,
    stride: Value,
) -> None:
    """`errors[i, t] = alpha * (label - sigmoid(dots[i, t] + offsets[t]))`.

    A sign is the target's weight: positive for the label 1, negative for the label 0. This is a pass
    of its own because its instructions wait on each other: mixed in, they would hold up the products.
    """

    def squash(first: Value, rows: int, at: Value, place: Value) -> None:
        def per_row(values: Value) -> Value:
            return machine.load(values, at, _HALF, _HALF).pick([*range(_HALF)] * rows)

        lanes = _HALF * rows
        logits = machine.load(dots, place, lanes, lanes) + per_row(offsets)
        error = _error(logits, per_row(signs), machine.load(alpha, 0, 1).pick([0] * lanes))
        for r in range(rows):
            machine.store(
                errors, (first + r) * stride + at, _HALF, error.pick(range(_HALF * r, _HALF * (r + 1)))
            )

    _in_blocks(machine, count, target_count, stride, squash)


@vector_code
def add_products(
    machine: Machine,
    floats: Size,
    rows: Value,
    row_count: Value,
    scales: Value | None,
    sources: Value,
    source_count: Value,
    factors: Value,
    row_stride: Value,
    source_stride: Value,
) -> None:
    """`rows[r] += scales[r] * sum(factors[r, s] * sources[s])`. A row may be listed twice."""

    def update_rows(first: Value, count: int) -> None:
        def update(slices: "_Slices") -> None:
            starts = [(first + r) * row_stride for r in range(count)]
            sums = _weighted_sums(machine, slices, sources, source_count, factors, starts, source_stride)
            for r in range(count):
                _add_to_row(
                    machine, slices, rows, first + r, scales, sums[r * len(slices) : (r + 1) * len(slices)]
                )

        _across_row(machine, floats, (machine.registers - 4) // 2, update)

    _in_pairs(machine, row_count, update_rows)


@vector_code
def weighted_sum(
    machine: Machine,
    floats: Size,
    row: Value,
    sources: Value,
    count: Value,
    gap: Value | None,
    factors: Value | None,
    scale: Value,
) -> None:
    """`row = scale * sum(factors[s] * sources[s])`. The list of sources has one to skip at `gap`."""

    def add_up(slices: "_Slices") -> None:
        def accumulate(s: Value, *sums: Value) -> Sequence[Value]:
            source = machine.address_at(sources, s.past(gap))
            parts = zip((machine.load(source, at, width) for at, width in slices), sums, strict=True)
            factor = factors and machine.broadcast(factors, s)
            return [part.fma(factor, total) if factor else part + total for part, total in parts]

        sums = machine.loop(0, count, 1, accumulate, *[machine.zero()] * len(slices))
        factor = machine.broadcast(scale, 0)
        for (at, width), total in zip(slices, sums, strict=True):
            machine.store(row, at, width, total * factor)

    _across_row(machine, floats, machine.registers - 2, add_up)


@vector_code
def spread(
    machine: Machine, floats: Size, rows: Value, count: Value, gap: Value | None, scales: Value, source: Value
) -> None:
    """`rows[r] += scales[r] * source`. Both lists have one to skip at `gap`."""

    def update(slices: "_Slices") -> None:
        held = [machine.load(source, at, width) for at, width in slices]
        machine.loop(
            0, count, 1, lambda r: _add_to_row(machine, slices, rows, r.past(gap), scales, held, bool(gap))
        )

    _across_row(machine, floats, machine.registers - 2, update)


_Slices = Sequence[tuple[Value, Size]]  # of a row, a vector each: first float, number of floats


def _across_row(
    machine: Machine, floats: Size, most: int, body: Callable[..., Sequence[Value] | None], *carried: Value
) -> Sequence[Value]:
    """`carried = body(slices, *carried)` over a row, in even parts of at most `most` vectors."""
    lanes = machine.lanes
    if isinstance(floats, Value):
        step = _ANY_SIZE_VECTORS * lanes

        def whole(start: Value, *values: Value) -> Sequence[Value] | None:
            return body([(start + at, lanes) for at in range(0, step, lanes)], *values)

        def single(start: Value, *values: Value) -> Sequence[Value] | None:
            return body([(start, floats - start)], *values)

        rest = floats / step * step
        return machine.loop(rest, floats, lanes, single, *machine.loop(0, rest, step, whole, *carried))
    vectors = -(-floats // lanes)
    parts = -(-vectors // most)
    step = -(-vectors // parts) * lanes
    last = (floats - 1) // step * step

    def part(start: Value, length: int, *values: Value) -> Sequence[Value]:
        return body([(start + at, min(lanes, length - at)) for at in range(0, length, lanes)], *values) or ()

    if last:
        carried = tuple(
            machine.loop(0, last, step, lambda start, *values: part(start, step, *values), *carried)
        )
    return part(machine.integer(last), floats - last, *carried)


def _in_pairs(machine: Machine, count: Value, body: Callable[[Value, int], None]) -> None:
    paired = count / 2 * 2
    machine.loop(0, paired, 2, lambda first: body(first, 2))
    machine.loop(paired, count, 1, lambda first: body(first, 1))


def _in_blocks(
    machine: Machine,
    count: Value,
    target_count: Value,
    stride: Value,
    body: Callable[[Value, int, Value, Value], None],
) -> None:
    """`body(first input, inputs, first target, place)`. A row of dots is twice `stride` long."""

    def across_targets(first: Value, rows: int) -> None:
        def block(at: Value, place: Value) -> list[Value]:
            body(first, rows, at, place)
            return [place + _HALF * rows]

        machine.loop(0, target_count, TARGET_BLOCK, block, first * stride * 2)

    _in_pairs(machine, count, across_targets)


def _dot_products(
    machine: Machine, floats: Size, rows: Sequence[Value], targets: Sequence[Value], copies: Sequence[Value]
) -> Value:
    def accumulate(slices: _Slices, *sums: Value) -> Sequence[Value]:
        totals = list(sums)
        for at, width in slices:
            parts = [machine.load(row, at, width) for row in rows]
            for t, target in enumerate(targets):
                other = machine.load(target, at, width)
                for r, part in enumerate(parts):
                    totals[r * _HALF + t] = part.fma(other, totals[r * _HALF + t])
            for copy, part in zip(copies, parts, strict=False):
                machine.store(copy, at, width, part)
        return totals

    return transposed_sums(
        _across_row(machine, floats, 8, accumulate, *[machine.zero()] * (_HALF * len(rows)))
    )


def _error(logits: Value, signs: Value, alpha: Value) -> Value:
    """label - sigmoid(z) is (sign - tanh(z / 2)) / 2.

    Lambert's continued fraction for tanh, taken to seven terms, is within 1e-6 up to the cutoff.
    """
    half = logits * 0.5
    square = half * half
    above = square.fma(square.fma(square + 378.0, 17325.0), 135135.0)
    below = square.fma(square.fma(square.fma(square.like(28.0), 3150.0), 62370.0), 135135.0)
    error = (signs - abs(signs) * half * above / below) * (alpha * 0.5)
    return error.where_below(abs(logits), logits.like(CUTOFF))


def _weighted_sums(
    machine: Machine,
    slices: _Slices,
    sources: Value,
    count: Value,
    factors: Value,
    starts: Sequence[Value],
    stride: Value,
) -> Sequence[Value]:
    """For each start in `factors`, the sum's slices."""

    def accumulate(s: Value, *sums: Value) -> Sequence[Value]:
        source = machine.address_at(sources, s)
        weights = [machine.broadcast(factors, start + s * stride) for start in starts]
        totals = list(sums)
        for place, (at, width) in enumerate(slices):
            part = machine.load(source, at, width)
            for r, weight in enumerate(weights):
                totals[r * len(slices) + place] = part.fma(weight, sums[r * len(slices) + place])
        return totals

    return machine.loop(0, count, 1, accumulate, *[machine.zero()] * (len(starts) * len(slices)))


def _add_to_row(
    machine: Machine,
    slices: _Slices,
    rows: Value,
    index: Value,
    scales: Value | None,
    parts: Sequence[Value],
    are_locks: bool = True,
) -> None:
    row = machine.address_at(rows, index)

    def add(scale: Value | None) -> None:
        for (at, width), part in zip(slices, parts, strict=True):
            old = machine.load(row, at, width)
            machine.store(row, at, width, part.fma(scale, old) if scale else old + part)

    if scales is None:
        add(None)
    elif not are_locks:
        add(machine.broadcast(scales, index))
    else:
        with machine.unless_zero(scales, index):  # even adding zero would change a locked -0.0
            add(machine.broadcast(scales, index))
