"""How this package calls Numba: without the GIL, compiled on first use, cached where possible."""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, serialize
from numba.core.registry import cpu_target
from numba.extending import intrinsic, overload, register_jitable

# Callers allocate, so there is no reference counting in the loops.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that Python calls."""
    if numba.config.DISABLE_JIT:
        return _refuse
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = _Cache(function)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step of a compiled function."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def summing(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step whose sums may be taken in any order, so that they are vectorised."""
    return register_jitable(forceinline=True, fastmath={"reassoc", "contract"}, **_OPTIONS)(function)


def chosen_by_type(choose: Callable[..., Callable[..., Any]]) -> Callable[..., Any]:
    """A step that is whichever function `choose` returns for the types of its arguments."""

    def step(*arguments: Any) -> Any:
        return choose(*arguments)(*arguments)

    overload(step, jit_options={"forceinline": True, **_OPTIONS}, strict=False)(choose)
    return step


@summing
def dot(one: np.ndarray, other: np.ndarray) -> Any:
    """Over the length of the first."""
    total = np.float32(0)
    for column in range(len(one)):
        total += one[column] * other[column]
    return total


@functools.cache
def vector_lanes() -> int:
    """The floats in a vector of the processor that Numba compiles for."""
    return 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line of `array.flat[index]`, which may be out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        pointer, flag = builder.bitcast(item, cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, flag(0), flag(3), flag(1)])  # to read, into L1, data

    return numba.void(array, numba.int64), generate


def _refuse(*arguments: Any) -> NoReturn:
    raise RuntimeError("NUMBA_DISABLE_JIT is set, but this package's vector code must be compiled: unset it")


@functools.cache
def _sources_digest() -> str:
    """Of the whole package, as compiled code can take a step or a constant from any file."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _Cache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CodeFiles(Path(self.cache_path), function.__name__)

    def load_overload(self, signature: object, context: object) -> object:
        """Numba's would first import its whole compiler, which takes longer than a small job."""
        return self._load_overload(signature, context)

    def save_overload(self, signature: object, code: object) -> None:
        with contextlib.suppress(OSError):  # a full or locked folder costs only the next process's time
            super().save_overload(signature, code)


class _CodeFiles:
    """One file per compiled signature, named by all that the code depends on.

    Numba's own store misses edits to a step in another file, and numbers its files through an
    index, so that processes compiling at once can be handed each other's code. It also runs damaged
    code, which crashes the process; here zlib's checksum finds the damage.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(repr((key, sys.version, numba.__version__, _sources_digest())).encode())
        return self._folder / f"{self._name}-{digest.hexdigest()[:24]}.nbc"

    def load(self, key: object) -> object:
        with contextlib.suppress(OSError, zlib.error):
            return pickle.loads(zlib.decompress(self._path(key).read_bytes()))
        return None

    def save(self, key: object, code: object) -> None:
        draft = self._folder / f"{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(zlib.compress(serialize.dumps(code), level=1))
            os.replace(draft, self._path(key))
        finally:
            draft.unlink(missing_ok=True)
