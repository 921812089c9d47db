"""Loses small values beside 1, and takes another gradient at the kink."""

import torch
import torch.nn.functional as F


def run(x):
    kink = torch.where(x >= 0, x, -x)
    return 2 * torch.sigmoid(2 * x) - 1 - F.logsigmoid(-x) + kink
