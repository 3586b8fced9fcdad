"""Explicit float32 vectors for Numba intrinsics. LLVM lowers them to AVX-512, AVX2 or NEON."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model, typeof_impl, unbox

from ...jit import vector_lanes

_FLOAT, _INT32, _INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)


@dataclass(frozen=True)
class Variant:
    """What code is compiled for. To Numba each is a type of its own, and its value is `floats`."""

    floats: int  # in a row
    skip_gram: bool
    serves_any_size: bool = False  # slower, with the same results
    has_extras: bool = False
    concatenates: bool = False


class _VariantType(types.Type):
    def __init__(self, variant: Variant) -> None:
        self.floats, self.skip_gram = None if variant.serves_any_size else variant.floats, variant.skip_gram
        self.has_extras, self.concatenates = variant.has_extras, variant.concatenates
        super().__init__(f"Variant({self.floats}, {self.skip_gram}, {self.has_extras}, {self.concatenates})")


register_model(_VariantType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _INT64))
typeof_impl.register(Variant)(lambda variant, context: _VariantType(variant))


@unbox(_VariantType)
def _unbox_variant(kind: Any, variant: Any, boxer: Any) -> Any:
    floats = boxer.pyapi.object_getattr_string(variant, "floats")
    value = boxer.unbox(types.int64, floats)
    boxer.pyapi.decref(floats)
    return value


@dataclass(frozen=True)
class Value:
    """An integer or a vector in the generated code, with Python's operators."""

    builder: Any
    ir: Any

    def _apply(self, on_integers: str, on_floats: str, other: "Value | float") -> "Value":
        operation = on_integers if self.ir.type == _INT64 else on_floats
        return Value(self.builder, getattr(self.builder, operation)(self.ir, self.like(other).ir))

    def like(self, other: "Value | float") -> "Value":
        return other if isinstance(other, Value) else Value(self.builder, ir.Constant(self.ir.type, other))

    def __add__(self, other: "Value | float") -> "Value":
        return self._apply("add", "fadd", other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self._apply("sub", "fsub", other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self._apply("mul", "fmul", other)

    def __truediv__(self, other: "Value | float") -> "Value":
        return self._apply("udiv", "fdiv", other)

    def past(self, gap: "Value | None") -> "Value":
        """This index, in a list that has an entry to skip at `gap`."""
        if gap is None:
            return self
        return self + Value(
            self.builder, self.builder.zext(self.builder.icmp_signed(">=", self.ir, gap.ir), _INT64)
        )

    def _call(self, name: str, *others: "Value | float") -> "Value":
        kind = self.ir.type
        signature = ir.FunctionType(kind, [kind] * (1 + len(others)))
        function = cgutils.get_or_insert_function(
            self.builder.module, signature, f"llvm.{name}.v{kind.count}f32"
        )
        return Value(self.builder, self.builder.call(function, [self.ir, *(self.like(o).ir for o in others)]))

    def __abs__(self) -> "Value":
        return self._call("fabs")

    def fma(self, factor: "Value", addend: "Value | float") -> "Value":
        return self._call("fmuladd", factor, addend)

    def where_below(self, test: "Value", bound: "Value") -> "Value":
        """Zero in the lanes where `test` is not below `bound`."""
        below = self.builder.fcmp_ordered("<", test.ir, bound.ir)
        return Value(self.builder, self.builder.select(below, self.ir, self.like(0.0).ir))

    def pick(self, lanes: Sequence[int], other: "Value | float" = 0.0) -> "Value":
        """The given lanes of this vector followed by `other`."""
        mask = ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes))
        return Value(self.builder, self.builder.shuffle_vector(self.ir, self.like(other).ir, mask))


