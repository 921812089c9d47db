"""Uses exp2 and log2, as GPU kernels do."""


def run(x):
    peak = x.amax(-1, keepdim=True).nan_to_num(0, 0, 0)
    total = ((x - peak) * 1.4426950408889634).exp2().sum(-1)
    return total.log2() * 0.6931471805599453 + peak.squeeze(-1)
