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
        # The inputs whose gradients are differentiated again, where any are.
        self._again_through: set[str] | None = None
        self.incoming: list[torch.Tensor] = []

    def reset(self, call: Message) -> None:
        """Draws the next call's incoming gradients outside the timer, at the last call's shapes."""
        self._how = call["backward"]
        again = call.get("context") == "second_derivative"
        self._again_through = {item["name"] for item in call["arguments"]} if again else None
        for index, old in enumerate(self.incoming):
            new = self.draw(old, index)
            self.incoming[index] = old.copy_(new) if self._fixes_addresses else new

    def run(self, forward: Callable[[], Leaves], inputs: dict[str, Any]) -> Leaves:
        leaves = forward()
        ends = self._ends_of(leaves)
        sources = {name: value for name, value in inputs.items() if _needs_gradient(value)}
        if not ends or not sources:
            raise RuntimeError("`backward: true` is set, but no output carries a gradient")
        if [_kind(end) for end in ends] != [_kind(known) for known in self.incoming]:
            self.incoming = [self.draw(end, index) for index, end in enumerate(ends)]
        if self._how.get("twice"):
            pulled_back(ends, self.incoming, [*sources.values()], retain_graph=True)
        if self._again_through is None:
            found = pulled_back(ends, self.incoming, [*sources.values()])
        else:
            firsts = [value for name, value in sources.items() if name in self._again_through]
            incoming = [each.clone().requires_grad_() for each in self.incoming]
            sources |= {f"incoming {index}": each for index, each in enumerate(incoming)}
            found = self._again(pulled_back(ends, incoming, firsts, create_graph=True), sources)
        for name, gradient in zip(sources, found):
            outputs.flatten(gradient, "gradient", (name,), leaves)
        return leaves

    def _ends_of(self, leaves: Leaves) -> list[torch.Tensor]:
        """A field that base does not have must add nothing to the gradients."""
        ends = [(path, value) for _, path, value in leaves if _needs_gradient(value)]
        fields = self._how.get("fields")
        shared = [
            value
            for path, value in (ends if fields else ())
            if all(key in fields for key in path if isinstance(key, str))  # type: ignore[operator]
        ]
        return shared or [value for _, value in ends]

    def _again(self, firsts: list[torch.Tensor], sources: dict[str, Any]) -> list[torch.Tensor]:
        """The gradients of a penalty on these gradients."""
        linked = {len(self.incoming) + i: g for i, g in enumerate(firsts) if g.requires_grad}
        if not linked:
            return [torch.zeros_like(source) for source in sources.values()]
        weights = [self.draw(first, index) for index, first in linked.items()]
        return pulled_back([*linked.values()], weights, [*sources.values()])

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


def pulled_back(
    ends: list[torch.Tensor],
    incoming: list[torch.Tensor],
    sources: list[torch.Tensor],
    **options: Any,
) -> list[torch.Tensor]:
    """The gradient of each source, given those of the ends. Zeros for one that is unused."""
    root = _Root.apply(incoming, *ends)  # type: ignore[no-untyped-call]
    found = torch.autograd.grad(root, sources, allow_unused=True, **options)
    return [torch.zeros_like(s) if each is None else each for s, each in zip(sources, found)]


class _Root(torch.autograd.Function):
    """Hands the outputs their gradients. Given them itself, grad() imports sympy in each worker."""

    @staticmethod
    def forward(ctx: Any, incoming: list[torch.Tensor], *ends: torch.Tensor) -> torch.Tensor:
        ctx.incoming = incoming
        # On the host, or a kernel would fill in its gradient.
        return torch.empty((), device="cpu")

    @staticmethod
    def backward(ctx: Any, *_: Any) -> tuple[torch.Tensor | None, ...]:
        return None, *ctx.incoming


def _needs_gradient(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.requires_grad


def _kind(tensor: torch.Tensor) -> tuple[torch.Size, torch.dtype]:
    return tensor.shape, tensor.dtype
