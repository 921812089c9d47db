"""A session that tells which lines it runs, and can write its calls down for repeat.py."""

from __future__ import annotations

import contextlib
import functools
import io
import pickle
import warnings
from pathlib import Path
from typing import Any

from . import objects
from .channel import Message
from .following import Follower, leave_uncompiled
from .framework import HAS_TORCH, framework
from .session import Session

if HAS_TORCH:
    import torch


class FollowedSession(Session):
    def __init__(self, request: Message) -> None:
        self._follower = Follower(request["tree"], request["followed"])
        self._binding: Message = {}
        self._seeds: list[int] = []
        self._file: Path | None = None
        self._parts: list[bytes] = []

    def bind(self, request: Message) -> Message:
        self._binding = {key: request[key] for key in ("seed", "threads", "allow_tf32")}
        self._binding["init"] = self._entry.under_own_names(self._init(request["init"]), request)
        return super().bind(request)

    def run(self, request: Message) -> Message:
        leave_uncompiled()
        self._seeds = [call["seed"] for call in request["calls"]]
        with contextlib.ExitStack() as stack:
            stack.enter_context(framework.in_this_thread())
            if self._file and self._kernel and (backward := self._kernel.backward):
                stack.callback(lambda: self._save({"incoming": backward.incoming}))
            return super().run(request)

    def lines(self, request: Message) -> Message:
        reachable = self._follower.reachable(self.function) if request["looks_ahead"] else None
        return {"ran": self._follower.take(self.function), "reachable": reachable}

    def save_calls(self, request: Message) -> Message:
        assert self._kernel is not None
        self._file = Path(request["file"])
        self._save({**self._binding, **self._entry.recipe()})
        self._kernel.spy = self._save_and_call
        return {}

    def _save_and_call(
        self, call: functools.partial[Any], leaves: dict[str, Any], earlier: list[Message]
    ) -> Any:
        """In that order, since it may never return."""
        assert self._kernel is not None
        state = self._kernel.state
        held = dict(state.module.named_parameters()) | dict(state.module.named_buffers())
        methods = []
        for name, arguments in (each for step in earlier for each in step.items()):
            bound: Any = objects.bound(getattr(state.owner, name), arguments)
            methods.append((name, bound.args, bound.keywords))
        self._save(
            {
                "methods": methods,
                "args": call.args,
                "kwargs": call.keywords,
                "leaves": leaves,
                "seed": self._seeds.pop(0) if self._seeds else 0,
                "sizes": self._entry.sizes(),
                "state": held | state.attribute_tensors(),
                "training": getattr(state.module, "training", False),
                **(_modes(self._device.name) if HAS_TORCH else {}),
            }
        )
        return objects.after(earlier, state.owner, call)()

    def _save(self, part: Message) -> None:
        """torch's own format keeps strides, offsets and shared memory."""
        assert self._file is not None
        written = io.BytesIO()
        save: Any = torch.save if HAS_TORCH else pickle.dump
        save(part, written)
        self._parts.append(written.getvalue())
        self._file.write_bytes(pickle.dumps((HAS_TORCH, self._parts)))


def _modes(device: str) -> Message:
    # Only these spellings are in every version.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        casts = torch.is_autocast_cpu_enabled() if device == "cpu" else torch.is_autocast_enabled()
        dtype = (
            torch.get_autocast_cpu_dtype() if device == "cpu" else torch.get_autocast_gpu_dtype()
        )
    return {
        "grad": torch.is_grad_enabled(),
        "inference": torch.is_inference_mode_enabled(),
        "autocast": (device, dtype, casts),
    }
