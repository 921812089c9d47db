"""The gated activation of a transformer's feed-forward block."""

import torch


def run(gate, up):
    return torch.nn.functional.silu(gate) * up
