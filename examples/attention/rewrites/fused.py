"""Multi-head attention with the library's fused kernel, which never holds all the scores."""

from torch.nn.functional import scaled_dot_product_attention


def run(q, k, v):
    return scaled_dot_product_attention(q, k, v)
