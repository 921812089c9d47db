"""The backward pass of a call, from random incoming gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from . import outputs
from .channel import Message
from .outputs import Leaves

_PERIOD = 16381


class Backward:
    def __init__(self, fixes_addresses: bool) -> None:
        self._fixes_addresses = fixes_addresses
        self._how: Message = {"seed": 0}
        self.incoming: list[torch.Tensor] = []

    def reset(self, how: Message) -> None:
        """Draws the next call's incoming gradients outside the timer, at the last call's shapes."""
        self._how = how
        for index, old in enumerate(self.incoming):
            new = self.draw(old, index)
            self.incoming[index] = old.copy_(new) if self._fixes_addresses else new

    def run(self, forward: Callable[[], Leaves], inputs: dict[str, Any]) -> Leaves:
        leaves = forward()
        ends = [value for _, _, value in leaves if _needs_gradient(value)]
        sources = {name: value for name, value in inputs.items() if _needs_gradient(value)}
        if not ends or not sources:
            raise RuntimeError("`backward: true` is set, but no output carries a gradient")
        if [_kind(end) for end in ends] != [_kind(known) for known in self.incoming]:
            self.incoming = [self.draw(end, index) for index, end in enumerate(ends)]
        root = _Root.apply(self.incoming, *ends)  # type: ignore[no-untyped-call]
        if self._how.get("twice"):
            torch.autograd.grad(root, [*sources.values()], allow_unused=True, retain_graph=True)
        found = torch.autograd.grad(root, [*sources.values()], allow_unused=True)
        for (name, source), gradient in zip(sources.items(), found):
            value = torch.zeros_like(source) if gradient is None else gradient
            outputs.flatten(value, "gradient", (name,), leaves)
        return leaves

    def changed_incoming(self) -> bool:
        return any(not torch.equal(now, self.draw(now, i)) for i, now in enumerate(self.incoming))

    def draw(self, like: torch.Tensor, index: int) -> torch.Tensor:
        """Random weights for an output: with ones, a softmax's gradient would be zero."""
        generator = torch.Generator().manual_seed(self._how["seed"] + index)
        count, layout = like.numel(), self._how.get("layout")

        def part() -> torch.Tensor:
            # Exact in every dtype, so that a float64 run has the very same ones.
            return (
                torch.randn(
                    min(count, _PERIOD), generator=generator, dtype=torch.float32, device="cpu"
                )
                .mul(16)
                .round()
                / 16
            )

        values = torch.complex(part(), part()) if like.is_complex() else part()
        values = values.to(like.device, like.dtype)
        if layout == "expanded" and count > 0:
            return (values[:1].abs() + 1).view(()).expand(like.shape)
        dense = values.repeat(-(-count // _PERIOD))[:count].view(like.shape)
        if layout == "transposed" and like.dim() > 1:
            return dense.mT.contiguous().mT
        if layout == "row_gaps" and like.dim() > 0:
            return torch.cat([torch.full_like(dense, torch.nan), dense], -1)[..., like.shape[-1] :]
        return dense


class _Root(torch.autograd.Function):
    """Hands the outputs their gradients. Given them itself, grad() imports sympy in each worker."""

    @staticmethod
    def forward(ctx: Any, incoming: list[torch.Tensor], *ends: torch.Tensor) -> torch.Tensor:
        ctx.incoming = incoming
        return torch.empty((), device=ends[0].device)

    @staticmethod
    def backward(ctx: Any, *_: Any) -> tuple[torch.Tensor | None, ...]:
        return None, *ctx.incoming


def _needs_gradient(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.requires_grad


def _kind(tensor: torch.Tensor) -> tuple[torch.Size, torch.dtype]:
    return tensor.shape, tensor.dtype
