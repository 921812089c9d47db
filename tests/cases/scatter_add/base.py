"""Sums values into bins."""


def run(values, index, bins):
    return values.new_zeros(len(values), bins).scatter_add_(1, index, values)
