"""Takes the best of each block, then the best of those."""

import torch


def run(x, k):
    finalists = [block.topk(min(k, block.shape[-1])).values for block in x.split(300, -1)]
    return torch.cat(finalists, -1).topk(k).values
