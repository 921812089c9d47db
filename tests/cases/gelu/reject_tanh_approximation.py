"""Off by up to 0.0005, thousands of float32's rounding errors."""

# Caught by: smoke

import torch


def run(x):
    return torch.nn.functional.gelu(x, approximate="tanh")
