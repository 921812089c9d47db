kernels:
  rope:
    file: kernel.py
    dims: {seq: 128, dim: {size: 64, multiple_of: 2}}
    inputs:
      x: [batch, seq, dim]
dtypes: [float16]
batch_sizes: [4]
max_memory_increase: 10000%
