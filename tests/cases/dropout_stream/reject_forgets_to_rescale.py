"""Other random numbers are allowed here, but this is another law: what it keeps is not scaled up."""

# Caught by: smoke

import torch


def run(x, residual):
    return torch.addcmul(residual, x, (torch.rand(x.shape) >= 0.1).to(x.dtype))
