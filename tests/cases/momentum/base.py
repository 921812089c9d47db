"""An optimiser's state starts at zero."""

import torch


def make(width):
    return {"state": {"momentum": torch.zeros(width), "steps": torch.zeros((), dtype=torch.int64)}}


def run(param, grad, state):
    state["steps"] += 1
    state["momentum"].mul_(0.9).add_(grad, alpha=0.1)
    param -= 0.1 * state["momentum"] / (1 - 0.9 ** int(state["steps"]))
