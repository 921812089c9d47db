"""Breaks ties the same way by another route."""


def run(x):
    return x.sort(dim=-1, descending=True, stable=True).indices[..., 0]
