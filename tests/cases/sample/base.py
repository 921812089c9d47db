"""One token for each row."""

import torch


def run(logits):
    return torch.multinomial(logits.softmax(-1), 1)[:, 0]
