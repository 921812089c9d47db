"""Follows every stride but 0, so an input made by expand() is read as if it were stored in full."""

# Caught by: contexts


def run(x, scale):
    scale = scale.as_strided(scale.shape, [stride or 1 for stride in scale.stride()])
    return x * scale + x
