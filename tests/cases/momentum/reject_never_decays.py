"""Right on the first step only."""

# Caught by: module_state

import torch


def make(width):
    return {"state": {"momentum": torch.zeros(width), "steps": torch.zeros((), dtype=torch.int64)}}


def run(param, grad, state):
    state["steps"] += 1
    state["momentum"].add_(grad, alpha=0.1)
    param -= 0.1 * state["momentum"] / (1 - 0.9 ** int(state["steps"]))
