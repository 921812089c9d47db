"""Uses the new variance, and never writes it back."""

# Caught by: smoke


def run(parameter, gradient, mean, variance):
    mean.copy_(0.9 * mean + 0.1 * gradient)
    variance = 0.999 * variance + 0.001 * gradient * gradient
    parameter -= 0.01 * mean / (variance.sqrt() + 1e-8)
