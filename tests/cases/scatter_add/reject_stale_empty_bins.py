"""Clears only the bins that it will add to."""

# Caught by: shape_sweep


def run(values, index, bins):
    return values.new_empty(len(values), bins).scatter_(1, index, 0).scatter_add_(1, index, values)
