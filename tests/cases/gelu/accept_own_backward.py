"""Spells out the derivative in an autograd function."""

import torch


class Gelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * torch.special.ndtr(x)

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * (torch.special.ndtr(x) + x * torch.exp(-x * x / 2) * 0.3989422804014327)


def run(x):
    return Gelu.apply(x)
