"""Stands in for the parts of torch.cuda that the worker uses.

The device's tensors are CPU tensors in the worker's own memory, so they reach the gate only through
the driver's copies. Operators take none of the device's time: launch() does.
"""

import contextlib
import ctypes
import os
from pathlib import Path

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

DRIVER = ctypes.CDLL(str(Path(__file__).with_name("libcupti.so")))
# One segment of the allocator, whose second half is free.
SEGMENT = torch.zeros(2048, dtype=torch.uint8)
TRACE = []


def launch(microseconds, stream=0):
    DRIVER.fake_launch(ctypes.c_uint64(stream), ctypes.c_uint64(round(microseconds * 1000)))


def allocate(size):
    """Gives the address of that many bytes in the free part of the segment."""
    TRACE.append({"action": "alloc", "addr": SEGMENT.data_ptr() + 1536, "size": size})
    return TRACE[-1]["addr"]


class Stream:
    cuda_stream = 0

    def wait_stream(self, other):
        pass


class Graph(TorchDispatchMode):
    """Like a real one, it replays operators on the memory that they had when they were captured."""

    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator is torch.ops.aten._local_scalar_dense.default:
            raise RuntimeError("operation not permitted when stream is capturing")
        result = operator(*args, **(kwargs or {}))
        if not operator.is_view:
            self.steps.append((operator, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        for operator, args, kwargs, result in self.steps:
            again = operator(*args, **kwargs)
            for old, new in zip(pytree.tree_leaves(result), pytree.tree_leaves(again)):
                old.copy_(new)


def snapshot():
    blocks = [{"size": 1024, "state": state} for state in ("active_allocated", "inactive")]
    return [{"address": SEGMENT.data_ptr(), "blocks": blocks}]


def is_shared(address):
    maps = Path("/proc/self/maps").read_text().splitlines()
    spans = [line.split()[0].split("-") for line in maps if "memfd:" in line]
    return any(int(first, 16) <= address < int(last, 16) for first, last in spans)


def copy_as_cuda_does(self, source, *more, copy=torch.Tensor.copy_, **named):
    """One copy by the driver, which refuses memory that is pinned in part."""
    is_large = type(source) is torch.Tensor and source.is_contiguous() and source.nbytes > 1 << 16
    if is_large and is_shared(source.data_ptr()):
        room, size = ctypes.create_string_buffer(source.nbytes), ctypes.c_size_t(source.nbytes)
        if DRIVER.cuMemcpyAsync(room, ctypes.c_void_p(source.data_ptr()), size, ctypes.c_uint64(0)):
            raise RuntimeError("CUDA error: invalid argument")
    return copy(self, source, *more, **named)


def record_history(*_, **__):
    if torch.cuda.get_allocator_backend() != "native":
        raise RuntimeError("cudaMallocAsync does not yet support recordHistory")
    TRACE.clear()


def install(device_class):
    device_class.name = "cpu"
    torch.Tensor.copy_ = copy_as_cuda_does
    torch.cuda.get_allocator_backend = lambda: os.environ.get("FAKE_ALLOCATOR", "native")
    torch.cuda.get_device_capability = lambda: (9, 0)
    torch.cuda.memory_stats = dict
    torch.backends.cuda.is_built = lambda: True
    for name in ("init", "empty_cache", "reset_peak_memory_stats"):
        setattr(torch.cuda, name, lambda: None)
    for name in ("allocated", "reserved"):
        setattr(torch.cuda, f"memory_{name}", lambda: 0)
        setattr(torch.cuda, f"max_memory_{name}", lambda: 0)
    torch.cuda.mem_get_info = lambda: (1 << 20, 1 << 20)
    torch.cuda.memory_snapshot = snapshot
    torch.cuda.memory._record_memory_history = record_history
    torch.cuda.memory._snapshot = lambda: {"device_traces": [list(TRACE)]}
    torch.cuda.synchronize = lambda: DRIVER.cuCtxSynchronize()  # noqa: PLW0108 - Dynamo hashes it
    torch.cuda.Stream = torch.cuda.current_stream = Stream
    torch.cuda.stream = contextlib.nullcontext
    torch.cuda.CUDAGraph = Graph
    torch.cuda.graph = lambda graph, stream: graph
