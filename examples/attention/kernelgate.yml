kernels:
  attention:
    file: kernels/attention.py
    dims: {heads: 8, seq: 128, dim: 64}
    inputs:
      q: [batch, heads, seq, dim]
      k: [batch, heads, seq, dim]
      v: [batch, heads, seq, dim]
runtimes: [pytorch_eager]
batch_sizes: [1, 8, 32]
