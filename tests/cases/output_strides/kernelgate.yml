kernels:
  split_heads:
    file: kernel.py
    dims: {seq: 128, heads: 8, dim: 16}
    inputs:
      x: [batch, seq, heads, dim]
batch_sizes: [4]
strict: true
