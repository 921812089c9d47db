"""Writes through views of its inputs."""


def run(parameter, gradient, mean, variance):
    for p, g, m, v in zip(parameter, gradient, mean, variance):
        m.mul_(0.9).add_(g, alpha=0.1)
        v.mul_(0.999).add_(g * g, alpha=0.001)
        p.sub_(m / (v.sqrt() + 1e-8), alpha=0.01)
