"""Another order. Its error is small beside the terms, not always beside the sum."""


def run(x):
    return x.sum(0).flip(0).sum()
