"""Starts from empty memory, but writes all of it before adding."""


def run(x, weight):
    out = x.new_empty(x.shape[0], weight.shape[0], x.shape[2])
    out.copy_(weight[..., 1] @ x)
    out[..., 1:] += weight[..., 0] @ x[..., :-1]
    out[..., :-1] += weight[..., 2] @ x[..., 1:]
    return out
