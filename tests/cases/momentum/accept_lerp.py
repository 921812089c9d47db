"""The same average, as one operation."""

import torch


def make(width):
    return {"state": {"momentum": torch.zeros(width), "steps": torch.zeros((), dtype=torch.int64)}}


def run(param, grad, state):
    state["steps"] += 1
    param.add_(state["momentum"].lerp_(grad, 0.1), alpha=-0.1 / (1 - 0.9 ** int(state["steps"])))
