"""A row far below the highest underflows."""

# Caught by: stability


def run(x):
    peak = x.max() if x.numel() else 0
    return (x - peak).exp().sum(-1).log() + peak
