"""A padded convolution of width three."""

import torch


def run(x, weight):
    return torch.nn.functional.conv1d(x, weight, padding=1)
