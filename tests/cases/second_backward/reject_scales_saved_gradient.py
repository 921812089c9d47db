"""Scales its saved gradient in place, so a second backward pass over the graph fails."""

# Caught by: incoming_gradient

import torch
import torch.nn.functional as F


class Loss(torch.autograd.Function):
    @staticmethod
    def forward(ctx, logits, labels):
        logs = logits.log_softmax(-1)
        ctx.save_for_backward(logs.exp() - F.one_hot(labels, logits.shape[1]))
        return F.nll_loss(logs, labels, reduction="sum")

    @staticmethod
    def backward(ctx, grad):
        return ctx.saved_tensors[0].mul_(grad), None


def run(logits, labels):
    return Loss.apply(logits, labels)
