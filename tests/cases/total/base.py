"""One sum of everything, whose terms mostly cancel."""


def run(x):
    return x.sum()
