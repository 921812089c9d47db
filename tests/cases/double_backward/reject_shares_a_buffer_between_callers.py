"""Between two lines its input lies in a global, where a second caller overwrites it."""

# Caught by: contexts

import torch

held = {}


def run(x):
    held["gate"] = torch.sigmoid(x)
    return x * held["gate"]
