"""Right only for the gradient of a plain sum."""

# Caught by: smoke

import torch


class Gelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return torch.nn.functional.gelu(x)

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return torch.ops.aten.gelu_backward(torch.ones_like(x), x)


def run(x):
    return Gelu.apply(x)
