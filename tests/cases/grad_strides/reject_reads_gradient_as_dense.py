"""Reads the incoming gradient as flat memory. After .sum() or a transpose, it is not."""

# Caught by: incoming_gradient

import torch


class Silu(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        x = x.contiguous()
        ctx.save_for_backward(x)
        return x * x.sigmoid()

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        gate = x.sigmoid()
        return grad.as_strided(x.shape, x.stride()) * gate * (1 + x * (1 - gate))


def run(x):
    return Silu.apply(x)
