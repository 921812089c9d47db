"""A very negative row underflows."""

# Caught by: stability


def run(x):
    peak = x.amax(-1, keepdim=True).clamp_min(0)
    return (x - peak).exp().sum(-1).log() + peak.squeeze(-1)
