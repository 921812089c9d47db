from torch import nn


class Gated(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gate, self.up = (
            nn.Linear(width, width, bias=False),
            nn.Linear(width, width, bias=False),
        )

    def forward(self, x):
        return self.gate(x).sigmoid() * self.up(x)
