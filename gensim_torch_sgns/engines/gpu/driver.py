"""What NVIDIA's driver says of the GPUs. Asking it takes no torch and opens no context."""

import ctypes
import sys
from functools import cache
from typing import NamedTuple

_MULTIPROCESSORS, _MAJOR, _MINOR = 16, 75, 76  # CUdevice_attribute, in cuda.h


class Gpu(NamedTuple):
    name: str
    multiprocessors: int
    capability: tuple[int, int]


@cache
def visible_gpus() -> tuple[Gpu, ...]:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return ()
    count = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.pointer(count)):
        return ()
    return tuple(_describe(driver, ordinal) for ordinal in range(count.value))


def _describe(driver: ctypes.CDLL, ordinal: int) -> Gpu:
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    driver.cuDeviceGet(ctypes.pointer(device), ordinal)
    driver.cuDeviceGetName(name, len(name), device)

    def attribute(number: int) -> int:
        value = ctypes.c_int()
        driver.cuDeviceGetAttribute(ctypes.pointer(value), number, device)
        return value.value

    return Gpu(name.value.decode(), attribute(_MULTIPROCESSORS), (attribute(_MAJOR), attribute(_MINOR)))
