"""A running sum, accumulated in float32."""


def run(x):
    return x.float().cumsum(-1).to(x.dtype)
