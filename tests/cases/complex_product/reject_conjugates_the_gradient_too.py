"""Conjugates the whole product, where only the saved factor should be."""

# Caught by: smoke

import torch


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w):
        ctx.save_for_backward(x, w)
        return x @ w

    @staticmethod
    def backward(ctx, grad):
        x, w = ctx.saved_tensors
        return (grad @ w.T).conj(), (x.T @ grad).conj()


def run(x, w):
    return Product.apply(x, w)
