"""Reduces through a dot product."""


def run(a, b):
    difference = (a.float() - b.float()).flatten()
    return (difference @ difference / difference.numel()).to(a.dtype)
