"""The backward pass takes the last axis for all of a channel's elements."""

# Caught by: smoke

import torch


class Normalise(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        grouped = x.unflatten(1, (2, -1)).flatten(2)
        centred = grouped - grouped.mean(-1, keepdim=True)
        inverse = torch.rsqrt(centred.square().mean(-1, keepdim=True) + 1e-5)
        ctx.save_for_backward(centred * inverse, inverse)
        return (centred * inverse).reshape(x.shape)

    @staticmethod
    def backward(ctx, grad):
        normal, inverse = ctx.saved_tensors
        count = grad.shape[1] // 2 * grad.shape[-1]
        flat = grad.unflatten(1, (2, -1)).flatten(2)
        mean, along = flat.sum(-1, True) / count, (flat * normal).sum(-1, True) / count
        return ((flat - mean - normal * along) * inverse).reshape(grad.shape)


def run(x, weight):
    return Normalise.apply(x) * weight.view(-1, *[1] * (x.dim() - 2))