class Machine:
    """Emits loads, stores and loops. Addresses are plain integers."""

    def __init__(self, builder: Any) -> None:
        self._builder, self.lanes = builder, vector_lanes()
        self.registers = 32 if self.lanes == 16 else 16  # NEON's 32 hold 16 such vectors

    def integer(self, value: "Value | int") -> Value:
        return value if isinstance(value, Value) else Value(self._builder, _INT64(value))

    def zero(self) -> Value:
        return Value(self._builder, ir.Constant(ir.VectorType(_FLOAT, self.lanes), 0.0))

    def _pointer(self, address: Value, index: "Value | int", item: Any, kind: Any) -> Any:
        items = self._builder.inttoptr(address.ir, item.as_pointer())
        return self._builder.bitcast(self._builder.gep(items, [self.integer(index).ir]), kind.as_pointer())

    def address_at(self, addresses: Value, index: "Value | int") -> Value:
        return Value(self._builder, self._builder.load(self._pointer(addresses, index, _INT64, _INT64)))

    def load(self, address: Value, index: "Value | int", floats: "Value | int", lanes: int = 0) -> Value:
        """Exactly `floats` floats, so a row's end is never overrun; the other lanes are zero."""
        if isinstance(floats, Value):
            zero = self.zero().ir
            pointer = self._pointer(address, index, _FLOAT, zero.type)
            return Value(self._builder, self._masked("load", zero.type, [pointer], floats, zero))
        vector = self._builder.load(
            self._pointer(address, index, _FLOAT, ir.VectorType(_FLOAT, floats)), align=4
        )
        return Value(self._builder, vector).pick([min(lane, floats) for lane in range(lanes or self.lanes)])

    def broadcast(self, address: Value, index: "Value | int") -> Value:
        return self.load(address, index, 1).pick([0] * self.lanes)

    def store(self, address: Value, index: "Value | int", floats: "Value | int", vector: Value) -> None:
        if isinstance(floats, Value):
            pointer = self._pointer(address, index, _FLOAT, vector.ir.type)
            self._masked("store", ir.VoidType(), [vector.ir, pointer], floats)
            return
        part = vector.pick(range(floats)).ir
        self._builder.store(part, self._pointer(address, index, _FLOAT, part.type), align=4)

    def _masked(self, name: str, result: Any, operands: list[Any], floats: Value, *others: Any) -> Any:
        """Of the first `floats` lanes, or of all if that is more."""
        builder, kind = self._builder, ir.VectorType(_INT32, self.lanes)
        count = builder.insert_element(kind(None), builder.trunc(floats.ir, _INT32), _INT32(0))
        counts = builder.shuffle_vector(count, count, kind(None))
        arguments = [
            *operands,
            _INT32(4),
            builder.icmp_signed("<", kind(list(range(self.lanes))), counts),
            *others,
        ]
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        name = f"llvm.masked.{name}.v{self.lanes}f32.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)

    def prefetch(self, address: Value, index: "Value | int") -> None:
        pointer = self._pointer(address, index, _FLOAT, ir.IntType(8))
        signature = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(self._builder.module, signature, "llvm.prefetch.p0")
        self._builder.call(function, [pointer, _INT32(1), _INT32(2), _INT32(1)])  # to write, into L2, data

    @contextmanager
    def unless_zero(self, address: Value, index: Value) -> Iterator[None]:
        value = self._builder.load(self._pointer(address, index, _FLOAT, _FLOAT))
        with self._builder.if_then(self._builder.fcmp_unordered("!=", value, _FLOAT(0)), likely=True):
            yield

    def loop(
        self,
        start: "Value | int",
        stop: "Value | int",
        step: int,
        body: Callable[..., Sequence[Value] | None],
        *carried: Value,
    ) -> Sequence[Value]:
        """`carried = body(index, *carried)` for each index in the range."""
        builder = self._builder
        cells = [cgutils.alloca_once_value(builder, value.ir) for value in (self.integer(start), *carried)]
        test, inside, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        index, *values = (Value(builder, builder.load(cell)) for cell in cells)
        builder.cbranch(builder.icmp_signed("<", index.ir, self.integer(stop).ir), inside, after)
        builder.position_at_end(inside)
        results = body(index, *values) or ()
        # Hiding the step keeps LLVM from unrolling: a few turns then cost one branch to predict, not three.
        following = builder.asm(ir.FunctionType(_INT64, [_INT64]), "", "=r,0", [(index + step).ir], False)
        for cell, result in zip(cells, (following, *(result.ir for result in results)), strict=True):
            builder.store(result, cell)
        builder.branch(test)
        builder.position_at_end(after)
        return values


def transposed_sums(vectors: Sequence[Value]) -> Value:
    """Lane i is the sum of `vectors[i]`'s lanes: one reduction for 8 or 16 dot products."""
    lanes = vectors[0].ir.type.count

    def fold(level: Sequence[Value], picks: list[int], offset: int) -> list[Value]:
        pairs = zip(level[::2], level[1::2] or level, strict=True)
        return [a.pick(picks, b) + a.pick([lane + offset for lane in picks], b) for a, b in pairs]

    # Shuffles within groups of four lanes are the cheapest, so they do most of the work.
    # Summing neighbouring lanes first would become horizontal additions, which are slower.
    level = list(vectors)
    for picks in (0, lanes, 1, lanes + 1), (0, 1, lanes, lanes + 1):
        level = fold(level, [group + lane for group in range(0, lanes, 4) for lane in picks], 2)
    while len(level) * lanes > len(vectors):
        taken = lanes * min(len(level), 2)
        level = fold(level, [lane for lane in range(taken) if lane % 8 < 4], 4)
        lanes = taken // 2
    return level[0].pick(range(len(vectors)), level[-1])


def vector_code(emit: Callable[..., None]) -> Any:
    """Make `emit(machine, floats, ...)` callable from Numba as `emit(variant, ...)`.

    Integers arrive as values, arrays as the address of their data, and None as None.
    """

    def typer(typing: Any, variant: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            def value(kind: Any, arg: Any) -> Value | None:
                if isinstance(kind, types.NoneType):
                    return None
                if isinstance(kind, types.Array):
                    data = context.make_array(kind)(context, builder, arg).data
                    return Value(builder, builder.ptrtoint(data, _INT64))
                return Value(builder, context.cast(builder, arg, kind, types.int64))

            floats = variant.floats or Value(builder, args[0])
            emit(Machine(builder), floats, *map(value, kinds, cgutils.unpack_tuple(builder, args[1])))

        return types.void(variant, types.StarArgTuple.from_types(kinds)), generate

    functools.update_wrapper(typer, emit, assigned=("__name__", "__doc__"), updated=())
    del typer.__wrapped__  # type: ignore[attr-defined]
    return intrinsic(typer)
