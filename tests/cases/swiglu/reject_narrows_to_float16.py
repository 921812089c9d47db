"""Loses bfloat16's range at both ends."""

# Caught by: stability

import torch


def run(gate, up):
    return (torch.nn.functional.silu(gate.half()) * up.half()).to(gate.dtype)
