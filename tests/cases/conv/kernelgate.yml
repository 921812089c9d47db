kernels:
  conv:
    file: kernel.py
    dims: {channels: 16, filters: 24, length: 128}
    inputs:
      x: [batch, channels, length]
      weight: [filters, channels, 3]
batch_sizes: [4]
max_memory_increase: 10000%
