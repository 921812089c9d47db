"""The largest values of each row."""


def run(x, k):
    return x.topk(k).values
