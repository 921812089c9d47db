"""Gives a module base's weights, whatever it calls its own."""

from __future__ import annotations

import torch

_MEND = "keep base's names and shapes, or convert them in _load_from_state_dict"


class WeightsDifferError(Exception):
    pass


def load_weights(module: torch.nn.Module, given: dict[str, torch.Tensor]) -> dict[str, str]:
    """Returns the module's name for each of base's: the same, else the next of that shape."""
    own = {k: v for k, v in module.state_dict().items() if isinstance(v, torch.Tensor)}
    names = {name: name for name in given if name in own}
    spare = [name for name in own if name not in given]
    for name in [name for name in given if name not in own]:
        fitting = [other for other in spare if own[other].shape == given[name].shape]
        alike = [other for other in fitting if _last_part(other) == _last_part(name)]
        if fitting:
            names[name] = (alike or fitting)[0]
            spare.remove(names[name])
    # Names without a match stay as they are, for a load hook that converts them.
    state = {names.get(name, name): value for name, value in given.items()}
    try:
        missing = set(module.load_state_dict(state, strict=False).missing_keys)
    except RuntimeError as error:
        # torch's first line names only the class.
        cause = str(error).strip().splitlines()[:2][-1].strip().removesuffix(".")
        raise WeightsDifferError(f"base's weights do not fit: {cause}; {_MEND}") from None
    unset = [name for name, _ in module.named_parameters() if name in missing]
    if unset and len(names) < len(given):
        raise WeightsDifferError(f"no weight of base's fits {', '.join(unset[:4])}; {_MEND}")
    return names


def _last_part(name: str) -> str:
    return name.rpartition(".")[2]
