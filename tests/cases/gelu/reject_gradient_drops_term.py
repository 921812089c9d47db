"""Right forward, but treats the gate as a constant going back."""

# Caught by: smoke

import torch


def run(x):
    return x * torch.special.ndtr(x).detach()
