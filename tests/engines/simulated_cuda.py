"""A simulation of two CUDA GPUs, so that the Python that only runs on one runs anywhere.

A tensor here says that it is on cuda:N, and holds a CPU's data. torch's own `torch.cuda.device` and
`torch.cuda.stream` run on stand-ins for the C functions beneath them. Work is done at once, so this
shows nothing of timing or races. It does raise where CUDA would: on mixed devices, and on a copy or a
wait inside a graph's capture. It notes which GPUs got a context.
"""

import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from gensim_torch_sgns.engines import fallback
from gensim_torch_sgns.engines.gpu import choice, driver, feeding, graphs

aten = torch.ops.aten
COPIES = aten._to_copy.default, aten.copy_.default
WAITS = aten._local_scalar_dense.default, aten.nonzero.default


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, data, device):
        layout = {"strides": data.stride(), "storage_offset": data.storage_offset(), "dtype": data.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, data.shape, device=device, **layout)
        tensor.held = data
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise AssertionError(f"{operation} ran on a GPU outside the calling thread")

    def tolist(self):
        return self.cpu().tolist()

    def record_stream(self, stream):
        assert stream.device == self.device

    def __repr__(self):
        return f"{self.held} on {self.device}"


def held(arguments):
    return tree_map_only(OnGpu, lambda tensor: tensor.held, arguments)


class Cuda(TorchDispatchMode):
    """`on_operation` sees each operation on a GPU before it runs, and may raise."""

    def __init__(self):
        super().__init__()
        self.gpu = driver.Gpu("simulated GPU", 132, (9, 0))
        self.free_bytes = 10**10
        self.contexts, self.capture, self.replays, self.events = set(), None, 0, 0
        self.on_operation = self.on_capture = self.on_launch = lambda *_: None
        self._thread = threading.local()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        sources = {tensor.device for tensor in tensors if tensor.is_cuda or tensor.dim()}
        target = kwargs.get("device") or max(sources, key=str, default=torch.device("cpu"))
        if all(device.type == "cpu" for device in {target, *sources}):
            return operation(*args, **kwargs)
        assert len(sources) <= 1 or operation in COPIES, f"{operation} mixes {sources}"
        self.contexts |= {device.index for device in {target, *sources} if device.type == "cuda"}
        self.on_operation(operation, args, target)
        if "device" in kwargs:
            kwargs["device"] = torch.device("cpu")
        result = operation(*held(args), **held(kwargs))
        if self.capture:
            assert sources <= {target} and operation not in WAITS, f"{operation} cannot be captured"
            assert torch.cuda.current_stream(target) is self.capture.stream
            self.capture.calls.append((operation, held(args), held(kwargs), result))
        if operation._schema.is_mutable:
            return kwargs.get("out", args[0])
        if target.type == "cpu":
            return result
        return tree_map_only(torch.Tensor, lambda data: OnGpu(data, target), result)

    def current_device(self):
        return getattr(self._thread, "device", 0)

    def exchange_device(self, index, makes_context=True):
        """`cudaSetDevice` makes a context, which `c10::cuda::MaybeSetDevice` avoids on the way back."""
        before, self._thread.device = self.current_device(), index
        if makes_context and index != before:
            self.contexts.add(index)
        return before

    def use_current_device(self):
        self.contexts.add(self.current_device())


@contextmanager
def simulation(patch):
    cuda = Cuda()

    class Stream:
        def __init__(self, device, priority=0):
            self.device = torch.device(device)

        def wait_stream(self, other):
            assert not cuda.capture and other.device == self.device

    class Event:
        def __init__(self, blocking):
            self.stream = None

        def record(self, stream):
            self.stream = stream

        def synchronize(self):
            assert self.stream and not cuda.capture
            cuda.events += 1

    class Graph:
        def capture_begin(self, pool, capture_error_mode):
            self.stream, self.calls = torch.cuda.current_stream(), []
            assert self.stream not in defaults, "the default stream cannot be captured"
            cuda.on_capture()
            cuda.capture = self

        def capture_end(self):
            cuda.capture = None

        def replay(self):
            cuda.replays += 1
            with _disable_current_modes():
                for operation, args, kwargs, result in self.calls:
                    if not operation.is_view:
                        again = operation(*args, **kwargs)
                        result.copy_(again)

    def set_stream(stream):
        cuda.exchange_device(stream.device.index)
        cuda.use_current_device()
        streams[stream.device.index] = stream

    def empty(*args, pin_memory=False, real=torch.empty, **kwargs):
        if pin_memory:
            cuda.use_current_device()
        return real(*args, **kwargs)

    def properties(device):
        name, count, (major, minor) = cuda.gpu
        return SimpleNamespace(name=name, multi_processor_count=count, major=major, minor=minor, uuid=device)

    defaults = [Stream("cuda:0"), Stream("cuda:1")]
    streams = list(defaults)
    stand_ins = {
        "_lazy_init": lambda: None,
        "is_available": lambda: True,
        "is_bf16_supported": lambda *_, **__: True,
        "device_count": lambda: 2,
        "current_device": cuda.current_device,
        "_exchange_device": cuda.exchange_device,
        "_maybe_exchange_device": lambda index: cuda.exchange_device(index, makes_context=False),
        "current_stream": lambda device=None: streams[torch.cuda._get_device_index(device, optional=True)],
        "set_stream": set_stream,
        "Stream": Stream,
        "Event": Event,
        "CUDAGraph": Graph,
        "graph_pool_handle": lambda: (0, 1),
        "empty_cache": cuda.use_current_device,
        "memory_reserved": lambda device: 0,
        "memory_allocated": lambda device: 0,
        "mem_get_info": lambda device: (cuda.free_bytes, 10**10),
        "get_device_properties": properties,
    }
    torch._C._ensureCUDADeviceGuardSet()  # a guard that does nothing, as torch's own fake tensors use
    with cuda:
        for name, stand_in in stand_ins.items():
            patch.setattr(torch.cuda, name, stand_in)
        patch.setattr(torch, "empty", empty)
        patch.setattr(driver, "visible_gpus", lambda: (cuda.gpu,) * 2)
        patch.setattr(choice, "_verdicts", {})
        patch.delenv("LOCAL_RANK", raising=False)
        _interpret_launches(patch, cuda)
        try:
            yield cuda
        finally:
            for cached in feeding._copy_stream, graphs._capture_stream, fallback._say_once:
                cached.cache_clear()


def _interpret_launches(patch, cuda):
    module = pytest.importorskip("gensim_torch_sgns.engines.gpu.triton_engine")
    kernel = module.train_lanes

    class Launcher:
        def __getitem__(self, grid):
            def launch(**arguments):
                assert arguments["slots"].device.index == cuda.current_device()  # where Triton launches
                cuda.on_launch(grid, arguments)
                with _disable_current_modes():
                    kernel[grid](**held(arguments))

            return launch

    patch.setattr(module, "train_lanes", Launcher())
