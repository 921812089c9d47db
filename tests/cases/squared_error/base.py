"""The mean squared error, as one float16 number."""


def run(a, b):
    return (a.float() - b.float()).square().mean().to(a.dtype)
