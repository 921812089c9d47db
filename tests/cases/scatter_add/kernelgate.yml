kernels:
  scatter_add:
    file: kernel.py
    dims: {items: 256, bins: 32}
    inputs:
      values: [batch, items]
      index: {shape: [batch, items], dtype: int64, range: [0, bins]}
      bins: {size: bins}
batch_sizes: [4]
max_memory_increase: 10000%
