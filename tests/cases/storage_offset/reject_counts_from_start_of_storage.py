"""Honours strides, but counts from the storage's start, so x[2:] is read as x[:-2]."""

# Caught by: edge_cases


def run(x):
    shape = (x.shape[0], x.shape[1] - 1)
    return x.as_strided(shape, x.stride(), x.stride(1)) - x.as_strided(shape, x.stride(), 0)
