"""The log of each row's sum of exponentials."""


def run(x):
    return x.logsumexp(-1)
