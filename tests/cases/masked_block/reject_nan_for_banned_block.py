"""Merges blocks of 256. One that holds only minus infinity makes the whole row NaN."""

# Caught by: special_values

import torch


def run(logits):
    blocks = logits.split(256, -1)
    peaks = torch.stack([block.amax(-1) for block in blocks], -1)
    sums = torch.stack([(block - block.amax(-1, True)).exp().sum(-1) for block in blocks], -1)
    peak = peaks.amax(-1, True)
    return (logits - peak).exp() / (sums * (peaks - peak).exp()).sum(-1, True)
