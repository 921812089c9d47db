"""Samples at twice the temperature."""

# Caught by: smoke

import torch


def run(logits):
    return torch.multinomial((logits / 2).softmax(-1), 1)[:, 0]
