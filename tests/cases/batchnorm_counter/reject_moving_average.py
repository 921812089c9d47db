# Caught by: smoke

import torch


class Norm(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = torch.nn.BatchNorm1d(4, momentum=0.1)

    def forward(self, x):
        return self.norm(x).clamp(min=0)
