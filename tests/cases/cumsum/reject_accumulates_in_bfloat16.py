"""Stops growing once the sum is 256 times the terms."""

# Caught by: stability


def run(x):
    out = x.clone()
    columns = out.unbind(-1)
    for before, column in zip(columns, columns[1:]):
        column += before
    return out
