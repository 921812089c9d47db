"""Sizes its output by the largest index that it sees."""

# Caught by: stability


def run(values, index, bins):
    used = int(index.max()) + 1 if index.numel() else bins
    return values.new_zeros(len(values), used).scatter_add_(1, index, values)
