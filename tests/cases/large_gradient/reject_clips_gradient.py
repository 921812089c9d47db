"""The forward pass is exact. The backward pass clips its saved input, so it is wrong past 25."""

# Caught by: stability

import torch


class SquaredRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x.clamp(0, 25))
        return x.relu().square()

    @staticmethod
    def backward(ctx, grad):
        return grad * 2 * ctx.saved_tensors[0]


def run(x):
    return SquaredRelu.apply(x)
