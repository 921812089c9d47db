"""Starts its last projection ten times too small."""

# Caught by: module_state

from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(32)
        self.q, self.k, self.v, self.out = (nn.Linear(32, 32) for _ in range(4))
        nn.init.normal_(self.out.weight, std=0.01)

    def forward(self, x):
        q, k, v = (
            f(self.norm(x)).unflatten(2, (2, 16)).transpose(1, 2) for f in (self.q, self.k, self.v)
        )
        return x + self.out(((q @ k.mT / 4).softmax(-1) @ v).transpose(1, 2).flatten(2))
