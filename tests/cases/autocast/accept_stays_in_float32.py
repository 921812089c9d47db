"""Under autocast its result stays float32, where base's is bfloat16."""

import torch


class LinearRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        with torch.autocast(x.device.type, enabled=False):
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
