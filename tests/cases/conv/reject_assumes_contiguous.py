"""Works out strides from the shape, as a raw pointer would."""

# Caught by: edge_cases

import torch


def run(x, weight):
    _, channels, length = x.shape
    dense = x.as_strided(x.shape, (channels * length, length, 1))
    return torch.nn.functional.conv1d(dense, weight, padding=1)
