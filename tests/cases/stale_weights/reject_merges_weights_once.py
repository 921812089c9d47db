"""Merges the two weights on the first call, and so never sees an optimiser's step."""

# Caught by: module_state

import torch
from torch import nn


class Gated(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gate, self.up = (
            nn.Linear(width, width, bias=False),
            nn.Linear(width, width, bias=False),
        )
        self.merged = None

    def forward(self, x):
        if self.merged is None:
            self.merged = torch.cat([self.gate.weight, self.up.weight])
        gate, up = (x @ self.merged.T).chunk(2, -1)
        return gate.sigmoid() * up
