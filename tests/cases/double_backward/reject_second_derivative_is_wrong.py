"""Saves an intermediate, which has no history. First derivatives are right; with create_graph, second ones are silently wrong."""

# Caught by: contexts

import torch


class Swish(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        gate = torch.sigmoid(x)
        ctx.save_for_backward(x, gate)
        return x * gate

    @staticmethod
    def backward(ctx, grad):
        x, gate = ctx.saved_tensors
        return grad * gate * (1 + x * (1 - gate))


def run(x):
    return Swish.apply(x)
