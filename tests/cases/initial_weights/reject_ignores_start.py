# Caught by: module_state

import torch


class Gain(torch.nn.Module):
    def __init__(self, width, start):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(width))

    def forward(self, x):
        return x * self.gain
