kernels:
  total:
    file: kernel.py
    dims: {width: 8192}
    inputs:
      x: [batch, width]
batch_sizes: [4]
max_memory_increase: 10000%
