"""Autograd keeps the probabilities."""


def run(q, k, v):
    return (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1) @ v
