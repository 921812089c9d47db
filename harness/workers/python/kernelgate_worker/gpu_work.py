"""Lists what a call would ask of a GPU. Operators run on the CPU, and Triton's kernels only compile."""

from __future__ import annotations

import ctypes
import hashlib
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from . import no_gpu
from .channel import Message
from .devices import CLOCK, Cpu, Timed
from .triton_hooks import STATE

_CPU_KERNELS = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)


class Recorder(Cpu):
    def __init__(self, takes_every_config: bool) -> None:
        self.takes_every_config = takes_every_config
        # The errors by which the compiler refused a launch. The project may catch them.
        self.refusals: dict[BaseException, str] = {}
        self._work: Message = {"steps": [], "functions": [], "refusal": "", "unseen": ""}
        self._storages: dict[StorageWeakRef, str] = {}
        # Those that no kernel has filled, though one would have.
        self._unwritten: set[StorageWeakRef] = set()
        self._held: dict[StorageWeakRef, int] = {}
        self._peak = 0
        STATE.recorder = self
        sys.addaudithook(self._hear)

    def time(self, call: Callable[[], Any], clock: Callable[[], int] = CLOCK) -> Timed:
        try:
            with _Operators(self):
                call()
        except Exception as error:
            if error not in self.refusals:
                raise
            self._work["refusal"] = self.refusals[error]
        self.add(f"holds {self._peak} bytes at most")
        return Timed([], 1)

    def take_work(self) -> Message:
        taken, self._work = self._work, {**self._work, "steps": [], "functions": [], "refusal": ""}
        self._peak = 0
        return taken

    def add(self, step: str, reads: Any = None) -> None:
        """`reads` are tensors whose values reach the host."""
        self._work["steps"].append(step)
        if self._unwritten.intersection(_storages_in(reads)):
            self.lose_sight("its host code reads a kernel's results")

    def lose_sight(self, why: str) -> None:
        self._work["unseen"] = self._work["unseen"] or why

    def launch(self, function: Message, how: list[Any], arguments: list[Any]) -> None:
        self._work["functions"].append(function)
        self.add(f"launches {how} on {self._text_of(arguments)}")
        self._unwritten.update(_storages_in(arguments))

    def operate(self, operator: Any, arguments: Any, call: Callable[[], Any]) -> Any:
        step = f"calls {operator} on {self._text_of(arguments)} under {_settings()}"
        result = call()
        only_allocates = "empty" in operator.__name__
        if not only_allocates and not operator.is_view:
            gives_a_number = result is not None and not _storages_in(result)
            is_read = gives_a_number or _sizes_by_values(operator, arguments)
            self.add(step, arguments if is_read else None)
            if self._unwritten.intersection(_storages_in(arguments)):
                self._unwritten.update(_storages_in(result))
        self._held = {each: size for each, size in self._held.items() if not each.expired()}
        for storage, tensor in _storages_in(result).items():
            if storage not in self._storages:
                self._held[storage] = tensor.untyped_storage().nbytes()
                self._storages[storage] = ""
        self._peak = max(self._peak, sum(self._held.values()))
        return result

    def _text_of(self, values: Any) -> str:
        return repr(tree_map(self._described, values))

    def _described(self, value: Any) -> Any:
        for storage, tensor in _storages_in(value).items():
            if storage not in self._storages:
                # An input, a weight or a table goes by its values, and all else by its first use.
                memory = tensor.untyped_storage()
                values = (ctypes.c_char * memory.nbytes()).from_address(memory.data_ptr())
                self._storages[storage] = hashlib.sha1(values).hexdigest()[:12]
            elif not self._storages[storage]:
                self._storages[storage] = f"#{sum(map(bool, self._storages.values()))}"
            layout = (tuple(tensor.shape), tensor.stride(), tensor.storage_offset())
            return f"{self._storages[storage]} {tensor.dtype} {layout}"
        return "a generator" if isinstance(value, torch.Generator) else value

    def _hear(self, event: str, _: Any) -> None:
        if event not in ("ctypes.dlsym", "subprocess.Popen"):
            return
        depth = 1
        while sys._getframe(depth).f_globals.get("__name__") in ("ctypes", "subprocess"):
            depth += 1
        frame = sys._getframe(depth)
        if no_gpu.is_project(depth) and not frame.f_code.co_filename.startswith(_INSTALLED):
            self.lose_sight("it calls native code or another program")


_INSTALLED = (sys.prefix, sys.base_prefix)


class _Operators(TorchDispatchMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._recorder = recorder

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Nothing is compiled here, and Dynamo takes seconds to import."""
        return False

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operator.namespace == "profiler":
            return operator(*args, **kwargs)

        def call() -> Any:
            if operator.namespace in ("aten", "prim", "prims"):
                return operator(*args, **kwargs)
            # The project's own operator is whatever it calls.
            with self:
                return operator.redispatch(_CPU_KERNELS, *args, **kwargs)

        return self._recorder.operate(operator, (args, kwargs), call)


def _storages_in(values: Any) -> dict[StorageWeakRef, torch.Tensor]:
    tensors = [each for each in tree_leaves(values) if isinstance(each, torch.Tensor)]
    return {StorageWeakRef(each.untyped_storage()): each for each in tensors}


def _sizes_by_values(operator: Any, arguments: Any) -> bool:
    if operator is torch.ops.aten.index.Tensor:
        return any(each is not None and each.dtype is torch.bool for each in arguments[0][1])
    return torch.Tag.dynamic_output_shape in operator.tags


def _settings() -> str:
    """Those that choose an operator's kernel on a GPU, and not on a CPU."""
    cuda, cudnn = torch.backends.cuda, torch.backends.cudnn
    flags = (
        getattr(cuda.matmul, "fp32_precision", None) or cuda.matmul.allow_tf32,
        cuda.matmul.allow_fp16_reduced_precision_reduction,
        cuda.matmul.allow_bf16_reduced_precision_reduction,
        cuda.flash_sdp_enabled(),
        cuda.mem_efficient_sdp_enabled(),
        cuda.cudnn_sdp_enabled(),
        cudnn.enabled,
        cudnn.benchmark,
        cudnn.deterministic,
        torch.are_deterministic_algorithms_enabled(),
    )
    return " ".join(map(str, flags))
