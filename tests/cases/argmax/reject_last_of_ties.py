"""Gives the last position of the maximum."""

# Caught by: special_values


def run(x):
    return x.shape[-1] - 1 - x.flip(-1).argmax(-1)
