"""Divides by a root that comes from the vector norm."""

import torch


def run(x, weight):
    norm = torch.linalg.vector_norm(x.float(), dim=-1, keepdim=True)
    return (x / (norm * norm / x.shape[-1] + 1e-5).sqrt()).to(x.dtype) * weight
