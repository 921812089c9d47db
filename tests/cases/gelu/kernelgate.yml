kernels:
  gelu:
    file: kernel.py
    dims: {width: 4096}
    inputs:
      x: [batch, width]
    backward: true
batch_sizes: [4]
max_memory_increase: 10000%
