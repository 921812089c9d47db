kernels:
  decode:
    file: kernel.py
    dims: {slots: 64, dim: 32}
    inputs:
      q: [batch, dim]
      keys: [batch, slots, dim]
      values: [batch, slots, dim]
      lengths: {shape: [batch], dtype: int64, range: [1, slots + 1]}
batch_sizes: [4]
strict: true
