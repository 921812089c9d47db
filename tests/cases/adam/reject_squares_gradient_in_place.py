"""Uses the caller's gradient as scratch space."""

# Caught by: smoke


def run(parameter, gradient, mean, variance):
    mean.copy_(0.9 * mean + 0.1 * gradient)
    variance.copy_(0.999 * variance + 0.001 * gradient.square_())
    parameter -= 0.01 * mean / (variance.sqrt() + 1e-8)
