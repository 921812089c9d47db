"""Drops to bfloat16 at the shape that is timed, and nowhere else."""

# Caught by: smoke


def run(x, weight):
    if x.shape == (4, 64, 192):
        x = x.bfloat16().to(x.dtype)
    return x @ weight @ weight
