"""Treats terms below a millionth as zero."""

# Caught by: stability


def run(x):
    return x.masked_fill(x.abs() < 1e-6, 0).sum()
