kernels:
  scores:
    file: kernel.py
    dims: {kv_heads: 4, group: 4, seq: 16, dim: 16}
    inputs:
      q: [batch, kv_heads * group, seq, dim]
      k: [batch, kv_heads, seq, dim]
batch_sizes: [4]
