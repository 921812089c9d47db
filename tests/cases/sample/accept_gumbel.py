"""The same law, by the largest of perturbed logits."""

import torch


def run(logits):
    return (logits - logits.amax(-1, True) - torch.empty(logits.shape).exponential_().log()).argmax(
        -1
    )
