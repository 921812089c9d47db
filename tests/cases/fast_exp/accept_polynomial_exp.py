"""An exponential from a polynomial, good to a few roundings, with the usual clamp."""

import torch


def exp(x):
    x = x.clamp(-87.3, 88.3)
    whole = (x * 1.442695041).round()
    rest = x - whole * 0.693359375 + whole * 2.12194440e-4
    series = 1 + rest * (
        1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest * (1 / 120 + rest / 720))))
    )
    return series * torch.exp2(whole)


def run(gate, up):
    return gate / (1 + exp(-gate)) * up
