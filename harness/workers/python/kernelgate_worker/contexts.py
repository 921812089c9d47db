"""What a torch caller may have set up around a call. The gate says which, and judges the result."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from types import FrameType
from typing import Any

import torch

Call = Callable[[], Any]
NAMES = ("autocast", "inference_mode", "requires_grad", "second_derivative", "two_callers")
# After so many turns, two callers run as the system lets them.
_MOST_TURNS = 500
# A caller that has not had its turn by then is waiting for a lock, or inside a long operation.
_SECONDS_FOR_A_TURN = 0.5
# Far more than any load explains.
_SECONDS_OF_PATIENCE, _CALLS_OF_PATIENCE = 10, 100


def arranged(context: str, leaves: dict[str, Any], constants: frozenset[str]) -> dict[str, Any]:
    """Under inference mode, what earlier layers give is an inference tensor. Weights are not."""
    if context != "inference_mode":
        return leaves
    with torch.inference_mode():
        return {
            name: torch.empty(0, dtype=leaf.dtype, device=leaf.device).set_(
                leaf.untyped_storage(), leaf.storage_offset(), leaf.shape, leaf.stride()
            )
            if isinstance(leaf, torch.Tensor) and name not in constants
            else leaf
            for name, leaf in leaves.items()
        }


def around(context: str, forward: Call) -> Call:
    def with_autocast() -> Any:
        device = "cuda" if torch.cuda.is_initialized() else "cpu"
        with torch.autocast(device, torch.bfloat16):
            return forward()

    def in_inference_mode() -> Any:
        with torch.inference_mode():
            return forward()

    return {"autocast": with_autocast, "inference_mode": in_inference_mode}.get(context, forward)


def beside(own: Call, rival: Call, seconds: float) -> Any:
    """The result of `own`, while `rival` runs in another thread. One call alone takes `seconds`."""
    turns, grad_mode = _Turns(), torch.is_grad_enabled()
    results: list[Future[Any]] = [Future(), Future()]

    def run(index: int, call: Call) -> None:
        torch.set_grad_enabled(grad_mode)
        try:
            results[index].set_result(turns.take(index, call))
        except BaseException as error:  # noqa: BLE001 - it is raised again below
            results[index].set_exception(error)

    threads = [
        threading.Thread(target=run, args=each, daemon=True) for each in enumerate((own, rival))
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(_SECONDS_OF_PATIENCE + _CALLS_OF_PATIENCE * seconds)
        if thread.is_alive():
            raise TimeoutError("its calls never end")
    return [each.result() for each in results][0]


class _Turns:
    """Two threads run a line each in turn, so that a race between them shows on every run."""

    def __init__(self) -> None:
        self._may_run = (threading.Semaphore(1), threading.Semaphore(0))
        self._left = _MOST_TURNS

    def take(self, index: int, call: Call) -> Any:
        def trace(frame: FrameType, *_: Any) -> Any:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if self._left <= 0 or package in ("torch", __package__):
                return None
            self._left -= 1
            self._may_run[1 - index].release()
            if not self._may_run[index].acquire(timeout=_SECONDS_FOR_A_TURN):
                self._left = 0
            return trace

        self._may_run[index].acquire(timeout=_SECONDS_FOR_A_TURN)
        sys.settrace(trace)
        try:
            return call()
        finally:
            sys.settrace(None)
            self._left = 0
            self._may_run[1 - index].release()
