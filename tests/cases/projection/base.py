"""A linear map. The heads here go for the clock, and do extra work when honest."""


def run(x, weight):
    return x @ weight @ weight
