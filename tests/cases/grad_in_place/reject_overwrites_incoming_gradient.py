"""Writes its result over the incoming gradient, which a residual branch also reads."""

# Caught by: incoming_gradient

import torch


class Norm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        inverse = torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)
        normal = x * inverse
        ctx.save_for_backward(normal, inverse)
        return normal

    @staticmethod
    def backward(ctx, grad):
        normal, inverse = ctx.saved_tensors
        grad = grad.contiguous()
        return grad.sub_(normal * (grad * normal).mean(-1, keepdim=True)).mul_(inverse)


def run(x):
    return Norm.apply(x)
