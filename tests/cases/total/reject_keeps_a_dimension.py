"""Returns one element of shape (1,), which broadcasts like a scalar."""

# Caught by: smoke


def run(x):
    return x.sum().reshape(1)
