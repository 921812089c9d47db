"""After a forward pass under torch.autocast, the gradient is bfloat16 and the saved inputs are not, so backward raises."""

# Caught by: contexts

import torch


class LinearRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        y = (x @ weight.T).relu()
        ctx.save_for_backward(x, weight, y)
        return y

    @staticmethod
    def backward(ctx, grad):
        x, weight, y = ctx.saved_tensors
        grad = grad.masked_fill(y <= 0, 0)
        return grad @ weight, grad.T @ x


def run(x, weight):
    return LinearRelu.apply(x, weight)
