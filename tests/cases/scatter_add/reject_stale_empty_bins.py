"""Clears only the bins that it will add to. Which check meets stale memory depends on the heap."""

# Caught by: shape_sweep or stability or edge_cases or poisoned_buffers


def run(values, index, bins):
    return values.new_empty(len(values), bins).scatter_(1, index, 0).scatter_add_(1, index, values)
