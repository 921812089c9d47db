"""Close values become ties."""

# Caught by: shape_sweep


def run(x):
    return x.half().argmax(-1)
