"""The first position of each row's maximum."""


def run(x):
    return x.argmax(-1)
