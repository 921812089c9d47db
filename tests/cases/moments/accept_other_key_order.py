"""Builds the dict in another order, from two passes and a sort."""


def run(x):
    mean = x.double().mean(-1)
    variance = (x - mean[..., None]).square().mean(-1)
    ordered = x.sort(-1).values
    extremes = (ordered[..., 0], ordered[..., -1])
    return {
        "count": x.shape[-1],
        "extremes": extremes,
        "variance": variance.to(x.dtype),
        "mean": mean.to(x.dtype),
    }
