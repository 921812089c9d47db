kernels:
  argmax:
    file: kernel.py
    dims: {rows: 16, width: 300}
    inputs:
      x: [batch, rows, width]
batch_sizes: [4]
max_memory_increase: 10000%
