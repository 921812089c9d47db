"""Differs only where the input is small."""

# Caught by: stability


def run(x, weight):
    wide = x.float()
    return (wide / (wide.square().mean(-1, keepdim=True).sqrt() + 1e-5)).to(x.dtype) * weight
