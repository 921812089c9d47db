"""What the kernel should give. It also takes float64, which settles a dispute over roundings."""


def run(x):
    return x.sum(-1)
