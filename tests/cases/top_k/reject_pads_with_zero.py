"""The padding wins when a ragged row is all negative."""

# Caught by: edge_cases

import torch


def run(x, k):
    return torch.nn.functional.pad(x, (0, -x.shape[-1] % 32)).topk(k).values
