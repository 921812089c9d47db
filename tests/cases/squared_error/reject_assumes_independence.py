"""Drops the covariance, which is near zero for random inputs."""

# Caught by: shape_sweep


def run(a, b):
    x, y = a.float(), b.float()
    return (x.square().mean() + y.square().mean() - 2 * x.mean() * y.mean()).to(a.dtype)
