"""Gives the last position of the maximum."""


def run(x):
    return x.shape[-1] - 1 - x.flip(-1).argmax(-1)
