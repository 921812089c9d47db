"""Addresses in 32 bits, which wrap in a table of more than 2**31 elements."""

# Caught by: edge_cases

import torch


def run(table, ids):
    width = table.shape[1]
    return table.reshape(-1)[ids.int()[:, None] * width + torch.arange(width, dtype=torch.int32)]
