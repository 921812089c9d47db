kernels:
  pool:
    file: kernel.py
    dims: {slots: 256, dim: 16}
    inputs:
      x: [batch, slots, dim]
      lengths: {shape: [batch], dtype: int64, range: [0, slots + 1]}
batch_sizes: [4]
