kernels:
  conv:
    file: kernel.py
    dims: {channels: 8, filters: 8, size: {size: 16, multiple_of: 2}}
    inputs:
      x: [batch, channels, size, size]
      w: [filters, channels, 3, 3]
max_memory_increase: 1000%
batch_sizes: [4]
