kernels:
  attention:
    file: kernel.py
    dims: {queries: 32, keys: 32, dim: 16}
    inputs:
      q: [batch, queries, dim]
      k: [batch, keys, dim]
      v: [batch, keys, dim]
batch_sizes: [4]
