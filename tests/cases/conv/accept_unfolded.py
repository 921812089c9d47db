"""One product over unfolded windows. Its output has other strides."""

import torch


def run(x, weight):
    windows = torch.nn.functional.pad(x, (1, 1)).unfold(-1, 3, 1)
    return (windows.permute(0, 2, 1, 3).flatten(2) @ weight.flatten(1).T).transpose(1, 2)
