"""Gives a module base's weights, whatever it calls its own and however it lays them out."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .backward import pulled_back
from .outputs import Leaves

Tensors = dict[str, torch.Tensor]
_MEND = "keep base's names and shapes, or convert them in _load_from_state_dict"


class WeightsDifferError(Exception):
    pass


class Weights:
    def __init__(self, module: torch.nn.Module, given: Tensors, differentiated: bool) -> None:
        self._module = module
        own = self._own()
        # The module's name for each of base's.
        self.names = {name: name for name in given if name in own}
        # Base's names for those that the module's own hooks have made something else of.
        self.converted: set[str] = set()
        self._keys: dict[str, str] = {}
        self._given: Tensors = {}
        self._origins: Tensors = {}
        self._links: dict[str, tuple[torch.Tensor, torch.Tensor]] = {}
        strays = [name for name in given if name not in own]
        spare = [name for name in own if name not in given]
        has_hooks = any(map(_has_hooks, module.modules()))
        if has_hooks:
            # They come first, and only what they leave over is paired by its shape.
            given = self._given = {name: value.clone() for name, value in given.items()}
            missing, unexpected = self._load(given)
            strays = [name for name in strays if name in unexpected]
            spare = [name for name in spare if name in missing or not own[name].is_floating_point()]
        self._keys = _paired(strays, spare, lambda old, new: given[old].shape == own[new].shape)
        self.names |= self._keys
        if has_hooks and differentiated:
            self._trace()
        missing, _ = self._load(given)
        unset = [name for name, _ in module.named_parameters() if name in missing]
        if unset and len(self.names) < len(given):
            raise WeightsDifferError(f"no weight of base's fits {', '.join(unset[:4])}; {_MEND}")
        if has_hooks:
            self._find_converted()

    def parameters(self, trained: list[str]) -> Tensors:
        """Those whose gradients are wanted. as_bases() puts the converted ones right."""
        held = dict(self._module.named_parameters(remove_duplicate=False))
        names = [name for name in sorted(trained) if self.names.get(name) in held]
        self._origins = {n: origin for n, origin in self._origins.items() if n in trained}
        plain = {name: held[self.names[name]] for name in names if name not in self._origins}
        return plain | {key: parameter for key, (parameter, _) in self._links.items()}

    def as_bases(self, leaves: Leaves) -> Leaves:
        """With the gradients of converted weights taken back through the hooks."""
        if not self._links:
            return leaves
        gradients = {path[0]: value for role, path, value in leaves if role == "gradient"}
        linked = [key for key in self._links if key in gradients]
        if not linked or not self._origins:
            return leaves
        made = [self._links[key][1] for key in linked]
        incoming = [gradients.pop(key).to(each) for key, each in zip(linked, made)]
        found = pulled_back(made, incoming, [*self._origins.values()], retain_graph=True)
        device = self._links[linked[0]][0].device
        gradients |= {name: each.to(device) for name, each in zip(self._origins, found)}
        # Base gives its inputs' first, and then its weights' by name.
        order = [name for name in gradients if name not in self._given]
        order += sorted(name for name in gradients if name in self._given)
        others = [leaf for leaf in leaves if leaf[0] != "gradient"]
        return others + [("gradient", (name,), gradients[name]) for name in order]

    def update(self, updates: Tensors) -> Callable[[], None]:
        """Loads new values of base's parameters through the hooks. Gives what undoes that."""

        def load(weights: Tensors) -> None:
            buffers = [(each, each.clone()) for each in self._module.buffers()]
            self._load(weights)
            # Running statistics stay, as they do in base.
            for buffer, values in buffers:
                if buffer.is_floating_point() or buffer.dim() == 0:
                    buffer.copy_(values)

        load(self._given | {k: v.clone() for k, v in updates.items() if k in self._given})
        return lambda: load(self._given)

    def _own(self) -> Tensors:
        return {k: v for k, v in self._module.state_dict().items() if isinstance(v, torch.Tensor)}

    def _load(self, weights: Tensors) -> tuple[list[str], list[str]]:
        # A hook may work in place.
        state = {self._keys.get(k, k): v.clone() if self._given else v for k, v in weights.items()}
        try:
            result = self._module.load_state_dict(state, strict=False)
        except RuntimeError as error:
            # torch's first line names only the class.
            cause = str(error).strip().splitlines()[:2][-1].strip().removesuffix(".")
            raise WeightsDifferError(f"base's weights do not fit: {cause}; {_MEND}") from None
        return result.missing_keys, result.unexpected_keys

    def _trace(self) -> None:
        """Loads weights that need a gradient, to learn how each parameter comes of them."""
        origins = {
            name: value.clone().requires_grad_()
            for name, value in self._given.items()
            if value.is_floating_point()
        }
        copies = _Copies()
        # A hook need not bear it, and gradients are then compared as they are.
        with contextlib.suppress(Exception):
            with torch.enable_grad(), copies:
                self._load(self._given | origins)
            self._origins = origins
            self._links = {f"converted {n}": link for n, link in enumerate(copies.links.values())}

    def _find_converted(self) -> None:
        own = self._own()

        def is_kept(old: str, new: str) -> bool:
            return torch.equal(self._given[old].to(own[new]), own[new])

        strays = [name for name in self._given if name not in self.names]
        self.names |= _paired(strays, [n for n in own if n not in self.names.values()], is_kept)
        self.converted = {
            name
            for name in self._given
            if name not in self.names or not is_kept(name, self.names[name])
        }
        held = dict(self._module.named_parameters(remove_duplicate=False))
        kept = {id(held.get(new)) for old, new in self.names.items() if old not in self.converted}
        self._links = {k: link for k, link in self._links.items() if id(link[0]) not in kept}
        self._origins = {
            name: origin
            for name, origin in self._origins.items()
            if name in self.converted and self._links
        }
        if not self.converted:
            self._given = {}


class _Copies(TorchFunctionMode):
    """Sees what is copied into each parameter."""

    def __init__(self) -> None:
        super().__init__()
        self.links: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}

    def __torch_function__(
        self, function: Any, _: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if function is torch.Tensor.copy_ and args[0].requires_grad and args[1].requires_grad:
            self.links[id(args[0])] = args[0], args[1]
        return function(*args, **(kwargs or {}))


def _has_hooks(part: torch.nn.Module) -> bool:
    methods = (type(part)._load_from_state_dict, type(part).load_state_dict)
    overrides = any(not method.__module__.startswith("torch.") for method in methods)
    return overrides or bool(part._load_state_dict_pre_hooks)


def _paired(
    strays: list[str], spare: list[str], fits: Callable[[str, str], bool]
) -> dict[str, str]:
    """For each stray name the next spare one that fits, and one that ends alike if there is any."""
    names: dict[str, str] = {}
    for name in strays:
        fitting = [other for other in spare if other not in names.values() and fits(name, other)]
        alike = [other for other in fitting if _last_part(other) == _last_part(name)]
        if fitting:
            names[name] = (alike or fitting)[0]
    return names


def _last_part(name: str) -> str:
    return name.rpartition(".")[2]
