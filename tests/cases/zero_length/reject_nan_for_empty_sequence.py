# Caught by: stability

import torch


def run(x, lengths):
    used = torch.arange(x.shape[1]) < lengths[:, None]
    return (used.to(x.dtype)[:, None] @ x)[:, 0] / lengths[:, None]
