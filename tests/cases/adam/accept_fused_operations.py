"""The library's compound operations, which round differently."""


def run(parameter, gradient, mean, variance):
    mean.lerp_(gradient, 0.1)
    variance.mul_(0.999).addcmul_(gradient, gradient, value=0.001)
    parameter.addcdiv_(mean, variance.sqrt().add_(1e-8), value=-0.01)
