"""Close values become ties."""


def run(x):
    return x.half().argmax(-1)
