"""One normalisation, and torch's attention."""

import torch.nn.functional as F
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(32)
        self.q, self.k, self.v, self.out = (nn.Linear(32, 32) for _ in range(4))

    def forward(self, x):
        normal = self.norm(x)
        q, k, v = (
            f(normal).unflatten(2, (2, 16)).transpose(1, 2) for f in (self.q, self.k, self.v)
        )
        return x + self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
