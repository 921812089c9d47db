"""Snaps to a fixed-point grid set by the whole batch, so a small item beside a large one is lost."""

# Caught by: stability


def run(x):
    if x.numel() == 0:
        return x @ x.mT
    step = x.abs().max().clamp_min(1e-30) * 2.0**-23
    snapped = (x / step).round() * step
    return snapped @ snapped.mT
